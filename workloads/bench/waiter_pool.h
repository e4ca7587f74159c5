/* SPDX-License-Identifier: MIT */
/*
 * Thousands of threads that wait on bare futexes, and wait again whenever they are
 * woken. They share a CPU with the thread that leads them, and run only when it lets them.
 */
#ifndef FL_WAITER_POOL_H
#define FL_WAITER_POOL_H

#include "bench/futex_hash.h"
#include "bench/futexes.h"
#include "bench/meter.h"
#include "bench/probe.h"

#define FL_POOL_MAX 4096

struct fl_waiter_pool {
	struct fl_futexes kind;
	struct fl_hash hash;
	int cpu;
	uint32_t *words;
	uint32_t stride;
	uint32_t size, asleep;
};

/* --variant futex|detfutex [--hash global|private], as private futexes. */
struct fl_futexes fl_arg_futexes(void);

/* Makes the caller the leader, on @cpu, and locks its process's memory and chooses its hash. */
void fl_pool_init(struct fl_waiter_pool *pool, struct fl_futexes kind, int cpu);

/*
 * Have @size threads wait, thread i on words[i * stride], which must be 0. A pool
 * only grows, and its threads must be where the last call put them. Growing may move
 * futexes to other buckets. Whoever measures then ends with fl_hash_confirm().
 */
void fl_pool_place(struct fl_waiter_pool *pool, uint32_t size, uint32_t flags, uint32_t *words,
		   uint32_t stride);

/* Let the woken threads go back to sleep. */
void fl_pool_settle(struct fl_waiter_pool *pool);

/* End the job unless an operation, which gave @result, took @expected threads. */
void fl_expect_taken(long result, uint32_t expected);

/* Whether the probe's @event ends a hold of a futex lock. */
bool fl_is_hold(struct fl_futexes kind, const struct rtfutex_event *event);

/* The longest hold of a futex lock on @cpu since the probe's head was @since. */
struct fl_reading fl_longest_hold(struct fl_futexes kind, int cpu, uint32_t since);

#endif /* FL_WAITER_POOL_H */
