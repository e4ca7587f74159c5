// SPDX-License-Identifier: MIT
/* The family's condition variable. */

#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/uprio/helper.h"

#define TURNS 60

struct guarded {
	rtf_mutex_t *mutex;
	rtf_uprio_cond_t cond;
	int turn;
};

static struct guarded *it;

static void set_up(enum rtf_variant variant, uint32_t flags)
{
	it = fl_alloc_shared(sizeof(*it));
	it->mutex = check_mutex(variant, flags, 0);
	FL_MUST(rtf_uprio_cond_init(&it->cond, it->mutex));
}

static void *wait_and_log(void *name)
{
	FL_MUST(rtf_mutex_lock(it->mutex));
	EXPECT_ERROR(0, rtf_uprio_cond_wait(&it->cond, it->mutex, NULL));
	uprio_log(name);
	EXPECT_ERROR(0, rtf_mutex_unlock(it->mutex));
	return NULL;
}

/* All of them outrank the caller, so each runs as soon as it is able to. */
static void start_waiters(enum rtf_variant variant)
{
	set_up(variant, 0);
	fl_become(10, 0);
	FL_MUST(rtf_mutex_open(it->mutex));
	uprio_start_sleeper(20, 0, it->mutex, wait_and_log, "p20");
	uprio_start_sleeper(30, 0, it->mutex, wait_and_log, "p30");
	uprio_start_sleeper(40, 0, it->mutex, wait_and_log, "p40");
	uprio_start_sleeper(30, 0, it->mutex, wait_and_log, "p30-later");
}

CHECK(uprio_cond_notifies_by_priority, .variants = UPRIO_FAMILY)
{
	start_waiters(variant);
	EXPECT_ERROR(EBUSY, rtf_uprio_cond_destroy(&it->cond));

	EXPECT_ERROR(0, rtf_uprio_cond_notify(&it->cond, it->mutex));
	EXPECT_SOON(uprio_log_length(), "a notification without the mutex was lost");
	uprio_expect_log("p40");

	FL_MUST(rtf_mutex_lock(it->mutex));
	EXPECT_ERROR(0, rtf_uprio_cond_notify_all(&it->cond, it->mutex));
	uprio_log("leaves");
	FL_MUST(rtf_mutex_unlock(it->mutex));
	EXPECT_SOON(uprio_log_length() == 4, "a notified thread slept on");
	/* Linux wakes the first at once, and it queues again behind its equal. */
	uprio_expect_log(variant == RTF_FUTEX ? "leaves p30-later p30 p20" :
						"leaves p30 p30-later p20");
	EXPECT_ERROR(0, rtf_uprio_cond_destroy(&it->cond));
}

static long preemptions(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nivcsw;
}

/* Any waiter that woke would preempt the notifier. Of a few tries, one is free of other causes. */
CHECK(uprio_cond_requeues_instead_of_waking, .variants = "monitor syscall", .controls = "futex")
{
	bool undisturbed = false;

	start_waiters(variant);
	FL_MUST(rtf_mutex_lock(it->mutex));
	for (int waiter = 0; waiter < 4; waiter++) {
		long before = preemptions();

		EXPECT_ERROR(0, rtf_uprio_cond_notify(&it->cond, it->mutex));
		undisturbed |= preemptions() == before;
	}
	EXPECT(undisturbed, "notified threads ran before the mutex was free");
	FL_MUST(rtf_mutex_unlock(it->mutex));
	EXPECT_SOON(uprio_log_length() == 4, "a notified thread slept on");
}

static void take_turns(int parity, int cpu)
{
	fl_become(10 + parity, cpu);
	FL_MUST(rtf_mutex_open(it->mutex) ?: rtf_mutex_lock(it->mutex));
	while (it->turn < TURNS) {
		const struct timespec give_up = fl_timespec(fl_now() + check_timeout());

		if (it->turn % 2 == parity) {
			it->turn++;
			EXPECT_ERROR(0, rtf_uprio_cond_notify(&it->cond, it->mutex));
		} else {
			EXPECT_ERROR(0, rtf_uprio_cond_wait(&it->cond, it->mutex, &give_up));
		}
	}
	EXPECT_ERROR(0, rtf_mutex_unlock(it->mutex));
}

CHECK(uprio_cond_between_processes, .variants = UPRIO_FAMILY)
{
	int status;

	set_up(variant, RTF_SHARED);
	if (!check_fork()) {
		take_turns(1, fl_cpus() - 1);
		_exit(0);
	}
	take_turns(0, 0);
	wait(&status);
	FL_MUST(status ? ECHILD : 0);
}

static void *hold_past_the_deadline(void *unused)
{
	FL_MUST(rtf_mutex_lock(it->mutex));
	fl_sleep(2 * FL_MS);
	uprio_log("holder-leaves");
	FL_MUST(rtf_mutex_unlock(it->mutex));
	return unused;
}

CHECK(uprio_cond_timeout_takes_the_mutex_back, .variants = UPRIO_FAMILY)
{
	struct timespec deadline;

	set_up(variant, 0);
	fl_become(10, 0);
	FL_MUST(rtf_mutex_open(it->mutex) ?: rtf_mutex_lock(it->mutex));
	uprio_start_sleeper(20, 0, it->mutex, hold_past_the_deadline, NULL);
	deadline = fl_timespec(fl_now() + FL_MS);
	EXPECT_ERROR(ETIMEDOUT, rtf_uprio_cond_wait(&it->cond, it->mutex, &deadline));
	uprio_log("returns");
	uprio_expect_log("holder-leaves returns");
	EXPECT_ERROR(0, rtf_mutex_unlock(it->mutex));
}

static volatile sig_atomic_t signals, handler_uprio;

static void note_signal(int number)
{
	(void)number;
	handler_uprio |= rtf_uprio_self()->uprio;
	signals++;
}

static void *await_turn(void *unused)
{
	FL_MUST(rtf_mutex_lock(it->mutex));
	while (!it->turn)
		EXPECT_ERROR(0, rtf_uprio_cond_wait(&it->cond, it->mutex, NULL));
	uprio_log("returns");
	EXPECT_ERROR(0, rtf_mutex_unlock(it->mutex));
	return unused;
}

static void interrupt(pthread_t thread)
{
	int before = signals;

	FL_MUST(pthread_kill(thread, SIGUSR1));
	EXPECT_SOON(signals > before, "a waiter did not take its signal");
}

/* The waiter outranks us, so it is asleep again whenever we run. */
CHECK(uprio_cond_survives_signals, .variants = UPRIO_FAMILY)
{
	const struct sigaction action = { .sa_handler = note_signal };
	pthread_t waiter;

	set_up(variant, 0);
	sigaction(SIGUSR1, &action, NULL);
	fl_become(10, 0);
	FL_MUST(rtf_mutex_open(it->mutex));
	waiter = uprio_start_sleeper(20, 0, it->mutex, await_turn, NULL);
	interrupt(waiter);

	FL_MUST(rtf_mutex_lock(it->mutex));
	it->turn = 1;
	FL_MUST(rtf_uprio_cond_notify(&it->cond, it->mutex));
	interrupt(waiter);
	uprio_log("leaves");
	FL_MUST(rtf_mutex_unlock(it->mutex));

	uprio_expect_end(waiter, "a signal made the waiter miss its notification");
	uprio_expect_log("leaves returns");
	EXPECT(!handler_uprio, "a handler ran at user priority %d", handler_uprio);
}
