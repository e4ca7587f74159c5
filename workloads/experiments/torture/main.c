// SPDX-License-Identifier: MIT
/*
 * fl-torture --seed N --seconds N --entries N --kills N --pace N [--variant NAME]...
 *
 * Runs for --seconds. With goals other than 0 it stops as soon as every variant
 * has --entries slow-path entries and --kills lock holders were killed, and fails
 * if the time runs out first.
 */

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/args.h"
#include "torture.h"

#define ROUND_LENGTH (3 * FL_S)

struct stats *stats;
enum rtf_variant variants[VARIANT_NUMBERS];
int nr_variants;
unsigned int pace;

static uint64_t wanted_entries, wanted_kills;

/* In ascending order, which is the order that workers nest locks in. */
static void choose_variants(void)
{
	bool named[VARIANT_NUMBERS] = { 0 }, all = true;
	const char *name;

	while ((name = fl_arg_next("variant"))) {
		if (!rtf_variant_by_name(name))
			fl_fail("unknown variant \"%s\"", name);
		named[rtf_variant_by_name(name)] = true;
		all = false;
	}
	for (int number = 1; number < VARIANT_NUMBERS; number++) {
		if (!rtf_variant_name(number) || !(all || named[number]))
			continue;
		if (fl_stress_can_use(number))
			variants[nr_variants++] = number;
		else if (!all)
			fl_unsupported("the running kernel does not have %s", rtf_variant_name(number));
	}
}

uint64_t fewest_entries(void)
{
	uint64_t fewest = UINT64_MAX;

	for (int i = 0; i < nr_variants; i++) {
		uint64_t entries = LOAD(stats->variants[variants[i]].entries);

		if (!has_trait(variants[i], RTF_STOCK) && entries < fewest)
			fewest = entries;
	}
	return fewest;
}

static bool goals_are_met(void)
{
	return fewest_entries() >= wanted_entries &&
	       stats->events[EVENT_KILLED_HOLDER] >= wanted_kills;
}

static bool round_passes(uint64_t length)
{
	pid_t supervisor = fl_stress_fork();
	int status;

	if (!supervisor) {
		run_round(length);
		_exit(0);
	}
	waitpid(supervisor, &status, 0);
	note(EVENT_ROUND);
	return !status && !stats->failed;
}

static void record_stats(void)
{
	static const char *const names[] = {
#define X(constant, name) name,
		EVENTS(X)
#undef X
	};

	for (int i = 0; i < nr_variants; i++) {
		const struct counts *counts = &stats->variants[variants[i]];
		const char *name = rtf_variant_name(variants[i]);

		fl_record_count(name, "sections", counts->sections);
		if (has_trait(variants[i], RTF_STOCK))
			continue;
		fl_record_count(name, "entries", counts->entries);
		fl_record_count(name, "expired", counts->expired);
		fl_record_count(name, "waits", counts->waits);
	}
	for (int event = 0; event < NR_EVENTS; event++)
		fl_record_count("events", names[event], stats->events[event]);
}

int main(int argc, char **argv)
{
	uint64_t end, now;
	bool has_goals, passed = true;

	fl_args_init(argc, argv);
	fl_random_seed(fl_arg_number("seed", 0, UINT64_MAX));
	end = fl_now() + fl_arg_number("seconds", 1, UINT32_MAX) * FL_S;
	wanted_entries = fl_arg_number("entries", 0, UINT64_MAX);
	wanted_kills = fl_arg_number("kills", 0, UINT64_MAX);
	pace = fl_arg_number("pace", 1, 100);
	has_goals = wanted_entries || wanted_kills;
	choose_variants();
	fl_args_done();

	fl_need_cpus(2);
	fl_record_fact("CPUs", "%d", fl_cpus());
	fl_stress_begin();
	stats = fl_alloc_shared(sizeof(*stats));

	while (passed && (now = fl_now()) < end && !(has_goals && goals_are_met())) {
		passed = round_passes(MIN(end - now, paced(ROUND_LENGTH)));
		dprintf(STDOUT_FILENO, "round %" PRIu64 ": %" PRIu64 " entries, %" PRIu64 " kills\n",
			stats->events[EVENT_ROUND], fewest_entries(),
			stats->events[EVENT_KILLED_HOLDER]);
	}
	record_stats();
	if (!passed)
		fl_fail("round %" PRIu64 " failed", stats->events[EVENT_ROUND]);
	fl_stress_end();
	if (!goals_are_met())
		fl_fail("nothing went wrong, but the time ran out before the goals were met");
	return 0;
}
