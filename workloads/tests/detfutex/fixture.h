/* SPDX-License-Identifier: MIT */
/* Threads and processes that wait once on a bare futex, all on CPU 0, and what became of them. */
#ifndef FL_DETFUTEX_FIXTURE_H
#define FL_DETFUTEX_FIXTURE_H

#include "bench/futexes.h"
#include "tests/actor.h"

#define MAX_SLEEPERS 64

struct sleeper {
	struct fixture *fix;
	uint32_t *word;
	uint64_t deadline;	/* or 0 */
	struct actor *actor;
	long result;
	volatile int rank;	/* 1 for the first to return; 0 while it has not */
};

/* In shared memory. With RTF_SHARED its sleepers are processes. */
struct fixture {
	struct fl_futexes kind;
	uint32_t futex, mutex;	/* a sleeper that is handed this mutex unlocks it */
	int count, returned;
	struct sleeper sleepers[MAX_SLEEPERS];
};

/* Registers the caller, and makes SIGUSR1 interrupt waits. Stock futexes for RTF_FUTEX. */
struct fixture *new_fixture(enum rtf_variant variant, uint32_t flags);

/* Returns once it is asleep on @word. */
struct sleeper *add_sleeper(struct fixture *fix, uint32_t *word, int prio, uint64_t deadline);

/* A thread of CPU 0 that calls @function. Returns once it is asleep in there. */
#define start_waiter(prio, function, arg) settled(actor_sleeper(prio, 0, NULL, function, arg))
struct actor *settled(struct actor *actor);

void interrupt_sleeper(const struct sleeper *sleeper);

/* Let all threads of CPU 0 above @prio run until they sleep, if only on a lock of the kernel's. */
void run_those_above(int prio);

long unlock_word(const struct fixture *fix, uint32_t *word);

#define EXPECT_RESULT(expected, call) \
	do { \
		long got_ = (call); \
		EXPECT(got_ == (expected), "%s gave %ld, not %ld", #call, got_, (long)(expected)); \
	} while (0)

#endif /* FL_DETFUTEX_FIXTURE_H */
