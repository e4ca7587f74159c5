// SPDX-License-Identifier: MIT
/* Inheritance, protection, changes of priority, and cycles of owners. */

#include <sys/resource.h>
#include <unistd.h>

#include "tests/fusyn/fixture.h"

#define CHAIN	8

struct chain {
	rtf_mutex_t *locks[CHAIN];
	struct actor *owners[CHAIN];
};

/* Owner i holds lock i and waits for lock i - 1. Owner 0 is SCHED_OTHER; owner i has level i. */
static struct chain make_chain(enum rtf_variant variant)
{
	struct chain chain;

	for (int i = 0; i < CHAIN; i++) {
		chain.locks[i] = check_mutex(variant, 0, CEILING);
		chain.owners[i] = new_holder(i, chain.locks[i]);
		if (i)
			actor_start(chain.owners[i], rtf_mutex_lock, chain.locks[i - 1]);
	}
	return chain;
}

static void expect_all_at(const struct chain *chain, int prio)
{
	for (int i = 0; i < CHAIN; i++)
		EXPECT_PRIO(chain->owners[i], prio);
}

CHECK(fusyn_inheritance_through_eight_owners, .variants = PI_FULOCKS, .controls = "fulock")
{
	struct chain chain = make_chain(variant);
	struct actor *top = new_waiter(50, chain.locks[CHAIN - 1]);

	expect_all_at(&chain, 50);
	actor_set_prio(top, 55);
	expect_all_at(&chain, 55);
	actor_set_prio(top, 0);
	expect_all_at(&chain, CHAIN - 1);
	actor_set_prio(top, 40);

	for (int i = 0; i < CHAIN; i++) {
		EXPECT_PRIO(chain.owners[i], 40);
		EXPECT_ERROR(0, actor_result(chain.owners[i]));
		EXPECT_ERROR(0, actor_call(chain.owners[i], rtf_mutex_unlock, chain.locks[i]));
		EXPECT_PRIO(chain.owners[i], i);
	}
	EXPECT_ERROR(0, actor_result(top));
}

CHECK(fusyn_inheritance_crosses_stock_mutexes, .variants = PI_FULOCKS, .controls = "fulock",
      .extended = true)
{
	rtf_mutex_t *first = check_mutex(RTF_PRIO_INHERIT, 0, 0), *ours = check_mutex(variant, 0, 0);
	rtf_mutex_t *last = check_mutex(RTF_PRIO_INHERIT, 0, 0);
	struct actor *end = new_holder(10, last), *top;

	actor_start(new_holder(11, ours), rtf_mutex_lock, last);
	actor_start(actor_open(new_holder(12, first), ours), rtf_mutex_lock, ours);
	top = new_waiter(50, first);
	EXPECT_PRIO(end, 50);
	actor_set_prio(top, 5);
	EXPECT_PRIO(end, 12);
}

/* Linux does not boost a new owner that outranks the other waiters, even if only by a loan. */
CHECK(fusyn_lost_donation_uncovers_stock_inheritance, .variants = PI_FULOCKS " prio-inherit",
      .extended = true)
{
	rtf_mutex_t *stock = check_mutex(RTF_PRIO_INHERIT, 0, 0), *ours = check_mutex(variant, 0, 0);
	struct actor *first = new_holder(5, stock), *next = new_holder(10, ours);

	new_waiter(50, ours);
	actor_start(next, rtf_mutex_lock, stock);
	new_waiter(40, stock);
	EXPECT_ERROR(0, actor_call(first, rtf_mutex_unlock, stock));
	EXPECT_ERROR(0, actor_result(next));
	EXPECT_ERROR(0, actor_call(next, rtf_mutex_unlock, ours));
	EXPECT_PRIO(next, 40);
}

/*
 * After a parallel unlock the lock is free, and a sleeping waiter depends on the woken one.
 * The check does not sleep while it looks: that would let the woken one become the owner.
 */
CHECK(fusyn_woken_waiter_inherits_from_the_rest, .variants = PI_FULOCKS, .controls = "fulock",
      .extended = true)
{
	rtf_mutex_t *mutex = check_mutex(variant, 0, 0);
	struct actor *woken, *asleep;

	EXPECT_ERROR(0, rtf_mutex_lock(mutex));
	woken = new_waiter(0, mutex);
	asleep = new_waiter(0, mutex);
	EXPECT_ERROR(0, rtf_mutex_unlock(mutex));
	actor_set_prio(asleep, 40);
	for (int looks = 0; check_effective_prio(woken->tid) != 40; looks++)
		EXPECT(looks < 20, "an urgent waiter sleeps behind a time-sharing one");

	EXPECT_ERROR(0, actor_result(woken));
	EXPECT_ERROR(0, actor_call(woken, rtf_mutex_unlock, mutex));
	EXPECT_ERROR(0, actor_result(asleep));
	EXPECT_PRIO(woken, 0);
}

CHECK(fusyn_waiters_are_sorted_again, .variants = FULOCKS, .controls = "glibc-normal")
{
	rtf_mutex_t *mutex = check_mutex(variant, 0, CEILING);
	struct actor *owner = new_holder(10, mutex), *lowered = new_waiter(40, mutex);
	struct actor *steady = new_waiter(30, mutex), *raised = new_waiter(20, mutex);
	struct actor *order[] = { raised, steady, lowered };

	actor_set_prio(raised, 50);
	actor_set_prio(lowered, 15);
	for (int i = 0; i < 3; i++) {
		EXPECT_ERROR(0, actor_call(owner, rtf_mutex_unlock, mutex));
		owner = order[i];
		EXPECT_ERROR(0, actor_result(owner));
	}
}

CHECK(fusyn_cycle_gives_edeadlk, .variants = FULOCKS, .controls = "glibc-normal")
{
	struct chain chain = make_chain(variant);
	struct actor *end = chain.owners[0];

	for (int i = CHAIN - 1; i >= 0; i--)
		EXPECT_ERROR(EDEADLK, actor_call(end, lock_briefly, chain.locks[i]));
	EXPECT_ERROR(EBUSY, actor_call(end, rtf_mutex_trylock, chain.locks[0]));
	EXPECT_ERROR(0, actor_call(end, rtf_mutex_unlock, chain.locks[0]));
	EXPECT_ERROR(0, actor_result(chain.owners[1]));
}

CHECK(fusyn_owner_runs_at_its_best_ceiling, .variants = "fulock-pp", .controls = "fulock-kco")
{
	rtf_mutex_t *low = check_mutex(variant, 0, 30), *high = check_mutex(variant, 0, 40);
	struct actor *owner = new_holder(0, low), *next;

	EXPECT_PRIO(owner, 30);
	EXPECT_ERROR(0, actor_call(owner, rtf_mutex_lock, high));
	EXPECT_PRIO(owner, 40);
	next = new_waiter(10, high);
	EXPECT_PRIO(next, 10);

	EXPECT_ERROR(0, actor_call(owner, rtf_mutex_unlock, high));
	EXPECT_PRIO(owner, 30);
	EXPECT_PRIO(next, 40);
	EXPECT_ERROR(0, actor_call(owner, rtf_mutex_unlock, low));
	EXPECT_PRIO(owner, 0);
	EXPECT_ERROR(EINVAL, actor_call(new_user(31, low), rtf_mutex_lock, low));
}

CHECK(fusyn_ceiling_can_change, .variants = "fulock-pp")
{
	rtf_mutex_t *mutex = check_mutex(variant, 0, 30);
	struct actor *owner = new_holder(10, mutex);
	unsigned int old;

	EXPECT_ERROR(0, rtf_fulock_set_ceiling(mutex, 45, &old));
	EXPECT(old == 30 && fulock_state(mutex).ceiling == 45, "the ceiling went from %u to %u",
	       old, fulock_state(mutex).ceiling);
	EXPECT_PRIO(owner, 45);

	EXPECT_ERROR(0, actor_call(owner, rtf_mutex_unlock, mutex));
	EXPECT_ERROR(0, rtf_fulock_set_ceiling(mutex, 20, NULL));
	EXPECT_ERROR(0, actor_call(owner, rtf_mutex_lock, mutex));
	EXPECT_PRIO(owner, 20);
	EXPECT_ERROR(EINVAL, rtf_fulock_set_ceiling(mutex, RTFUTEX_PRIO_BOOST, NULL));
}

/* A thread's rights are read as it registers. */
static int keep_only_level_20(rtf_mutex_t *mutex)
{
	const struct rlimit limit = { 0, 0 };

	fl_become(20, 0);
	if (setrlimit(RLIMIT_RTPRIO, &limit))
		check_skip("may not set its limit on real-time priorities");
	check_give_up_root();
	return rtf_thread_unregister() ?: rtf_mutex_open(mutex);
}

CHECK(fusyn_ceiling_gives_no_free_priority, .variants = "fulock-pp", .extended = true)
{
	rtf_mutex_t *mutex = check_mutex(variant, RTF_SHARED, 21);
	struct actor *user = new_process(10, mutex);

	FL_MUST(actor_call(user, keep_only_level_20, mutex));
	EXPECT_ERROR(EPERM, actor_call(user, rtf_mutex_lock, mutex));
	EXPECT_ERROR(0, rtf_fulock_set_ceiling(mutex, 20, NULL));
	EXPECT_ERROR(0, actor_call(user, rtf_mutex_lock, mutex));
	EXPECT_ERROR(0, rtf_fulock_set_ceiling(mutex, 80, NULL));
	EXPECT_PRIO(user, 20);
	actor_kill(user);
}
