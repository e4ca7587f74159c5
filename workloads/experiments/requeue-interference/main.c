// SPDX-License-Identifier: MIT
/*
 * fl-requeue-interference --variant NAME [--hash global|private] --metric requeue|hold
 *	--threads N --every N --seed N
 *
 * Process alpha moves its waiters from one futex to another, one at a time. For each
 * --every'th of them, process beta, on another CPU, moves all of its own there and
 * back. Each case runs twice: with alpha's call after beta's, and during it.
 *
 *	--metric	after				during
 *	requeue		"requeue", "beta-call"		"overlap"
 *	hold		"hold"				"holds-waited"
 *
 * "requeue" and "overlap" are alpha's call. "hold" is beta's longest hold of a kernel
 * lock, and "holds-waited" the number of its holds that end within alpha's call. They
 * have a run of their own, because timing the holds adds to the calls.
 */

#include <stdlib.h>
#include <string.h>

#include "bench/args.h"
#include "bench/clock.h"
#include "bench/probe.h"
#include "bench/samples.h"
#include "bench/task.h"
#include "beta.h"

struct test_case {
	const char *name;
	/* The hash buckets of each process's source and destination. */
	int alpha[2], beta[2];
	bool ours_only, stock_only, alone;
	uint32_t flags;
};

static const struct test_case cases[] = {
	{ "pattern-a", { 0, 0 }, { 0, 0 }, .flags = 0 },
	{ "pattern-b", { 0, 0 }, { 1, 1 }, .flags = 0 },
	{ "pattern-c", { 0, 1 }, { 1, 0 }, .flags = 0 },
	{ "pattern-d", { 0, 1 }, { 2, 3 }, .flags = 0 },
	{ "shared-c", { 0, 1 }, { 1, 0 }, .stock_only = true, .flags = RTF_SHARED },
	{ "shared-d", { 0, 1 }, { 2, 3 }, .stock_only = true, .flags = RTF_SHARED },
	{ "private-alone", { 0, 1 }, { 2, 3 }, .ours_only = true, .alone = true },
	{ "private-beside", { 0, 1 }, { 2, 3 }, .ours_only = true },
	{ "shared-alone", { 0, 1 }, { 2, 3 }, .ours_only = true, .alone = true,
	  .flags = RTF_SHARED },
	{ "shared-beside", { 0, 1 }, { 2, 3 }, .ours_only = true, .flags = RTF_SHARED },
};

/* Samples, and those that count again as rows, beside the number of alpha's call. */
struct curve {
	struct fl_samples samples;
	int64_t (*rows)[2];
};

static struct fl_futexes kind;
static uint32_t threads, every, first;
static unsigned int seed;
static bool timing_holds;
static struct process alpha;
static struct fl_meter meter;

static void curve_init(struct curve *curve, const struct test_case *test, const char *metric)
{
	fl_samples_init(&curve->samples, test->name, metric, threads);
	curve->rows = fl_alloc(threads, sizeof(*curve->rows));
}

static void curve_add(struct curve *curve, uint32_t index, struct fl_reading reading)
{
	curve->rows[curve->samples.kept][0] = index + 1;
	curve->rows[curve->samples.kept][1] = reading.cost;
	fl_samples_add_reading(&curve->samples, reading);
}

static void curve_record(struct curve *curve)
{
	const struct fl_series *series = &curve->samples.series;

	if (curve->samples.kept)
		fl_record_rows(series->case_name, series->metric, "index,cost", *curve->rows,
			       curve->samples.kept);
	fl_samples_record(&curve->samples);
	free(curve->rows);
}

/* With @waiting, the cost is all the time that went by, whoever ran in it. */
static struct fl_reading move_one(bool waiting)
{
	struct fl_reading reading;
	uint32_t start, end;
	long moved;

	fl_meter_arm(&meter);
	start = fl_counter();
	moved = fl_futex_requeue(alpha.waiters.kind, alpha.source, alpha.destination, FL_ONE);
	end = fl_counter();
	fl_expect_taken(moved, 1);
	reading = fl_meter_read(&meter, start, end);
	return waiting ? (struct fl_reading){ .cost = end - start, .window = reading.window } : reading;
}

static void measure_after(const struct test_case *test)
{
	struct curve own, other;

	curve_init(&own, test, "requeue");
	curve_init(&other, test, timing_holds ? "hold" : "beta-call");
	for (uint32_t index = 0; index < threads; index++) {
		struct fl_reading reading;

		if (!test->alone && index % every == first) {
			struct beta_move move = beta_move();

			curve_add(&other, index, timing_holds ? move.hold : move.call);
		}
		reading = move_one(false);
		if (!timing_holds)
			curve_add(&own, index, reading);
	}
	curve_record(&own);
	curve_record(&other);
}

static uint32_t betas_holds_since(uint32_t since)
{
	uint32_t head = fl_probe_head(beta_cpu()), holds = 0;

	for (uint32_t index = since; index != head; index++)
		holds += fl_is_hold(kind, fl_probe_event(beta_cpu(), index));
	return holds;
}

static void measure_during(const struct test_case *test)
{
	uint32_t overlapped = 0, restarts = 0;
	struct curve curve;

	curve_init(&curve, test, timing_holds ? "holds-waited" : "overlap");
	if (timing_holds)
		curve.samples.series.unit = "holds";
	for (uint32_t index = 0; index < threads; index++) {
		struct fl_reading reading;
		uint32_t since;

		if (index % every != first) {
			move_one(false);
			continue;
		}
		restarts += beta_begin_move(&seed);
		since = fl_probe_head(beta_cpu());
		overlapped += beta_is_calling();
		reading = move_one(true);
		if (timing_holds)
			reading.cost = betas_holds_since(since);
		beta_finish_move();
		curve_add(&curve, index, reading);
	}
	fl_record_count(test->name, "tried", curve.samples.kept);
	fl_record_count(test->name, "overlapped", overlapped);
	fl_record_count(test->name, "restarts", restarts);
	curve_record(&curve);
}

/* Beta enters first, which puts its waiters ahead of alpha's in a common bucket. */
static void run_case(const struct test_case *test, void (*measure)(const struct test_case *))
{
	int64_t found[4];

	if (!test->alone)
		beta_enter_case(test->flags, test->beta, &found[2]);
	process_enter_case(&alpha, test->flags, test->alpha);
	measure(test);
	if (!test->ours_only && measure == measure_after) {
		process_buckets(&alpha, found);
		fl_record_rows(test->name, "buckets",
			       "alpha_source,alpha_destination,beta_source,beta_destination", found, 1);
	}
	process_leave_case(&alpha, alpha.destination);
	if (!test->alone)
		beta_leave_case();
}

static void parse(int argc, char **argv)
{
	const char *metric;

	fl_args_init(argc, argv);
	kind = fl_arg_futexes();
	metric = fl_arg_text("metric");
	timing_holds = !strcmp(metric, "hold");
	if (!timing_holds && strcmp(metric, "requeue"))
		fl_fail("--metric must be requeue or hold");
	threads = fl_arg_number("threads", 1, FL_POOL_MAX);
	every = fl_arg_number("every", 1, threads);
	seed = fl_arg_number("seed", 0, UINT32_MAX);
	fl_args_done();
	first = rand_r(&seed) % every;
}

int main(int argc, char **argv)
{
	parse(argc, argv);
	fl_need_cpus(2);
	fl_probe_start(RTFUTEX_PROBE_SWITCHES | (timing_holds ? RTFUTEX_PROBE_SPANS : 0),
		       4 * threads + 256);
	beta_start(&alpha, kind, threads, seed, timing_holds);
	fl_record_thread("alpha");
	fl_meter_init(&meter, true);
	fl_record_probe_cost();

	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
		const struct test_case *test = &cases[i];

		if ((test->ours_only && kind.stock) || (test->alone && timing_holds) ||
		    (test->stock_only && !process_tries_shared(&alpha)))
			continue;
		run_case(test, measure_after);
		/* On parallel CPUs, holds end within alpha's call whether it waits or not. */
		if (!test->alone && (!timing_holds || fl_takes_turns()))
			run_case(test, measure_during);
	}
	beta_stop();
	return 0;
}
