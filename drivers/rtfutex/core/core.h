/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the core offers to the families of variants.
 *
 * Priorities are on the kernel's scale, where smaller is more urgent, unless a
 * name says "fifo". A thread runs at the best of:
 *
 *   its stock priority   base priority and rt_mutex inheritance
 *   its lazy floor       what its families' ->sample() last returned
 *   its donated floor    its best donor in the graph (graph.h)
 *
 * Lock order. All but the first are raw spinlocks, taken with interrupts off:
 *
 *   domain->mutex
 *     one lock of a family (a queue, a tree, a CPU's ceiling state)
 *       domain->graph.lock
 *         task->pi_lock
 *           run queue
 *
 * Sample drops pi_lock and keeps the run queue's lock, for the scheduler to go on with.
 *
 * Threads and domains are freed from a workqueue after an RCU grace period, so
 * a pointer that was valid once stays so while preemption is off.
 */
#ifndef _RTFUTEX_CORE_H
#define _RTFUTEX_CORE_H

#include <linux/cred.h>
#include <linux/idr.h>
#include <linux/llist.h>
#include <linux/mutex.h>
#include <linux/refcount.h>
#include <linux/rtfutex.h>
#include <linux/sched/rt.h>
#include <linux/sched/signal.h>
#include <linux/uidgid.h>
#include <linux/workqueue.h>
#include <trace/events/rtfutex.h>
#include <uapi/linux/rtfutex.h>

#include "core/graph.h"

struct vm_area_struct;

#define RTFUTEX_NEWEST	64

struct rtfutex_domain {
	refcount_t refs;
	int id;
	kuid_t payer;			/* for the domain and its objects */
	/* Serialises set-up: registration, and whatever families do in ioctls. */
	struct mutex mutex;
	struct idr threads;		/* by cookie; written under mutex */
	/* The newest thread for each value of a cookie's low bits. It usually saves the search. */
	struct rtfutex_thread __rcu *newest[RTFUTEX_NEWEST];
	unsigned int nr_threads;
	struct list_head cleanup_lists;	/* under mutex */
	struct rtfutex_graph graph;
	void *state[RTFUTEX_MAX_FAMILIES];	/* ->domain_size zeroed bytes each */
	struct rcu_work free_work;
};

struct rtfutex_thread {
	struct task_struct *task;
	struct rtfutex_domain *domain;
	struct rtfutex_core_area *page;	/* user space can write all of it at any time */
	void *state[RTFUTEX_MAX_FAMILIES];	/* ->thread_size zeroed bytes each */
	u32 cookie;
	kuid_t payer;
	/* Where its CAP_SYS_NICE counts: the initial namespace, or NULL if it was refused. */
	const struct user_namespace *nice_in;

	/* Lazy variants. Written by the thread itself, or for it as it is dispatched. */
	unsigned long lazy;		/* the families whose hooks run for it */
	/* The hooks of its one such family, or ones that call each family's, or NULL. */
	int (*sample)(struct rtfutex_thread *self);
	void (*publish)(struct rtfutex_thread *next);
	int base;			/* the priority and CPU that they rely on */
	int cpu;
	bool revoked;
	u64 boost_key;			/* the smallest runs first on the boost level */

	/* Under task->pi_lock. */
	int lazy_floor;
	int donated_floor;
	int undonated;			/* the best of stock priority and lazy floor */

	/* Under the graph lock. */
	struct rtfutex_node node;
	bool exiting;

	bool watched;			/* see rtfutex_watch() */
	atomic_long_t pending;		/* work for the propagation threads */
	struct llist_node pending_node;

	refcount_t refs;
	struct rcu_work free_work;
	/* Where it has a family's page of its own. That mapping's private data is its state. */
	unsigned long mapped[RTFUTEX_MAX_FAMILIES];
};

/* The arguments of a futex command. */
struct rtfutex_call {
	u32 __user *uaddr;
	u32 __user *uaddr2;
	u32 val;
	u32 val2;			/* only for commands without a timeout */
	u32 val3;
	ktime_t *deadline;		/* NULL to wait for ever */
	bool realtime;			/* the deadline is on CLOCK_REALTIME */
	bool shared;			/* FUTEX_PRIVATE_FLAG was not given */
};

struct rtfutex_command {
	unsigned int cmd;
	bool has_timeout;
	long (*run)(struct rtfutex_thread *self, const struct rtfutex_call *call);
};

/* Every callback is optional. */
struct rtfutex_family {
	unsigned int id;
	size_t domain_size;
	size_t thread_size;
	const struct rtfutex_command *commands;
	unsigned int nr_commands;

	/* These may sleep. The free callbacks run in a workqueue, also after a failed init. */
	int (*domain_init)(struct rtfutex_domain *domain);
	void (*domain_free)(struct rtfutex_domain *domain);
	void (*thread_init)(struct rtfutex_thread *self);
	/* Give up locks and remove every edge to and from @self, which is current. */
	void (*thread_exit)(struct rtfutex_thread *self);
	void (*thread_free)(struct rtfutex_thread *thread);
	/* @self is NULL if the caller is not registered with @domain. */
	long (*ioctl)(struct rtfutex_domain *domain, struct rtfutex_thread *self,
		      unsigned int cmd, unsigned long arg);
	int (*mmap)(struct rtfutex_domain *domain, struct rtfutex_thread *self,
		    struct vm_area_struct *vma);
	/* A watched thread's stock priority changed. Runs in a propagation thread. */
	void (*reprioritise)(struct rtfutex_thread *thread);

	/*
	 * After rtfutex_lazy_enter(), which needs both. ->sample() runs as @self
	 * enters the scheduler, with interrupts off, and returns the floor that it
	 * wants. That indexes the run queue unchecked: keep whatever comes from user
	 * space to a real-time level within rtfutex_cap(), or RTFUTEX_PRIO_NONE. It
	 * may take a family lock but must wake nobody. ->publish() runs when
	 * @next is picked, under the run queue's lock, and must take no lock.
	 */
	int (*sample)(struct rtfutex_thread *self);
	void (*publish)(struct rtfutex_thread *next);
	/*
	 * @self is revoked, and is about to have @base and @cpu. Close the locks
	 * that it does not hold, or refuse. The domain's mutex is held.
	 */
	int (*renew)(struct rtfutex_thread *self, int base, int cpu);
};

int rtfutex_add_family(const struct rtfutex_family *family);

#define rtfutex_family_initcall(family)			\
	static int __init family##_register(void)	\
	{						\
		return rtfutex_add_family(&(family));	\
	}						\
	subsys_initcall(family##_register)

static inline int rtfutex_prio_from_fifo(int fifo)
{
	return fifo > 0 ? MAX_RT_PRIO - 1 - fifo : RTFUTEX_PRIO_NONE;
}

static inline int rtfutex_prio_to_fifo(int prio)
{
	return prio < MAX_RT_PRIO ? MAX_RT_PRIO - 1 - prio : 0;
}

/* domain.c. For in-kernel users; user space opens the device. */
struct rtfutex_domain *rtfutex_domain_create(void);
void rtfutex_domain_put(struct rtfutex_domain *domain);

/* cleanup.c. Locks that go with their process. The caller holds the domain's mutex. */
struct rtfutex_cleanup {
	struct hlist_node link;
	void (*destroy)(struct rtfutex_domain *domain, struct rtfutex_cleanup *cleanup);
};

int rtfutex_cleanup_add(struct rtfutex_domain *domain, struct rtfutex_cleanup *cleanup,
			void (*destroy)(struct rtfutex_domain *domain,
					struct rtfutex_cleanup *cleanup));
void rtfutex_cleanups_run(struct rtfutex_domain *domain);

/* Also for a cleanup that is all zero. */
static inline void rtfutex_cleanup_remove(struct rtfutex_cleanup *cleanup)
{
	hlist_del_init(&cleanup->link);
}

/* quota.c. These may sleep. Charging gives 0, -EAGAIN at the user's limit, or -ENOMEM. */
enum rtfutex_quota {
	RTFUTEX_QUOTA_DOMAINS,
	RTFUTEX_QUOTA_THREADS,
	RTFUTEX_QUOTA_OBJECTS,
};

kuid_t rtfutex_payer(void);
int rtfutex_charge(kuid_t payer, enum rtfutex_quota what);
void rtfutex_uncharge(kuid_t payer, enum rtfutex_quota what, unsigned int count);

/* thread.c */
struct rtfutex_thread *rtfutex_register_current(struct rtfutex_domain *domain);
void rtfutex_thread_put(struct rtfutex_thread *thread);
int rtfutex_cap(struct rtfutex_thread *thread);
void rtfutex_ask_privilege(struct rtfutex_thread *self);

/* The rule of sched_setscheduler(): privilege, the resource limit, or what @p has already. */
static __always_inline int __rtfutex_cap(struct rtfutex_thread *thread, struct task_struct *p,
					 const struct cred *cred)
{
	unsigned long fifo;

	if (likely(cred->user_ns == READ_ONCE(thread->nice_in) &&
		   cap_raised(cred->cap_effective, CAP_SYS_NICE)))
		return RTFUTEX_KPRIO_BOOST;
	fifo = task_rlimit(p, RLIMIT_RTPRIO);
	if (likely(fifo >= RTFUTEX_PRIO_BOOST))
		return RTFUTEX_KPRIO_BOOST;
	fifo = max_t(unsigned int, fifo, READ_ONCE(p->rt_priority));
	return rtfutex_prio_from_fifo(min_t(unsigned int, fifo, RTFUTEX_PRIO_BOOST));
}

/* rtfutex_cap() for the current thread. Nobody else replaces its credentials, so it needs no RCU. */
static __always_inline int rtfutex_own_cap(struct rtfutex_thread *self)
{
	return __rtfutex_cap(self, current, current_real_cred());
}

static inline struct rtfutex_thread *rtfutex_thread_get(struct rtfutex_thread *thread)
{
	refcount_inc(&thread->refs);
	return thread;
}

/*
 * The thread with @cookie, or NULL if it is gone or going. The caller has
 * interrupts or preemption off. With the graph lock held, the thread's
 * ->thread_exit() is certain to come later and to see any edge made now.
 */
struct rtfutex_thread *rtfutex_find_thread(struct rtfutex_domain *domain, u32 cookie);

/* Map one kernel page into the whole of @vma, which must be shared and one page long. */
int rtfutex_map_page(struct vm_area_struct *vma, void *page);

/* sleep.c. Returns 0 once *@woken is set, else -ETIMEDOUT or -EINTR. @call may be NULL. */
int rtfutex_sleep(const struct rtfutex_call *call, const bool *woken);

/* Count and trace that @self starts to wait, or that the current thread wakes @waiter. */
static inline void rtfutex_note_block(struct rtfutex_thread *self, unsigned int family,
				      unsigned long object, struct rtfutex_thread *holder)
{
	self->page->waits++;
	if (trace_rtfutex_block_enabled())
		trace_rtfutex_block(family, object, holder ? holder->task->pid : 0);
}

static inline void rtfutex_note_wake(struct rtfutex_thread *waiter, unsigned int family,
				     unsigned long object)
{
	if (in_task() && current->rtfutex)
		current->rtfutex->page->wakes++;
	if (trace_rtfutex_wake_enabled())
		trace_rtfutex_wake(family, object, waiter->task->pid);
}

/* lazy.c */
int rtfutex_lazy_enter(struct rtfutex_thread *self, unsigned int family);
void rtfutex_preempt(struct rtfutex_thread *self);

/* On the thread's own CPU, with interrupts off. */
static inline void rtfutex_revoke(struct rtfutex_thread *thread)
{
	thread->revoked = true;
	thread->page->revoked = 1;
}

/*
 * Ask for ->reprioritise() while @self waits in a queue outside the graph.
 * Read the priority to queue it by after this call.
 */
static inline void rtfutex_watch(struct rtfutex_thread *self, bool on)
{
	WRITE_ONCE(self->watched, on);
	/* Pairs with the barrier in note_change(): we see the new priority, or it sees us. */
	smp_mb();
}

#endif /* _RTFUTEX_CORE_H */
