/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Fuqueues and fulocks for built-in kernel code.
 *
 * Each belongs to a domain, which must outlive it. A thread that waits or locks
 * has joined that domain with rtfutex_register_current(), or gets -ENXIO.
 * Deadlines are absolute, on CLOCK_MONOTONIC, and NULL for none. A signal ends a
 * wait with -EINTR.
 */
#ifndef _RTFUTEX_FUSYN_H
#define _RTFUTEX_FUSYN_H

#include <uapi/linux/rtfutex_fusyn.h>

#include "core/core.h"

/* All fields are under the domain's graph lock. */
struct fuqueue {
	struct rtfutex_domain *domain;
	struct rtfutex_node node;	/* its donors are the waiters, in order */
	unsigned int waiters;
	unsigned long name;		/* its first user's address for it, or 0 */
};

struct fulock {
	struct fuqueue queue;
	unsigned int kind;
	unsigned int health;
	int ceiling;
	struct rtfutex_thread *owner;
	bool in_transit;		/* inherited from the dead; the word does not say so yet */
	bool user;			/* part of a struct ufulock */
	bool marked;			/* the owner may be unlocking by a store: see asym.c */
	struct list_head owned;		/* in the owner's list */
	struct list_head mark;		/* and in its other one, if @marked */
	struct rtfutex_thread *confirmer;	/* set until it has fenced the marked owner */
	struct rtfutex_node protection;	/* has the ceiling as its own priority */
	struct rtfutex_edge boost;	/* to the owner or nominee, from the queue or @protection */
};

void fuqueue_init(struct fuqueue *queue, struct rtfutex_domain *domain);
/* Sleep unless *@word differs from @expected (-EAGAIN). Wakers change it first. */
int fuqueue_wait(struct fuqueue *queue, const u32 *word, u32 expected, ktime_t *deadline);
/* Wake up to @count waiters and return how many. Safe in interrupt handlers. */
unsigned int fuqueue_wake(struct fuqueue *queue, unsigned int count);

/* @kind is 0, RTFUTEX_FULOCK_PI, or RTFUTEX_FULOCK_PP with a SCHED_FIFO level as @ceiling. */
int fulock_init(struct fulock *lock, struct rtfutex_domain *domain, unsigned int kind,
		unsigned int ceiling);
/* With -EOWNERDEAD the caller is the owner. */
int fulock_lock(struct fulock *lock, ktime_t *deadline);
int fulock_trylock(struct fulock *lock);
/*
 * Safe in atomic context. An interrupt handler unlocks on behalf of the owner. A threaded
 * one, as most are under PREEMPT_RT, is a task like any other and gets -EPERM.
 */
int fulock_unlock(struct fulock *lock, unsigned int mode);
int fulock_heal(struct fulock *lock);
/*
 * Take it from its owner, if any, and fail all present and future waiters with
 * -ENOTRECOVERABLE. Those that were waiting do not touch @lock after this returns.
 */
void fulock_abandon(struct fulock *lock);
int fulock_set_ceiling(struct fulock *lock, unsigned int ceiling);
void fulock_query(struct fulock *lock, struct rtfutex_fulock_state *state);

#endif /* _RTFUTEX_FUSYN_H */
