// SPDX-License-Identifier: GPL-2.0
/*
 * core/sched.h for Linux 6.12, and the hooks that are handed a part of the run queue.
 *
 * A floor that moves a task from one real-time level to another takes a short way.
 * rt_mutex_setprio() can change a task's class, so it takes the task off its run
 * queue and puts it back, with a clock update and all the accounting. Within the
 * real-time class the accounting cancels out. What is left is done here: the
 * priority array, the list of pushable tasks and the CPU's priority. That mirrors
 * kernel/sched/rt.c without RT_GROUP_SCHED and SCHED_CORE, which Kconfig rules out.
 */

#include <linux/mmu_context.h>
#include <linux/rbtree.h>
#include <trace/events/sched.h>

#include "locking/rtmutex_common.h"
#include "sched/sched.h"

#include "core/hooks.h"

static void move_in_array(struct rq *rq, struct task_struct *p, int old, int prio)
{
	struct rt_prio_array *array = &rq->rt.active;
	int highest = rq->rt.highest_prio.curr;

	/* The places that rt_mutex_setprio() gives, with our Head hook. */
	if (old < prio || p == current)
		list_move(&p->rt.run_list, array->queue + prio);
	else
		list_move_tail(&p->rt.run_list, array->queue + prio);
	__set_bit(prio, array->bitmap);
	if (list_empty(array->queue + old))
		__clear_bit(old, array->bitmap);

	if (prio >= highest && old != highest)
		return;
	rq->rt.highest_prio.curr = prio < highest ? prio : sched_find_first_bit(array->bitmap);
	if (rq->rt.highest_prio.curr != highest && rq->online)
		cpupri_set(&rq->rd->cpupri, cpu_of(rq), rq->rt.highest_prio.curr);
}

static noinline void move_among_pushable(struct rq *rq, struct task_struct *p)
{
	struct plist_head *pushable = &rq->rt.pushable_tasks;

	plist_del(&p->pushable_tasks, pushable);
	plist_node_init(&p->pushable_tasks, p->prio);
	plist_add(&p->pushable_tasks, pushable);
	rq->rt.highest_prio.next = plist_first(pushable)->prio;
}

/* Like __task_rq_lock(), without the pin: nothing here lets the class drop the lock. */
static struct rq *lock_queue_of(struct task_struct *p)
	__acquires(rq->lock)
{
	for (;;) {
		struct rq *rq = task_rq(p);

		raw_spin_lock(__rq_lockp(rq));
		/* As there, task_rq() is stable under the lock unless @p is on its way. */
		if (likely(rq == task_rq(p) && !task_on_rq_migrating(p)))
			return rq;
		raw_spin_unlock(__rq_lockp(rq));
		while (task_on_rq_migrating(p))
			cpu_relax();
	}
}

/* Have the class fetch a waiting task from another CPU, and unlock @rq and @p. */
static noinline void pull_and_unlock(struct rq *rq, struct task_struct *p, int old)
	__releases(rq->lock) __releases(p->pi_lock)
{
	struct balance_callback *work;

	p->sched_class->prio_changed(rq, p, old);
	work = splice_balance_callbacks(rq);
	raw_spin_unlock(__rq_lockp(rq));
	/* The pull may wake a stopper thread, whose pi_lock must not nest in another. */
	raw_spin_unlock(&p->pi_lock);
	balance_callbacks(rq, work);
}

/* Both @p's priority and @prio are real-time levels, and they differ. Drops pi_lock. */
static noinline void requeue_and_unlock(struct task_struct *p, int prio)
	__releases(p->pi_lock)
{
	struct rq *rq = lock_queue_of(p);
	struct task_struct *curr;
	int old = p->prio;

	trace_sched_pi_setprio(p, p->pi_top_task);
	p->prio = prio;
	if (!task_on_rq_queued(p))
		goto unlock;

	move_in_array(rq, p, old, prio);
	curr = rcu_dereference_protected(rq->curr, lockdep_is_held(__rq_lockp(rq)));
	if (p != curr) {
		if (!plist_node_empty(&p->pushable_tasks))
			move_among_pushable(rq, p);
		if (prio < curr->prio)
			resched_curr(rq);
		else
			rtfutex_sched_enqueue(rq, curr, p);
	} else if (old < prio) {
		/* As in pull_rt_task(), this is read after the CPU's priority has dropped. */
		if (unlikely(atomic_read(&rq->rd->rto_count))) {
			pull_and_unlock(rq, p, old);
			return;
		}
		if (prio > rq->rt.highest_prio.curr)
			resched_curr(rq);
	}
unlock:
	raw_spin_unlock(__rq_lockp(rq));
	raw_spin_unlock(&p->pi_lock);
}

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
 * pushes the current task away. That may be queued already, since we can be called from
 * the scheduler, or twice with interrupts off. A task that cannot migrate is passed over,
 * and the next context switch makes up for it.
 */
noinline void rtfutex_recompute_prio(struct task_struct *p)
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
	int stock;

	raw_spin_lock(&p->pi_lock);
	WRITE_ONCE(*floor, prio);
	/* The walk along the rt_mutex chain turns interrupts on. It begins by taking pi_lock. */
	if (unlikely(p->pi_blocked_on))
		rtfutex_propagate_later(thread, RTFUTEX_PENDING_CHAIN);

	stock = p->normal_prio;
	if (task_has_pi_waiters(p))
		stock = top_pi_waiter(p) == p->pi_top_task ? min(stock, p->pi_top_task->prio) :
							     MAX_PRIO;
	if (likely(rt_prio(stock) && rt_prio(p->prio))) {
		prio = merge_floors(thread, stock);
		if (prio != p->prio) {
			requeue_and_unlock(p, prio);
			return;
		}
	} else {
		rtfutex_recompute_prio(p);
	}
	raw_spin_unlock(&p->pi_lock);
}

void rtfutex_adjust_pi_chain(struct task_struct *p)
{
	rt_mutex_adjust_pi(p);
}

bool rtfutex_may_run_on(struct task_struct *p, int cpu)
{
	return cpumask_test_cpu(cpu, &p->cpus_mask) || (task_cpu(p) == cpu && p->on_rq);
}

bool rtfutex_holds_somebody_back(void)
{
	struct rt_prio_array *array;
	int level;

	guard(irq)();
	array = &this_rq()->rt.active;
	level = sched_find_first_bit(array->bitmap);
	if (level == current->prio && level < MAX_RT_PRIO && list_is_singular(array->queue + level))
		level = find_next_bit(array->bitmap, MAX_RT_PRIO, level + 1);
	return level < min(current->normal_prio, MAX_RT_PRIO);
}

/*
 * A waker has chosen this CPU by a priority that Sample has just raised. Linux pushes
 * waiting tasks away only at a context switch, and now there is none.
 */
static noinline void push_waiting(struct rq *rq)
{
	struct task_struct *p = plist_first_entry(&rq->rt.pushable_tasks, struct task_struct,
						  pushable_tasks);

	p->sched_class->switched_to(rq, p);
}

void __rtfutex_sched_publish(struct rq *rq, struct task_struct *next)
{
	struct rtfutex_thread *thread = next->rtfutex;

	if (!thread->publish)
		return;
	if (unlikely(!setup_holds(thread)))
		rtfutex_revoke(thread);
	if (unlikely(!plist_head_empty(&rq->rt.pushable_tasks)) && next == current)
		push_waiting(rq);
	thread->publish(thread);
}

void __rtfutex_sched_enqueue(struct rq *rq, struct task_struct *curr, struct task_struct *p)
{
	if (needs_new_sample(curr, p))
		resched_curr(rq);
}

int __rtfutex_setscheduler(struct rq *rq, struct task_struct *p, int prio)
{
	/* Have Publish check the thread's set-up before it runs on. */
	if (p->rtfutex->lazy && task_current(rq, p))
		resched_curr(rq);
	return __rtfutex_effective_prio(p, prio);
}

struct sched_rt_entity *__rtfutex_sched_pick(struct list_head *queue)
{
	struct sched_rt_entity *entity, *best = NULL;
	u64 best_key = 0;

	list_for_each_entry(entity, queue, run_list) {
		u64 key = boost_key(container_of(entity, struct task_struct, rt));

		if (!best || key < best_key) {
			best = entity;
			best_key = key;
		}
	}
	return best;
}
