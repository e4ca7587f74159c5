/* SPDX-License-Identifier: MIT */
/*
 * Having the emulator's plugin trace operations. Those that overlap make one
 * round. futexlab replaces these records with what it counts in the trace.
 */
#ifndef ANATOMY_WATCH_H
#define ANATOMY_WATCH_H

#include "experiments/fast-path/subject.h"

/* A row of the table "rounds". There is one for each round, in order. */
struct round {
	/* Whether it is a sample. */
	int64_t kept;
	/* What the board's counter saw of its operations, to check the trace against. */
	int64_t ticks;
};

/* Ends the job as unsupported if no plugin listens. All code must be loaded by now. */
void watch_begin(void);

/* Run @operation, which must succeed. Returns the difference of its two readings. */
uint32_t watch(struct timing (*operation)(void *lock), void *lock);

void watch_record(const char *case_name, const struct round *rounds, size_t count);

#endif /* ANATOMY_WATCH_H */
