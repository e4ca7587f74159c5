/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The hooks that the scheduler, futex and fork code call in drivers/rtfutex.
 *
 * The scheduler hooks sit behind one static key, which is on while a domain
 * exists. Without CONFIG_RTFUTEX they compile to nothing, and so do the probe's.
 */
#ifndef _LINUX_RTFUTEX_H
#define _LINUX_RTFUTEX_H

#include <linux/jump_label.h>
#include <linux/ktime.h>
#include <linux/sched.h>

struct rq;
struct rtfutex_thread;

DECLARE_STATIC_KEY_FALSE(rtfutex_probe_sched_key);
void rtfutex_probe_sched_begin(void);
void rtfutex_probe_sched_end(struct task_struct *next);

#if defined(CONFIG_RTFUTEX_PROBE) && defined(CONFIG_RTFUTEX)
#define rtfutex_probe_sched_on() static_branch_unlikely(&rtfutex_probe_sched_key)
#else
#define rtfutex_probe_sched_on() false
#endif

/* SCHED_FIFO 98, where boosted lock holders run, on the kernel's scale. */
#define RTFUTEX_KPRIO_BOOST	1

#ifdef CONFIG_RTFUTEX
DECLARE_STATIC_KEY_FALSE(rtfutex_hooks_key);
#define rtfutex_hooks_on()	static_branch_unlikely(&rtfutex_hooks_key)
#define rtfutex_thread_of(p)	READ_ONCE((p)->rtfutex)
#define rtfutex_owns_cmd(cmd)	unlikely(((cmd) & ~63) == 64)

static inline void rtfutex_init_task(struct task_struct *p)
{
	p->rtfutex = NULL;
}
#else
#define rtfutex_hooks_on()	false
#define rtfutex_thread_of(p)	((struct rtfutex_thread *)NULL)
#define rtfutex_owns_cmd(cmd)	false

static inline void rtfutex_init_task(struct task_struct *p) { }
#endif

#define rtfutex_hooked(p)	(rtfutex_hooks_on() && rtfutex_thread_of(p))

void __rtfutex_sched_sample(struct rtfutex_thread *self, struct rq *rq);
void __rtfutex_sched_publish(struct rtfutex_thread *thread, struct rq *rq);
void __rtfutex_sched_enqueue(struct rq *rq, struct task_struct *curr, struct task_struct *p);
struct sched_rt_entity *__rtfutex_sched_pick(struct list_head *queue);
int __rtfutex_effective_prio(struct task_struct *p, int prio);
int __rtfutex_setscheduler(struct rq *rq, struct task_struct *p, int prio);
bool __rtfutex_cmd_has_timeout(u32 cmd);
long rtfutex_do_futex(u32 __user *uaddr, int op, u32 val, ktime_t *timeout,
		      u32 __user *uaddr2, u32 val2, u32 val3);
void rtfutex_release_current(void);

/*
 * Sample: learn what @prev did in user space, and give it the priority that
 * follows. Interrupts are off and the run queue is not locked yet. If this returns
 * true it has locked it, as raw_spin_rq_lock() would, so that one hold of the lock
 * serves for both the new priority and the pick.
 */
static __always_inline bool rtfutex_sched_sample(struct rq *rq, struct task_struct *prev)
{
	if (rtfutex_probe_sched_on())
		rtfutex_probe_sched_begin();
	if (rtfutex_hooks_on()) {
		struct rtfutex_thread *self = rtfutex_thread_of(prev);

		if (self) {
			__rtfutex_sched_sample(self, rq);
			return true;
		}
	}
	return false;
}

/* Publish: tell @next what it may do without the kernel. Holds the run queue. */
static __always_inline void rtfutex_sched_publish(struct rq *rq, struct task_struct *next)
{
	if (rtfutex_hooks_on()) {
		struct rtfutex_thread *thread = rtfutex_thread_of(next);

		if (thread)
			__rtfutex_sched_publish(thread, rq);
	}
	if (rtfutex_probe_sched_on())
		rtfutex_probe_sched_end(next);
}

/* Enqueue: @curr may have dropped its priority in user space. Holds the run queue. */
static __always_inline void rtfutex_sched_enqueue(struct rq *rq, struct task_struct *curr,
						  struct task_struct *p)
{
	if (rtfutex_hooked(curr))
		__rtfutex_sched_enqueue(rq, curr, p);
}

/* Pick: the boost level runs in key order. Holds the run queue. */
static __always_inline struct sched_rt_entity *
rtfutex_sched_pick(int level, struct list_head *queue, struct sched_rt_entity *first)
{
	if (rtfutex_hooks_on() && level == RTFUTEX_KPRIO_BOOST)
		return __rtfutex_sched_pick(queue);
	return first;
}

/* Floor: raise @prio, which includes rt_mutex inheritance, to @p's floor. Holds pi_lock. */
static __always_inline int rtfutex_effective_prio(struct task_struct *p, int prio)
{
	return rtfutex_hooked(p) ? __rtfutex_effective_prio(p, prio) : prio;
}

/* The same for a change of base priority. Holds pi_lock and the run queue. */
static __always_inline int rtfutex_setscheduler(struct rq *rq, struct task_struct *p, int prio)
{
	return rtfutex_hooked(p) ? __rtfutex_setscheduler(rq, p, prio) : prio;
}

/* Head: a thread that raises itself must not be overtaken by its new equals. */
static __always_inline bool rtfutex_raises_itself(struct task_struct *p)
{
	return rtfutex_hooked(p) && p == current;
}

static __always_inline bool rtfutex_cmd_has_timeout(u32 cmd)
{
	return rtfutex_owns_cmd(cmd) && __rtfutex_cmd_has_timeout(cmd);
}

/* Exit and exec. @p is current, and still has its address space. */
static __always_inline void rtfutex_release_task(struct task_struct *p)
{
	if (rtfutex_hooked(p))
		rtfutex_release_current();
}

#endif /* _LINUX_RTFUTEX_H */
