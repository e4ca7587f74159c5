// SPDX-License-Identifier: MIT
/*
 * fl-fast-path --variant NAME --pairs N --hand-overs N
 *
 * Times N uncontended pairs and N hand-overs, for each way to reach the lock.
 * Either may be 0. The program is linked dynamically, as an application would be.
 */

#include <stdio.h>

#include "bench/args.h"
#include "bench/probe.h"
#include "bench/task.h"
#include "cases.h"

#define EMPTY_MEASUREMENTS	100
#define PROBE_EVENTS		256
#define MOST_SAMPLES		10000000

TIMED(time_nothing, 0)

struct fl_reading measure(const struct setup *setup, struct fl_meter *meter,
			  struct timing (*operation)(void *lock))
{
	struct fl_reading reading;
	struct timing timing;

	fl_meter_arm(meter);
	timing = operation(setup->subject.lock);
	FL_MUST(timing.err);
	reading = fl_meter_read(meter, timing.start, timing.end);
	reading.cost -= reading.cost < setup->probe_cost ? reading.cost : setup->probe_cost;
	return reading;
}

const char *case_name(const char *stem, const struct way *way)
{
	char *name;

	if (asprintf(&name, "%s%s", stem, way->suffix) < 0)
		fl_fail("out of memory");
	return name;
}

/* The least cost, so that no sample has too much taken off. */
static uint32_t time_probe(const struct setup *setup, struct fl_meter *meter)
{
	uint32_t least = UINT32_MAX;
	struct fl_samples samples;

	fl_samples_init(&samples, "empty", "probe", EMPTY_MEASUREMENTS);
	for (int i = 0; i < EMPTY_MEASUREMENTS; i++) {
		struct fl_reading reading = measure(setup, meter, time_nothing);

		fl_samples_add_reading(&samples, reading);
		least = reading.cost < least ? reading.cost : least;
	}
	fl_samples_record(&samples);
	return least;
}

/* No other thread uses the lock meanwhile. One more pair warms up. */
static void time_pairs(const struct setup *setup, struct fl_meter *meter, const struct way *way,
		       size_t count)
{
	struct fl_samples samples;

	fl_samples_init(&samples, case_name("uncontended", way), "pair", count);
	measure(setup, meter, way->pair);
	for (size_t i = 0; i < count; i++)
		fl_samples_add_reading(&samples, measure(setup, meter, way->pair));
	fl_samples_record(&samples);
}

static void *sleep_for_ever(void *arg)
{
	for (;;)
		fl_sleep(3600 * FL_S);
	return arg;
}

int main(int argc, char **argv)
{
	struct setup setup = { 0 };
	size_t pairs, hand_overs;
	struct fl_meter meter;

	fl_args_init(argc, argv);
	setup.subject = choose_subject();
	pairs = fl_arg_number("pairs", 0, MOST_SAMPLES);
	hand_overs = fl_arg_number("hand-overs", 0, MOST_SAMPLES);
	fl_args_done();
	if (hand_overs && setup.subject.only_spins)
		fl_unsupported("a lock that cannot sleep has no hand-over on one core");

	fl_lock_memory();
	setup.probed = fl_probe_try_start(RTFUTEX_PROBE_SWITCHES, PROBE_EVENTS);
	fl_become(MAIN_PRIO, 0);
	fl_record_thread("main");
	fl_record_fact("inline atomics", FL_ATOMICS);
	/* glibc leaves out its atomic operations in a process that has only one thread. */
	fl_spawn(MAIN_PRIO + 1, 0, sleep_for_ever, NULL);
	if (setup.subject.open)
		FL_MUST(setup.subject.open(setup.subject.lock));
	fl_meter_init(&meter, setup.probed);
	setup.probe_cost = time_probe(&setup, &meter);

	for (int i = 0; i < MAX_WAYS && setup.subject.ways[i]; i++) {
		if (pairs)
			time_pairs(&setup, &meter, setup.subject.ways[i], pairs);
		if (hand_overs)
			time_hand_overs(&setup, setup.subject.ways[i], hand_overs);
	}
	return 0;
}
