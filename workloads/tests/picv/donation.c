// SPDX-License-Identifier: MIT
/* Who has which priority, as the kernel shows it, after each way of lending and withdrawing. */

#include <sched.h>
#include <signal.h>
#include <sys/wait.h>

#include "tests/picv/puppet.h"

static void signal_one(struct condition *condition)
{
	FL_MUST(rtf_picv_cond_signal(&condition->cond));
}

static void set_prio(struct puppet *puppet, int prio)
{
	FL_MUST(pthread_setschedprio(puppet->thread, prio));
}

PICV_CHECK(top_waiter_lends_to_every_helper, .controls = "condvar")
{
	struct condition *condition = new_condition(variant, 0);
	struct puppet *near = new_puppet(variant, 10, 0), *far = new_puppet(variant, 0, 1);
	struct puppet *high = new_puppet(variant, 45, 0);
	struct puppet *w30 = new_puppet(variant, 30, 0), *w40 = new_puppet(variant, 40, 1);
	struct puppet *w50 = new_puppet(variant, 50, 0);

	help(condition, near->tid);
	help(condition, far->tid);
	help(condition, high->tid);
	puppet_wait(w30, condition);
	EXPECT_PRIO(near, 30);
	EXPECT_PRIO(high, 45);
	puppet_wait(w50, condition);
	puppet_wait(w40, condition);
	EXPECT_PRIO(near, 50);
	EXPECT_PRIO(far, 50);
	EXPECT_PRIO(high, 50);

	signal_one(condition);
	EXPECT_DONE(w50, 0);
	EXPECT_PRIO(near, 40);
	EXPECT_PRIO(far, 40);
	EXPECT_PRIO(high, 45);

	FL_MUST(rtf_picv_cond_broadcast(&condition->cond));
	EXPECT_DONE(w40, 0);
	EXPECT_DONE(w30, 0);
	EXPECT_PRIO(near, 10);
	EXPECT_PRIO(far, 0);

	/* A broadcast keeps the helpers. */
	puppet_wait(w30, condition);
	EXPECT_PRIO(far, 30);
}

PICV_CHECK(helpers_change_during_a_wait, .controls = "condvar")
{
	struct condition *first = new_condition(variant, 0), *second = new_condition(variant, 0);
	struct puppet *helper = new_puppet(variant, 10, 0);

	puppet_wait(new_puppet(variant, 30, 0), first);
	puppet_wait(new_puppet(variant, 40, 0), second);
	help(first, helper->tid);
	EXPECT_PRIO(helper, 30);
	help(second, helper->tid);
	EXPECT_PRIO(helper, 40);
	EXPECT_ERROR(0, rtf_picv_cond_remove_helper(&second->cond, helper->tid));
	EXPECT_PRIO(helper, 30);
	EXPECT_ERROR(0, rtf_picv_cond_remove_helper(&first->cond, helper->tid));
	EXPECT_PRIO(helper, 10);
}

PICV_CHECK(timeout_withdraws, .controls = "condvar")
{
	struct condition *condition = new_condition(variant, 0);
	struct puppet *helper = new_puppet(variant, 10, 0), *waiter = new_puppet(variant, 30, 0);
	uint64_t deadline;
	int seen, looks = 0;

	help(condition, helper->tid);
	/* A look that comes after the deadline says nothing about the loan. */
	do {
		FL_MUST(looks++ < 10 ? 0 : ETIME);
		deadline = fl_now() + check_timeout() / 10;
		puppet_wait_until(waiter, condition, deadline);
		seen = check_effective_prio(helper->tid);
	} while (seen != 30 && fl_now() >= deadline);
	EXPECT(seen == 30, "the helper of a timed wait has priority %d, not 30", seen);
	fl_sleep_until(deadline);
	EXPECT_DONE(waiter, ETIMEDOUT);
	EXPECT_PRIO(helper, 10);
}

PICV_CHECK(changes_of_priority_follow, .controls = "condvar")
{
	struct condition *condition = new_condition(variant, 0);
	struct puppet *helper = new_puppet(variant, 10, 0);
	struct puppet *first = new_puppet(variant, 40, 0), *second = new_puppet(variant, 30, 0);

	help(condition, helper->tid);
	puppet_wait(first, condition);
	puppet_wait(second, condition);
	set_prio(second, 50);
	EXPECT_PRIO(helper, 50);
	set_prio(first, 20);
	set_prio(helper, 15);
	EXPECT_PRIO(helper, 50);

	signal_one(condition);
	EXPECT_DONE(second, 0);
	EXPECT_PRIO(helper, 20);
	signal_one(condition);
	EXPECT_PRIO(helper, 15);
}

/* top -> condition -> locker -> PI mutex -> holder -> condition -> last */
static void expect_chain(enum rtf_variant variant, bool top_waits_first)
{
	struct condition *upper = new_condition(variant, 0), *lower = new_condition(variant, 0);
	rtf_mutex_t *mutex = check_mutex(RTF_PRIO_INHERIT, 0, 0);
	struct puppet *top = new_puppet(variant, 50, 0), *locker = new_puppet(variant, 30, 1);
	struct puppet *holder = new_puppet(variant, 20, 0), *last = new_puppet(variant, 10, 2);

	help(upper, locker->tid);
	help(lower, last->tid);
	if (top_waits_first)
		puppet_wait(top, upper);
	puppet_lock(holder, mutex);
	puppet_wait(holder, lower);
	puppet_lock(locker, mutex);
	if (!top_waits_first) {
		EXPECT_PRIO(last, 30);
		puppet_wait(top, upper);
	}
	EXPECT_PRIO(last, 50);
	EXPECT_PRIO(holder, 50);

	signal_one(upper);
	EXPECT_PRIO(last, 30);
	EXPECT_PRIO(holder, 30);
	EXPECT_PRIO(locker, 30);
	signal_one(lower);
	EXPECT_PRIO(last, 10);
	puppet_unlock(holder, mutex);
	EXPECT_DONE(locker, 0);
	EXPECT_PRIO(holder, 20);
}

PICV_CHECK(chain_through_a_pi_mutex, .controls = "condvar")
{
	expect_chain(variant, false);
	expect_chain(variant, true);
}

/* Each waits on a condition that the other helps, so a lent priority could go round for ever. */
PICV_CHECK(cycle_keeps_no_priority, .controls = "condvar")
{
	struct condition *items = new_condition(variant, 0), *room = new_condition(variant, 0);
	struct puppet *producer = new_puppet(variant, 10, 0), *consumer = new_puppet(variant, 20, 1);
	struct puppet *visitor = new_puppet(variant, 50, 0);

	help(items, producer->tid);
	help(room, consumer->tid);
	puppet_wait(producer, room);
	puppet_wait(consumer, items);
	puppet_wait(visitor, room);
	EXPECT_PRIO(consumer, 50);
	EXPECT_PRIO(producer, 50);

	/* The producer ranks with the visitor now, and came first. So take the visitor's away. */
	set_prio(visitor, 5);
	EXPECT_PRIO(consumer, 20);
	EXPECT_PRIO(producer, 20);
	signal_one(items);
	EXPECT_DONE(consumer, 0);
	EXPECT_PRIO(producer, 10);
}

PICV_CHECK(helper_exits_while_boosted, .controls = "condvar")
{
	struct condition *condition = new_condition(variant, 0);
	struct puppet *leaver = new_puppet(variant, 10, 0), *stayer = new_puppet(variant, 10, 0);
	struct puppet *waiter = new_puppet(variant, 30, 0);

	help(condition, leaver->tid);
	help(condition, stayer->tid);
	puppet_wait(waiter, condition);
	EXPECT_PRIO(leaver, 30);
	puppet_exit(leaver);

	EXPECT_ERROR(ESRCH, rtf_picv_cond_remove_helper(&condition->cond, leaver->tid));
	EXPECT(puppet_busy(waiter), "a helper's exit ended the wait");
	EXPECT_PRIO(stayer, 30);
	signal_one(condition);
	EXPECT_DONE(waiter, 0);
	EXPECT_PRIO(stayer, 10);
}

static void kill_process(struct puppet *puppet)
{
	kill(puppet->tid, SIGKILL);
	waitpid(puppet->tid, NULL, 0);
}

/* top -> condition -> middle -> condition -> last, each in a process of its own */
PICV_CHECK(killed_processes_leave_no_priority, .controls = "condvar")
{
	struct condition *upper = new_condition(variant, RTF_SHARED);
	struct condition *lower = new_condition(variant, RTF_SHARED);
	struct puppet *top = new_puppet_process(variant, 50, 0);
	struct puppet *second = new_puppet_process(variant, 40, 0);
	struct puppet *middle = new_puppet_process(variant, 20, 1);
	struct puppet *last = new_puppet_process(variant, 10, 0);

	help(upper, middle->tid);
	help(lower, last->tid);
	puppet_wait(middle, lower);
	puppet_wait(top, upper);
	puppet_wait(second, upper);
	EXPECT_PRIO(last, 50);
	kill_process(top);
	EXPECT_PRIO(last, 40);
	kill_process(middle);
	EXPECT_PRIO(last, 10);

	signal_one(upper);
	EXPECT_DONE(second, 0);
	/* The killed waiter is still counted, which must not hang this. */
	EXPECT_ERROR(EBUSY, rtf_picv_cond_destroy(&upper->cond));
}
