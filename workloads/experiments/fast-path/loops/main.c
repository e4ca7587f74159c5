// SPDX-License-Identifier: MIT
/*
 * fl-fast-loop --variant NAME --case loop|loop-shared|loop-preload --pairs N --line N
 *
 * The fast path alone: one mean over N uncontended pairs, on any kernel and with no right.
 * The lock lies in that cache line of its page. A system call in the loop fails the job.
 */

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bench/args.h"
#include "bench/record.h"
#include "bench/task.h"
#include "confine.h"
#include "loops.h"

#define PAGE			4096
#define MOST_PAIRS		100000000
#define EMPTY_MEASUREMENTS	16
/* Of the pairs, this share more comes first and is not timed. */
#define WARM_UP_SHARE		4

/* A hypervisor can stall a loop for longer than it runs, so the middle one of three counts. */
enum rank { SHORTEST, MIDDLE, LONGEST, TRIES };

/* The end of the confinement orders the accesses. */
static struct {
	const char *case_name;
	uint32_t pairs_each;
	uint64_t ns[PLACEMENTS][TRIES];
	int err;
} timing;

static int compare(const void *one, const void *other)
{
	uint64_t a = *(const uint64_t *)one, b = *(const uint64_t *)other;

	return (a > b) - (a < b);
}

static void record(enum rank rank)
{
	const struct fl_series series = {
		.case_name = timing.case_name, .metric = "pair", .unit = "ns",
		.apart = rank == MIDDLE ? NULL : "not the middle one of three loops",
		.loop = timing.pairs_each * PLACEMENTS,
	};
	uint64_t total = 0;

	for (int place = 0; place < PLACEMENTS; place++)
		total += timing.ns[place][rank];
	if (!total || total > UINT32_MAX)
		fl_fail("a loop took %llu ns, which is no sample", (unsigned long long)total);
	fl_record_samples(&series, &(uint32_t){ total }, 1);
}

/* This thread also makes glibc use its atomics, which it leaves out while there is only one. */
static void *report(void *arg)
{
	int call = confinement_await();

	(void)arg;
	if (call != NO_SYSTEM_CALL)
		fl_fail("the uncontended pair would enter the kernel, with system call %d", call);
	if (timing.err)
		fl_fail("the uncontended pair failed: %s", strerror(timing.err));
	for (int place = 0; place < PLACEMENTS; place++)
		qsort(timing.ns[place], TRIES, sizeof(uint64_t), compare);
	record(SHORTEST);
	record(LONGEST);
	record(MIDDLE);
	_exit(0);
}

/* The least cost, so that no loop has too much taken off. */
static uint64_t time_nothing(void)
{
	uint64_t least = UINT64_MAX;

	for (int i = 0; i < EMPTY_MEASUREMENTS; i++) {
		uint64_t start = confined_cpu_ns(), cost = confined_cpu_ns() - start;

		least = cost < least ? cost : least;
	}
	return least;
}

/* The thread's CPU time leaves out whatever else the machine runs meanwhile. */
static int time_loops(const struct loops *loops, void *lock)
{
	uint64_t empty = time_nothing();
	int err = 0;

	for (int place = 0; place < PLACEMENTS && !err; place++)
		err = loops->placed[place](lock, timing.pairs_each / WARM_UP_SHARE + 1);
	for (int try = 0; try < TRIES; try++)
		for (int place = 0; place < PLACEMENTS && !err; place++) {
			uint64_t start = confined_cpu_ns(), cost;

			err = loops->placed[place](lock, timing.pairs_each);
			cost = confined_cpu_ns() - start;
			timing.ns[place][try] = cost > empty ? cost - empty : 0;
		}
	return err;
}

int main(int argc, char **argv)
{
	static unsigned char page[PAGE + MAX_LOCK_BYTES] __attribute__((aligned(PAGE)));
	const struct loops *loops;
	void *lock;

#if !defined(__x86_64__) && !defined(__aarch64__)
	fl_unsupported("the fast path alone is timed only on x86-64 and arm64");
#endif
	fl_args_init(argc, argv);
	timing.case_name = fl_arg_text("case");
	timing.pairs_each = fl_arg_number("pairs", PLACEMENTS, MOST_PAIRS) / PLACEMENTS;
	lock = page + CACHE_LINE * fl_arg_number("line", 0, PAGE / CACHE_LINE - 1);
	loops = choose_loops(timing.case_name, lock, argv);
	fl_args_done();

	fl_become(0, 0);
	fl_record_thread("loop");
	confinement_prepare();
	fl_spawn(0, 0, report, NULL);
	/* A thread's first pair may set things up. If it fails, so will the next. */
	loops->placed[0](lock, 1);

	confine();
	timing.err = time_loops(loops, lock);
	confined_exit();
}
