/* SPDX-License-Identifier: GPL-2.0 */
/*
 * MPCP and FMLP+, after Spliet et al., "Fast on Average, Predictable in the Worst
 * Case: Exploring Real-Time Futexes in LITMUS^RT". They differ only in the order
 * of waiters and in the key that orders boosted threads.
 *
 * A lock's word:
 *
 *	0			free
 *	cookie			held; the owner may release it by compare-and-swap
 *	cookie | WAITERS	held; the owner must call to hand it over
 *	OWNER_DIED		free; the next owner must call, and is told
 *	MP_DESTROYED		nobody can take it
 *
 * A thread is boosted from its request until its unlock. As it makes the request
 * before it queues, a waiter goes to sleep boosted, and a hand-over only has to
 * write the word and wake it.
 */
#ifndef _RTFUTEX_MP_H
#define _RTFUTEX_MP_H

#include <linux/plist.h>
#include <uapi/linux/rtfutex_mp.h>

#include "core/core.h"

static_assert(!(RTFUTEX_MP_IDS & (RTFUTEX_MP_IDS - 1)));

/* No thread has this cookie. */
#define MP_DESTROYED	RTFUTEX_COOKIE_MASK

/* Kept until the domain goes, and reused with its id, so that hooks need no reference. */
struct mp_lock {
	raw_spinlock_t lock;
	struct plist_head waiters;
	atomic_t *word;
	unsigned int id;

	/* Written under the domain's mutex, and this one also under the lock above. */
	bool exists;
	struct rtfutex_cleanup cleanup;
	u8 protocol;
	u8 form;
	/* The best user's priority and CPU, and the best priority on any other CPU. */
	int best;
	int best_cpu;
	int best_elsewhere;
};

struct mp_domain {
	atomic_t *words;
	struct mp_lock *locks[RTFUTEX_MP_IDS];
};

struct mp_thread {
	struct rtfutex_thread *thread;
	struct mp_lock *const *locks;	/* its domain's */
	/* Cleared by whoever destroys a lock. */
	DECLARE_BITMAP(opened, RTFUTEX_MP_IDS);
	/*
	 * Never cleared. A lock call that a destroy overtakes may get the next lock
	 * with that id, and must be boosted in it and able to pass it on.
	 */
	DECLARE_BITMAP(ever_opened, RTFUTEX_MP_IDS);

	/* Written by the thread itself, or by the hooks for it. */
	bool defers;			/* it has opened a DU lock */
	struct mp_lock *requested;	/* through the kernel */
	bool seen_boosted;		/* at its last dispatch */
	u32 keyed_number;		/* the DU request that the boost key belongs to */

	/* Under the lock that it waits for. */
	struct plist_node waiter;
	bool granted;
	bool owner_died;
};

static inline struct mp_thread *mp_thread(struct rtfutex_thread *thread)
{
	return thread->state[RTFUTEX_MP];
}

static inline struct mp_domain *mp_domain(struct rtfutex_domain *domain)
{
	return domain->state[RTFUTEX_MP];
}

static inline struct rtfutex_mp_area *mp_area(struct rtfutex_thread *thread)
{
	return RTFUTEX_AREA(thread->page, RTFUTEX_MP);
}

/* Whether *@id is in @ids. If so it is the same number afterwards, and safe as an index. */
static __always_inline bool mp_is_among(const unsigned long *ids, u32 *id)
{
	if (*id >= RTFUTEX_MP_IDS)
		return false;
	/* Against speculation. The bound is a power of two, so a mask will do, if it is kept. */
	OPTIMIZER_HIDE_VAR(*id);
	*id %= RTFUTEX_MP_IDS;
	return test_bit(*id, ids);
}

/* The lock with @id if that is in @ids, one of @self's two sets, else NULL. */
static inline struct mp_lock *mp_lock_among(struct rtfutex_thread *self, const unsigned long *ids,
					    u32 id)
{
	return mp_is_among(ids, &id) ? mp_thread(self)->locks[id] : NULL;
}

/* boost.c */
void mp_begin_request(struct rtfutex_thread *self, struct mp_lock *lock);
void mp_end_request(struct rtfutex_thread *self);
int mp_sample(struct rtfutex_thread *self);
void mp_publish(struct rtfutex_thread *next);

/* queue.c */
long mp_lock(struct rtfutex_thread *self, const struct rtfutex_call *call);
long mp_unlock(struct rtfutex_thread *self, const struct rtfutex_call *call);
void mp_abandon_locks(struct rtfutex_thread *self);

#endif /* _RTFUTEX_MP_H */
