/* SPDX-License-Identifier: MIT */
/* The interfering process, as alpha drives it. A move is a requeue of all its waiters, and back. */
#ifndef FL_REQUEUE_BETA_H
#define FL_REQUEUE_BETA_H

#include "process.h"

struct beta_move {
	/* Its first system call, and its longest hold of a lock in either, if those are timed. */
	struct fl_reading call, hold;
};

/* Fork beta, and start both processes. @seed picks their futexes. */
void beta_start(struct process *alpha, struct fl_futexes kind, uint32_t threads, uint32_t seed,
		bool timing_holds);
void beta_stop(void);

/* As process_enter_case(). Stores the hash buckets of its two futexes in @found. */
void beta_enter_case(uint32_t flags, const int buckets[2], int64_t found[2]);
void beta_leave_case(void);

/* One whole move. */
struct beta_move beta_move(void);

/*
 * Start a move, and return just after beta's first call has begun. beta_is_calling()
 * says whether that worked. beta_finish_move() must follow. Returns how many
 * moves it had to let pass first.
 */
int beta_begin_move(unsigned int *seed);
bool beta_is_calling(void);
void beta_finish_move(void);

/* The kernel's number for its CPU. */
int beta_cpu(void);

#endif /* FL_REQUEUE_BETA_H */
