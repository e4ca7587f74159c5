// SPDX-License-Identifier: GPL-2.0
/*
 * Writes the probe's rings. A CPU writes only its own, with interrupts off.
 * User space can write to the buffer, so nothing read from it is used as an index.
 */

#include <linux/interrupt.h>
#include <linux/percpu.h>
#include <linux/timekeeping.h>
#include <trace/events/irq.h>
#include <trace/events/power.h>
#include <trace/events/sched.h>

#include "probe/probe.h"

#define EMPTY_SPANS 16

DEFINE_STATIC_KEY_FALSE(rtfutex_probe_sched_key);
DEFINE_STATIC_KEY_FALSE(rtfutex_probe_span_key);
DEFINE_STATIC_KEY_FALSE(rtfutex_probe_prio_key);
DEFINE_STATIC_KEY_FALSE(rtfutex_probe_call_key);

/* Set before any writer is enabled, and cleared a grace period before it is freed. */
static struct rtfutex_probe_header *header;
static u32 probe_flags, ring_order;

static DEFINE_PER_CPU(u32, ring_head);
static DEFINE_PER_CPU(struct rtfutex_span, sched_span);

static u8 fifo_level(int prio)
{
	return prio < MAX_RT_PRIO ? MAX_RT_PRIO - 1 - prio : 0;
}

static __always_inline void record(struct rtfutex_probe_header *buffer, u8 kind, u8 flags,
				   u8 prio, u32 a, u32 b)
{
	struct rtfutex_event *rings = (void *)buffer + RTFUTEX_PROBE_RINGS_OFFSET;
	unsigned int cpu = smp_processor_id();
	u32 head = __this_cpu_read(ring_head);
	u64 marks = READ_ONCE(buffer->marks.all);
	u32 cycles = rtfutex_cycles();

	/* An event ends one stretch and begins the next, so no turn may part the two readings. */
	if (unlikely(marks != READ_ONCE(buffer->marks.all))) {
		marks = READ_ONCE(buffer->marks.all);
		cycles = rtfutex_cycles();
	}
	rings[(cpu << ring_order) + (head & (BIT(ring_order) - 1))] = (struct rtfutex_event){
		.cycles = cycles,
		.kind = kind,
		.flags = flags,
		.prio = prio,
		.a = a,
		.b = b,
		.marks = marks,
		.ns = probe_flags & RTFUTEX_PROBE_CLOCK ? ktime_get_mono_fast_ns() : 0,
	};
	__this_cpu_write(ring_head, head + 1);
	/* Pairs with the reader's acquiring load of the head. */
	smp_store_release(&buffer->ring[cpu].head, head + 1);
}

static void mark_turn(void)
{
	if (probe_flags & RTFUTEX_PROBE_TURNS)
		header->marks.of_cpu[smp_processor_id()]++;
}

void rtfutex_events_mark_turn(void)
{
	struct rtfutex_probe_header *buffer = READ_ONCE(header);

	if (buffer && probe_flags & RTFUTEX_PROBE_TURNS)
		buffer->marks.of_cpu[smp_processor_id()]++;
}

static u64 foreign_marks(struct rtfutex_probe_header *buffer)
{
	typeof(buffer->marks) marks = { .all = READ_ONCE(buffer->marks.all) };

	marks.of_cpu[smp_processor_id() % RTFUTEX_PROBE_MAX_TURN_CPUS] = 0;
	return marks.all;
}

static void on_switch(void *unused, bool preempt, struct task_struct *prev,
		      struct task_struct *next, unsigned int prev_state)
{
	mark_turn();
	if (probe_flags & RTFUTEX_PROBE_SWITCHES)
		record(header, RTFUTEX_EVENT_SWITCH,
		       !preempt && prev_state ? RTFUTEX_EVENT_SLEPT : 0,
		       fifo_level(next->prio), prev->pid, next->pid);
}

static void on_irq_entry(void *unused, int irq, struct irqaction *action)
{
	mark_turn();
}

static void on_irq_exit(void *unused, int irq, struct irqaction *action, int ret)
{
	mark_turn();
}

static void __maybe_unused on_vector(void *unused, int vector)
{
	mark_turn();
}

static void on_idle(void *unused, unsigned int state, unsigned int cpu)
{
	mark_turn();
}

/* Interrupts are off. */
void __rtfutex_probe_prio(struct task_struct *p, int prio)
{
	struct rtfutex_probe_header *buffer = READ_ONCE(header);

	if (buffer)
		record(buffer, RTFUTEX_EVENT_PRIO, 0, fifo_level(prio), p->pid, 0);
}

void __rtfutex_probe_call(u8 kind, u32 op)
{
	struct rtfutex_probe_header *buffer;
	unsigned long flags;

	local_irq_save(flags);
	buffer = READ_ONCE(header);
	if (buffer)
		record(buffer, kind, 0, 0, current->pid, op);
	local_irq_restore(flags);
}

/* The counter is read last here and first below, to keep the probe out of the span. */
void __rtfutex_span_begin(struct rtfutex_span *span)
{
	struct rtfutex_probe_header *buffer;

	preempt_disable_notrace();
	buffer = READ_ONCE(header);
	span->marks = buffer ? foreign_marks(buffer) : 0;
	span->switches = current->nvcsw + current->nivcsw;
	span->begun = buffer;
	preempt_enable_notrace();
	span->start = rtfutex_cycles();
}

void __rtfutex_span_end(struct rtfutex_span *span, unsigned int id)
{
	u32 cycles = rtfutex_cycles() - span->start;
	struct rtfutex_probe_header *buffer;
	u8 flags = 0;

	rtfutex_guard_irqsave();

	buffer = READ_ONCE(header);
	if (!buffer || !span->begun)
		return;
	span->begun = false;

	if (foreign_marks(buffer) != span->marks)
		flags |= RTFUTEX_EVENT_FOREIGN;
	if (current->nvcsw + current->nivcsw != span->switches)
		flags |= RTFUTEX_EVENT_SWITCHED;
	record(buffer, RTFUTEX_EVENT_SPAN, flags, 0, id, cycles);
}

void rtfutex_probe_sched_begin(void)
{
	__rtfutex_span_begin(this_cpu_ptr(&sched_span));
}

void rtfutex_probe_sched_end(struct task_struct *next)
{
	__rtfutex_span_end(this_cpu_ptr(&sched_span), RTFUTEX_SPAN_SCHED);
}

static void time_empty_spans(void *unused)
{
	struct rtfutex_span span;
	int i;

	for (i = 0; probe_flags & RTFUTEX_PROBE_CALLS && i < EMPTY_SPANS; i++) {
		__rtfutex_probe_call(RTFUTEX_EVENT_CALL, RTFUTEX_CALL_EMPTY);
		__rtfutex_probe_call(RTFUTEX_EVENT_RETURN, 0);
	}
	if (!(probe_flags & (RTFUTEX_PROBE_SCHED | RTFUTEX_PROBE_SPANS)))
		return;
	for (i = 0; i < EMPTY_SPANS; i++) {
		__rtfutex_span_begin(&span);
		__rtfutex_span_end(&span, RTFUTEX_SPAN_EMPTY);
	}
}

#define ATTACH_VECTOR(event)	(err = err ?: register_trace_##event(on_vector, NULL))
#define DETACH_VECTOR(event)	unregister_trace_##event(on_vector, NULL)

static int attach_tracepoints(u32 flags)
{
	int err = 0;

	if (flags & (RTFUTEX_PROBE_SWITCHES | RTFUTEX_PROBE_TURNS))
		err = register_trace_sched_switch(on_switch, NULL);
	if (flags & RTFUTEX_PROBE_TURNS) {
		err = err ?: register_trace_irq_handler_entry(on_irq_entry, NULL);
		err = err ?: register_trace_irq_handler_exit(on_irq_exit, NULL);
		err = err ?: register_trace_cpu_idle(on_idle, NULL);
		rtfutex_for_each_vector_event(ATTACH_VECTOR);
	}
	return err;
}

int rtfutex_events_start(struct rtfutex_probe_header *buffer, u32 flags, u32 order)
{
	unsigned int cpu;
	int err;

	for_each_possible_cpu(cpu) {
		per_cpu(ring_head, cpu) = 0;
		per_cpu(sched_span, cpu).begun = false;
	}
	probe_flags = flags;
	ring_order = order;
	/* A hook that was preempted since the last run can find the header at once. */
	kick_all_cpus_sync();
	WRITE_ONCE(header, buffer);
	on_each_cpu(time_empty_spans, NULL, true);

	err = attach_tracepoints(flags);
	if (err) {
		rtfutex_events_stop();
		return err;
	}
	if (flags & RTFUTEX_PROBE_SCHED)
		static_branch_enable(&rtfutex_probe_sched_key);
	if (flags & RTFUTEX_PROBE_SPANS)
		static_branch_enable(&rtfutex_probe_span_key);
	if (flags & RTFUTEX_PROBE_PRIOS)
		static_branch_enable(&rtfutex_probe_prio_key);
	if (flags & RTFUTEX_PROBE_CALLS)
		static_branch_enable(&rtfutex_probe_call_key);
	return 0;
}

void rtfutex_events_stop(void)
{
	static_branch_disable(&rtfutex_probe_sched_key);
	static_branch_disable(&rtfutex_probe_span_key);
	static_branch_disable(&rtfutex_probe_prio_key);
	static_branch_disable(&rtfutex_probe_call_key);

	if (probe_flags & (RTFUTEX_PROBE_SWITCHES | RTFUTEX_PROBE_TURNS))
		unregister_trace_sched_switch(on_switch, NULL);
	if (probe_flags & RTFUTEX_PROBE_TURNS) {
		unregister_trace_irq_handler_entry(on_irq_entry, NULL);
		unregister_trace_irq_handler_exit(on_irq_exit, NULL);
		unregister_trace_cpu_idle(on_idle, NULL);
		rtfutex_for_each_vector_event(DETACH_VECTOR);
	}
	tracepoint_synchronize_unregister();

	/* Spans may still be ending. They look at the header with interrupts off. */
	WRITE_ONCE(header, NULL);
	synchronize_rcu_expedited();
}
