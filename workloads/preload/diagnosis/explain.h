/* SPDX-License-Identifier: MIT */
/* What each moment of a wait went to. */
#ifndef PRELOAD_EXPLAIN_H
#define PRELOAD_EXPLAIN_H

#include "history.h"

#define LONGEST_CHAIN 32

/* The order is that of Cause in futexlab/results/diagnoses.py. */
enum cause { WORK, INVERSION, URGENT, SLEEP, BOOST, LATENCY, UNSEEN, CAUSES };

/* A thread waits for a hold to end, or for a signal. */
struct link {
	const struct stretch *wait, *hold;
};

/* A part of a wait in which nothing changed. */
struct piece {
	uint64_t since, until;
	enum cause cause;
	/* Whether it is unseen, and may have been an inversion. */
	bool doubtful;
	/* The thread at the end of the chain, which is the waiter itself if there is none. */
	const struct thread *last;
	struct state state;
	/* What ran on its CPU instead, with the hold for which that was raised. */
	const struct thread *runner;
	int runner_priority;
	const struct stretch *raising;
	const struct link *chain;
	int depth;
};

/* What the variant may do to the priority of a mutex's holder. */
struct protocol {
	bool inherits, raises;
	/* What it makes of ordinary threads, if it needs all to be real-time. */
	int default_priority;
};

extern struct protocol protocol;

/*
 * Divides the time of @stretch, in which its thread had @priority, among calls of @take.
 * It is a wait, or with NO_LOCK a time in which the thread was ready to run.
 */
void explain(const struct stretch *stretch, int priority,
	     void (*take)(const struct piece *piece, void *context), void *context);

#endif /* PRELOAD_EXPLAIN_H */
