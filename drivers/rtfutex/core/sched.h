/* SPDX-License-Identifier: GPL-2.0 */
/*
 * All that the driver asks of the insides of the scheduler and of rt_mutex.
 *
 * Each kernel series has one file, sched/SERIES.c, and no other file includes their
 * private headers or names what those define. It implements these calls, and the hooks
 * of <linux/rtfutex.h> that are handed a part of the run queue: Sample, Publish, Enqueue,
 * Pick and __rtfutex_setscheduler(). What they decide is in hooks.h, for every series.
 *
 * A series without those hooks has no lazy variants, and needs no rtfutex_may_run_on().
 * Its entry in kernel-configs/platforms.toml lists the families that are built there.
 *
 * Any file may take a task's pi_lock, and read its policy, priorities and CPU.
 */
#ifndef _RTFUTEX_SCHED_H
#define _RTFUTEX_SCHED_H

#include <linux/types.h>

struct rtfutex_thread;
struct task_struct;

/*
 * Set @floor, one of @thread's two, and requeue the task. Interrupts and preemption are
 * off, and neither pi_lock nor a run queue is held. If the task waits for an rt_mutex,
 * this leaves RTFUTEX_PENDING_CHAIN for the propagation thread.
 */
void rtfutex_set_floor(struct rtfutex_thread *thread, int *floor, int prio);

/* Have Linux work out @p's priority anew, in any class, and requeue it. Holds pi_lock. */
void rtfutex_recompute_prio(struct task_struct *p);

/* Pass @p's priority on to the owner of the rt_mutex that it waits for. Holds no lock. */
void rtfutex_adjust_pi_chain(struct task_struct *p);

/* Whether @p is allowed on @cpu, or is still queued there. Inside task_call_func(). */
bool rtfutex_may_run_on(struct task_struct *p, int cpu);

/* Whether the current thread keeps one waiting that outranks its base priority. */
bool rtfutex_holds_somebody_back(void);

#endif /* _RTFUTEX_SCHED_H */
