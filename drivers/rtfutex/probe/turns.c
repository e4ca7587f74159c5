// SPDX-License-Identifier: GPL-2.0
/*
 * Bounds the turns of emulated CPUs that share one clock.
 *
 * QEMU lets a CPU run up to the next timer deadline. The CPU after it then has no
 * budget and is passed over, every time. So a timer is not enough: the CPU that ran
 * has to end a turn itself, which cpu_relax() does.
 *
 * Time is cut into slots, which go round the CPUs that are not idle. Each of those is
 * interrupted when a slot ends, and then ends its turns until the slot is its own.
 * A CPU that leaves idle runs at once, for the rest of the slot at most.
 * The scheduler is never called, as that would publish lazy priorities.
 */

#include <linux/capability.h>
#include <linux/cpu.h>
#include <linux/fs.h>
#include <linux/hrtimer.h>
#include <linux/irq_work.h>
#include <linux/math64.h>
#include <trace/events/sched.h>

#include "probe/probe.h"

/* The interrupts of one slot cost about 40 readings of the clock. */
#define MIN_READINGS_PER_SLOT 512

/* Only its own CPU uses one, with interrupts off. */
struct turn_taker {
	struct hrtimer timer;
	struct irq_work wait;
	bool enabled;
};

static DEFINE_PER_CPU(struct turn_taker, takers);
static struct cpumask busy_cpus;

static DEFINE_RAW_SPINLOCK(slot_lock);
static unsigned int slot_owner;
static ktime_t slot_end;

/*
 * Serialises changes of these. The count changes under the hotplug lock too.
 * A file that is counted has the count's address as its private data.
 */
static DEFINE_MUTEX(users_mutex);
static unsigned int users;
static u32 slot_ns;

static ktime_t end_of_slot(ktime_t now)
{
	u32 length = READ_ONCE(slot_ns), used;

	div_u64_rem(now, length, &used);
	return now - used + length;
}

static void start_timer(void)
{
	hrtimer_start(&this_cpu_ptr(&takers)->timer, end_of_slot(ktime_get()),
		      HRTIMER_MODE_ABS_PINNED_HARD);
}

/* Slots pass by the clock, since their owner may be waiting for this CPU with interrupts off. */
static bool owns_slot(unsigned int cpu)
{
	ktime_t now = ktime_get();
	bool owns;

	raw_spin_lock(&slot_lock);
	if (now >= slot_end || !cpumask_test_cpu(slot_owner, &busy_cpus)) {
		unsigned int next = cpumask_next(slot_owner, &busy_cpus);

		/* @cpu is busy, so there is a first. */
		slot_owner = next < nr_cpu_ids ? next : cpumask_first(&busy_cpus);
		slot_end = end_of_slot(now);
	}
	owns = slot_owner == cpu;
	raw_spin_unlock(&slot_lock);
	return owns;
}

/* An interrupt of its own: the timer's would take this long for a hang, and put off all timers. */
static void wait_for_slot(struct irq_work *work)
{
	unsigned int cpu = smp_processor_id();

	if (!cpumask_test_cpu(cpu, &busy_cpus))
		return;
	/* At least once, for an idle CPU that has an interrupt pending. */
	do {
		cpu_relax();
		rtfutex_events_mark_turn();
	} while (!owns_slot(cpu));
	start_timer();
}

static enum hrtimer_restart on_slot_end(struct hrtimer *timer)
{
	if (cpumask_test_cpu(smp_processor_id(), &busy_cpus))
		irq_work_queue(&this_cpu_ptr(&takers)->wait);
	return HRTIMER_NORESTART;
}

/* The timer of an idle CPU is left to run out, so that short sleeps do not pay for it. */
static void note_running(struct task_struct *task)
{
	struct turn_taker *taker = this_cpu_ptr(&takers);

	if (!taker->enabled || is_idle_task(task)) {
		cpumask_clear_cpu(smp_processor_id(), &busy_cpus);
		return;
	}
	cpumask_set_cpu(smp_processor_id(), &busy_cpus);
	if (!hrtimer_is_queued(&taker->timer))
		start_timer();
}

static void on_switch(void *unused, bool preempt, struct task_struct *prev,
		      struct task_struct *next, unsigned int prev_state)
{
	if (is_idle_task(prev) || is_idle_task(next))
		note_running(next);
}

static void start_here(void *unused)
{
	__this_cpu_write(takers.enabled, true);
	note_running(current);
}

static void stop_here(void *unused)
{
	__this_cpu_write(takers.enabled, false);
	hrtimer_cancel(&this_cpu_ptr(&takers)->timer);
	note_running(current);
}

static int turns_cpu_online(unsigned int cpu)
{
	rtfutex_guard_irqsave();

	if (users)
		start_here(NULL);
	return 0;
}

/* Or the timer would move to another CPU. */
static int turns_cpu_offline(unsigned int cpu)
{
	rtfutex_guard_irqsave();

	stop_here(NULL);
	return 0;
}

/* Where instructions are slow, a slot could end before the interrupts that begin it. */
static u32 shortest_slot(void)
{
	s64 reading = RTFUTEX_PROBE_MAX_TURN_NS;
	int i;

	for (i = 0; i < 4; i++) {
		ktime_t before = ktime_get();

		reading = min(reading, ktime_get() - before);
	}
	return reading * MIN_READINGS_PER_SLOT;
}

long rtfutex_turns_bound(struct file *file, u32 ns)
{
	int err;

	if (ns < RTFUTEX_PROBE_MIN_TURN_NS || ns > RTFUTEX_PROBE_MAX_TURN_NS)
		return -EINVAL;
	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	ns = max(ns, shortest_slot());

	rtfutex_guard_mutex(&users_mutex);

	if (!users) {
		err = register_trace_sched_switch(on_switch, NULL);
		if (err)
			return err;
	}
	WRITE_ONCE(slot_ns, users ? min(ns, slot_ns) : ns);
	if (file->private_data != &users) {
		file->private_data = &users;
		cpus_read_lock();
		if (!users++)
			on_each_cpu(start_here, NULL, true);
		cpus_read_unlock();
	}
	return slot_ns;
}

void rtfutex_turns_release(struct file *file)
{
	if (file->private_data != &users)
		return;

	rtfutex_guard_mutex(&users_mutex);

	cpus_read_lock();
	if (!--users)
		on_each_cpu(stop_here, NULL, true);
	cpus_read_unlock();
	if (!users)
		unregister_trace_sched_switch(on_switch, NULL);
}

static int __init turns_init(void)
{
	unsigned int cpu;
	int state;

	for_each_possible_cpu(cpu) {
		struct turn_taker *taker = per_cpu_ptr(&takers, cpu);

		rtfutex_timer_setup(&taker->timer, on_slot_end, CLOCK_MONOTONIC,
				    HRTIMER_MODE_ABS_PINNED_HARD);
		taker->wait = IRQ_WORK_INIT_HARD(wait_for_slot);
	}
	state = cpuhp_setup_state_nocalls(CPUHP_AP_ONLINE_DYN, "rtfutex/turns:online",
					  turns_cpu_online, turns_cpu_offline);
	return min(state, 0);
}
subsys_initcall(turns_init);
