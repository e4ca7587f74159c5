// SPDX-License-Identifier: GPL-2.0
/*
 * A fuqueue is a node of the donation graph, and its waiters are the node's
 * donors. The graph keeps them sorted, also when their priorities change.
 */

#include "fusyn/private.h"

void fuqueue_init(struct fuqueue *queue, struct rtfutex_domain *domain)
{
	*queue = (struct fuqueue){ .domain = domain };
	rtfutex_node_init(&queue->node);
}

static int cancel_step(struct fusyn_op *op)
{
	struct rtfutex_node *node = fusyn_thread(op->self)->edge.to;
	struct fuqueue *queue;

	/* A wake-up got there first, and must not be lost. */
	if (!node)
		return 0;
	queue = container_of(node, struct fuqueue, node);
	if (op->uaddr)
		op->lock = container_of(queue, struct fulock, queue);
	fuqueue_remove(queue, op->self);
	/* So did a wake-all that has closed the queue, although it has yet to reach us. */
	if (op->uaddr && op->kind == FUSYN_KIND_QUEUE && op->lock->in_transit)
		return 0;
	return op->give_up;
}

/* For a caller that a step has queued. It is off the queue when this returns. */
int fuqueue_sleep(struct fusyn_op *op, const struct rtfutex_call *call)
{
	op->give_up = rtfutex_sleep(call, &fusyn_thread(op->self)->woken);
	return op->give_up ? fusyn_run(op, cancel_step) : 0;
}

/* End @thread's sleep once the step is over. It stays in the queue, if it is there. */
void fuqueue_rouse(struct fusyn_op *op, struct fuqueue *queue, struct rtfutex_thread *thread)
{
	struct fusyn_thread *waiter = fusyn_thread(thread);

	if (waiter->woken)
		return;
	rtfutex_note_wake(thread, RTFUTEX_FUSYN, queue->name);
	/* Pairs with the acquire in rtfutex_sleep(). */
	smp_store_release(&waiter->woken, true);
	if (op->first_woken)
		wake_q_add(&op->wake, thread->task);
	else
		op->first_woken = thread->task;
}

/* Returns the thread that it took off the queue, or NULL if there was none. */
struct rtfutex_thread *fuqueue_wake_first(struct fusyn_op *op, struct fuqueue *queue)
{
	struct rtfutex_thread *first = fuqueue_first(queue);

	if (first) {
		fuqueue_remove(queue, first);
		fuqueue_rouse(op, queue, first);
	}
	return first;
}
