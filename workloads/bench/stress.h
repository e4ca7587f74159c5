/* SPDX-License-Identifier: MIT */
/* What the programs that try to break the kernel have in common. For lab images only. */
#ifndef FL_STRESS_H
#define FL_STRESS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include <rtfutex.h>

#include "bench/clock.h"
#include "bench/faults.h"

/* What should happen at once counts as stuck after this. A debug kernel on a busy host is slow. */
#define FL_STUCK_AFTER (90 * FL_S)

/* Poll until @condition holds. The result is false if that takes too long. */
#define FL_EVENTUALLY(condition) ({ \
	uint64_t give_up_ = fl_now() + FL_STUCK_AFTER; \
	bool held_; \
	while (!(held_ = (condition)) && fl_now() < give_up_) \
		fl_sleep(5 * FL_MS); \
	held_; \
})

/* Each thread has a sequence of random numbers of its own. */
void fl_random_seed(uint64_t seed);
uint64_t fl_random(void);

static inline uint32_t fl_below(uint32_t bound)
{
	return (fl_random() >> 32) * bound >> 32;
}

static inline bool fl_one_in(uint32_t chances)
{
	return !fl_below(chances);
}

/* A fork() whose child has random numbers of its own. */
pid_t fl_stress_fork(void);

/* Whether this kernel has the variant. A child asks, so that the caller opens no domain. */
bool fl_stress_can_use(enum rtf_variant variant);

/* Let kernel threads run beside real-time load, and make failed allocations possible and quiet. */
void fl_stress_begin(void);

/* End the job if the kernel is tainted, has switched lockdep off, or has leaked. */
void fl_stress_end(void);

#endif /* FL_STRESS_H */
