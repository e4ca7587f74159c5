// SPDX-License-Identifier: GPL-2.0
/*
 * The life of in-kernel mutexes and condition variables. Calls find them by
 * number with preemption off, so destroying marks one under the mutex's lock
 * and frees it after a grace period. An object that a thread waits on is busy.
 */

#include <linux/slab.h>

#include "uprio/uprio.h"

/* Returns the number. Numbers go round, so that a stale one finds nothing. */
static int add_object(struct uprio_domain *state, struct idr *idr, void *object)
{
	kuid_t payer = state->domain->payer;
	int id, err;

	if (state->nr_objects >= RTFUTEX_UPRIO_MAX_OBJECTS)
		return -EAGAIN;
	err = rtfutex_charge(payer, RTFUTEX_QUOTA_OBJECTS);
	if (err)
		return err;
	id = idr_alloc_cyclic(idr, object, 1, 0, GFP_KERNEL_ACCOUNT);
	if (id > 0)
		state->nr_objects++;
	else
		rtfutex_uncharge(payer, RTFUTEX_QUOTA_OBJECTS, 1);
	return id;
}

static void remove_object(struct uprio_domain *state, struct idr *idr, unsigned long id)
{
	idr_remove(idr, id);
	state->nr_objects--;
	rtfutex_uncharge(state->domain->payer, RTFUTEX_QUOTA_OBJECTS, 1);
}

static void destroy_left_mutex(struct rtfutex_domain *domain, struct rtfutex_cleanup *cleanup)
{
	struct uprio_mutex *mutex = container_of(cleanup, struct uprio_mutex, cleanup);

	uprio_mutex_destroy(uprio_domain(domain), mutex->id);
}

static void destroy_left_cond(struct rtfutex_domain *domain, struct rtfutex_cleanup *cleanup)
{
	struct uprio_cond *cond = container_of(cleanup, struct uprio_cond, cleanup);

	uprio_cond_destroy(uprio_domain(domain), cond->id);
}

int uprio_mutex_create(struct uprio_domain *state, bool until_exit)
{
	struct uprio_mutex *mutex = kzalloc(sizeof(*mutex), GFP_KERNEL_ACCOUNT);
	int id;

	if (!mutex)
		return -ENOMEM;
	raw_spin_lock_init(&mutex->lock);
	plist_head_init(&mutex->waiters);

	id = add_object(state, &state->mutexes, mutex);
	if (id < 0) {
		kfree(mutex);
		return id;
	}
	WRITE_ONCE(mutex->id, id);
	if (until_exit && rtfutex_cleanup_add(state->domain, &mutex->cleanup, destroy_left_mutex)) {
		uprio_mutex_destroy(state, id);
		return -ENOMEM;
	}
	return id;
}

int uprio_mutex_destroy(struct uprio_domain *state, unsigned long id)
{
	struct uprio_mutex *mutex = idr_find(&state->mutexes, id);

	if (!mutex)
		return -EINVAL;
	raw_spin_lock(&mutex->lock);
	mutex->destroyed = !mutex->owner && !mutex->nr_conds;
	raw_spin_unlock(&mutex->lock);
	if (!mutex->destroyed)
		return -EBUSY;

	rtfutex_cleanup_remove(&mutex->cleanup);
	remove_object(state, &state->mutexes, id);
	kfree_rcu(mutex, rcu);
	return 0;
}

int uprio_cond_create(struct uprio_domain *state, unsigned long mutex_id)
{
	struct uprio_mutex *mutex = idr_find(&state->mutexes, mutex_id);
	struct uprio_cond *cond;
	int id;

	if (!mutex)
		return -EINVAL;
	cond = kzalloc(sizeof(*cond), GFP_KERNEL_ACCOUNT);
	if (!cond)
		return -ENOMEM;
	cond->mutex = mutex;
	plist_head_init(&cond->waiters);

	id = add_object(state, &state->conds, cond);
	if (id < 0) {
		kfree(cond);
		return id;
	}
	cond->id = id;
	mutex->nr_conds++;
	if (!hlist_unhashed(&mutex->cleanup.link) &&
	    rtfutex_cleanup_add(state->domain, &cond->cleanup, destroy_left_cond)) {
		uprio_cond_destroy(state, id);
		return -ENOMEM;
	}
	return id;
}

int uprio_cond_destroy(struct uprio_domain *state, unsigned long id)
{
	struct uprio_cond *cond = idr_find(&state->conds, id);

	if (!cond)
		return -EINVAL;
	raw_spin_lock(&cond->mutex->lock);
	cond->destroyed = plist_head_empty(&cond->waiters);
	raw_spin_unlock(&cond->mutex->lock);
	if (!cond->destroyed)
		return -EBUSY;

	cond->mutex->nr_conds--;
	rtfutex_cleanup_remove(&cond->cleanup);
	remove_object(state, &state->conds, id);
	kfree_rcu(cond, rcu);
	return 0;
}

static void free_all(struct idr *idr)
{
	void *object;
	int id;

	idr_for_each_entry(idr, object, id) {
		kfree(object);
		cond_resched();
	}
	idr_destroy(idr);
}

void uprio_objects_free(struct uprio_domain *state)
{
	free_all(&state->conds);
	free_all(&state->mutexes);
	rtfutex_uncharge(state->domain->payer, RTFUTEX_QUOTA_OBJECTS, state->nr_objects);
}
