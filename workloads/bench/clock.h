/* SPDX-License-Identifier: MIT */
/* The counter that operations are measured with, the clock, and what kind of board this is. */
#ifndef FL_CLOCK_H
#define FL_CLOCK_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#include "bench/arch.h"

#define FL_US 1000ULL
#define FL_MS 1000000ULL
#define FL_S  1000000000ULL

static inline uint64_t fl_clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * FL_S + now.tv_nsec;
}

static inline uint64_t fl_now(void)
{
	return fl_clock_ns(CLOCK_MONOTONIC);
}

static inline struct timespec fl_timespec(uint64_t ns)
{
	return (struct timespec){ .tv_sec = ns / FL_S, .tv_nsec = ns % FL_S };
}

/*
 * This CPU's counter, in fl_unit(). It wraps, so only differences mean anything.
 * On ARM hardware it stops while the CPU is idle and is not comparable between CPUs.
 */
static inline __attribute__((always_inline)) uint32_t fl_counter(void)
{
#ifdef FL_COUNTER_PMU
	return fl_cycles();
#else
	return fl_clock_ns(CLOCK_MONOTONIC_RAW);
#endif
}

/* For spin loops. It ends an emulated CPU's turn. */
static inline void fl_relax(void)
{
	__asm__ volatile(FL_RELAX : : : "memory");
}

/* "instructions", "cycles" or "ns". */
const char *fl_unit(void);

/* Whether the CPUs are emulated and take turns on one clock. */
bool fl_takes_turns(void);

/* Whether they are emulated, and each has a time of its own that its instructions advance. */
bool fl_side_by_side(void);

/* End the job as unsupported if they should have had that, and the emulator cannot do it. */
void fl_need_side_by_side(void);

void fl_sleep_until(uint64_t ns);
void fl_sleep(uint64_t ns);

/* Record the cost of an empty measurement, as case "empty" and metric "probe". */
void fl_record_probe_cost(void);

#endif /* FL_CLOCK_H */
