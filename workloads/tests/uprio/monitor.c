// SPDX-License-Identifier: MIT
/* Monitors with dead waiters, fork() and holders that sleep. */

#include <sys/wait.h>
#include <unistd.h>

#include "tests/uprio/fixture.h"

static int lock_and_unlock(rtf_mutex_t *mutex)
{
	EXPECT_ERROR(0, rtf_mutex_lock(mutex));
	EXPECT_ERROR(0, rtf_mutex_unlock(mutex));
	return 0;
}

/* The second thread would get the dead one's slot, were that not still in a queue. */
CHECK(uprio_killed_waiter_is_passed_over, .variants = "monitor syscall")
{
	rtf_mutex_t *mutex = check_mutex(variant, RTF_SHARED, 0), *other = check_mutex(variant, 0, 0);
	struct actor *behind, *elsewhere;

	FL_MUST(rtf_mutex_open(mutex) ?: rtf_mutex_lock(mutex));
	FL_MUST(rtf_mutex_open(other) ?: rtf_mutex_lock(other));
	behind = actor_sleeper(10, 0, mutex, lock_and_unlock, mutex);
	actor_kill(actor_block(actor_open(actor_process(30, 0), mutex), lock_and_unlock, mutex));
	elsewhere = actor_sleeper(10, 0, other, lock_and_unlock, other);

	EXPECT_ERROR(0, rtf_mutex_unlock(mutex));
	EXPECT_END(behind, "the mutex went to a dead thread");
	EXPECT_ERROR(0, rtf_mutex_unlock(other));
	EXPECT_END(elsewhere, "a death in one queue damaged another");
}

static struct rtf_monitor monitor;
static struct rtf_waitq queue;

static int wait_in_queue(void *unused __attribute__((unused)))
{
	struct rtf_visit visit;

	FL_MUST(rtf_monitor_enter(&monitor, &visit));
	EXPECT_ERROR(0, rtf_monitor_wait(&visit, &queue, NULL));
	rtf_monitor_leave(&visit);
	return 0;
}

static bool notify_one(void)
{
	struct rtf_visit visit;
	bool found;

	FL_MUST(rtf_monitor_enter(&monitor, &visit));
	found = rtf_monitor_notify(&visit, &queue);
	rtf_monitor_leave(&visit);
	return found;
}

/* The control calls the copied monitor shared. */
CHECK(uprio_fork_leaves_private_waiters_alone, .variants = "monitor", .controls = "none")
{
	struct actor *waiter;
	int status;

	monitor.flags = variant ? 0 : RTF_SHARED;
	waiter = actor_sleeper(10, 0, NULL, wait_in_queue, NULL);
	if (!check_fork())
		_exit(notify_one());
	wait(&status);
	EXPECT(!status, "a child notified its parent's thread through a copy");
	EXPECT(notify_one(), "the waiter left the queue");
	EXPECT_END(waiter, "the waiter slept on");
}

CHECK(uprio_one_visit_notifies_many, .variants = "monitor")
{
	struct actor *waiters[3];
	struct rtf_visit visit;

	for (int i = 0; i < 3; i++)
		waiters[i] = actor_sleeper(10 + i, i % fl_cpus(), NULL, wait_in_queue, NULL);
	FL_MUST(rtf_monitor_enter(&monitor, &visit));
	while (rtf_monitor_notify(&visit, &queue))
		;
	rtf_monitor_leave(&visit);
	EXPECT(rtf_thread_counts()->calls == 3, "3 wake-ups took %u calls", rtf_thread_counts()->calls);
	for (int i = 0; i < 3; i++)
		EXPECT_END(waiters[i], "a notified thread slept on");
}

static int visit_and_log(const char *name)
{
	struct rtf_visit visit;

	FL_MUST(rtf_monitor_enter(&monitor, &visit));
	log_event(name);
	rtf_monitor_leave(&visit);
	return 0;
}

/* The spinners share the holder's CPU, and could keep it away for ever. */
CHECK(uprio_tickets_are_served_in_order_after_a_holder_slept, .variants = "monitor", .extended = true)
{
	struct rtf_visit visit;
	struct actor *first, *second;

	FL_MUST(rtf_monitor_enter(&monitor, &visit));
	first = actor_sleeper(10, 0, NULL, visit_and_log, "first");
	second = actor_sleeper(20, 0, NULL, visit_and_log, "second");
	log_event("leaves");
	rtf_monitor_leave(&visit);
	EXPECT_END(first, "a ticket was never served");
	EXPECT_END(second, "a ticket was never served");
	log_expect("leaves first second");
}

static int lock_by_the_wall_clock(rtf_mutex_t *mutex)
{
	struct timespec deadline;

	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_sec += 3600;
	EXPECT_ERROR(0, rtf_mutex_clocklock(mutex, CLOCK_REALTIME, &deadline));
	FL_MUST(rtf_mutex_unlock(mutex));
	return 0;
}

CHECK(uprio_timed_waiter_lets_a_stalled_holder_run, .variants = "monitor", .extended = true)
{
	rtf_mutex_t *mutex = check_mutex(variant, 0, 0);
	struct rtf_visit visit;
	struct actor *waiter;

	FL_MUST(rtf_mutex_open(mutex));
	FL_MUST(rtf_monitor_enter(&rtf_monitor_mutex_of(mutex)->monitor, &visit));
	waiter = actor_sleeper(10, 0, mutex, lock_by_the_wall_clock, mutex);
	rtf_monitor_leave(&visit);
	actor_join(waiter);
}
