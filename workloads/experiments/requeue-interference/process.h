/* SPDX-License-Identifier: MIT */
/* One of the experiment's two processes: its waiters, and the futexes that they move between. */
#ifndef FL_REQUEUE_PROCESS_H
#define FL_REQUEUE_PROCESS_H

#include "bench/waiter_pool.h"

/* Patterns name hash buckets by numbers below this. */
#define BUCKETS 4

/* The kernel's numbers for them, for private futexes and for shared ones. */
struct buckets {
	long private[BUCKETS], shared[BUCKETS];
};

struct picks {
	/* For each of the buckets, two futexes that the kernel puts there. */
	uint32_t *in_bucket[BUCKETS][2];
	/* Where the waiters rest between cases, in none of those buckets. */
	uint32_t *home;
};

struct process {
	struct fl_waiter_pool waiters;
	uint32_t *pool;
	struct picks private, shared;
	uint32_t *home, *source, *destination;
};

/* Whether Linux's shared futexes are measured, since the kernel can keep private ones apart. */
static inline bool process_tries_shared(const struct process *self)
{
	return self->waiters.kind.stock && self->waiters.hash.has_choice;
}

/*
 * The first process to start chooses @buckets, which are -1 until then. A later one with a
 * private hash takes buckets of its own if it finds no futex that is in those.
 */
void process_start(struct process *self, struct fl_futexes kind, int cpu, uint32_t threads,
		   uint32_t seed, struct buckets *buckets);

/* Move the waiters to a source futex, or back home from @where they are. */
void process_enter_case(struct process *self, uint32_t flags, const int buckets[2]);
void process_leave_case(struct process *self, uint32_t *where);

/* The kernel's numbers for the stock hash buckets of its source and destination. */
void process_buckets(const struct process *self, int64_t found[2]);

void process_requeue_all(struct process *self, uint32_t *from, uint32_t *to);

#endif /* FL_REQUEUE_PROCESS_H */
