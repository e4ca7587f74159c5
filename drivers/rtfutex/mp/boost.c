// SPDX-License-Identifier: GPL-2.0
/*
 * Boosting. A priority matters only when the scheduler runs, so every form leaves
 * the requeueing to Sample. The forms differ in who notes the request: the system
 * call, or the thread in its page.
 */

#include <linux/percpu.h>
#include <linux/sched/clock.h>

#include "mp/mp.h"

/* Keys of different kinds cannot be compared in earnest. MPCP holders go first. */
#define KEY_CEILING	(1ULL << 61)
#define KEY_COUNTER	(2ULL << 61)
#define KEY_CLOCK	(3ULL << 61)

/* Only the order of one CPU's requests matters, so a counter does as well as a clock. */
static DEFINE_PER_CPU(u64, requests);

/* For every form but the one that reads the clock. Preemption is off. */
static __always_inline u64 new_key(struct rtfutex_thread *self, const struct mp_lock *lock)
{
	if (lock->protocol == RTFUTEX_MP_MPCP)
		return KEY_CEILING | (self->cpu == READ_ONCE(lock->best_cpu) ?
				      READ_ONCE(lock->best_elsewhere) : READ_ONCE(lock->best));
	return KEY_COUNTER | __this_cpu_inc_return(requests);
}

void mp_begin_request(struct rtfutex_thread *self, struct mp_lock *lock)
{
	guard(preempt)();

	if (lock->protocol == RTFUTEX_MP_FMLP && lock->form == RTFUTEX_MP_ORIG)
		self->boost_key = KEY_CLOCK | local_clock();
	else
		self->boost_key = new_key(self, lock);
	mp_thread(self)->requested = lock;
	WRITE_ONCE(mp_area(self)->request, lock->id + 1);
}

/* Called with preemption off, and turns it on. A deferred preemption happens here. */
void mp_end_request(struct rtfutex_thread *self)
{
	struct mp_thread *me = mp_thread(self);

	me->requested = NULL;
	WRITE_ONCE(mp_area(self)->request, 0);

	if (me->seen_boosted) {
		sched_preempt_enable_no_resched();
		rtfutex_preempt(self);
	} else {
		preempt_enable();
	}
}

/*
 * No other thread of this CPU can have made a request since this one did, so a
 * key taken now sorts as if it had been taken then.
 */
static bool has_deferred_request(struct rtfutex_thread *self)
{
	struct rtfutex_mp_area *area = mp_area(self);
	struct mp_thread *me = mp_thread(self);
	u32 id = READ_ONCE(area->request) - 1, number;

	if (!mp_is_among(me->ever_opened, &id))
		return false;
	number = READ_ONCE(area->number);
	if (number != me->keyed_number || !self->boost_key) {
		me->keyed_number = number;
		self->boost_key = new_key(self, me->locks[id]);
	}
	return true;
}

/* A thread that has lost the right to be boosted ends its section as best it may. */
static int boost(struct rtfutex_thread *self)
{
	int cap = rtfutex_own_cap(self);

	if (unlikely(cap > RTFUTEX_KPRIO_BOOST))
		rtfutex_revoke(self);
	return cap;
}

int mp_sample(struct rtfutex_thread *self)
{
	struct mp_thread *me = mp_thread(self);

	if (me->requested || (me->defers && has_deferred_request(self)))
		return boost(self);
	self->boost_key = 0;
	return RTFUTEX_PRIO_NONE;
}

void mp_publish(struct rtfutex_thread *next)
{
	struct mp_thread *me = mp_thread(next);

	me->seen_boosted = next->boost_key;
	if (!me->defers)
		return;
	WRITE_ONCE(mp_area(next)->holds_back, me->seen_boosted);
	if (unlikely(next->revoked))
		memset(mp_area(next)->fast, 0, sizeof(mp_area(next)->fast));
}
