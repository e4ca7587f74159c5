/* SPDX-License-Identifier: MIT */
#ifndef FL_RUN_RESULTS_H
#define FL_RUN_RESULTS_H

#include "preload/session.h"

/* One value of a case, in microseconds, which last longer than 32 bits of ns do. */
void record_duration(const char *case_name, const char *metric, uint64_t ns, const char *apart);

/* Each lock that was used becomes the case "PROGRAM: SITE #N". */
void record_locks(struct session *session, const char *program);

#endif /* FL_RUN_RESULTS_H */
