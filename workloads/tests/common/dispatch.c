// SPDX-License-Identifier: MIT
/*
 * A call goes straight to the variant that the thread opened last. It must do what the general
 * functions do, whose names are in brackets here.
 */

#include <sys/wait.h>
#include <unistd.h>

#include "tests/check.h"

#define PRIO	10
#define CEILING	40

static rtf_mutex_t *opened(enum rtf_variant variant, uint32_t flags)
{
	rtf_mutex_t *mutex = check_mutex(variant, flags, CEILING);

	FL_MUST(rtf_mutex_open(mutex));
	return mutex;
}

CHECK(bad_variant_number_is_refused, .extended = true)
{
	const uint32_t bad[] = {
		RTF_NO_VARIANT, RTF_FIRST_OWN_NUMBER - 1, RTF_NUMBERS + variant, 1U << 8 | variant,
		1U << 31 | variant,
	};
	rtf_mutex_t *mutex;

	fl_become(PRIO, 0);
	mutex = opened(variant, 0);
	for (size_t i = 0; i < sizeof(bad) / sizeof(bad[0]); i++) {
		mutex->variant = bad[i];
		EXPECT_ERROR(EINVAL, rtf_mutex_lock(mutex));
		EXPECT_ERROR(EINVAL, rtf_mutex_unlock(mutex));
	}
}

static void expect_same_lock(rtf_mutex_t *mutex)
{
	EXPECT_ERROR(0, rtf_mutex_lock(mutex));
	EXPECT_ERROR(0, (rtf_mutex_unlock)(mutex));
	EXPECT_ERROR(0, (rtf_mutex_lock)(mutex));
	EXPECT_ERROR(0, rtf_mutex_unlock(mutex));
}

CHECK(variants_mix_in_one_thread, .extended = true)
{
	rtf_mutex_t *mutex, *other;

	fl_become(PRIO, 0);
	mutex = opened(variant, 0);
	other = opened(variant == RTF_FUTEX ? RTF_GLIBC_NORMAL : RTF_FUTEX, 0);
	expect_same_lock(mutex);
	expect_same_lock(other);
	FL_MUST(rtf_mutex_open(mutex));
	expect_same_lock(mutex);
	expect_same_lock(other);
}

/* Some variants refuse a thread that is not registered, and others register it. */
static int pair_as_a_stranger(rtf_mutex_t *mutex, int (*lock)(rtf_mutex_t *mutex))
{
	return lock(mutex) ?: (rtf_mutex_unlock)(mutex);
}

static int pair_in_a_child(rtf_mutex_t *mutex, int (*lock)(rtf_mutex_t *mutex))
{
	int status;

	if (!check_fork())
		_exit(pair_as_a_stranger(mutex, lock));
	wait(&status);
	EXPECT(WIFEXITED(status), "the child of a fork() got signal %d", WTERMSIG(status));
	return WEXITSTATUS(status);
}

CHECK(direct_calls_end_with_the_registration, .without = RTF_STOCK, .extended = true)
{
	rtf_mutex_t *mutex;
	int usual;

	fl_become(PRIO, 0);
	mutex = opened(variant, RTF_SHARED);
	usual = pair_in_a_child(mutex, rtf_mutex_lock);
	EXPECT_ERROR(usual, pair_in_a_child(mutex, rtf_lock_directly));
	FL_MUST(rtf_thread_unregister());
	EXPECT_ERROR(usual, pair_as_a_stranger(mutex, rtf_lock_directly));
	FL_MUST(rtf_mutex_open(mutex));
	expect_same_lock(mutex);
}
