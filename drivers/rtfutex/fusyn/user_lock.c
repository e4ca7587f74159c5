// SPDX-License-Identifier: GPL-2.0
/* The futex commands on fulocks. */

#include <linux/uaccess.h>

#include "fusyn/private.h"

static bool valid_kind(u32 kind)
{
	return kind == (RTFUTEX_FULOCK_PP | RTFUTEX_FULOCK_KCO) ||
	       kind == (RTFUTEX_FULOCK_PI | RTFUTEX_FULOCK_ASYM) ||
	       !(kind & ~(RTFUTEX_FULOCK_PI | RTFUTEX_FULOCK_KCO));
}

static __always_inline int prepare(struct fusyn_op *op, struct rtfutex_thread *self,
				   const struct rtfutex_call *call)
{
	if (!valid_kind(call->val) ||
	    !IS_ALIGNED((unsigned long)call->uaddr, sizeof(struct rtfutex_fulock)))
		return -EINVAL;
	return fusyn_op_for_user(op, self, call, call->val);
}

static __always_inline int acquire(struct rtfutex_thread *self, const struct rtfutex_call *call,
				   int give_up)
{
	/* Others change this only while we wait. */
	unsigned int held = fusyn_thread(self)->kco_held;
	struct fusyn_op op;
	int err = prepare(&op, self, call);

	if (err)
		return err;
	if (op.kind & RTFUTEX_FULOCK_KCO) {
		if (held >= RTFUTEX_FULOCK_MAX_KCO_HELD)
			return -EAGAIN;
		fusyn_reserve(self, held + 1);
	}
	/* It may have gained the privilege since it registered. */
	if (op.kind & RTFUTEX_FULOCK_PP && !self->nice_in)
		rtfutex_ask_privilege(self);
	op.give_up = give_up;
	return fulock_acquire(&op, call);
}

long ufulock_lock(struct rtfutex_thread *self, const struct rtfutex_call *call)
{
	return acquire(self, call, 0);
}

long ufulock_trylock(struct rtfutex_thread *self, const struct rtfutex_call *call)
{
	return acquire(self, call, -EBUSY);
}

long ufulock_unlock(struct rtfutex_thread *self, const struct rtfutex_call *call)
{
	struct fusyn_op op;
	int err = call->val3 <= RTFUTEX_FULOCK_PARALLEL ? prepare(&op, self, call) : -EINVAL;

	if (err)
		return err;
	op.arg = call->val3;
	return fusyn_run(&op, fulock_unlock_step);
}

long ufulock_stored(struct rtfutex_thread *self, const struct rtfutex_call *call)
{
	if (call->val != RTFUTEX_FULOCK_ASYM)
		return -EINVAL;
	fulock_review_marks(self);
	return 0;
}

long ufulock_heal(struct rtfutex_thread *self, const struct rtfutex_call *call)
{
	struct fusyn_op op;

	return prepare(&op, self, call) ?: fusyn_run(&op, fulock_heal_step);
}

static int abandon_step(struct fusyn_op *op)
{
	int err = fulock_look_as_owner(op) ?:
		  fulock_store_word(op, RTFUTEX_FULOCK_WORD_NOT_RECOVERABLE);

	if (err)
		return err;
	op->lock->health = RTFUTEX_FULOCK_NOT_RECOVERABLE;
	return fulock_evict_step(op);
}

long ufulock_abandon(struct rtfutex_thread *self, const struct rtfutex_call *call)
{
	struct fusyn_op op;
	int more = prepare(&op, self, call) ?: fusyn_run(&op, abandon_step);

	while (more > 0)
		more = fusyn_run(&op, fulock_evict_step);
	return more;
}

long ufulock_query(struct rtfutex_thread *self, const struct rtfutex_call *call)
{
	struct rtfutex_fulock_state state;
	struct fusyn_op op;
	int err = prepare(&op, self, call);

	if (err)
		return err;
	op.data = &state;
	err = fusyn_run(&op, fulock_query_step);
	if (err)
		return err;
	return copy_to_user(call->uaddr2, &state, sizeof(state)) ? -EFAULT : 0;
}

static int ceiling_step(struct fusyn_op *op)
{
	int err = fusyn_locate(op) ?: fulock_load_ceiling(op);

	if (!err)
		fulock_apply_ceiling(op->lock);
	return err;
}

long ufulock_new_ceiling(struct rtfutex_thread *self, const struct rtfutex_call *call)
{
	struct fusyn_op op;

	if (!(call->val & RTFUTEX_FULOCK_PP))
		return -EINVAL;
	return prepare(&op, self, call) ?: fusyn_run(&op, ceiling_step);
}
