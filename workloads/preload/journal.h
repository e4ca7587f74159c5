/* SPDX-License-Identifier: MIT */
/*
 * The part of a session from which fl-run explains long waits: who waited for what, and who
 * held it. The program's threads write it without a lock, and never wait for the reader.
 */
#ifndef PRELOAD_JOURNAL_H
#define PRELOAD_JOURNAL_H

#include <stdint.h>

/* A shorter wait is not entered, nor a shorter hold for which nobody waited. */
#define JOURNAL_BRIEF_NS	10000
#define JOURNAL_ENTRIES		(1 << 17)
#define JOURNAL_DESKS		1024
#define JOURNAL_QUEUE_BITS	12
#define JOURNAL_PLACES		16384
#define JOURNAL_MODULES		128
#define DESK_HOLDS		16
/* Enough for the C++ library's wrappers at -O0, and for the program's own. */
#define PLACE_FRAMES		10
#define NAME_BYTES		16
/* As a priority: above every SCHED_FIFO level. Ordinary threads have 0. */
#define DEADLINE_PRIORITY	100

/* The order is that of Kind in futexlab/results/diagnoses.py. */
enum kind { MUTEX, READING, WRITING, SEMAPHORE, CONDITION, FUTEX, SIGNAL, NO_LOCK };

/* A wait or a hold, by CLOCK_MONOTONIC. A signal is a hold of no length. */
struct stretch {
	uint64_t lock;
	uint64_t since, until;
	uint16_t place;
	uint8_t kind;
	/* A wait: it did not get what it wanted. A signal: it may have left a waiter waiting. */
	uint8_t unmet;
	int32_t tid;
} __attribute__((aligned(8)));

/* Of a condition wait: the mutex that it takes again, and when it times out, or 0. */
struct relock {
	uint64_t mutex, deadline;
};

enum entry_type { ENTRY_FREE, ENTRY_CLAIMED, ENTRY_WAIT, ENTRY_HOLD, ENTRY_THREAD };

struct entry {
	uint32_t type;
	/* Of a thread, or -1 if only its name is told. */
	int16_t priority;
	/* Whether the program has asked for that, as opposed to having it. */
	int16_t chosen;
	struct stretch stretch;
	union {
		struct relock relock;
		char name[NAME_BYTES];
	};
};

/* Its stretch's since is 0 while it is unused, and its until while it lasts. */
struct hold {
	struct stretch stretch;
	uint32_t tally;
	uint64_t waited;
};

/* What one thread is in the middle of. */
struct desk {
	int32_t tid;
	uint32_t used;
	struct stretch wait;
	struct relock relock;
	struct hold holds[DESK_HOLDS];
} __attribute__((aligned(64)));

/* Locks share these by a hash, which at worst enters a hold for which nobody waited. */
struct queue {
	uint32_t begun, ended;
	/* The latest of them that was signalled to a waiter. */
	uint64_t signalled;
};

/* A call, and the calls that led to it. They are numbered from 1. */
struct place {
	uint64_t hash;
	uint8_t depth;
	uint8_t modules[PLACE_FRAMES];
	uint32_t offsets[PLACE_FRAMES];
};

struct module {
	uint64_t hash;
	char path[504];
};

struct journal {
	uint32_t written, read;
	/* Whether the reader learns of names and priorities from the kernel, without our asking. */
	uint32_t kernel_tells;
	uint64_t lost, first_lost, last_lost;
	/* Among the waits of real-time threads that found no room. */
	uint64_t longest_lost_wait;
	struct queue queues[1 << JOURNAL_QUEUE_BITS] __attribute__((aligned(64)));
	struct module modules[JOURNAL_MODULES];
	struct place places[JOURNAL_PLACES];
	struct desk desks[JOURNAL_DESKS];
	struct entry entries[JOURNAL_ENTRIES];
};

/* Where @key belongs in a table of 2^@bits. */
static inline uint32_t bucket_of(uint64_t key, int bits)
{
	return key * 0x9e3779b97f4a7c15 >> (64 - bits);
}

#endif /* PRELOAD_JOURNAL_H */
