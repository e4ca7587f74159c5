/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Inside-out futexes, after Zuepke's "Turning Futexes Inside-Out", and the
 * baseline that does everything in the kernel.
 *
 * A call takes one lock at a time, a thread's wait lock or a mutex's, and wakes
 * after dropping it. Neither interrupts nor scheduler hooks take these locks, so
 * interrupts stay on. Preemption is off from a look-up until the wake-up, which
 * keeps threads and objects from being freed.
 */
#ifndef _RTFUTEX_UPRIO_H
#define _RTFUTEX_UPRIO_H

#include <linux/plist.h>
#include <uapi/linux/rtfutex_uprio.h>

#include "core/core.h"

struct uprio_domain {
	/* Allocated at first use. Only domain->mutex's holder gives out slots. */
	struct rtfutex_uprio_slot *slots;	/* user space can write all of it */
	struct rtfutex_thread **threads;	/* by slot */

	/* Written under domain->mutex. */
	struct idr mutexes;
	struct idr conds;
	unsigned int nr_objects;
	struct rtfutex_domain *domain;
};

struct uprio_thread {
	/* Touched only by the thread, or for it on its own CPU. */
	unsigned int slot;		/* 0 until it enters */
	u32 nprio;			/* as last sampled */
	bool at_wait_prio;
	u32 wait_prio;
	struct list_head held;		/* its in-kernel mutexes */

	raw_spinlock_t wait_lock;
	bool waiting;			/* under wait_lock */
	bool woken;

	/* Under the lock of the in-kernel mutex that it waits for. */
	struct plist_node node;
	struct plist_head *queue;	/* the mutex's, or a condition variable's */
	bool granted;
	struct rtfutex_thread *thread;
};

/* It has waiters only while it has an owner. */
struct uprio_mutex {
	raw_spinlock_t lock;
	u32 id;
	struct rtfutex_thread *owner;
	struct plist_head waiters;
	struct list_head held;		/* only the owner links and unlinks this */
	bool owner_died;
	bool destroyed;
	unsigned int nr_conds;		/* under domain->mutex */
	struct rtfutex_cleanup cleanup;
	struct rcu_head rcu;
};

/* Under its mutex's lock. */
struct uprio_cond {
	struct uprio_mutex *mutex;
	struct plist_head waiters;
	bool destroyed;
	u32 id;
	struct rtfutex_cleanup cleanup;
	struct rcu_head rcu;
};

static inline struct uprio_domain *uprio_domain(struct rtfutex_domain *domain)
{
	return domain->state[RTFUTEX_UPRIO];
}

static inline struct uprio_thread *uprio_thread(struct rtfutex_thread *thread)
{
	return thread->state[RTFUTEX_UPRIO];
}

static inline struct rtfutex_uprio_area *uprio_area(struct rtfutex_thread *thread)
{
	return RTFUTEX_AREA(thread->page, RTFUTEX_UPRIO);
}

/* priority.c */
int uprio_enter(struct rtfutex_thread *self);
int uprio_sample(struct rtfutex_thread *self);
void uprio_publish(struct rtfutex_thread *next);
int uprio_renew(struct rtfutex_thread *self, int base, int cpu);
long uprio_wait_at_prio(struct rtfutex_thread *self, const struct rtfutex_call *call);
long uprio_wake_set_prio(struct rtfutex_thread *self, const struct rtfutex_call *call);

/* slots.c */
int uprio_slot_take(struct rtfutex_thread *self);
void uprio_slot_release(struct rtfutex_thread *self);
int uprio_slots_mmap(struct rtfutex_domain *domain, struct rtfutex_thread *self,
		     struct vm_area_struct *vma);
void uprio_slots_free(struct uprio_domain *state);

/* objects.c. The caller holds domain->mutex, except to free them all. */
int uprio_mutex_create(struct uprio_domain *state, bool until_exit);
int uprio_mutex_destroy(struct uprio_domain *state, unsigned long id);
int uprio_cond_create(struct uprio_domain *state, unsigned long mutex_id);
int uprio_cond_destroy(struct uprio_domain *state, unsigned long id);
void uprio_objects_free(struct uprio_domain *state);

/* mutex.c */
long uprio_mutex_lock(struct rtfutex_thread *self, const struct rtfutex_call *call);
long uprio_mutex_trylock(struct rtfutex_thread *self, const struct rtfutex_call *call);
long uprio_mutex_unlock(struct rtfutex_thread *self, const struct rtfutex_call *call);
long uprio_cond_wait(struct rtfutex_thread *self, const struct rtfutex_call *call);
long uprio_cond_notify(struct rtfutex_thread *self, const struct rtfutex_call *call);
void uprio_mutexes_abandon(struct rtfutex_thread *self);

#endif /* _RTFUTEX_UPRIO_H */
