/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the scheduler's hooks decide, in any kernel series. It is inline so that the
 * series' file in sched/ pays no call for it. floor.c and lazy.c give the reasons.
 */
#ifndef _RTFUTEX_HOOKS_H
#define _RTFUTEX_HOOKS_H

#include <linux/rtfutex_probe.h>

#include "core/private.h"

/* Queues and donations know real-time levels only. Deadline threads count as the top one. */
static inline int donor_prio(int prio)
{
	if (prio < 0)
		return rtfutex_prio_from_fifo(RTFUTEX_PRIO_APP_MAX);
	return prio < MAX_RT_PRIO ? prio : RTFUTEX_PRIO_NONE;
}

static inline void note_change(struct rtfutex_thread *thread, int undonated)
{
	WRITE_ONCE(thread->undonated, undonated);
	/*
	 * Pairs with the barriers in rtfutex_watch() and catch_up(): a
	 * thread that starts to wait reads the new value, or is seen waiting here.
	 */
	smp_mb();
	if (READ_ONCE(thread->watched) || !list_empty(&thread->node.out))
		rtfutex_propagate_later(thread, RTFUTEX_PENDING_RESORT);
}

/*
 * @p's effective priority. @prio is the best of its stock priority and its lazy floor,
 * and @undonated is donor_prio() of that.
 */
static __always_inline int merge_donated(struct rtfutex_thread *thread, struct task_struct *p,
					 int prio, int undonated)
{
	lockdep_assert_held(&p->pi_lock);

	if (undonated != thread->undonated)
		note_change(thread, undonated);

	prio = min(prio, thread->donated_floor);
	if (rtfutex_probe_on(prio) && prio != p->prio)
		__rtfutex_probe_prio(p, prio);
	return prio;
}

static inline bool is_pinned_fifo(struct task_struct *p)
{
	return likely(p->policy == SCHED_FIFO) && likely(p->nr_cpus_allowed == 1);
}

static inline bool setup_holds(struct rtfutex_thread *thread)
{
	struct task_struct *p = thread->task;

	return is_pinned_fifo(p) && likely(p->normal_prio == thread->base) &&
	       likely(task_cpu(p) == thread->cpu);
}

/* Whether @p, just queued, outranks a @curr that may have left its floor in user space. */
static __always_inline bool needs_new_sample(struct task_struct *curr, struct task_struct *p)
{
	/* @curr may run on another CPU, and may just have unregistered. */
	struct rtfutex_thread *thread = READ_ONCE(curr->rtfutex);

	return thread && p != curr && p->prio < curr->normal_prio &&
	       READ_ONCE(thread->lazy_floor) != RTFUTEX_PRIO_NONE;
}

/* Threads that are on the boost level for any other reason go first. */
static inline u64 boost_key(struct task_struct *p)
{
	struct rtfutex_thread *thread = READ_ONCE(p->rtfutex);

	return thread ? thread->boost_key : 0;
}

#endif /* _RTFUTEX_HOOKS_H */
