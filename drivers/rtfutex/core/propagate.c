// SPDX-License-Identifier: GPL-2.0
/*
 * Carries priority changes between the stock scheduler and our queues.
 *
 * Both directions are noticed under pi_lock, where neither our locks nor an
 * rt_mutex's may be taken. The thread goes on its CPU's lock-free list instead, and
 * that CPU's propagation thread deals with it. That runs at SCHED_FIFO 99, and so
 * before any application continues there. So no backlog builds up on a CPU, and
 * none on another CPU comes first.
 */

#include <linux/irq_work.h>
#include <linux/smpboot.h>
#include <uapi/linux/sched/types.h>

#include "core/private.h"

static DEFINE_PER_CPU(struct llist_head, pending_threads);
static DEFINE_PER_CPU(struct task_struct *, propagator);

static void wake_propagator(struct irq_work *work)
{
	wake_up_process(__this_cpu_read(propagator));
}

static DEFINE_PER_CPU(struct irq_work, kick) = IRQ_WORK_INIT_HARD(wake_propagator);

/* Interrupts are off, and @thread is attached, so it has a reference. */
void rtfutex_propagate_later(struct rtfutex_thread *thread, enum rtfutex_pending work)
{
	const unsigned long listed = BIT(RTFUTEX_PENDING_LISTED);
	unsigned int cpu = smp_processor_id();

	/* Fully ordered; pairs with the exchange in propagate(). */
	if (atomic_long_fetch_or(BIT(work) | listed, &thread->pending) & listed)
		return;
	/*
	 * The thread of a CPU that is going down or coming up is parked. One that is
	 * active now is parked only a grace period later, and drains its list then.
	 */
	if (!cpu_active(cpu))
		cpu = cpumask_first(cpu_active_mask);
	llist_add(&rtfutex_thread_get(thread)->pending_node, per_cpu_ptr(&pending_threads, cpu));
	irq_work_queue_on(per_cpu_ptr(&kick, cpu), cpu);
}

static void propagate(struct rtfutex_thread *thread)
{
	/* Fully ordered. From here on the thread may be listed again. */
	unsigned long work = atomic_long_xchg(&thread->pending, 0);
	const struct rtfutex_family *family;

	if (work & BIT(RTFUTEX_PENDING_RESORT)) {
		rtfutex_graph_refresh(thread);
		for_each_family(family)
			if (family->reprioritise)
				family->reprioritise(thread);
	}
	if (work & BIT(RTFUTEX_PENDING_CHAIN))
		rtfutex_adjust_pi_chain(thread->task);
	rtfutex_thread_put(thread);
}

static void drain(unsigned int cpu)
{
	struct llist_node *batch = llist_del_all(per_cpu_ptr(&pending_threads, cpu));
	struct rtfutex_thread *thread, *next;

	llist_for_each_entry_safe(thread, next, llist_reverse_order(batch), pending_node)
		propagate(thread);
}

static int has_work(unsigned int cpu)
{
	return !llist_empty(per_cpu_ptr(&pending_threads, cpu));
}

/* Set from outside: the thread must not depend on getting to run as a normal one first. */
static void make_realtime(unsigned int cpu)
{
	const struct sched_param param = { .sched_priority = MAX_RT_PRIO - 1 };

	WARN_ON(sched_setscheduler_nocheck(per_cpu(propagator, cpu), SCHED_FIFO, &param));
}

static struct smp_hotplug_thread propagators = {
	.store = &propagator,
	.thread_should_run = has_work,
	.thread_fn = drain,
	.create = make_realtime,
	.park = drain,
	.thread_comm = "rtfutex/%u",
};

static int __init propagate_init(void)
{
	return smpboot_register_percpu_thread(&propagators);
}
subsys_initcall(propagate_init);
