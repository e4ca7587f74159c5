/* SPDX-License-Identifier: MIT */
/* The order of events among the threads of a check. Logging makes no system call. */
#ifndef FL_LOG_H
#define FL_LOG_H

#include "tests/check.h"

/* @event must outlive the log. */
void log_event(const char *event);
int log_length(void);
void log_clear(void);

/* The events so far, separated by spaces. The next call overwrites the text. */
const char *log_text(void);

/* EXPECT that text, and clear the log. */
void log_expect(const char *expected);

#endif /* FL_LOG_H */
