// SPDX-License-Identifier: MIT
/* The samples of the contended cases. */

#include "cases.h"

struct hand_overs {
	const struct setup *setup;
	struct fl_reading readings[NR_STEPS];
	struct fl_samples pairs, steps[NR_STEPS];
	uint64_t unproven;
};

static __thread struct fl_meter meter;

static void begin_thread(void *context)
{
	const struct hand_overs *all = context;

	fl_meter_init(&meter, all->setup->probed);
}

static void time_step(void *context, enum step step, struct timing (*call)(void *lock))
{
	struct hand_overs *all = context;

	all->readings[step] = measure(all->setup, &meter, call);
}

static void end_round(void *context, size_t round, bool showed_waiter)
{
	struct hand_overs *all = context;
	const struct fl_reading *readings = all->readings;

	/* The first round warms up. */
	if (!round)
		return;
	if (!showed_waiter || !readings[BLOCKING_LOCK].slept) {
		all->unproven++;
		return;
	}
	fl_samples_add_reading(&all->pairs,
			       fl_reading_sum(readings[BLOCKING_LOCK], readings[WAKING_UNLOCK]));
	for (int step = 0; step < NR_STEPS; step++)
		fl_samples_add_reading(&all->steps[step], readings[step]);
}

void time_hand_overs(const struct setup *setup, const struct way *way, size_t count)
{
	static const char *const metrics[NR_STEPS] = { "lock", "unlock", "next-unlock" };
	struct hand_overs all = { .setup = setup };
	const struct observer observer = { &all, begin_thread, time_step, end_round };
	const char *name = case_name("contended", way);

	fl_samples_init(&all.pairs, name, "pair", count);
	for (int step = 0; step < NR_STEPS; step++)
		fl_samples_init(&all.steps[step], name, metrics[step], count);

	run_relay(&setup->subject, way, count + 1, &observer);

	if (all.unproven == count)
		fl_fail("the lock showed no waiter in any of %zu hand-overs", count);
	fl_samples_record(&all.pairs);
	for (int step = 0; step < NR_STEPS; step++)
		fl_samples_record(&all.steps[step]);
	fl_record_count(name, "excluded: contention unknown", all.unproven);
}
