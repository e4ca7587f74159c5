// SPDX-License-Identifier: GPL-2.0
/*
 * core/sched.h for Linux 6.12, and the hooks that are handed a part of the run queue.
 *
 * A floor that moves a task from one real-time level to another takes a short way.
 * rt_mutex_setprio() can change a task's class, so it takes the task off its run
 * queue and puts it back, with a clock update and all the accounting. Within the
 * real-time class the accounting cancels out. What is left is done here: the
 * priority array, the list of pushable tasks and the CPU's priority. That mirrors
 * kernel/sched/rt.c and cpupri.c without RT_GROUP_SCHED and SCHED_CORE, which Kconfig
 * rules out.
 */

#include <linux/mmu_context.h>
#include <linux/rbtree.h>
#include <trace/events/sched.h>

#include "locking/rtmutex_common.h"
#include "sched/sched.h"

#include "core/hooks.h"
#include "core/spin.h"

/*
 * cpupri_set() for a real-time @prio, with the same atomics and barriers. @rq is locked and
 * online, so its CPU is on a valid level before and after, and cpu_to_pri[] is ours alone.
 */
static __always_inline void move_in_cpupri(struct rq *rq, unsigned long prio)
{
	struct cpupri *map = &rq->rd->cpupri;
	unsigned long cpu = cpu_of(rq), level = MAX_RT_PRIO - 1 - prio;
	/* The same number. This shows the compiler when a mask has one word. */
	unsigned int bit = sizeof(struct cpumask) == sizeof(long) ? cpu % BITS_PER_LONG : cpu;
	struct cpupri_vec *from = &map->pri_to_cpu[map->cpu_to_pri[cpu]];
	struct cpupri_vec *to = &map->pri_to_cpu[level];

	if (unlikely(from == to))
		return;
	map->cpu_to_pri[cpu] = level;
	cpumask_set_cpu(bit, to->mask);
	/* Pairs with the barrier in __cpupri_find(): whoever sees the count sees the CPU. */
	smp_mb__before_atomic();
	atomic_inc(&to->count);
	/* Pairs with it too: a search finds the CPU on one level or the other. */
	smp_mb__after_atomic();
	atomic_dec(&from->count);
	/* As above, in reverse: the count goes before the CPU does. */
	smp_mb__after_atomic();
	cpumask_clear_cpu(bit, from->mask);
}

static __always_inline void move_in_array(struct rq *rq, struct task_struct *p, unsigned long old,
					  unsigned long prio, bool first)
{
	struct rt_prio_array *array = &rq->rt.active;
	unsigned long highest = rq->rt.highest_prio.curr;

	if (first)
		list_move(&p->rt.run_list, array->queue + prio);
	else
		list_move_tail(&p->rt.run_list, array->queue + prio);
	__set_bit(prio, array->bitmap);
	if (list_empty(array->queue + old))
		__clear_bit(old, array->bitmap);

	if (prio >= highest) {
		if (old != highest)
			return;
		prio = sched_find_first_bit(array->bitmap);
		if (prio == highest)
			return;
	}
	rq->rt.highest_prio.curr = prio;
	if (likely(rq->online))
		move_in_cpupri(rq, prio);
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
static __always_inline struct rq *lock_queue_of(struct task_struct *p)
	__acquires(rq->lock)
{
	for (;;) {
		int cpu = task_cpu(p);
		struct rq *rq = cpu_rq(cpu);

		rtfutex_inner_lock(__rq_lockp(rq));
		/* As there, the CPU is stable under the lock unless @p is on its way. */
		if (likely(cpu == task_cpu(p) && !task_on_rq_migrating(p)))
			return rq;
		rtfutex_inner_unlock(__rq_lockp(rq));
		while (task_on_rq_migrating(p))
			cpu_relax();
	}
}

/*
 * p->prio is written under both locks, so that either is enough to read it. The run queue's
 * lock alone guards where a queued task is, and keeps it there. So pi_lock can go before
 * the move, and is not held by a pull, which may take that of a stopper thread.
 */
static __always_inline void set_prio_and_drop_pi_lock(struct task_struct *p, int prio)
	__releases(p->pi_lock)
{
	if (trace_sched_pi_setprio_enabled())
		trace_sched_pi_setprio(p, p->pi_top_task);
	p->prio = prio;
	rtfutex_inner_unlock(&p->pi_lock);
}

/* For a CPU whose priority has just dropped. pull_rt_task() reads this in the same order. */
static bool may_pull(struct rq *rq)
{
	return unlikely(atomic_read(&rq->rd->rto_count));
}

/* Have the class fetch a waiting task from another CPU, and unlock @rq. */
static noinline void pull_and_unlock(struct rq *rq, struct task_struct *p, int old)
	__releases(rq->lock)
{
	struct balance_callback *work;

	p->sched_class->prio_changed(rq, p, old);
	work = splice_balance_callbacks(rq);
	rtfutex_inner_unlock(__rq_lockp(rq));
	balance_callbacks(rq, work);
}

/* Both @p's priority and @prio are real-time levels, and they differ. Drops pi_lock. */
static __always_inline void requeue_and_unlock(struct task_struct *p, int prio)
	__releases(p->pi_lock)
{
	struct rq *rq = lock_queue_of(p);
	struct task_struct *curr;
	int old = p->prio;
	/* Ask now. Without pi_lock, a sleeper can be woken onto a run queue that we do not hold. */
	bool queued = task_on_rq_queued(p);

	set_prio_and_drop_pi_lock(p, prio);
	if (!queued)
		goto unlock;

	/* The places that rt_mutex_setprio() gives, with our Head hook. */
	move_in_array(rq, p, old, prio, old < prio || p == current);
	curr = rcu_dereference_protected(rq->curr, lockdep_is_held(__rq_lockp(rq)));
	if (p != curr) {
		if (!plist_node_empty(&p->pushable_tasks))
			move_among_pushable(rq, p);
		if (prio < curr->prio || needs_new_sample(curr, p))
			resched_curr(rq);
	} else if (old < prio) {
		if (may_pull(rq)) {
			pull_and_unlock(rq, p, old);
			return;
		}
		if (prio > rq->rt.highest_prio.curr)
			resched_curr(rq);
	}
unlock:
	rtfutex_inner_unlock(__rq_lockp(rq));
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

	rtfutex_inner_lock(&p->pi_lock);
	WRITE_ONCE(*floor, prio);
	/* The walk along the rt_mutex chain turns interrupts on. It begins by taking pi_lock. */
	if (unlikely(p->pi_blocked_on))
		rtfutex_propagate_later(thread, RTFUTEX_PENDING_CHAIN);

	stock = p->normal_prio;
	if (unlikely(task_has_pi_waiters(p)))
		stock = top_pi_waiter(p) == p->pi_top_task ? min(stock, p->pi_top_task->prio) :
							     MAX_PRIO;
	if (likely(rt_prio(stock) && rt_prio(p->prio))) {
		/* A real-time level is its own donor_prio(). */
		prio = min(stock, thread->lazy_floor);
		prio = merge_donated(thread, p, prio, prio);
		if (likely(prio != p->prio)) {
			requeue_and_unlock(p, prio);
			return;
		}
	} else {
		rtfutex_recompute_prio(p);
	}
	rtfutex_inner_unlock(&p->pi_lock);
}

/* Under pi_lock: @p is on a real-time level, and its floors alone can move it from its base. */
static __always_inline bool only_floors_count(struct task_struct *p)
{
	return likely(!p->pi_blocked_on && !task_has_pi_waiters(p) &&
		      (unsigned int)p->normal_prio < MAX_RT_PRIO &&
		      (unsigned int)p->prio < MAX_RT_PRIO);
}

/* Holds both locks. It returns with @rq's alone, which it may have dropped meanwhile. */
static noinline void lower_current(struct rq *rq, int old, int prio)
	__releases(current->pi_lock)
{
	struct task_struct *p = current;

	set_prio_and_drop_pi_lock(p, prio);
	move_in_array(rq, p, old, prio, true);
	/* The scheduler pulls only for a task that leaves, and expects no callback to be queued. */
	if (may_pull(rq)) {
		pull_and_unlock(rq, p, old);
		rtfutex_inner_lock(__rq_lockp(rq));
	}
}

/*
 * rtfutex_set_floor() for a thread that is entering the scheduler. It still runs, so it is
 * queued on @rq and is not pushable. The scheduler picks before it lets go of the lock that
 * we take for it, so there is no need to ask it to.
 */
static __always_inline void set_lazy_floor_and_lock(struct rtfutex_thread *self, struct rq *rq,
						    int floor)
	__acquires(rq->lock)
{
	struct task_struct *p = current;
	int old, prio;

	/* The count that goes with the run queue's lock. The scheduler's unlock takes it off. */
	preempt_disable();
	rtfutex_inner_lock(&p->pi_lock);
	if (!only_floors_count(p)) {
		rtfutex_inner_unlock(&p->pi_lock);
		rtfutex_set_floor(self, &self->lazy_floor, floor);
		rtfutex_inner_lock(__rq_lockp(rq));
		return;
	}
	old = p->prio;
	prio = min(p->normal_prio, floor);
	WRITE_ONCE(self->lazy_floor, floor);
	prio = merge_donated(self, p, prio, prio);

	rtfutex_inner_lock(__rq_lockp(rq));
	if (likely(prio < old)) {
		set_prio_and_drop_pi_lock(p, prio);
		move_in_array(rq, p, old, prio, true);
	} else if (prio > old) {
		lower_current(rq, old, prio);
	} else {
		rtfutex_inner_unlock(&p->pi_lock);
	}
}

static noinline void sample_and_lock(struct rtfutex_thread *self, struct rq *rq,
				     int (*sample)(struct rtfutex_thread *self))
	__acquires(rq->lock)
{
	int floor = sample(self);

	if (floor == self->lazy_floor) {
		raw_spin_lock(__rq_lockp(rq));
		return;
	}
	if (trace_rtfutex_boost_enabled())
		trace_rtfutex_boost(current->pid, rtfutex_prio_to_fifo(floor));
	set_lazy_floor_and_lock(self, rq, floor);
}

void __rtfutex_sched_sample(struct rtfutex_thread *self, struct rq *rq)
	__acquires(rq->lock)
{
	if (self->sample)
		sample_and_lock(self, rq, self->sample);
	else
		raw_spin_lock(__rq_lockp(rq));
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
static noinline void push_and_publish(struct rtfutex_thread *thread, struct rq *rq)
{
	struct task_struct *p = plist_first_entry(&rq->rt.pushable_tasks, struct task_struct,
						  pushable_tasks);

	p->sched_class->switched_to(rq, p);
	thread->publish(thread);
}

void __rtfutex_sched_publish(struct rtfutex_thread *thread, struct rq *rq)
{
	void (*publish)(struct rtfutex_thread *next) = thread->publish;

	if (!publish)
		return;
	if (unlikely(!setup_holds(thread)))
		rtfutex_revoke(thread);
	if (unlikely(!plist_head_empty(&rq->rt.pushable_tasks)) && thread->task == current)
		push_and_publish(thread, rq);
	else
		publish(thread);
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

	if (likely(queue->next == queue->prev))
		return list_first_entry(queue, struct sched_rt_entity, run_list);
	list_for_each_entry(entity, queue, run_list) {
		u64 key = boost_key(container_of(entity, struct task_struct, rt));

		if (!best || key < best_key) {
			best = entity;
			best_key = key;
		}
	}
	return best;
}
