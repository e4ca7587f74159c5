// SPDX-License-Identifier: MIT
/* Who has which priority, as the kernel shows it, after each way of lending and withdrawing. */

#include "tests/picv/fixture.h"

static void signal_one(struct condition *condition)
{
	FL_MUST(rtf_picv_cond_signal(&condition->cond));
}

PICV_CHECK(top_waiter_lends_to_every_helper, .controls = "condvar")
{
	struct condition *condition = new_condition(variant, 0);
	struct actor *near = new_thread(variant, 10, 0), *far = new_thread(variant, 0, 1);
	struct actor *high = new_thread(variant, 45, 0);
	struct actor *w30 = new_thread(variant, 30, 0), *w40 = new_thread(variant, 40, 1);
	struct actor *w50 = new_thread(variant, 50, 0);

	help(condition, near->tid);
	help(condition, far->tid);
	help(condition, high->tid);
	actor_start(w30, wait_once, condition);
	EXPECT_PRIO(near, 30);
	EXPECT_PRIO(high, 45);
	actor_start(w50, wait_once, condition);
	actor_start(w40, wait_once, condition);
	EXPECT_PRIO(near, 50);
	EXPECT_PRIO(far, 50);
	EXPECT_PRIO(high, 50);

	signal_one(condition);
	EXPECT_ERROR(0, actor_result(w50));
	EXPECT_PRIO(near, 40);
	EXPECT_PRIO(far, 40);
	EXPECT_PRIO(high, 45);

	FL_MUST(rtf_picv_cond_broadcast(&condition->cond));
	EXPECT_ERROR(0, actor_result(w40));
	EXPECT_ERROR(0, actor_result(w30));
	EXPECT_PRIO(near, 10);
	EXPECT_PRIO(far, 0);

	/* A broadcast keeps the helpers. */
	actor_start(w30, wait_once, condition);
	EXPECT_PRIO(far, 30);
}

PICV_CHECK(helpers_change_during_a_wait, .controls = "condvar")
{
	struct condition *first = new_condition(variant, 0), *second = new_condition(variant, 0);
	struct actor *helper = new_thread(variant, 10, 0);

	actor_start(new_thread(variant, 30, 0), wait_once, first);
	actor_start(new_thread(variant, 40, 0), wait_once, second);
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
	struct actor *helper = new_thread(variant, 10, 0), *waiter = new_thread(variant, 30, 0);
	int seen, looks = 0;

	help(condition, helper->tid);
	/* A look that comes after the deadline says nothing about the loan. */
	do {
		FL_MUST(looks++ < 10 ? 0 : ETIME);
		condition->deadline = fl_now() + check_timeout() / 10;
		actor_start(waiter, wait_once, condition);
		seen = check_effective_prio(helper->tid);
	} while (seen != 30 && fl_now() >= condition->deadline);
	EXPECT(seen == 30, "the helper of a timed wait has priority %d, not 30", seen);
	fl_sleep_until(condition->deadline);
	EXPECT_ERROR(ETIMEDOUT, actor_result(waiter));
	EXPECT_PRIO(helper, 10);
}

PICV_CHECK(changes_of_priority_follow, .controls = "condvar")
{
	struct condition *condition = new_condition(variant, 0);
	struct actor *helper = new_thread(variant, 10, 0);
	struct actor *first = new_thread(variant, 40, 0), *second = new_thread(variant, 30, 0);

	help(condition, helper->tid);
	actor_start(first, wait_once, condition);
	actor_start(second, wait_once, condition);
	actor_set_prio(second, 50);
	EXPECT_PRIO(helper, 50);
	actor_set_prio(first, 20);
	actor_set_prio(helper, 15);
	EXPECT_PRIO(helper, 50);

	signal_one(condition);
	EXPECT_ERROR(0, actor_result(second));
	EXPECT_PRIO(helper, 20);
	signal_one(condition);
	EXPECT_PRIO(helper, 15);
}

/* top -> condition -> locker -> PI mutex -> holder -> condition -> last */
static void expect_chain(enum rtf_variant variant, bool top_waits_first)
{
	struct condition *upper = new_condition(variant, 0), *lower = new_condition(variant, 0);
	rtf_mutex_t *mutex = check_mutex(RTF_PRIO_INHERIT, 0, 0);
	struct actor *top = new_thread(variant, 50, 0), *locker = new_thread(variant, 30, 1);
	struct actor *holder = new_thread(variant, 20, 0), *last = new_thread(variant, 10, 2);

	help(upper, locker->tid);
	help(lower, last->tid);
	if (top_waits_first)
		actor_start(top, wait_once, upper);
	actor_start(holder, rtf_mutex_lock, mutex);
	actor_start(holder, wait_once, lower);
	actor_start(locker, rtf_mutex_lock, mutex);
	if (!top_waits_first) {
		EXPECT_PRIO(last, 30);
		actor_start(top, wait_once, upper);
	}
	EXPECT_PRIO(last, 50);
	EXPECT_PRIO(holder, 50);

	signal_one(upper);
	EXPECT_PRIO(last, 30);
	EXPECT_PRIO(holder, 30);
	EXPECT_PRIO(locker, 30);
	signal_one(lower);
	EXPECT_PRIO(last, 10);
	FL_MUST(actor_call(holder, rtf_mutex_unlock, mutex));
	EXPECT_ERROR(0, actor_result(locker));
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
	struct actor *producer = new_thread(variant, 10, 0), *consumer = new_thread(variant, 20, 1);
	struct actor *visitor = new_thread(variant, 50, 0);

	help(items, producer->tid);
	help(room, consumer->tid);
	actor_start(producer, wait_once, room);
	actor_start(consumer, wait_once, items);
	actor_start(visitor, wait_once, room);
	EXPECT_PRIO(consumer, 50);
	EXPECT_PRIO(producer, 50);

	/* The producer ranks with the visitor now, and came first. So take the visitor's away. */
	actor_set_prio(visitor, 5);
	EXPECT_PRIO(consumer, 20);
	EXPECT_PRIO(producer, 20);
	signal_one(items);
	EXPECT_ERROR(0, actor_result(consumer));
	EXPECT_PRIO(producer, 10);
}

PICV_CHECK(helper_exits_while_boosted, .controls = "condvar")
{
	struct condition *condition = new_condition(variant, 0);
	struct actor *exiting = new_thread(variant, 10, 0), *remaining = new_thread(variant, 10, 0);
	struct actor *waiter = new_thread(variant, 30, 0);

	help(condition, exiting->tid);
	help(condition, remaining->tid);
	actor_start(waiter, wait_once, condition);
	EXPECT_PRIO(exiting, 30);
	actor_join(actor_post(exiting, exit_abruptly, NULL));

	EXPECT_ERROR(ESRCH, rtf_picv_cond_remove_helper(&condition->cond, exiting->tid));
	EXPECT(actor_pending(waiter), "a helper's exit ended the wait");
	EXPECT_PRIO(remaining, 30);
	signal_one(condition);
	EXPECT_ERROR(0, actor_result(waiter));
	EXPECT_PRIO(remaining, 10);
}

/* top -> condition -> middle -> condition -> last, each in a process of its own */
PICV_CHECK(killed_processes_leave_no_priority, .controls = "condvar")
{
	struct condition *upper = new_condition(variant, RTF_SHARED);
	struct condition *lower = new_condition(variant, RTF_SHARED);
	struct actor *top = new_process(variant, 50, 0);
	struct actor *second = new_process(variant, 40, 0);
	struct actor *middle = new_process(variant, 20, 1);
	struct actor *last = new_process(variant, 10, 0);

	help(upper, middle->tid);
	help(lower, last->tid);
	actor_start(middle, wait_once, lower);
	actor_start(top, wait_once, upper);
	actor_start(second, wait_once, upper);
	EXPECT_PRIO(last, 50);
	actor_kill(top);
	EXPECT_PRIO(last, 40);
	actor_kill(middle);
	EXPECT_PRIO(last, 10);

	signal_one(upper);
	EXPECT_ERROR(0, actor_result(second));
	/* The killed waiter is still counted, which must not hang this. */
	EXPECT_ERROR(EBUSY, rtf_picv_cond_destroy(&upper->cond));
}
