/* SPDX-License-Identifier: MIT */
/*
 * Explaining a program's waits while it runs, from its journal and the kernel's schedule.
 * Every wait is judged, and only the worst are kept, so a run may have any length.
 * docs/inversion.md has the rules.
 */
#ifndef PRELOAD_DIAGNOSIS_H
#define PRELOAD_DIAGNOSIS_H

#include <stdbool.h>

#include "preload/session.h"

/* How often diagnosis_look() wants to be called. */
#define DIAGNOSIS_PERIOD_MS 10

/* Before the program is started. From @alarm ns on, an inversion outranks any other wait. */
void diagnosis_start(struct session *session, uint64_t alarm);
/* Costs little unless a buffer is a third full. */
void diagnosis_look(void);
/* Also explains the waits that have not ended. */
void diagnosis_stop(void);
void diagnosis_record(const char *program);

#endif /* PRELOAD_DIAGNOSIS_H */
