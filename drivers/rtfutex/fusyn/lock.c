// SPDX-License-Identifier: GPL-2.0
/*
 * Owning a fulock and giving it up. The owner's priority comes along one edge:
 *
 *	inheritance	waiters --> queue --> owner
 *	protection	waiters --> queue     ceiling --> owner
 *
 * so a hand-over moves that edge and removes one waiter's, however many wait.
 * While there is no owner, the inheritance edge may lead to a waiter: the nominee.
 */

#include "fusyn/private.h"

void fulock_setup(struct fulock *lock, struct rtfutex_domain *domain)
{
	*lock = (struct fulock){ .ceiling = RTFUTEX_PRIO_NONE };
	fuqueue_init(&lock->queue, domain);
	rtfutex_node_init(&lock->protection);
}

/* The ceiling may have been raised after the owner was admitted. It gets only what it may have. */
void fulock_apply_ceiling(struct fulock *lock)
{
	if (lock->owner)
		rtfutex_node_set_own(&lock->queue.domain->graph, &lock->protection,
				     max(lock->ceiling, rtfutex_cap(lock->owner)));
}

/* Whether its owner must bring a spare ufulock for it. */
static bool takes_spare(const struct fulock *lock)
{
	return lock->user && fulock_is_kco(lock);
}

/* This and __fulock_give() are the halves of fulock_set_owner(). */
void __fulock_disown(struct fulock *lock)
{
	if (lock->owner) {
		if (lock->marked)
			fulock_unmark(lock);
		__list_del_entry(&lock->owned);
		if (takes_spare(lock))
			fusyn_thread(lock->owner)->kco_held--;
		lock->owner = NULL;
	}
	if (rtfutex_edge_linked(&lock->boost))
		rtfutex_edge_unlink(&lock->queue.domain->graph, &lock->boost);
}

static noinline void protect(struct fulock *lock)
{
	fulock_apply_ceiling(lock);
	rtfutex_edge_link(&lock->queue.domain->graph, &lock->boost, &lock->protection,
			  &lock->owner->node);
}

/* It has neither an owner nor a nominee. */
void __fulock_give(struct fulock *lock, struct rtfutex_thread *owner)
{
	struct rtfutex_graph *graph = &lock->queue.domain->graph;

	lock->owner = owner;
	list_add(&lock->owned, &fusyn_thread(owner)->owned);
	if (takes_spare(lock))
		fusyn_thread(owner)->kco_held++;
	if (lock->kind & RTFUTEX_FULOCK_PI)
		rtfutex_edge_link(graph, &lock->boost, &lock->queue.node, &owner->node);
	else if (lock->kind & RTFUTEX_FULOCK_PP)
		protect(lock);
}

/*
 * For a fulock with no known owner: rouse the first waiter to look at the word. It keeps
 * its place, in case it loses the race. The others depend on it as they would on an owner,
 * and may be raised before it has run, so it inherits from them.
 */
void fulock_nominate(struct fusyn_op *op)
{
	struct fulock *lock = op->lock;
	struct rtfutex_thread *first;

	fulock_set_owner(lock, NULL);
	first = fuqueue_first(&lock->queue);
	if (!first)
		return;
	/* Nobody joins the queue until there is an owner again. */
	if (lock->kind & RTFUTEX_FULOCK_PI && lock->queue.waiters > 1)
		rtfutex_edge_link(&op->domain->graph, &lock->boost, &lock->queue.node,
				  &first->node);
	fuqueue_rouse(op, &lock->queue, first);
}

/* @owner may have blocked on one of its own waiters while that link was unknown. */
void fulock_recheck_cycle(struct fusyn_op *op, struct rtfutex_thread *owner)
{
	struct fulock *next = fusyn_thread(owner)->waits_for;

	if (next)
		fuqueue_rouse(op, &next->queue, owner);
}

/* Take @thread off the queue, which ends its time as the nominee. */
void fulock_dequeue(struct fulock *lock, struct rtfutex_thread *thread)
{
	if (!lock->owner && lock->boost.to == &thread->node)
		fulock_set_owner(lock, NULL);
	fuqueue_remove(&lock->queue, thread);
}

/* The owner writes its own name and @health, and returns to the fast path if it can. */
int fulock_settle(struct fusyn_op *op, unsigned int health)
{
	struct fulock *lock = op->lock;
	bool tracked = lock->queue.waiters || fulock_is_kco(lock);
	int err = fulock_store_word(op, fulock_word(op->self->cookie, tracked, health));

	if (err)
		return err;
	lock->health = health;
	lock->in_transit = false;
	if (!tracked)
		fulock_set_owner(lock, NULL);
	return 0;
}

/* End the lock call of @thread, which is off the queue. It need not take the graph lock again. */
void fulock_conclude(struct fusyn_op *op, struct rtfutex_thread *thread, int outcome)
{
	struct fusyn_thread *waiter = fusyn_thread(thread);

	waiter->outcome = outcome;
	/* Pairs with the acquire in is_concluded(), and so also passes the critical section on. */
	smp_store_release(&waiter->concluded, true);
	fuqueue_rouse(op, &op->lock->queue, thread);
}

/* A serialized unlock. The word goes from one cookie to the next, so there is nothing to steal. */
static int hand_over(struct fusyn_op *op, struct rtfutex_thread *heir)
{
	struct fulock *lock = op->lock;
	bool tracked = lock->queue.waiters > 1 || fulock_is_kco(lock);
	int err = fulock_store_word(op, fulock_word(heir->cookie, tracked, lock->health));

	if (err)
		return err;
	/* First, so that the loss of the best waiter has nowhere to spread. */
	fulock_set_owner(lock, NULL);
	fuqueue_remove(&lock->queue, heir);
	if (tracked)
		fulock_set_owner(lock, heir);
	fulock_conclude(op, heir, fulock_verdict(lock));
	return 0;
}

/*
 * The owner will never unlock. The word may be out of reach from here, so the heir
 * settles it. If there is none, the dead thread's cookie in the word tells the tale.
 */
void fulock_orphan(struct fusyn_op *op)
{
	struct fulock *lock = op->lock;

	/* It may have died just after its store, and only the word can tell. */
	if (lock->marked) {
		fulock_nominate(op);
		return;
	}
	fulock_set_owner(lock, NULL);
	if (lock->health == RTFUTEX_FULOCK_NOT_RECOVERABLE)
		return;
	lock->health = RTFUTEX_FULOCK_OWNER_DIED;
	fulock_set_owner(lock, fuqueue_wake_first(op, &lock->queue));
	lock->in_transit = lock->owner;
}

int fulock_look_as_owner(struct fusyn_op *op)
{
	int err = fulock_look(op);

	if (err)
		return err;
	if (op->lock->health == RTFUTEX_FULOCK_NOT_RECOVERABLE)
		return -ENOTRECOVERABLE;
	if (!op->holder || op->lock->in_transit)
		return -EPERM;
	return op->holder == op->self || !in_task() ? 0 : -EPERM;
}

static bool serializes(unsigned int mode, struct rtfutex_thread *first)
{
	if (mode == RTFUTEX_FULOCK_AUTO)
		return first->node.prio != RTFUTEX_PRIO_NONE;
	return mode == RTFUTEX_FULOCK_SERIALIZED;
}

/* op->arg is the mode. */
int fulock_unlock_step(struct fusyn_op *op)
{
	int err = fulock_look_as_owner(op);
	struct fulock *lock = op->lock;
	struct rtfutex_thread *first;

	if (err)
		return err;

	first = fuqueue_first(&lock->queue);
	if (first && serializes(op->arg, first))
		return hand_over(op, first);

	err = fulock_store_word(op, fulock_word(0, fulock_is_kco(lock), lock->health));
	if (err)
		return err;
	fulock_nominate(op);
	return 0;
}

int fulock_heal_step(struct fusyn_op *op)
{
	int err = fulock_look_as_owner(op);

	if (err)
		return err;
	if (op->lock->health != RTFUTEX_FULOCK_OWNER_DIED)
		return -EINVAL;
	return fulock_settle(op, RTFUTEX_FULOCK_HEALTHY);
}

/*
 * Fail one waiter of an abandoned fulock, and return whether others are left. The
 * owner goes last, so that until then it runs at the priority of those that wait.
 */
int fulock_evict_step(struct fusyn_op *op)
{
	struct rtfutex_thread *first;

	/* Once its waiters have left, the address may be in use for something new. */
	if (fusyn_locate(op) || op->lock->health != RTFUTEX_FULOCK_NOT_RECOVERABLE)
		return false;

	first = fuqueue_first(&op->lock->queue);
	if (first) {
		fulock_dequeue(op->lock, first);
		fulock_conclude(op, first, -ENOTRECOVERABLE);
	}
	if (op->lock->queue.waiters)
		return true;
	fulock_set_owner(op->lock, NULL);
	return false;
}

/* op->data is the struct rtfutex_fulock_state to fill in. */
int fulock_query_step(struct fusyn_op *op)
{
	struct rtfutex_fulock_state *state = op->data;
	int err = fulock_look(op);
	struct fulock *lock = op->lock;

	if (err)
		return err;
	if (lock->kind & RTFUTEX_FULOCK_PP && !lock->owner) {
		err = fulock_load_ceiling(op);
		if (err)
			return err;
	}

	*state = (struct rtfutex_fulock_state){
		.health = lock->health,
		.locked = !!op->holder,
		.owner = op->holder ? task_pid_vnr(op->holder->task) : 0,
		.waiters = lock->queue.waiters,
		.ceiling = lock->kind & RTFUTEX_FULOCK_PP ? rtfutex_prio_to_fifo(lock->ceiling) : 0,
	};
	return 0;
}
