// SPDX-License-Identifier: MIT
/* What the lazy protocols say to misuse, and to threads that break their set-up. */

#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/check.h"

#define BOOSTING	"mpcp-orig mpcp-new mpcp-du fmlp-orig fmlp-new fmlp-du"
#define LAZY		"pcp pcp-du-pf pcp-du-bool " BOOSTING

static void expect_unusable(rtf_mutex_t *mutex)
{
	for (int twice = 0; twice < 2; twice++) {
		EXPECT_ERROR(EPERM, rtf_mutex_lock(mutex));
		EXPECT_ERROR(EPERM, rtf_mutex_trylock(mutex));
		EXPECT_ERROR(EPERM, rtf_mutex_unlock(mutex));
	}
}

CHECK(lazy_misuse_gives_errors, .variants = LAZY, .controls = "glibc-normal")
{
	rtf_mutex_t *mutex = check_mutex(variant, 0, 0), *other = check_mutex(variant, 0, 0);

	expect_unusable(mutex);
	FL_MUST(rtf_mutex_open(mutex));
	expect_unusable(other);

	EXPECT_ERROR(EPERM, rtf_mutex_unlock(mutex));
	EXPECT_ERROR(0, rtf_mutex_lock(mutex));
	EXPECT_ERROR(EDEADLK, rtf_mutex_lock(mutex));
	EXPECT_ERROR(EBUSY, rtf_mutex_trylock(mutex));
	EXPECT_ERROR(EBUSY, rtf_mutex_destroy(mutex));
	EXPECT_ERROR(0, rtf_mutex_unlock(mutex));
	EXPECT_ERROR(0, rtf_mutex_destroy(mutex));
	EXPECT_ERROR(EINVAL, rtf_mutex_lock(mutex));

	/* The new lock takes the old one's number, but not its users. */
	expect_unusable(check_mutex(variant, 0, 0));
}

CHECK(lazy_needs_a_pinned_fifo_thread, .variants = LAZY, .cpus = 2, .controls = "prio-inherit")
{
	rtf_mutex_t *mutex = check_mutex(variant, 0, 0);

	fl_become(0, 0);
	EXPECT_ERROR(EINVAL, rtf_mutex_open(mutex));
	fl_become(RTFUTEX_PRIO_BOOST, 0);
	EXPECT_ERROR(EINVAL, rtf_mutex_open(mutex));
	fl_become(10, FL_ANY_CPU);
	EXPECT_ERROR(EINVAL, rtf_mutex_open(mutex));
}

/* It may finish the section that it is in, and can start afresh. */
static void expect_revocation(enum rtf_variant variant, int prio, int cpu)
{
	rtf_mutex_t *mutex = check_mutex(variant, 0, 0);

	fl_become(10, 0);
	FL_MUST(rtf_mutex_open(mutex));
	FL_MUST(rtf_mutex_lock(mutex));
	fl_become(prio, cpu);

	EXPECT_ERROR(0, rtf_mutex_unlock(mutex));
	EXPECT_SOON(check_effective_prio(gettid()) == prio, "stayed boosted");
	EXPECT_ERROR(ESTALE, rtf_mutex_lock(mutex));
	EXPECT_ERROR(ESTALE, rtf_mutex_lock(mutex));
	EXPECT_ERROR(ESTALE, rtf_mutex_open(mutex));

	FL_MUST(rtf_thread_unregister());
	fl_become(prio, 0);
	EXPECT_ERROR(0, rtf_mutex_open(mutex));
	EXPECT_ERROR(0, rtf_mutex_lock(mutex));
	EXPECT_ERROR(0, rtf_mutex_unlock(mutex));
}

CHECK(lazy_new_priority_revokes, .variants = LAZY, .controls = "prio-inherit")
{
	expect_revocation(variant, 20, 0);
}

CHECK(lazy_new_cpu_revokes, .variants = LAZY, .cpus = 2, .controls = "prio-inherit")
{
	expect_revocation(variant, 10, 1);
}

CHECK(lazy_boost_ends_under_a_normal_policy, .variants = BOOSTING)
{
	rtf_mutex_t *mutex = check_mutex(variant, 0, 0);

	FL_MUST(rtf_mutex_open(mutex));
	FL_MUST(rtf_mutex_lock(mutex));
	fl_become(0, 0);
	EXPECT(check_effective_prio(gettid()) == RTFUTEX_PRIO_BOOST, "lost its boost inside");
	EXPECT_ERROR(0, rtf_mutex_unlock(mutex));
	EXPECT(!check_effective_prio(gettid()), "stayed boosted, and would starve normal threads");
}

/* One family's hooks are called directly, and several by way of a loop. */
CHECK(lazy_second_family_keeps_the_first, .variants = BOOSTING, .controls = "pcp", .extended = true)
{
	rtf_mutex_t *mutex = check_mutex(variant, 0, 0);

	FL_MUST(rtf_mutex_open(mutex));
	FL_MUST(rtf_mutex_open(check_mutex(RTF_PCP_DU_BOOL, 0, 0)));
	FL_MUST(rtf_mutex_lock(mutex));
	sched_yield();
	EXPECT(check_effective_prio(gettid()) == RTFUTEX_PRIO_BOOST, "was not boosted");
}

CHECK(lazy_boosting_needs_the_right, .variants = BOOSTING, .controls = "pcp", .extended = true)
{
	const struct rlimit limit = { RTFUTEX_PRIO_APP_MAX, RTFUTEX_PRIO_APP_MAX };
	rtf_mutex_t *mutex = check_mutex(variant, 0, 0);

	if (setrlimit(RLIMIT_RTPRIO, &limit))
		check_skip("may not set its limit on real-time priorities");
	check_give_up_root();
	EXPECT_ERROR(EPERM, rtf_mutex_open(mutex));
}

CHECK(lazy_lock_of_another_domain_is_refused, .variants = LAZY, .controls = "prio-inherit")
{
	const struct rtf_mutex_attr attr = { .variant = variant, .flags = RTF_SHARED };
	rtf_mutex_t *mutex = fl_alloc_shared(sizeof(*mutex));
	int status;

	/* The parent has no domain yet, so the child makes one of its own. */
	if (!check_fork())
		_exit(rtf_mutex_init(mutex, &attr));
	wait(&status);
	FL_MUST(WEXITSTATUS(status));
	EXPECT_ERROR(EXDEV, rtf_mutex_open(mutex));
}

CHECK(lazy_stranger_joins_by_descriptor, .variants = LAZY, .extended = true)
{
	const struct rtf_mutex_attr attr = { .variant = variant, .flags = RTF_SHARED };
	rtf_mutex_t *mutex = fl_alloc_shared(sizeof(*mutex));
	volatile int *descriptor = fl_alloc_shared(sizeof(*descriptor));
	pid_t child = check_fork();
	int fd;

	if (!child) {
		FL_MUST(rtf_mutex_init(mutex, &attr));
		FL_MUST(rtf_mutex_open(mutex));
		FL_MUST(rtf_mutex_lock(mutex));
		FL_MUST(rtf_domain_fd(&fd));
		*descriptor = fd;
		pause();
	}
	EXPECT_SOON(*descriptor, "the child never took its lock");

	fd = syscall(SYS_pidfd_getfd, syscall(SYS_pidfd_open, child, 0), *descriptor, 0);
	EXPECT_ERROR(0, rtf_domain_join(fd));
	EXPECT_ERROR(EBUSY, rtf_domain_join(fd));
	EXPECT_ERROR(0, rtf_mutex_open(mutex));
	EXPECT_ERROR(EBUSY, rtf_mutex_trylock(mutex));
}

static void *wait_for_stock_mutex(void *mutex)
{
	FL_MUST(pthread_mutex_lock(mutex) ?: pthread_mutex_unlock(mutex));
	return NULL;
}

CHECK(lazy_boost_ends_at_the_inherited_priority, .variants = BOOSTING, .extended = true)
{
	rtf_mutex_t *mutex = check_mutex(variant, 0, 0);
	pthread_mutexattr_t attr;
	pthread_mutex_t stock;

	pthread_mutexattr_init(&attr);
	pthread_mutexattr_setprotocol(&attr, PTHREAD_PRIO_INHERIT);
	FL_MUST(pthread_mutex_init(&stock, &attr));
	fl_become(10, 0);
	FL_MUST(rtf_mutex_open(mutex) ?: pthread_mutex_lock(&stock));
	fl_spawn(30, 0, wait_for_stock_mutex, &stock);
	EXPECT_SOON(check_effective_prio(gettid()) == 30, "did not inherit");

	FL_MUST(rtf_mutex_lock(mutex));
	sched_yield();
	FL_MUST(rtf_mutex_unlock(mutex));
	EXPECT(check_effective_prio(gettid()) == 30, "lost what it inherited from a stock mutex");
}
