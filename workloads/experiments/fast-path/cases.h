/* SPDX-License-Identifier: MIT */
#ifndef FAST_PATH_CASES_H
#define FAST_PATH_CASES_H

#include "bench/samples.h"
#include "relay.h"

struct setup {
	struct subject subject;
	bool probed;
	/* The least that an empty measurement costs. */
	uint32_t probe_cost;
};

/* Time one operation of the calling thread, without the probe's cost. */
struct fl_reading measure(const struct setup *setup, struct fl_meter *meter,
			  struct timing (*operation)(void *lock));

/* The result is never freed. */
const char *case_name(const char *stem, const struct way *way);

void time_hand_overs(const struct setup *setup, const struct way *way, size_t count);

#endif /* FAST_PATH_CASES_H */
