// SPDX-License-Identifier: GPL-2.0
/*
 * Every operation is made of steps. A step runs under the graph lock, where it
 * cannot take a page fault, so it touches the user's word before it changes
 * anything else. If that fails it can simply be run again.
 */

#include <linux/sched/signal.h>

#include "fusyn/private.h"

/* Paging in can succeed for ever on a mapping that never stays writable. */
#define MAX_FAULTS	16

/* Preemption is off. */
static __always_inline int hold_lock_for(struct fusyn_op *op, int (*step)(struct fusyn_op *op))
{
	struct rtfutex_graph *graph = &op->domain->graph;
	unsigned long flags;
	int result;

	op->first_woken = NULL;
	wake_q_init(&op->wake);
	flags = rtfutex_graph_lock(graph);

	result = step(op);
	if (op->uaddr && op->lock) {
		fusyn_retire_if_idle(op->lock);
		op->lock = NULL;
	}

	rtfutex_graph_unlock(graph, flags);
	/* It needs no reference: its thread has one, and cannot be freed with preemption off. */
	if (op->first_woken)
		wake_up_process(op->first_woken);
	if (!wake_q_empty(&op->wake))
		wake_up_q(&op->wake);
	return result;
}

static noinline void confirm_mark(struct fusyn_op *op)
{
	fulock_fence(op->to_fence);
	op->to_fence = NULL;
	hold_lock_for(op, fulock_confirm_step);
}

static __always_inline int run_once(struct fusyn_op *op, int (*step)(struct fusyn_op *op))
{
	int result;

	/*
	 * We may lose a boost at the unlock, and must not be preempted before the wake-up.
	 * Nor before a mark is confirmed: its holder may have left, and runs at our priority.
	 */
	preempt_disable();
	result = hold_lock_for(op, step);
	if (unlikely(op->to_fence))
		confirm_mark(op);
	preempt_enable();
	return result;
}

static bool must_repeat(int result)
{
	return unlikely(result == -EFAULT || result == FUSYN_RETRY);
}

static noinline int repeat(struct fusyn_op *op, int (*step)(struct fusyn_op *op), int result)
{
	unsigned int faults = 0;

	do {
		if (result == -EFAULT &&
		    (++faults > MAX_FAULTS || fault_in_user_writeable(op->uaddr)))
			return -EFAULT;
		if (fatal_signal_pending(current))
			return -EINTR;
		cond_resched();
		result = run_once(op, step);
	} while (must_repeat(result));
	return result;
}

/* Sleeps only for user space, so in-kernel callers may be in any context. */
int fusyn_run(struct fusyn_op *op, int (*step)(struct fusyn_op *op))
{
	int result = run_once(op, step);

	return must_repeat(result) ? repeat(op, step, result) : result;
}

int fusyn_op_for_user(struct fusyn_op *op, struct rtfutex_thread *self,
		      const struct rtfutex_call *call, unsigned int kind)
{
	/* Field by field, since an initialiser becomes a call of memset(). */
	op->domain = self->domain;
	op->self = self;
	op->lock = NULL;
	op->to_fence = NULL;
	op->uaddr = call->uaddr;
	op->key = FUTEX_KEY_INIT;
	op->kind = kind;
	op->word = 0;
	op->holder = NULL;
	op->give_up = 0;
	op->arg = 0;
	op->data = NULL;
	/* NULL would pass for the in-kernel interface. */
	if (!call->uaddr)
		return -EFAULT;
	return get_futex_key(call->uaddr, call->shared ? FLAGS_SHARED : 0, &op->key, FUTEX_WRITE);
}
