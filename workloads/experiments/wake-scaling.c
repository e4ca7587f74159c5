// SPDX-License-Identifier: MIT
/*
 * fl-wake-scaling --variant NAME [--hash global|private] --most N --samples N --sweeps N --seed N
 *
 * The cost of waking one thread while 16, 32 and up to --most wait, all on the same
 * futex or each on its own. The woken thread waits again before the next sample.
 *
 * Then, --sweeps times, it wakes --most waiters one by one, which gives a sample for
 * every number of them.
 */

#include <stdio.h>
#include <stdlib.h>

#include "bench/args.h"
#include "bench/clock.h"
#include "bench/waiter_pool.h"
#include "bench/probe.h"
#include "bench/samples.h"
#include "bench/task.h"

#define FEWEST 16

static uint32_t words[FL_POOL_MAX];

static struct fl_reading wake_one(struct fl_waiter_pool *pool, struct fl_meter *meter,
				  uint32_t number)
{
	uint32_t *word = &words[number * pool->stride];
	uint32_t start, end;
	long woken;

	fl_meter_arm(meter);
	start = fl_counter();
	woken = fl_futex_wake(pool->kind, word, FL_ONE);
	end = fl_counter();
	fl_expect_taken(woken, 1);
	return fl_meter_read(meter, start, end);
}

static void measure(struct fl_waiter_pool *pool, struct fl_meter *meter, uint32_t count,
		    unsigned int *seed)
{
	struct fl_samples samples;
	char name[32];

	snprintf(name, sizeof(name), "%s-%u", pool->stride ? "distinct" : "same", pool->size);
	fl_samples_init(&samples, name, "wake", count);
	for (uint32_t i = 0; i < count; i++) {
		fl_samples_add_reading(&samples, wake_one(pool, meter, rand_r(seed) % pool->size));
		fl_pool_settle(pool);
	}
	fl_samples_record(&samples);
}

/* The samples that count are also recorded as rows, beside the number of waiters. */
static void sweep(struct fl_waiter_pool *pool, struct fl_meter *meter, unsigned int *seed)
{
	const char *name = pool->stride ? "distinct-sweep" : "same-sweep";
	static int64_t rows[FL_POOL_MAX][2];
	static uint32_t left[FL_POOL_MAX];
	struct fl_samples samples;

	fl_samples_init(&samples, name, "wake", pool->size);
	for (uint32_t i = 0; i < pool->size; i++)
		left[i] = i;
	for (uint32_t waiters = pool->size; waiters; waiters--) {
		uint32_t *next = &left[rand_r(seed) % waiters];
		struct fl_reading reading = wake_one(pool, meter, *next);

		*next = left[waiters - 1];
		rows[samples.kept][0] = waiters;
		rows[samples.kept][1] = reading.cost;
		fl_samples_add_reading(&samples, reading);
	}
	fl_pool_settle(pool);
	fl_record_rows(name, "wake", "waiters,cost", *rows, samples.kept);
	fl_samples_record(&samples);
}

int main(int argc, char **argv)
{
	struct fl_futexes kind;
	struct fl_waiter_pool pool;
	struct fl_meter meter;
	uint32_t most, count, sweeps;
	unsigned int seed;

	fl_args_init(argc, argv);
	kind = fl_arg_futexes();
	most = fl_arg_number("most", FEWEST, FL_POOL_MAX);
	count = fl_arg_number("samples", 1, 1000000);
	sweeps = fl_arg_number("sweeps", 0, 1000);
	seed = fl_arg_number("seed", 0, UINT32_MAX);
	fl_args_done();

	fl_pool_init(&pool, kind, 0);
	fl_record_thread("waker");
	fl_meter_init(&meter, fl_probe_try_start(RTFUTEX_PROBE_SWITCHES, 256));
	fl_record_probe_cost();

	for (uint32_t size = FEWEST; size <= most; size *= 2) {
		for (uint32_t stride = 0; stride <= 1; stride++) {
			fl_pool_place(&pool, size, 0, words, stride);
			measure(&pool, &meter, count, &seed);
			for (uint32_t i = 0; 2 * size > most && i < sweeps; i++)
				sweep(&pool, &meter, &seed);
			fl_hash_confirm(&pool.hash);
		}
	}
	return 0;
}
