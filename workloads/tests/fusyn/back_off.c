// SPDX-License-Identifier: MIT
/* A cycle with a deadline in it is no deadlock. */

#include "tests/check.h"

static rtf_mutex_t *first, *second;

static void *back_off(void *unused)
{
	const struct timespec deadline = fl_timespec(fl_now() + check_timeout() / 8);

	FL_MUST(rtf_mutex_open(first) ?: rtf_mutex_lock(first));
	FL_MUST(rtf_mutex_timedlock(second, &deadline) == ETIMEDOUT ? 0 : EINVAL);
	FL_MUST(rtf_mutex_unlock(first));
	return unused;
}

CHECK(fusyn_waits_for_a_thread_that_will_back_off,
      .variants = "fulock fulock-pi fulock-pp fulock-kco", .extended = true)
{
	first = check_mutex(variant, 0, CHECK_PRIO);
	second = check_mutex(variant, 0, CHECK_PRIO);
	FL_MUST(rtf_mutex_open(second) ?: rtf_mutex_lock(second));
	check_spawn_sleeper(10, 0, back_off, NULL);
	EXPECT_ERROR(0, rtf_mutex_lock(first));
}
