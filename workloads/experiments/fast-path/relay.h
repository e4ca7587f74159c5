/* SPDX-License-Identifier: MIT */
/* The steps of a hand-over on one core. The caller says how they are measured. */
#ifndef FAST_PATH_RELAY_H
#define FAST_PATH_RELAY_H

#include "subject.h"

/* The main thread's. The threads of a hand-over are above it, and none is above CEILING. */
#define MAIN_PRIO 10

enum step { BLOCKING_LOCK, WAKING_UNLOCK, NEXT_UNLOCK, NR_STEPS };

struct observer {
	void *context;
	/* Optional. In the holder's and in the waiter's thread, before the first round. */
	void (*begin_thread)(void *context);
	/* Makes the call of @step, which must succeed, in that step's thread. */
	void (*run)(void *context, enum step step, struct timing (*call)(void *lock));
	/* With whether the lock's bytes or its count of waits showed a waiter. */
	void (*end_round)(void *context, size_t round, bool showed_waiter);
};

/* For the main thread, at MAIN_PRIO on CPU 0. */
void run_relay(const struct subject *subject, const struct way *way, size_t rounds,
	       const struct observer *observer);

#endif /* FAST_PATH_RELAY_H */
