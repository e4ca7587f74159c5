// SPDX-License-Identifier: GPL-2.0
/*
 * User priorities, and waiting and waking at them.
 *
 * The kernel keeps no queue. User space decides who waits and who is woken, under
 * a spinlock of its own, and counts each decision in the waiter's ustate. Its
 * system calls come after the unlock, so they can arrive in either order:
 *
 *	waiter				waker
 *	------				-----
 *	ustate = n			ustate = n + 1
 *	lock wait_lock			lock wait_lock
 *	  sleep if ustate == n		  wake if it waits and ustate == n + 1
 *
 * A late waiter sees n + 1 and does not sleep. A late waker finds it not waiting,
 * or waiting anew at n + 2, and does nothing.
 */

#include <linux/nospec.h>

#include "uprio/uprio.h"

/* The limit changes with the thread's rights. */
static __always_inline int announce_cap(struct rtfutex_thread *self)
{
	int cap = max(rtfutex_own_cap(self), rtfutex_prio_from_fifo(RTFUTEX_PRIO_APP_MAX));

	WRITE_ONCE(uprio_area(self)->max_prio, rtfutex_prio_to_fifo(cap));
	return cap;
}

static int clamped_prio(struct rtfutex_thread *self, u32 fifo)
{
	int cap = announce_cap(self);

	return max(rtfutex_prio_from_fifo(min_t(u32, fifo, RTFUTEX_PRIO_APP_MAX)), cap);
}

int uprio_enter(struct rtfutex_thread *self)
{
	struct rtfutex_uprio_area *area = uprio_area(self);
	int err = rtfutex_lazy_enter(self, RTFUTEX_UPRIO);

	if (!err && !uprio_thread(self)->slot)
		err = uprio_slot_take(self);
	if (err)
		return err;

	area->slot = uprio_thread(self)->slot;
	area->base_prio = rtfutex_prio_to_fifo(self->base);
	announce_cap(self);
	return 0;
}

int uprio_sample(struct rtfutex_thread *self)
{
	struct uprio_thread *state = uprio_thread(self);
	u32 fifo = state->at_wait_prio ? state->wait_prio : READ_ONCE(uprio_area(self)->uprio);
	int prio = fifo ? clamped_prio(self, fifo) : RTFUTEX_PRIO_NONE;

	prio = prio < self->task->normal_prio ? prio : RTFUTEX_PRIO_NONE;
	WRITE_ONCE(state->nprio, rtfutex_prio_to_fifo(prio));
	return prio;
}

void uprio_publish(struct rtfutex_thread *next)
{
	WRITE_ONCE(uprio_area(next)->nprio, uprio_thread(next)->nprio);
	if (unlikely(next->revoked))
		WRITE_ONCE(uprio_area(next)->ready, 0);
}

/* Monitors need not be opened, but the thread has to learn its new base priority. */
int uprio_renew(struct rtfutex_thread *self, int base, int cpu)
{
	WRITE_ONCE(uprio_area(self)->ready, 0);
	return 0;
}

static u32 ustate_of(struct rtfutex_thread *thread)
{
	return READ_ONCE(uprio_domain(thread->domain)->slots[uprio_thread(thread)->slot].ustate);
}

static bool start_waiting(struct rtfutex_thread *self, u32 expected, u32 wait_prio)
{
	struct uprio_thread *state = uprio_thread(self);
	bool waits;

	raw_spin_lock(&state->wait_lock);
	waits = ustate_of(self) == expected;
	state->waiting = waits;
	state->woken = false;
	state->wait_prio = wait_prio;
	state->at_wait_prio = waits;
	raw_spin_unlock(&state->wait_lock);
	return waits;
}

/* Returns whether a wake-up came first. Afterwards none can. */
static bool stop_waiting(struct uprio_thread *state)
{
	raw_spin_lock(&state->wait_lock);
	state->waiting = false;
	raw_spin_unlock(&state->wait_lock);
	return state->woken;
}

long uprio_wait_at_prio(struct rtfutex_thread *self, const struct rtfutex_call *call)
{
	struct uprio_thread *state = uprio_thread(self);
	int err;

	if (unlikely(!state->slot))
		return -EPERM;
	if (!start_waiting(self, call->val, call->val3))
		return -EAGAIN;

	rtfutex_note_block(self, RTFUTEX_UPRIO, state->slot, NULL);
	err = rtfutex_sleep(call, &state->woken);
	if (err && stop_waiting(state))
		err = 0;
	if (err == -EINTR)
		WRITE_ONCE(uprio_area(self)->uprio, call->val3);
	WRITE_ONCE(state->at_wait_prio, false);
	if (err == -EINTR && call->val3 < READ_ONCE(state->nprio))
		rtfutex_preempt(self);
	return err;
}

static bool wake_if_waiting(struct rtfutex_thread *target, u32 expected)
{
	struct uprio_thread *state = uprio_thread(target);

	raw_spin_lock(&state->wait_lock);
	if (!state->waiting || ustate_of(target) != expected) {
		raw_spin_unlock(&state->wait_lock);
		return false;
	}
	state->waiting = false;
	/* Pairs with the smp_load_acquire() in rtfutex_sleep(). */
	smp_store_release(&state->woken, true);
	raw_spin_unlock(&state->wait_lock);

	rtfutex_note_wake(target, RTFUTEX_UPRIO, state->slot);
	wake_up_process(target->task);
	return true;
}

static struct rtfutex_thread *thread_in_slot(struct uprio_domain *state, u32 slot)
{
	if (slot >= RTFUTEX_UPRIO_SLOTS)
		return NULL;
	/* Pairs with the smp_store_release() in uprio_slot_take(). */
	return smp_load_acquire(&state->threads[array_index_nospec(slot, RTFUTEX_UPRIO_SLOTS)]);
}

long uprio_wake_set_prio(struct rtfutex_thread *self, const struct rtfutex_call *call)
{
	struct uprio_thread *state = uprio_thread(self);
	struct rtfutex_thread *target;
	bool woke;

	if (unlikely(!state->slot))
		return -EPERM;

	/* Lowered but preempted before the wake-up, we would hold the target up. */
	preempt_disable();
	WRITE_ONCE(uprio_area(self)->uprio, call->val3);
	target = thread_in_slot(uprio_domain(self->domain), call->val2);
	woke = target && wake_if_waiting(target, call->val);
	preempt_enable();

	/* If the target outranked us it has run by now, and nprio is fresh. */
	if (call->val3 < READ_ONCE(state->nprio))
		rtfutex_preempt(self);
	return woke;
}
