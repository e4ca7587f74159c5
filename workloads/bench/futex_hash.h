/* SPDX-License-Identifier: MIT */
/*
 * Which of Linux's hash tables a process's private futexes are in.
 *
 * From 6.17 on, a process gets a table of its own with its first thread, and a larger one
 * as its threads grow towards the number of CPUs. It may choose the global table instead,
 * and cannot undo that. fork() and exec() start afresh. Shared futexes are always global.
 */
#ifndef FL_FUTEX_HASH_H
#define FL_FUTEX_HASH_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/prctl.h>

#include "bench/record.h"

#ifndef PR_FUTEX_HASH
#define PR_FUTEX_HASH		78
#define PR_FUTEX_HASH_SET_SLOTS	1
#define PR_FUTEX_HASH_GET_SLOTS	2
#endif

/* The size of its own table, 0 while it uses the global one, or -1 if the kernel has no other. */
static inline int fl_hash_slots(void)
{
	return prctl(PR_FUTEX_HASH, (long)PR_FUTEX_HASH_GET_SLOTS, 0L, 0L, 0L);
}

static inline void fl_record_hash(int slots)
{
	if (slots > 0)
		fl_record_fact("futex hash", "private, %d slots", slots);
	else
		fl_record_fact("futex hash", "global");
}

/* Have the table that a program with threads gets by default. Returns whether it is private. */
bool fl_hash_take_default(void);

/*
 * A number that two futexes have in common exactly if they are in one bucket. @flags is 0 or
 * RTF_SHARED. Ends the job as unsupported on a kernel that cannot be asked.
 */
long fl_hash_bucket(uint32_t *word, uint32_t flags);

/* What a job is to measure, and what it has. */
struct fl_hash {
	bool private;
	bool has_choice;	/* whether the kernel has private tables */
	int slots;
};

/* In each process. Ends the job as unsupported if the kernel has no private table to give. */
struct fl_hash fl_hash_choose(bool private);

/* After starting threads: wait until the table has its size, and fail if it is the wrong one. */
void fl_hash_settle(struct fl_hash *hash);

/* After measuring: fail if the table has changed since, and otherwise record it. */
void fl_hash_confirm(const struct fl_hash *hash);

#endif /* FL_FUTEX_HASH_H */
