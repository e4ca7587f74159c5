// SPDX-License-Identifier: MIT
/* No command allocates. The control is a wait for one of Linux's PI futexes. */

#include <unistd.h>

#include "bench/faults.h"
#include "tests/detfutex/fixture.h"

#define SLEEPERS 4

static void use_every_command(struct fixture *fix)
{
	const struct timespec soon = fl_timespec(fl_now() + FL_MS);
	int lock = rtf_det_op(RTFUTEX_DETFUTEX_LOCK, fix->kind.flags);

	fix->mutex = FL_HELD;
	EXPECT_RESULT(-ETIMEDOUT, rtf_futex_timed(&fix->mutex, lock, 0, &soon, NULL, 0));
	EXPECT_RESULT(-ETIMEDOUT, fl_futex_wait(fix->kind, &fix->futex, NULL, &soon));
	fix->mutex = gettid();
	EXPECT_RESULT(1, fl_futex_wake(fix->kind, &fix->futex, FL_ONE));
	EXPECT_RESULT(1, fl_futex_requeue(fix->kind, &fix->futex, &fix->mutex, FL_ONE));
	EXPECT_RESULT(SLEEPERS - 2, fl_futex_requeue(fix->kind, &fix->futex, &fix->mutex, FL_ALL));
	EXPECT_RESULT(0, unlock_word(fix, &fix->mutex));
	EXPECT_RESULT(SLEEPERS - 2, fl_futex_wake(fix->kind, &fix->mutex, FL_ALL));
}

static void wait_for_pi_futex(struct fixture *fix)
{
	const struct timespec soon = fl_timespec(fl_now() + FL_MS);

	fix->mutex = fix->sleepers[0].actor->tid;
	rtf_futex_timed(&fix->mutex, FUTEX_LOCK_PI2_PRIVATE, 0, &soon, NULL, 0);
}

CHECK(detfutex_never_allocates, .variants = "detfutex", .controls = "futex", .extended = true)
{
	if (!fl_in_lab_image())
		check_skip("faults are injected only in a futexlab image");

	for (uint32_t flags = 0; flags <= RTF_SHARED; flags++) {
		struct fixture *fix = new_fixture(variant, flags);
		bool allocated;
		int faults;

		for (int i = 0; i < SLEEPERS; i++)
			add_sleeper(fix, &fix->futex, 10, 0);
		fl_faults_enable();
		faults = fl_faults_arm_slab();
		if (fix->kind.stock)
			wait_for_pi_futex(fix);
		else
			use_every_command(fix);
		allocated = fl_faults_disarm_slab(faults);
		fl_faults_restore();
		EXPECT(!allocated, "the kernel allocated memory");
	}
}
