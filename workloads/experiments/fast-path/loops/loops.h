/* SPDX-License-Identifier: MIT */
/* A lock whose pairs are timed in a loop. Each program has one file that defines choose_loops(). */
#ifndef FAST_PATH_LOOPS_H
#define FAST_PATH_LOOPS_H

#include <stdint.h>

#include "../subject.h"

#define CACHE_LINE	64
#define PLACEMENTS	4

/*
 * Where a loop lies within a cache line can change its time by a cycle or more, and is
 * chance. So there is a copy for each of the places that a compiler would choose.
 * Each returns 0 or an error number.
 */
struct loops {
	int (*placed[PLACEMENTS])(void *lock, uint32_t pairs);
};

/* Reads --variant, and sets up that lock in the MAX_LOCK_BYTES zeroes at @lock. */
const struct loops *choose_loops(const char *case_name, void *lock, char **argv);

#ifdef __x86_64__
#define NOP_BYTES 1
#else
#define NOP_BYTES 4
#endif

#define PLACED_LOOP(name, place, take, give) \
	static __attribute__((noipa, aligned(CACHE_LINE))) int name##_##place(void *lock, \
									       uint32_t pairs) \
	{ \
		__asm__ volatile(".rept %c0\n\tnop\n\t.endr" \
				 : : "i"(place * CACHE_LINE / PLACEMENTS / NOP_BYTES)); \
		do { \
			int err = (take) ?: empty_section() ?: (give) ?: empty_section(); \
			\
			if (__builtin_expect(err, 0)) \
				return err; \
		} while (--pairs); \
		return 0; \
	}

/* @take and @give are expressions of "lock" that yield 0 or an error number. */
#define DEFINE_LOOPS(name, take, give) \
	PLACED_LOOP(name, 0, take, give) \
	PLACED_LOOP(name, 1, take, give) \
	PLACED_LOOP(name, 2, take, give) \
	PLACED_LOOP(name, 3, take, give) \
	static const struct loops name = { { name##_0, name##_1, name##_2, name##_3 } };

#endif /* FAST_PATH_LOOPS_H */
