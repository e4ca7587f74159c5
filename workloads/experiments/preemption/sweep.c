// SPDX-License-Identifier: MIT
/* Playing one scene at every boundary of a path, and recording what came of each. */

#include <inttypes.h>
#include <stdio.h>

#include "bench/record.h"
#include "preemption.h"

#define MAX_POINTS		8192
#define LONG_WAITS_TO_FAIL	3

#define COLUMNS "point,address,in_kernel,wait,at_once,queued,inverted,stale,broken"

struct row {
	int64_t point, address, in_kernel, wait, at_once, queued, inverted, stale, broken;
};

/*
 * Returns whether a trial counts for @point. One whose interrupt landed elsewhere is run
 * again. So is one with nothing against it but a long wait, which may be a tick's work.
 */
static bool hit(const struct sweep *sweep, const struct scene *scene, unsigned int point,
		uintptr_t address, struct trial *trial, struct verdict *verdict)
{
	int long_waits = 0;

	for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
		*trial = (struct trial){
			.operation = sweep->operation, .scene = scene,
			.aim = sweep->path->origin + point,
		};
		run_trial(trial);
		*verdict = judge(trial, rtf_variant_traits(sweep->variant));

		/* These two rules hold wherever it landed. */
		if (verdict->broken & (BIT(EXCLUSION) | BIT(PROGRESS)))
			return true;
		if (trial->landed != address)
			continue;
		if (verdict->wait > LONGEST_WAIT && !verdict->broken) {
			fl_record_count(sweep->case_name, "long waits", 1);
			if (++long_waits < LONG_WAITS_TO_FAIL)
				continue;
			verdict->broken = BIT(BOUND);
		}
		return true;
	}
	return false;
}

static void report(const struct sweep *sweep, const struct trial *trial, unsigned int point,
		   const struct verdict *verdict)
{
	char events[640], detail[768];

	describe(trial, events, sizeof(events));
	snprintf(detail, sizeof(detail),
		 "%s, %s, point %u at %#" PRIxPTR ", a wait of %" PRIu64 " instructions:%s",
		 sweep->case_name, trial->scene->name, point, trial->landed, verdict->wait, events);
	for (enum rule rule = 0; rule < RULES; rule++)
		if (verdict->broken & BIT(rule))
			fl_record_check(rule_names[rule], rtf_variant_name(sweep->variant), "failed",
					detail);
}

unsigned int sweep_scene(const struct sweep *sweep, const struct scene *scene)
{
	static struct row rows[MAX_POINTS];
	static struct trial trial;
	const struct path *path = sweep->path;
	unsigned int point, failures = 0;

	for (point = 0; !trial.stuck; point++) {
		const bool in_kernel = point >= path->nr_boundaries;
		struct verdict verdict;

		if (in_kernel && !(sweep->into_kernel && path->after_kernel))
			break;
		if (point == MAX_POINTS)
			fl_fail("%s runs more than %d instructions", sweep->case_name, MAX_POINTS);
		if (!hit(sweep, scene, point, in_kernel ? path->after_kernel : path->boundaries[point],
			 &trial, &verdict)) {
			if (in_kernel)
				break;
			fl_fail("%s, %s: no interrupt landed at point %u, %#" PRIxPTR
				". The last one came at %#" PRIxPTR, sweep->case_name, scene->name, point,
				path->boundaries[point], trial.landed);
		}

		rows[point] = (struct row){
			point, trial.landed, in_kernel, verdict.wait, verdict.at_once,
			verdict.queued, verdict.inverted,
			trial.prio_after_unlock > roles[VICTIM].prio, verdict.broken,
		};
		if (verdict.broken) {
			report(sweep, &trial, point, &verdict);
			failures++;
		}
	}

	fl_record_rows(sweep->case_name, scene->name, COLUMNS, &rows->point, point);
	if (trial.stuck)
		fl_fail("%s, %s: a thread never finished after point %u", sweep->case_name,
			scene->name, point - 1);
	return failures;
}
