/* SPDX-License-Identifier: MIT */
/* The cases of fl-inversion. Each reads its own options. */
#ifndef FL_INVERSION_H
#define FL_INVERSION_H

#include <rtfutex.h>

#define LOW_PRIO	10
#define MIDDLE_PRIO	20
#define HIGH_PRIO	30
#define CONTROL_PRIO	90

void run_phased(rtf_mutex_t *mutex);
void run_progress(rtf_mutex_t *mutex);
void run_three_threads(rtf_mutex_t *mutex);

#endif /* FL_INVERSION_H */
