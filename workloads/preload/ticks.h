/* SPDX-License-Identifier: MIT */
/*
 * A cheaper CLOCK_MONOTONIC for a PC whose kernel trusts the TSC. The clock's own reading waits
 * for all earlier instructions, and two of those would be most of what recording adds to a pair.
 */
#ifndef PRELOAD_TICKS_H
#define PRELOAD_TICKS_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

/* After so many ticks the clock is asked again, so the two never part by more than a few ns. */
#define TICKS_TRUSTED	100000
/* A reading that takes more was interrupted. */
#define TICKS_OF_READING 1000

static inline uint64_t monotonic_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

#ifdef __x86_64__
#define HAS_TICKS 1
#define ticks_now() __builtin_ia32_rdtsc()
/* @scale is the length of 2^32 ticks. */
#define ticks_in_ns(ticks, scale) ((uint64_t)((unsigned __int128)(ticks) * (scale) >> 32))
#else
#define HAS_TICKS 0
#define ticks_now() 0
#define ticks_in_ns(ticks, scale) ((ticks) * (scale))
#endif

/* Returns whether the two belong together. */
static inline bool read_both_clocks(uint64_t *ticks, uint64_t *ns)
{
	uint64_t before = ticks_now(), taken;

	*ns = monotonic_ns();
	taken = ticks_now() - before;
	*ticks = before + taken / 2;
	return taken < TICKS_OF_READING;
}

#endif /* PRELOAD_TICKS_H */
