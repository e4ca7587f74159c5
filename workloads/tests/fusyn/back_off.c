// SPDX-License-Identifier: MIT
/* A cycle with a deadline in it is no deadlock. */

#include "tests/fusyn/fixture.h"

static rtf_mutex_t *first, *second;

static int back_off(void *unused __attribute__((unused)))
{
	const struct timespec deadline = fl_timespec(fl_now() + check_timeout() / 8);

	FL_MUST(rtf_mutex_lock(first));
	FL_MUST(rtf_mutex_timedlock(second, &deadline) == ETIMEDOUT ? 0 : EINVAL);
	FL_MUST(rtf_mutex_unlock(first));
	return 0;
}

CHECK(fusyn_waits_for_a_thread_that_will_back_off, .variants = FULOCKS, .extended = true)
{
	first = check_mutex(variant, 0, CHECK_PRIO);
	second = check_mutex(variant, 0, CHECK_PRIO);
	FL_MUST(rtf_mutex_open(second) ?: rtf_mutex_lock(second));
	actor_sleeper(10, 0, first, back_off, NULL);
	EXPECT_ERROR(0, rtf_mutex_lock(first));
}
