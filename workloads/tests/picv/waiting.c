// SPDX-License-Identifier: MIT
/* What any condition variable must do, and the order in which ours wakes. */

#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "tests/picv/fixture.h"

#define BOTH "picv condvar"

PICV_CHECK(wakes_by_priority_then_arrival, .controls = "condvar")
{
	static const int prios[] = { 20, 30, 20, 40, 30 }, order[] = { 3, 1, 4, 0, 2 };
	struct condition *condition = new_condition(variant, 0);
	struct actor *waiters[5];

	for (int i = 0; i < 5; i++) {
		waiters[i] = new_thread(variant, prios[i], 0);
		actor_start(waiters[i], wait_once, condition);
		/* glibc ranks waiters only within the group that began before the last signal. */
		if (i == 2) {
			FL_MUST(rtf_picv_cond_signal(&condition->cond));
			EXPECT_ERROR(0, actor_result(waiters[1]));
			actor_start(waiters[1], wait_once, condition);
		}
	}
	for (int i = 0; i < 5; i++) {
		FL_MUST(rtf_picv_cond_signal(&condition->cond));
		EXPECT_ERROR(0, actor_result(waiters[order[i]]));
		for (int later = i + 1; later < 5; later++)
			EXPECT(actor_pending(waiters[order[later]]), "one signal woke two");
	}
}

PICV_CHECK(signal_without_waiters_stays_in_user_space)
{
	struct condition *condition = new_condition(variant, 0);
	uint32_t calls;

	help(condition, gettid());
	condition->deadline = 1;
	EXPECT_ERROR(ETIMEDOUT, wait_once(condition));
	calls = rtf_thread_counts()->calls;
	EXPECT(calls == 2, "the kernel counted %u calls, not 2", calls);
	FL_MUST(rtf_picv_cond_signal(&condition->cond));
	FL_MUST(rtf_picv_cond_broadcast(&condition->cond));
	EXPECT(rtf_thread_counts()->calls == calls, "entered the kernel with nobody to wake");
}

CHECK(picv_deadlines, .variants = BOTH)
{
	static const clockid_t clocks[] = { CLOCK_MONOTONIC, CLOCK_REALTIME };
	struct condition *condition = new_condition(variant, 0);
	rtf_picv_cond_t *cond = &condition->cond;
	struct timespec until = { .tv_nsec = FL_S };

	EXPECT_ERROR(EPERM, rtf_picv_cond_wait(cond, condition->mutex));
	FL_MUST(rtf_mutex_lock(condition->mutex));
	EXPECT_ERROR(EINVAL, rtf_picv_cond_timedwait(cond, condition->mutex, &until));
	for (int i = 0; i < 2; i++) {
		uint64_t deadline = fl_clock_ns(clocks[i]) + FL_MS;

		until = fl_timespec(deadline);
		EXPECT_ERROR(ETIMEDOUT,
			     rtf_picv_cond_clockwait(cond, condition->mutex, clocks[i], &until));
		EXPECT(fl_clock_ns(clocks[i]) >= deadline, "the timeout came early");
	}
	EXPECT_ERROR(0, rtf_mutex_unlock(condition->mutex));
	EXPECT_ERROR(0, rtf_picv_cond_destroy(cond));
}

static volatile sig_atomic_t handled;

static void note_signal(int number)
{
	(void)number;
	handled = true;
}

PICV_CHECK(wait_and_loan_resume_after_a_handler, .controls = "condvar")
{
	const struct sigaction action = { .sa_handler = note_signal };
	struct condition *condition = new_condition(variant, 0);
	struct actor *helper = new_thread(variant, 10, 0), *waiter = new_thread(variant, 30, 0);

	sigaction(SIGUSR1, &action, NULL);
	help(condition, helper->tid);
	actor_start(waiter, wait_once, condition);
	pthread_kill(waiter->thread, SIGUSR1);
	EXPECT_SOON(handled && check_asleep(waiter->tid), "the waiter did not take its signal");
	EXPECT(actor_pending(waiter), "a signal ended the wait");
	EXPECT_PRIO(helper, 30);
}

/* The woken threads cannot run before this one sleeps, and must not touch the memory then. */
CHECK(picv_destroy_right_after_broadcast, .variants = BOTH)
{
	struct condition *condition = new_condition(variant, 0);
	struct actor *first = new_thread(variant, 10, 0), *second = new_thread(variant, 20, 0);
	rtf_picv_cond_t reused;

	FL_MUST(rtf_picv_cond_open(&condition->cond));
	actor_start(first, wait_once, condition);
	actor_start(second, wait_once, condition);
	if (variant == RTF_PICV)
		EXPECT_ERROR(EBUSY, rtf_picv_cond_destroy(&condition->cond));
	FL_MUST(rtf_picv_cond_broadcast(&condition->cond));
	EXPECT_ERROR(0, rtf_picv_cond_destroy(&condition->cond));

	memset(&reused, 0x5a, sizeof(reused));
	memcpy(&condition->cond, &reused, sizeof(reused));
	EXPECT_ERROR(0, actor_result(first));
	EXPECT_ERROR(0, actor_result(second));
	EXPECT(!memcmp(&condition->cond, &reused, sizeof(reused)), "written after its destruction");
}

static void unlock_on_cancel(void *mutex)
{
	EXPECT(!rtf_mutex_unlock(mutex), "a cancelled waiter did not get the mutex back");
}

static void *wait_to_be_cancelled(void *arg)
{
	struct condition *condition = arg;

	pthread_cleanup_push(unlock_on_cancel, condition->mutex);
	wait_once(condition);
	pthread_cleanup_pop(0);
	return NULL;
}

PICV_CHECK(cancelled_waiter_passes_its_wake_up_on)
{
	struct condition *condition = new_condition(variant, 0);
	struct actor *helper = new_thread(variant, 10, 0), *other = new_thread(variant, 20, 0);
	pthread_t cancelled = fl_spawn(30, 0, wait_to_be_cancelled, condition);
	void *result;

	help(condition, helper->tid);
	/* Only now has it let go of the mutex, on which the other would sleep instead. */
	EXPECT_PRIO(helper, 30);
	actor_start(other, wait_once, condition);
	EXPECT_PRIO(helper, 30);
	FL_MUST(rtf_picv_cond_signal(&condition->cond));
	FL_MUST(pthread_cancel(cancelled));
	FL_MUST(pthread_join(cancelled, &result));

	EXPECT(result == PTHREAD_CANCELED, "the wait is no cancellation point");
	EXPECT_ERROR(0, actor_result(other));
	EXPECT_PRIO(helper, 10);
	EXPECT_ERROR(0, rtf_picv_cond_destroy(&condition->cond));
}
