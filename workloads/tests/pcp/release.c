// SPDX-License-Identifier: MIT
/* An unlock's waiters: what they cost the most urgent of them, and that none is left behind. */

#include "tests/actor.h"

#define WAITERS 8

static const volatile struct rtfutex_core_area *unlocker;
static uint32_t entered;

static int enter_in_turn(rtf_mutex_t *mutex)
{
	FL_MUST(rtf_mutex_open(mutex) ?: rtf_mutex_lock(mutex));
	entered++;
	EXPECT(unlocker->wakes == entered, "waiter %u ran only after %u wake-ups", entered,
	       unlocker->wakes);
	FL_MUST(rtf_mutex_unlock(mutex));
	return 0;
}

CHECK(pcp_unlock_can_be_preempted_after_each_waiter, .variants = "pcp pcp-du-pf pcp-du-bool")
{
	const struct rtf_mutex_attr attr = { .variant = variant, .ceiling = CHECK_PRIO };
	rtf_mutex_t mutex;

	fl_become(10, 0);
	FL_MUST(rtf_mutex_init(&mutex, &attr) ?: rtf_mutex_open(&mutex) ?: rtf_mutex_lock(&mutex));
	unlocker = rtf_thread_counts();
	for (int i = 0; i < WAITERS; i++)
		actor_sleeper(20 + i, 0, NULL, enter_in_turn, &mutex);
	FL_MUST(rtf_mutex_unlock(&mutex));
	EXPECT(entered == WAITERS, "the unlock returned with %u waiters served", entered);
}

static int enter_once(rtf_mutex_t *mutex)
{
	FL_MUST(rtf_mutex_open(mutex) ?: rtf_mutex_lock(mutex));
	entered++;
	FL_MUST(rtf_mutex_unlock(mutex));
	return 0;
}

/* The first half of an unlock. A signal handler or another thread can run before the second. */
static struct rtf_pcp record_unlock(rtf_mutex_t *mutex)
{
	const struct rtf_pcp lock = *(struct rtf_pcp *)&mutex->state;

	__atomic_fetch_and(&rtf_pcp_area()->held[lock.word], ~lock.mask, __ATOMIC_RELAXED);
	return lock;
}

static rtf_mutex_t *hold_beside_a_waiter(rtf_mutex_t *wanted)
{
	const struct rtf_mutex_attr attr = { .variant = RTF_PCP_DU_BOOL, .ceiling = CHECK_PRIO };
	static rtf_mutex_t held;

	fl_become(10, 0);
	FL_MUST(rtf_mutex_init(&held, &attr) ?: rtf_mutex_init(wanted, &attr));
	FL_MUST(rtf_mutex_open(&held) ?: rtf_mutex_lock(&held));
	actor_sleeper(20, 0, NULL, enter_once, wanted);
	return &held;
}

CHECK(pcp_renewal_in_mid_unlock_strands_nobody, .variants = "pcp-du-bool")
{
	rtf_mutex_t wanted;
	const struct rtf_pcp lock = record_unlock(hold_beside_a_waiter(&wanted));

	fl_become(11, 0);
	EXPECT_ERROR(EBUSY, rtf_thread_renew());
	EXPECT_ERROR(0, rtf_pcp_cleared(rtf_pcp_area(), lock));
	EXPECT(entered, "the waiter was not woken");
	EXPECT_ERROR(0, rtf_thread_renew());
}

CHECK(pcp_lock_may_be_destroyed_in_mid_unlock, .variants = "pcp-du-bool")
{
	rtf_mutex_t wanted, *held = hold_beside_a_waiter(&wanted);
	const struct rtf_pcp lock = record_unlock(held);

	FL_MUST(rtf_mutex_destroy(held));
	EXPECT_ERROR(0, rtf_pcp_cleared(rtf_pcp_area(), lock));
	EXPECT(entered, "the waiter was not woken");
}
