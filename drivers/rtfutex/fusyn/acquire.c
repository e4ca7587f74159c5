// SPDX-License-Identifier: GPL-2.0
/*
 * Getting a fulock. The caller makes an attempt when it arrives and after every
 * sleep, unless another thread has concluded the call for it. So a hand-over that
 * races with a timeout or a signal wins, and a waiter that was roused to compete
 * never leaves without acting on it.
 */

#include "fusyn/private.h"

static bool is_queued(struct fusyn_op *op)
{
	return fusyn_thread(op->self)->waits_for;
}

static bool has_inherited(struct fusyn_op *op)
{
	return op->lock->in_transit && op->lock->owner == op->self;
}

/* The rules of priority protection: nobody above the ceiling, and no free priority. */
static int admit(struct fusyn_op *op)
{
	struct fulock *lock = op->lock;
	int err = lock->owner ? 0 : fulock_load_ceiling(op);

	if (err)
		return err;
	if (READ_ONCE(current->normal_prio) < lock->ceiling)
		return -EINVAL;
	return lock->ceiling < rtfutex_cap(op->self) ? -EPERM : 0;
}

static int take(struct fusyn_op *op)
{
	struct fulock *lock = op->lock;
	bool tracked = lock->queue.waiters > is_queued(op) || fulock_is_kco(lock);
	int err = fulock_swap_word(op, fulock_word(op->self->cookie, tracked, lock->health));

	if (err)
		return err;
	if (is_queued(op))
		fulock_dequeue(lock, op->self);
	if (tracked)
		fulock_set_owner(lock, op->self);
	return fulock_verdict(lock);
}

/* Start to track a holder that came by the fast path. */
static int adopt(struct fusyn_op *op)
{
	int err;

	if (op->lock->kind & RTFUTEX_FULOCK_ASYM) {
		err = fulock_mark(op);
	} else {
		err = fulock_swap_word(op, op->word | RTFUTEX_FULOCK_WORD_KERNEL);
		if (!err)
			fulock_set_owner(op->lock, op->holder);
	}
	/* After a parallel unlock the holder may have passed waiters. */
	if (!err && op->lock->queue.waiters)
		fulock_recheck_cycle(op, op->holder);
	return err;
}

static bool would_deadlock(struct fusyn_op *op)
{
	struct fulock *lock = op->lock, *passed = lock;
	unsigned int depth;

	for (depth = 0; depth < RTFUTEX_FULOCK_MAX_CHAIN; depth++) {
		/* That owner may have left. If it has not, it is told to check for itself. */
		if (lock->confirmer)
			return false;
		if (lock->owner == op->self)
			return true;
		/* A waiter with a deadline will break any cycle that it is in. */
		if (!lock->owner || READ_ONCE(fusyn_thread(lock->owner)->has_deadline))
			return false;
		lock = fusyn_thread(lock->owner)->waits_for;
		/* A cycle without us is one whose maker has been told to check again. */
		if (!lock || lock == op->lock || lock == passed)
			return false;
		/* It may begin anywhere on the way. Brent's method finds it without a list. */
		if (!(depth & (depth + 1)))
			passed = lock;
	}
	return true;
}

static int queue_up(struct fusyn_op *op)
{
	struct fusyn_thread *me = fusyn_thread(op->self);
	struct fulock *lock = op->lock;
	int err = lock->owner ? 0 : adopt(op);

	if (err)
		return err;
	if (would_deadlock(op))
		return -EDEADLK;

	if (is_queued(op)) {
		WRITE_ONCE(me->woken, false);
	} else {
		fuqueue_add(&lock->queue, op->self);
		me->waits_for = lock;
	}
	rtfutex_note_block(op->self, RTFUTEX_FUSYN, lock->queue.name, lock->owner);
	return FUSYN_QUEUED;
}

static int attempt(struct fusyn_op *op)
{
	int err = fulock_look(op);
	struct fulock *lock = op->lock;

	if (err)
		return err;
	if (has_inherited(op))
		return fulock_settle(op, lock->health) ?: fulock_verdict(lock);
	if (lock->health == RTFUTEX_FULOCK_NOT_RECOVERABLE)
		return -ENOTRECOVERABLE;

	if (lock->kind & RTFUTEX_FULOCK_PP && !is_queued(op)) {
		err = admit(op);
		if (err)
			return err;
	}
	if (!op->holder)
		return take(op);
	return op->give_up ?: queue_up(op);
}

static void leave(struct fusyn_op *op)
{
	struct fulock *lock = op->lock;

	if (!is_queued(op))
		return;
	fulock_dequeue(lock, op->self);
	/* We may have been the one that the others counted on to look at the word. */
	if (!lock->owner)
		fulock_nominate(op);
}

static bool is_concluded(struct fusyn_op *op)
{
	/* Pairs with the release in fulock_conclude(). */
	return smp_load_acquire(&fusyn_thread(op->self)->concluded);
}

static int attempt_step(struct fusyn_op *op)
{
	int err;

	if (is_concluded(op))
		return 0;
	err = attempt(op);
	if (err != FUSYN_QUEUED && err != FUSYN_RETRY && err != -EFAULT)
		leave(op);
	return err;
}

/* For a caller that cannot reach the word any more, or is killed while it tries to. */
static int withdraw_step(struct fusyn_op *op)
{
	if (is_concluded(op) || fusyn_locate(op))
		return 0;
	if (has_inherited(op))
		fulock_orphan(op);
	else
		leave(op);
	return 0;
}

/* @call gives the deadline. With op->give_up set, this does not wait. */
int fulock_acquire(struct fusyn_op *op, const struct rtfutex_call *call)
{
	struct fusyn_thread *me = fusyn_thread(op->self);
	int err;

	WRITE_ONCE(me->has_deadline, call && call->deadline);
	while ((err = fusyn_run(op, attempt_step)) == FUSYN_QUEUED) {
		op->give_up = rtfutex_sleep(call, &me->woken);
		if (is_concluded(op))
			break;
	}
	if (unlikely(op->uaddr && (err == -EFAULT || err == -EINTR)))
		fusyn_run(op, withdraw_step);

	if (!is_concluded(op))
		return err;
	WRITE_ONCE(me->concluded, false);
	return me->outcome;
}
