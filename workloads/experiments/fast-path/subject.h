/* SPDX-License-Identifier: MIT */
/* A lock under test. Each program has one file that defines choose_subject(). */
#ifndef FAST_PATH_SUBJECT_H
#define FAST_PATH_SUBJECT_H

#include <stdbool.h>
#include <stddef.h>

#include "bench/clock.h"

#define CEILING		30
#define MAX_WAYS	2
#define MAX_LOCK_BYTES	128

struct timing {
	uint32_t start, end;
	int err;
};

/* One way to reach the lock. Its suffix is appended to the names of the cases. */
struct way {
	const char *suffix;
	struct timing (*pair)(void *lock);
	struct timing (*lock)(void *lock);
	struct timing (*unlock)(void *lock);
};

struct subject {
	void *lock;
	size_t size;
	const struct way *ways[MAX_WAYS];
	/* It cannot sleep, so a waiter would keep the holder off their CPU for ever. */
	bool only_spins;
	/* Optional. Each thread calls it first. */
	int (*open)(void *lock);
	/* Optional. A count that advances when the calling thread waits for such a lock. */
	uint32_t (*waits)(void);
};

/* Reads --variant, and sets up that lock. */
struct subject choose_subject(void);

/* Stands for a critical section: the unlock cannot reuse what the lock has loaded. */
static inline __attribute__((always_inline)) int empty_section(void)
{
	__asm__ volatile("" : : : "memory");
	return 0;
}

/* A function of its own, so that nothing is prepared before the first reading. */
#define TIMED(name, operation) \
	static __attribute__((noipa)) struct timing name(void *lock __attribute__((unused))) \
	{ \
		uint32_t start = fl_counter(); \
		int err = operation; \
		\
		if (__builtin_expect(err, 0)) \
			return (struct timing){ .err = err }; \
		return (struct timing){ start, fl_counter(), 0 }; \
	}

/* @take and @give are expressions of "lock" that yield 0 or an error number. */
#define DEFINE_WAY(name, suffix, take, give) \
	TIMED(name##_pair, (take) ?: empty_section() ?: (give)) \
	TIMED(name##_lock, take) \
	TIMED(name##_unlock, give) \
	static const struct way name = { suffix, name##_pair, name##_lock, name##_unlock };

#endif /* FAST_PATH_SUBJECT_H */
