// SPDX-License-Identifier: MIT
/*
 * fl-lock-hold --variant NAME [--hash global|private] --metric hold|whole-call
 *	--most N --samples N
 *
 * The longest hold of a kernel lock in each wake-all and requeue-all of 16, 32 and
 * up to --most waiters, and as "call" what the call costs meanwhile. "whole-call" is
 * the call without the probe, which adds to every hold.
 */

#include <stdio.h>
#include <string.h>

#include "bench/args.h"
#include "bench/clock.h"
#include "bench/waiter_pool.h"
#include "bench/probe.h"
#include "bench/samples.h"
#include "bench/task.h"

#define FEWEST 16

/* Linux moves nobody between two futexes of one bucket, so the second must be in another. */
static uint32_t words[64];

static uint32_t *find_other_bucket(void)
{
	long first = fl_hash_bucket(words, 0);

	for (size_t i = 1; i < sizeof(words) / sizeof(words[0]); i++)
		if (fl_hash_bucket(&words[i], 0) != first)
			return &words[i];
	fl_fail("every futex is in one hash bucket");
}

/* Requeue to @other, or wake if it is NULL. */
static long take_all(const struct fl_waiter_pool *pool, uint32_t *other)
{
	if (other)
		return fl_futex_requeue(pool->kind, pool->words, other, FL_ALL);
	return fl_futex_wake(pool->kind, pool->words, FL_ALL);
}

static void measure(struct fl_waiter_pool *pool, struct fl_meter *meter, uint32_t *other,
		    uint32_t count)
{
	struct fl_samples holds, calls;
	char name[32];

	snprintf(name, sizeof(name), "%s-all-%u", other ? "requeue" : "wake", pool->size);
	fl_samples_init(&holds, name, "hold", count);
	fl_samples_init(&calls, name, meter->probed ? "call" : "whole-call", count);
	for (uint32_t i = 0; i < count; i++) {
		uint32_t start, end;
		long taken;

		fl_meter_arm(meter);
		start = fl_counter();
		taken = take_all(pool, other);
		end = fl_counter();
		fl_samples_add_reading(&calls, fl_meter_read(meter, start, end));
		fl_expect_taken(taken, pool->size);
		if (meter->probed)
			fl_samples_add_reading(&holds,
					       fl_longest_hold(pool->kind, meter->cpu, meter->head));

		if (other) {
			*pool->words = FL_HELD;
			fl_expect_taken(fl_futex_requeue(pool->kind, other, pool->words, FL_ALL),
					pool->size);
			*pool->words = 0;
		}
		fl_pool_settle(pool);
	}
	fl_samples_record(&holds);
	fl_samples_record(&calls);
}

int main(int argc, char **argv)
{
	uint32_t most, count, *other;
	struct fl_futexes kind;
	struct fl_waiter_pool pool;
	struct fl_meter meter;
	const char *metric;
	bool probed;

	fl_args_init(argc, argv);
	kind = fl_arg_futexes();
	metric = fl_arg_text("metric");
	probed = !strcmp(metric, "hold");
	if (!probed && strcmp(metric, "whole-call"))
		fl_fail("--metric must be hold or whole-call");
	most = fl_arg_number("most", FEWEST, FL_POOL_MAX);
	count = fl_arg_number("samples", 1, 1000000);
	fl_args_done();

	if (probed)
		fl_probe_start(RTFUTEX_PROBE_SWITCHES | RTFUTEX_PROBE_SPANS, 2 * most + 256);
	fl_pool_init(&pool, kind, 0);
	fl_record_thread("waker");
	fl_meter_init(&meter, probed);
	fl_record_probe_cost();

	for (uint32_t size = FEWEST; size <= most; size *= 2) {
		fl_pool_place(&pool, size, 0, words, 0);
		other = find_other_bucket();
		*other = FL_HELD;
		measure(&pool, &meter, NULL, count);
		measure(&pool, &meter, other, count);
		fl_hash_confirm(&pool.hash);
	}
	return 0;
}
