// SPDX-License-Identifier: MIT
/* A lock gives a thread what it could give itself now, and not what it could when it registered. */

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tests/check.h"

#define BASE	10
#define CEILING	40

#define RAISING "mpcp-orig mpcp-new mpcp-du fmlp-orig fmlp-new fmlp-du detfutex-pp fulock-pp"

static void limit_to(rlim_t soft)
{
	const struct rlimit limit = { soft, RTFUTEX_PRIO_BOOST };

	if (setrlimit(RLIMIT_RTPRIO, &limit))
		check_skip("may not set its limit on real-time priorities");
	check_give_up_root();
}

/* What the scheduler makes of a section, or 0 if the lock is refused. */
static int prio_inside(rtf_mutex_t *mutex)
{
	int prio;

	if (rtf_mutex_lock(mutex))
		return 0;
	sched_yield();
	prio = check_effective_prio(gettid());
	FL_MUST(rtf_mutex_unlock(mutex));
	return prio;
}

/* Extended, since an unprivileged domain leaves the hooks on for the baselines that follow. */
CHECK(dropped_privilege_ends_the_raise, .variants = RAISING, .extended = true)
{
	rtf_mutex_t *mutex = check_mutex(variant, 0, CEILING);
	int prio;

	fl_become(BASE, 0);
	FL_MUST(rtf_mutex_open(mutex));
	EXPECT(prio_inside(mutex) >= CEILING, "was not raised while it had the right");
	limit_to(BASE);
	prio = prio_inside(mutex);
	EXPECT(prio <= BASE, "still ran at %d", prio);
	EXPECT(!prio_inside(mutex), "goes on without its raise, and is not told");
}

CHECK(raised_limit_allows_the_raise, .variants = RAISING, .extended = true)
{
	rtf_mutex_t *mutex = check_mutex(variant, 0, CEILING);

	fl_become(BASE, 0);
	limit_to(BASE);
	EXPECT_ERROR(EPERM, rtf_mutex_open(mutex) ?: rtf_mutex_lock(mutex));
	limit_to(RTFUTEX_PRIO_BOOST);
	EXPECT_ERROR(0, rtf_mutex_open(mutex));
	EXPECT(prio_inside(mutex) >= CEILING, "was not raised");
}
