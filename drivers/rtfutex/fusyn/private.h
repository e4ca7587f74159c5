/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Shared among fusyn's own files. From the bottom up:
 *
 *	step.c			one hold of the lock, and retrying after faults
 *	queue.c			waiting in priority order
 *	locator.c, word.c	from a user address to a fulock, and its word
 *	lock.c, acquire.c	ownership, for both interfaces
 *	asym.c			owners that unlock with a plain store
 *	in_kernel.c, user_*.c	the interfaces
 *
 * The domain's graph lock protects everything. Every operation changes the graph
 * anyway, and a walk along a chain of owners then needs no further lock. Functions
 * that take a struct fusyn_op run under it, unless they say otherwise.
 */
#ifndef _RTFUTEX_FUSYN_PRIVATE_H
#define _RTFUTEX_FUSYN_PRIVATE_H

#include <linux/sched/wake_q.h>

#include "fusyn/fusyn.h"
#include "futex/futex.h"

/* What a step may return beside a result. -EFAULT also has it run again, if paging in helps. */
#define FUSYN_RETRY	(-ERESTART)	/* the word changed under us */
#define FUSYN_QUEUED	(-EINPROGRESS)	/* the caller must sleep now */

/* The kind of a ufulock whose queue alone is in use. */
#define FUSYN_KIND_QUEUE	0x100

/* The kernel's side of a fulock or fuqueue in user space. */
struct ufulock {
	struct fulock lock;
	union futex_key key;
	struct rb_node place;		/* in the domain's tree, unless it is spare or closed */
	struct list_head spare;
};

struct fusyn_domain {
	struct rb_root located;
	struct list_head spares;
};

struct fusyn_thread {
	struct rtfutex_edge edge;	/* to the queue that it is in */
	struct fulock *waits_for;	/* set if that is a fulock's queue */
	bool has_deadline;		/* for that wait */
	bool woken;
	bool concluded;			/* another thread has ended its lock call... */
	int outcome;			/* ...with this result. The fulock may be gone. */
	struct list_head owned;
	struct list_head marked;	/* those of them that are, oldest first */
	unsigned int nr_marked;
	unsigned int kco_held;		/* of ufulocks */
	unsigned int spares;		/* how many it has added to the domain's */
};

/* One call of either interface. */
struct fusyn_op {
	struct rtfutex_domain *domain;
	struct rtfutex_thread *self;	/* NULL if the caller is not in the domain */
	struct fulock *lock;		/* for user space, valid during one step only */
	/* To wake after the step. Most steps have one at most, and that needs no list. */
	struct task_struct *first_woken;
	struct wake_q_head wake;
	struct task_struct *to_fence;	/* after the step, which has marked its fulock */

	u32 __user *uaddr;		/* NULL for the in-kernel interface */
	union futex_key key;
	unsigned int kind;

	/* What fulock_look() saw. */
	u32 word;
	struct rtfutex_thread *holder;

	int give_up;			/* the error to fail with rather than wait, or 0 */
	u32 arg;			/* the step's own argument */
	void *data;
};

static inline struct fusyn_thread *fusyn_thread(struct rtfutex_thread *thread)
{
	return thread->state[RTFUTEX_FUSYN];
}

/* step.c. These are called without the lock. */
int fusyn_run(struct fusyn_op *op, int (*step)(struct fusyn_op *op));
int fusyn_op_for_user(struct fusyn_op *op, struct rtfutex_thread *self,
		      const struct rtfutex_call *call, unsigned int kind);

/* queue.c */
void fuqueue_rouse(struct fusyn_op *op, struct fuqueue *queue, struct rtfutex_thread *thread);
struct rtfutex_thread *fuqueue_wake_first(struct fusyn_op *op, struct fuqueue *queue);
/* Called without the lock. */
int fuqueue_sleep(struct fusyn_op *op, const struct rtfutex_call *call);

static inline void fuqueue_add(struct fuqueue *queue, struct rtfutex_thread *thread)
{
	struct fusyn_thread *waiter = fusyn_thread(thread);

	WRITE_ONCE(waiter->woken, false);
	queue->waiters++;
	rtfutex_edge_link(&queue->domain->graph, &waiter->edge, &thread->node, &queue->node);
}

static inline void fuqueue_remove(struct fuqueue *queue, struct rtfutex_thread *thread)
{
	struct fusyn_thread *waiter = fusyn_thread(thread);

	waiter->waits_for = NULL;
	queue->waiters--;
	rtfutex_edge_unlink(&queue->domain->graph, &waiter->edge);
}

static inline struct rtfutex_thread *fuqueue_first(const struct fuqueue *queue)
{
	struct rtfutex_edge *top = rtfutex_top_donor(&queue->node);

	return top ? top->from->thread : NULL;
}

/* locator.c. The first three may sleep, and are called without the lock. */
int fusyn_locator_init(void);
void fusyn_reserve(struct rtfutex_thread *self, unsigned int kco_held);
void fusyn_unreserve(struct rtfutex_thread *thread);
int fusyn_locate(struct fusyn_op *op);
void fusyn_close(struct fulock *lock);
void fusyn_retire_if_idle(struct fulock *lock);

/* word.c. For a fulock in the kernel they have no word to keep, and cannot fail. */
int fulock_look(struct fusyn_op *op);
int fulock_load_ceiling(struct fusyn_op *op);
int fulock_swap_word(struct fusyn_op *op, u32 word);
int fulock_store_word(struct fusyn_op *op, u32 word);

/* lock.c */
void fulock_setup(struct fulock *lock, struct rtfutex_domain *domain);
void __fulock_disown(struct fulock *lock);
void __fulock_give(struct fulock *lock, struct rtfutex_thread *owner);
void fulock_apply_ceiling(struct fulock *lock);
void fulock_nominate(struct fusyn_op *op);
void fulock_recheck_cycle(struct fusyn_op *op, struct rtfutex_thread *owner);
void fulock_dequeue(struct fulock *lock, struct rtfutex_thread *thread);
int fulock_settle(struct fusyn_op *op, unsigned int health);
void fulock_orphan(struct fusyn_op *op);
void fulock_conclude(struct fusyn_op *op, struct rtfutex_thread *thread, int outcome);
int fulock_evict_step(struct fusyn_op *op);
int fulock_look_as_owner(struct fusyn_op *op);
int fulock_unlock_step(struct fusyn_op *op);
int fulock_heal_step(struct fusyn_op *op);
int fulock_query_step(struct fusyn_op *op);

/* @owner may be NULL. */
static __always_inline void fulock_set_owner(struct fulock *lock, struct rtfutex_thread *owner)
{
	lock->in_transit = false;
	if (lock->owner || rtfutex_edge_linked(&lock->boost))
		__fulock_disown(lock);
	if (owner)
		__fulock_give(lock, owner);
}

/* The word of a fulock that @cookie owns. With @tracked, its unlock comes to the kernel. */
static inline u32 fulock_word(u32 cookie, bool tracked, unsigned int health)
{
	return cookie | (tracked ? RTFUTEX_FULOCK_WORD_KERNEL : 0) |
	       (health == RTFUTEX_FULOCK_OWNER_DIED ? RTFUTEX_FULOCK_WORD_DEAD : 0);
}

/* What a new owner is told. */
static inline int fulock_verdict(const struct fulock *lock)
{
	return lock->health == RTFUTEX_FULOCK_OWNER_DIED ? -EOWNERDEAD : 0;
}

static inline bool fulock_is_kco(const struct fulock *lock)
{
	return lock->kind & RTFUTEX_FULOCK_KCO;
}

static inline bool fulock_valid_ceiling(u32 fifo)
{
	return fifo >= 1 && fifo <= RTFUTEX_PRIO_APP_MAX;
}

/* acquire.c. Called without the lock. */
int fulock_acquire(struct fusyn_op *op, const struct rtfutex_call *call);

/* asym.c. The last two are called without the lock. */
int fulock_mark(struct fusyn_op *op);
void fulock_unmark(struct fulock *lock);
void fulock_check_mark(struct fusyn_op *op, u32 __user *uaddr);
int fulock_confirm_step(struct fusyn_op *op);
void fulock_fence(struct task_struct *task);
void fulock_review_marks(struct rtfutex_thread *self);

/* user_lock.c and user_queue.c */
long ufulock_lock(struct rtfutex_thread *self, const struct rtfutex_call *call);
long ufulock_trylock(struct rtfutex_thread *self, const struct rtfutex_call *call);
long ufulock_unlock(struct rtfutex_thread *self, const struct rtfutex_call *call);
long ufulock_heal(struct rtfutex_thread *self, const struct rtfutex_call *call);
long ufulock_abandon(struct rtfutex_thread *self, const struct rtfutex_call *call);
long ufulock_query(struct rtfutex_thread *self, const struct rtfutex_call *call);
long ufulock_new_ceiling(struct rtfutex_thread *self, const struct rtfutex_call *call);
long ufulock_stored(struct rtfutex_thread *self, const struct rtfutex_call *call);
long ufuqueue_wait(struct rtfutex_thread *self, const struct rtfutex_call *call);
long ufuqueue_wake(struct rtfutex_thread *self, const struct rtfutex_call *call);

#endif /* _RTFUTEX_FUSYN_PRIVATE_H */
