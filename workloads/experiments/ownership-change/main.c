// SPDX-License-Identifier: MIT
/*
 * fl-ownership-change --variant NAME --samples N --seed N --case CASE
 *
 * CASE is idle, net-load, disk-load, uncontended, or waiters with --up-to N.
 */

#include <sched.h>
#include <stdio.h>
#include <string.h>

#include "bench/args.h"
#include "bench/clock.h"
#include "bench/probe.h"
#include "bench/samples.h"
#include "bench/task.h"
#include "load.h"
#include "relay.h"

#define MAX_WAITERS 4096

static rtf_mutex_t mutex;

static void *measure_pairs(void *arg)
{
	struct fl_samples *samples = arg;
	int cpu = sched_getcpu();

	/* The first pair sets up what the C library leaves until then. */
	FL_MUST(rtf_mutex_open(&mutex) ?: rtf_mutex_lock(&mutex) ?: rtf_mutex_unlock(&mutex));
	for (size_t i = 0; i < samples->capacity; i++) {
		uint64_t marks = fl_marks();
		uint32_t start = fl_counter();
		int err = rtf_mutex_lock(&mutex) ?: rtf_mutex_unlock(&mutex);
		uint32_t cost = fl_counter() - start;

		fl_samples_add(samples, cost, fl_foreign_marks(fl_marks() ^ marks, cpu));
		FL_MUST(err);
	}
	fl_record_probe_cost();
	return NULL;
}

/* In a second thread, since glibc leaves out its atomics while there is only one. */
static void run_uncontended(size_t count)
{
	struct fl_samples samples;

	fl_probe_try_start(0, 1);
	fl_samples_init(&samples, "uncontended", "pair", count);
	pthread_join(fl_spawn(RELAY_PRIO - 1, 0, measure_pairs, &samples), NULL);
	fl_samples_record(&samples);
}

/* One to ten as in the paper's Figure 8, then for its Figure 9 powers of two, and @most. */
static void run_waiters(unsigned int most, size_t count)
{
	for (unsigned int n = 1;; n = n < 10 ? n + 1 : n == 10 ? 16 : 2 * n) {
		unsigned int waiters = n < most ? n : most;
		char name[32];

		snprintf(name, sizeof(name), "waiters-%u", waiters);
		relay_measure(name, waiters, count);
		if (waiters == most)
			return;
	}
}

/* So that a hand-over can be given in microseconds. */
static void record_counter_rate(const char *name)
{
	uint64_t start = fl_now(), ns;
	uint32_t first = fl_counter();

	while ((ns = fl_now() - start) < FL_MS)
		;
	fl_record_count(name, "counter steps", (uint32_t)(fl_counter() - first));
	fl_record_count(name, "counter ns", ns);
}

static void run_under_load(const char *name, size_t count)
{
	uint64_t bytes, start;

	if (!strcmp(name, "net-load"))
		load_start_network();
	else if (!strcmp(name, "disk-load"))
		load_start_disk();
	else if (!strcmp(name, "idle"))
		record_counter_rate(name);
	else
		fl_fail("unknown case \"%s\"", name);

	bytes = load_bytes();
	start = fl_now();
	relay_measure(name, 1, count);
	fl_record_count(name, "load bytes", load_bytes() - bytes);
	fl_record_count(name, "elapsed ns", fl_now() - start);
}

int main(int argc, char **argv)
{
	struct rtf_mutex_attr attr = { 0 };
	unsigned int seed, most = 0;
	const char *name;
	size_t count;

	fl_args_init(argc, argv);
	attr.variant = fl_arg_variant();
	name = fl_arg_text("case");
	count = fl_arg_number("samples", 1, 100000000);
	seed = fl_arg_number("seed", 0, UINT32_MAX);
	if (!strcmp(name, "waiters"))
		most = fl_arg_number("up-to", 1, MAX_WAITERS);
	fl_args_done();

	/* The waiters are real-time threads, so a fulock's automatic unlock is serialized. */
	if (rtf_variant_traits(attr.variant) & RTF_NEEDS_CEILING)
		attr.ceiling = RELAY_PRIO;
	fl_lock_memory();
	FL_MUST(rtf_mutex_init(&mutex, &attr));

	if (!strcmp(name, "uncontended")) {
		run_uncontended(count);
		return 0;
	}
	relay_start(&mutex, seed);
	if (most)
		run_waiters(most, count);
	else
		run_under_load(name, count);
	return 0;
}
