// SPDX-License-Identifier: MIT
/*
 * A call may sleep and go on elsewhere, and each CPU has its own counter. So the
 * CPUs' events are read in order of time, and a call's duration is the sum of the
 * stretches in which its thread was on a CPU.
 */

#include "experiments/picv-overhead/durations.h"

#include <linux/futex.h>
#include <rtfutex.h>

#include "bench/probe.h"
#include "bench/samples.h"
#include "bench/task.h"

enum metric {
	FUTEX, WAKE, WAIT, LOCK_PI, UNLOCK_PI, LOCK_PI_ATOMIC, DONATE, WITHDRAW,
	EMPTY_CALL, EMPTY_SPAN, METRICS
};

static const char *const metric_names[METRICS] = {
	"do-futex", "wake", "wait", "lock-pi", "unlock-pi", "lock-pi-atomic", "donate", "withdraw",
	"empty-call", "empty-span",
};

struct call {
	const struct rtfutex_event *began;	/* NULL outside a call */
	const struct rtfutex_event *resumed;
	uint32_t cycles;
	bool foreign;
};

struct reader {
	uint32_t next[RTFUTEX_PROBE_MAX_CPUS], end[RTFUTEX_PROBE_MAX_CPUS];
	const pid_t *tids;
	struct call *calls;
	int threads;
	uint64_t from, to;
	struct fl_samples samples[METRICS];
};

static struct call *call_of(const struct reader *reader, uint32_t tid)
{
	for (int i = 0; i < reader->threads; i++)
		if (reader->tids[i] == (pid_t)tid)
			return &reader->calls[i];
	return NULL;
}

static void end_stretch(struct call *call, const struct rtfutex_event *event, int cpu)
{
	call->cycles += event->cycles - call->resumed->cycles;
	call->foreign |= fl_foreign_marks(event->marks ^ call->resumed->marks, cpu) != 0;
}

static void add_call(struct reader *reader, const struct call *call)
{
	fl_samples_add(&reader->samples[FUTEX], call->cycles, call->foreign);
	switch (call->began->b & FUTEX_CMD_MASK) {
	case FUTEX_WAKE:
	case RTFUTEX_PICV_SIGNAL:
		fl_samples_add(&reader->samples[WAKE], call->cycles, call->foreign);
		break;
	case FUTEX_WAIT_BITSET:
	case RTFUTEX_PICV_WAIT:
		fl_samples_add(&reader->samples[WAIT], call->cycles, call->foreign);
		break;
	case FUTEX_LOCK_PI:
	case FUTEX_LOCK_PI2:
		fl_samples_add(&reader->samples[LOCK_PI], call->cycles, call->foreign);
		break;
	case FUTEX_UNLOCK_PI:
		fl_samples_add(&reader->samples[UNLOCK_PI], call->cycles, call->foreign);
		break;
	}
}

static void on_switch(struct reader *reader, const struct rtfutex_event *event, int cpu)
{
	struct call *leaving = call_of(reader, event->a), *entering = call_of(reader, event->b);

	if (leaving && leaving->began)
		end_stretch(leaving, event, cpu);
	if (entering)
		entering->resumed = event;
}

static void on_call(struct reader *reader, const struct rtfutex_event *event, int cpu)
{
	struct call *call = call_of(reader, event->a);

	if (event->b == RTFUTEX_CALL_EMPTY) {
		const struct rtfutex_event *end = fl_probe_event(cpu, reader->next[cpu]++);

		fl_samples_add(&reader->samples[EMPTY_CALL], end->cycles - event->cycles, false);
	} else if (call && event->ns >= reader->from) {
		*call = (struct call){ .began = event, .resumed = event };
	}
}

static void on_return(struct reader *reader, const struct rtfutex_event *event, int cpu)
{
	struct call *call = call_of(reader, event->a);

	if (!call || !call->began)
		return;
	end_stretch(call, event, cpu);
	add_call(reader, call);
	call->began = NULL;
}

static void on_span(struct reader *reader, const struct rtfutex_event *event)
{
	enum metric metric;

	if (event->a == RTFUTEX_SPAN_EMPTY)
		metric = EMPTY_SPAN;
	else if (event->ns < reader->from)
		return;
	else if (event->a == RTFUTEX_SPAN_LOCK_PI_ATOMIC)
		metric = LOCK_PI_ATOMIC;
	else if (event->a == RTFUTEX_SPAN_PICV_DONATE)
		metric = DONATE;
	else if (event->a == RTFUTEX_SPAN_PICV_WITHDRAW)
		metric = WITHDRAW;
	else
		return;

	/* Preempted: the span holds other threads' time, and maybe two CPUs' counters. */
	if (event->flags & RTFUTEX_EVENT_SWITCHED)
		reader->samples[metric].lost++;
	else
		fl_samples_add(&reader->samples[metric], event->b,
			       event->flags & RTFUTEX_EVENT_FOREIGN);
}

/* The CPU whose unread event is the oldest, or -1. */
static int oldest_cpu(const struct reader *reader)
{
	uint64_t oldest = reader->to;
	int found = -1;

	for (int cpu = 0; cpu < RTFUTEX_PROBE_MAX_CPUS; cpu++) {
		if (reader->next[cpu] < reader->end[cpu] &&
		    fl_probe_event(cpu, reader->next[cpu])->ns < oldest) {
			oldest = fl_probe_event(cpu, reader->next[cpu])->ns;
			found = cpu;
		}
	}
	return found;
}

static void read_events(struct reader *reader)
{
	int cpu;

	while ((cpu = oldest_cpu(reader)) >= 0) {
		const struct rtfutex_event *event = fl_probe_event(cpu, reader->next[cpu]++);

		if (event->kind == RTFUTEX_EVENT_SWITCH)
			on_switch(reader, event, cpu);
		else if (event->kind == RTFUTEX_EVENT_CALL)
			on_call(reader, event, cpu);
		else if (event->kind == RTFUTEX_EVENT_RETURN)
			on_return(reader, event, cpu);
		else if (event->kind == RTFUTEX_EVENT_SPAN)
			on_span(reader, event);
	}
}

void record_durations(const char *case_name, const pid_t *tids, int threads,
		      uint64_t from, uint64_t to)
{
	struct reader reader = { .tids = tids, .threads = threads, .from = from, .to = to };
	size_t events = 0;

	reader.calls = fl_alloc(threads, sizeof(*reader.calls));
	for (int cpu = 0; cpu < RTFUTEX_PROBE_MAX_CPUS; cpu++) {
		reader.end[cpu] = fl_probe_head(cpu);
		events += reader.end[cpu];
	}
	for (int metric = 0; metric < METRICS; metric++)
		fl_samples_init(&reader.samples[metric], metric < EMPTY_CALL ? case_name : "empty",
				metric_names[metric], events);

	read_events(&reader);
	for (int cpu = 0; cpu < RTFUTEX_PROBE_MAX_CPUS; cpu++)
		if (fl_probe_head(cpu) > fl_probe_size())
			fl_fail("the probe's ring overflowed: CPU %d is busy with other work", cpu);
	for (int metric = 0; metric < METRICS; metric++)
		fl_samples_record(&reader.samples[metric]);
}
