// SPDX-License-Identifier: GPL-2.0
/*
 * core/sched.h for Linux 7.3, as far as families without lazy priorities need it.
 *
 * The patches have the Floor and Head hooks, so a waiter's queue follows its priority.
 * They have none of those that are handed a part of the run queue. A floor takes Linux's
 * own way, through rt_mutex_setprio(), and nothing here knows what a run queue holds.
 */

#include <linux/cpumask.h>
#include <linux/rbtree.h>

#include "locking/rtmutex_common.h"

#include "core/private.h"

/*
 * Not p->pi_top_task, which Linux leaves alone when @p takes an rt_mutex ahead of other
 * waiters. It counts on @p to outrank them, and that may be only thanks to a floor.
 */
static struct task_struct *top_pi_waiter(struct task_struct *p)
{
	return task_has_pi_waiters(p) ? task_top_pi_waiter(p)->task : NULL;
}

/*
 * On a CPU that is being unplugged, each rt_mutex_setprio() queues the one work item that
 * pushes the current task away. That may be queued already, since we can be called twice
 * with interrupts off. A task that cannot migrate is passed over, and the next context
 * switch makes up for it.
 */
void rtfutex_recompute_prio(struct task_struct *p)
{
	bool dying = cpu_dying(smp_processor_id());

	if (dying)
		migrate_disable();
	rt_mutex_setprio(p, top_pi_waiter(p));
	if (dying)
		migrate_enable();
}

void rtfutex_set_floor(struct rtfutex_thread *thread, int *floor, int prio)
{
	struct task_struct *p = thread->task;

	guard(raw_spinlock)(&p->pi_lock);

	WRITE_ONCE(*floor, prio);
	/* The walk along the rt_mutex chain turns interrupts on. It begins by taking pi_lock. */
	if (p->pi_blocked_on)
		rtfutex_propagate_later(thread, RTFUTEX_PENDING_CHAIN);
	rtfutex_recompute_prio(p);
}

void rtfutex_adjust_pi_chain(struct task_struct *p)
{
	rt_mutex_adjust_pi(p);
}

/* Without Sample no thread has a lazy floor, and so none has put a preemption off. */
bool rtfutex_holds_somebody_back(void)
{
	return false;
}
