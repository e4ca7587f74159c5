// SPDX-License-Identifier: MIT

#include "bench/clock.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "bench/record.h"

#define EMPTY_MEASUREMENTS 100

const char *fl_unit(void)
{
#ifdef FL_COUNTER_PMU
	return getenv("FUTEXLAB_UNIT") ?: "cycles";
#else
	return "ns";
#endif
}

bool fl_takes_turns(void)
{
	return !strcmp(getenv("FUTEXLAB_TURNS") ?: "", "1");
}

bool fl_side_by_side(void)
{
	return !strcmp(getenv("FUTEXLAB_SIDE_BY_SIDE") ?: "", "1");
}

void fl_need_side_by_side(void)
{
	const char *why_not = getenv("FUTEXLAB_SIDE_BY_SIDE");

	if (why_not && !fl_side_by_side())
		fl_unsupported("%s", why_not);
}

void fl_sleep_until(uint64_t ns)
{
	const struct timespec until = fl_timespec(ns);

	while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR)
		;
}

void fl_sleep(uint64_t ns)
{
	fl_sleep_until(fl_now() + ns);
}

void fl_record_probe_cost(void)
{
	const struct fl_series series = {
		.case_name = "empty", .metric = "probe", .unit = fl_unit(),
	};
	uint32_t costs[EMPTY_MEASUREMENTS];

	for (int i = 0; i < EMPTY_MEASUREMENTS; i++) {
		uint32_t start = fl_counter();

		costs[i] = fl_counter() - start;
	}
	fl_record_samples(&series, costs, EMPTY_MEASUREMENTS);
}
