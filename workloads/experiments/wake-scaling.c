// SPDX-License-Identifier: MIT
/*
 * fl-wake-scaling --variant NAME --most N --samples N --seed N
 *
 * The cost of waking one thread while 16, 32 and up to --most wait, all on the same
 * futex or each on its own. The woken thread waits again before the next sample.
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

static void measure(struct fl_waiter_pool *pool, struct fl_meter *meter, uint32_t count,
		    unsigned int *seed)
{
	struct fl_samples samples;
	char name[32];

	snprintf(name, sizeof(name), "%s-%u", pool->stride ? "distinct" : "same", pool->size);
	fl_samples_init(&samples, name, "wake", count);
	for (uint32_t i = 0; i < count; i++) {
		uint32_t *word = &words[rand_r(seed) % pool->size * pool->stride];
		uint32_t start, end;
		long woken;

		fl_meter_arm(meter);
		start = fl_counter();
		woken = fl_futex_wake(pool->kind, word, FL_ONE);
		end = fl_counter();
		fl_samples_add_reading(&samples, fl_meter_read(meter, start, end));
		fl_expect_taken(woken, 1);
		fl_pool_settle(pool);
	}
	fl_samples_record(&samples);
}

int main(int argc, char **argv)
{
	struct fl_futexes kind;
	struct fl_waiter_pool pool;
	struct fl_meter meter;
	uint32_t most, count;
	unsigned int seed;

	fl_args_init(argc, argv);
	kind = fl_arg_futexes();
	most = fl_arg_number("most", FEWEST, FL_POOL_MAX);
	count = fl_arg_number("samples", 1, 1000000);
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
		}
	}
	return 0;
}
