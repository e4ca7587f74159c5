// SPDX-License-Identifier: MIT
/* The family's condition variable. */

#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/uprio/fixture.h"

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

static int wait_and_log(const char *name)
{
	FL_MUST(rtf_mutex_lock(it->mutex));
	EXPECT_ERROR(0, rtf_uprio_cond_wait(&it->cond, it->mutex, NULL));
	log_event(name);
	EXPECT_ERROR(0, rtf_mutex_unlock(it->mutex));
	return 0;
}

/* All of them outrank the caller, so each runs as soon as it is able to. */
static void start_waiters(enum rtf_variant variant)
{
	set_up(variant, 0);
	fl_become(10, 0);
	FL_MUST(rtf_mutex_open(it->mutex));
	actor_sleeper(20, 0, it->mutex, wait_and_log, "p20");
	actor_sleeper(30, 0, it->mutex, wait_and_log, "p30");
	actor_sleeper(40, 0, it->mutex, wait_and_log, "p40");
	actor_sleeper(30, 0, it->mutex, wait_and_log, "p30-later");
}

CHECK(uprio_cond_notifies_by_priority, .variants = UPRIO_FAMILY)
{
	start_waiters(variant);
	EXPECT_ERROR(EBUSY, rtf_uprio_cond_destroy(&it->cond));

	EXPECT_ERROR(0, rtf_uprio_cond_notify(&it->cond, it->mutex));
	EXPECT_SOON(log_length(), "a notification without the mutex was lost");
	log_expect("p40");

	FL_MUST(rtf_mutex_lock(it->mutex));
	EXPECT_ERROR(0, rtf_uprio_cond_notify_all(&it->cond, it->mutex));
	log_event("leaves");
	FL_MUST(rtf_mutex_unlock(it->mutex));
	EXPECT_SOON(log_length() == 4, "a notified thread slept on");
	/* Linux wakes the first at once, and it queues again behind its equal. */
	log_expect(variant == RTF_FUTEX ? "leaves p30-later p30 p20" :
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
	EXPECT_SOON(log_length() == 4, "a notified thread slept on");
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

static int hold_past_the_deadline(void *unused __attribute__((unused)))
{
	FL_MUST(rtf_mutex_lock(it->mutex));
	fl_sleep(2 * FL_MS);
	log_event("holder-leaves");
	FL_MUST(rtf_mutex_unlock(it->mutex));
	return 0;
}

CHECK(uprio_cond_timeout_takes_the_mutex_back, .variants = UPRIO_FAMILY)
{
	struct timespec deadline;

	set_up(variant, 0);
	fl_become(10, 0);
	FL_MUST(rtf_mutex_open(it->mutex) ?: rtf_mutex_lock(it->mutex));
	actor_sleeper(20, 0, it->mutex, hold_past_the_deadline, NULL);
	deadline = fl_timespec(fl_now() + FL_MS);
	EXPECT_ERROR(ETIMEDOUT, rtf_uprio_cond_wait(&it->cond, it->mutex, &deadline));
	log_event("returns");
	log_expect("holder-leaves returns");
	EXPECT_ERROR(0, rtf_mutex_unlock(it->mutex));
}

static volatile sig_atomic_t signals, handler_uprio;

static void note_signal(int number)
{
	(void)number;
	handler_uprio |= rtf_uprio_self()->uprio;
	signals++;
}

static int await_turn(void *unused __attribute__((unused)))
{
	FL_MUST(rtf_mutex_lock(it->mutex));
	while (!it->turn)
		EXPECT_ERROR(0, rtf_uprio_cond_wait(&it->cond, it->mutex, NULL));
	log_event("returns");
	EXPECT_ERROR(0, rtf_mutex_unlock(it->mutex));
	return 0;
}

static void interrupt(struct actor *waiter)
{
	int before = signals;

	FL_MUST(pthread_kill(waiter->thread, SIGUSR1));
	EXPECT_SOON(signals > before, "a waiter did not take its signal");
}

/* The waiter outranks us, so it is asleep again whenever we run. */
CHECK(uprio_cond_survives_signals, .variants = UPRIO_FAMILY)
{
	const struct sigaction action = { .sa_handler = note_signal };
	struct actor *waiter;

	set_up(variant, 0);
	sigaction(SIGUSR1, &action, NULL);
	fl_become(10, 0);
	FL_MUST(rtf_mutex_open(it->mutex));
	waiter = actor_sleeper(20, 0, it->mutex, await_turn, NULL);
	interrupt(waiter);

	FL_MUST(rtf_mutex_lock(it->mutex));
	it->turn = 1;
	FL_MUST(rtf_uprio_cond_notify(&it->cond, it->mutex));
	interrupt(waiter);
	log_event("leaves");
	FL_MUST(rtf_mutex_unlock(it->mutex));

	EXPECT_END(waiter, "a signal made the waiter miss its notification");
	log_expect("leaves returns");
	EXPECT(!handler_uprio, "a handler ran at user priority %d", handler_uprio);
}
