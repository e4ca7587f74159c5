// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the ufulock for a user address, in a tree of the domain's own.
 *
 * A ufulock exists only while it knows more than the word does. So each one is
 * accounted for by a thread: one that is inside a call on it, or that holds it
 * under kernel-controlled ownership. Every thread brings the domain a spare for
 * its call and one for each such lock, and so the spares never run out.
 */

#include <linux/slab.h>

#include "fusyn/private.h"

static struct kmem_cache *ufulock_cache __ro_after_init;

int __init fusyn_locator_init(void)
{
	ufulock_cache = KMEM_CACHE(ufulock, SLAB_ACCOUNT);
	return ufulock_cache ? 0 : -ENOMEM;
}

static struct fusyn_domain *fusyn_domain(struct rtfutex_domain *domain)
{
	return domain->state[RTFUTEX_FUSYN];
}

/* Let @self hold @kco_held locks and still block. It is small and capped, so it must not fail. */
void fusyn_reserve(struct rtfutex_thread *self, unsigned int kco_held)
{
	struct rtfutex_domain *domain = self->domain;
	struct fusyn_thread *me = fusyn_thread(self);

	for (; me->spares <= kco_held; me->spares++) {
		struct ufulock *object;
		unsigned long flags;

		object = kmem_cache_alloc(ufulock_cache, GFP_KERNEL | __GFP_NOFAIL);
		fulock_setup(&object->lock, domain);
		object->lock.user = true;

		flags = rtfutex_graph_lock(&domain->graph);
		list_add(&object->spare, &fusyn_domain(domain)->spares);
		rtfutex_graph_unlock(&domain->graph, flags);
	}
}

static __always_inline struct ufulock *take_spare(struct rtfutex_domain *domain)
{
	struct ufulock *object;

	object = list_first_entry_or_null(&fusyn_domain(domain)->spares, struct ufulock, spare);
	if (!WARN_ON_ONCE(!object))
		__list_del_entry(&object->spare);
	return object;
}

void fusyn_unreserve(struct rtfutex_thread *thread)
{
	struct rtfutex_domain *domain = thread->domain;
	struct fusyn_thread *gone = fusyn_thread(thread);

	for (; gone->spares; gone->spares--) {
		unsigned long flags = rtfutex_graph_lock(&domain->graph);
		struct ufulock *object = take_spare(domain);

		rtfutex_graph_unlock(&domain->graph, flags);
		if (object)
			kmem_cache_free(ufulock_cache, object);
	}
}

static int compare_keys(const union futex_key *a, const union futex_key *b)
{
	if (a->both.offset != b->both.offset)
		return a->both.offset < b->both.offset ? -1 : 1;
	if (a->both.word != b->both.word)
		return a->both.word < b->both.word ? -1 : 1;
	if (a->both.ptr != b->both.ptr)
		return a->both.ptr < b->both.ptr ? -1 : 1;
	return 0;
}

/* Set op->lock, to a blank ufulock if the address has none. */
int fusyn_locate(struct fusyn_op *op)
{
	struct rb_root *root = &fusyn_domain(op->domain)->located;
	struct rb_node **link = &root->rb_node, *parent = NULL;
	struct ufulock *object;

	if (!op->uaddr)
		return 0;

	while (*link) {
		int order;

		parent = *link;
		object = rb_entry(parent, struct ufulock, place);
		order = compare_keys(&op->key, &object->key);
		if (!order) {
			op->lock = &object->lock;
			return op->lock->kind == op->kind ? 0 : -EINVAL;
		}
		link = order < 0 ? &parent->rb_left : &parent->rb_right;
	}

	object = take_spare(op->domain);
	if (!object)
		return -ENOMEM;
	object->key = op->key;
	rb_link_node(&object->place, parent, link);
	rb_insert_color(&object->place, root);

	op->lock = &object->lock;
	op->lock->kind = op->kind;
	op->lock->health = RTFUTEX_FULOCK_HEALTHY;
	op->lock->queue.name = (unsigned long)op->uaddr;
	return 0;
}

/* From now on its address leads to a new ufulock. */
void fusyn_close(struct fulock *lock)
{
	struct ufulock *object = container_of(lock, struct ufulock, lock);

	if (RB_EMPTY_NODE(&object->place))
		return;
	rb_erase(&object->place, &fusyn_domain(lock->queue.domain)->located);
	RB_CLEAR_NODE(&object->place);
}

/* An owner that is forgotten here still has its cookie in the word. */
void fusyn_retire_if_idle(struct fulock *lock)
{
	struct ufulock *object = container_of(lock, struct ufulock, lock);

	if (lock->queue.waiters || lock->in_transit || (lock->owner && fulock_is_kco(lock)))
		return;
	fulock_set_owner(lock, NULL);
	fusyn_close(lock);
	list_add(&object->spare, &fusyn_domain(lock->queue.domain)->spares);
}
