// SPDX-License-Identifier: MIT
/*
 * fl-fast-loop --variant NAME --case loop|loop-shared|loop-preload --pairs N --line N
 *
 * The fast path alone: one mean over N uncontended pairs, on any kernel and with no right.
 * The lock lies in that cache line of its page. A system call in the loop fails the job.
 */

#include <string.h>
#include <unistd.h>

#include "bench/args.h"
#include "bench/record.h"
#include "bench/task.h"
#include "confine.h"
#include "loops.h"

#define PAGE		4096
#define MOST_PAIRS	100000000
/* Of the pairs, this share more comes first and is not timed. */
#define WARM_UP_SHARE	4

/* The end of the confinement orders the accesses. */
static struct {
	const char *case_name;
	uint32_t pairs_each;
	uint64_t ns;
	int err;
} timing;

/* This thread also makes glibc use its atomics, which it leaves out while there is only one. */
static void *report(void *arg)
{
	int call = confinement_await();
	const uint32_t total = timing.ns;
	const struct fl_series series = {
		.case_name = timing.case_name, .metric = "pair", .unit = "ns",
		.loop = timing.pairs_each * PLACEMENTS,
	};

	(void)arg;
	if (call != NO_SYSTEM_CALL)
		fl_fail("the uncontended pair would enter the kernel, with system call %d", call);
	if (timing.err)
		fl_fail("the uncontended pair failed: %s", strerror(timing.err));
	if (!total || total != timing.ns)
		fl_fail("the loop took %llu ns, which is no sample", (unsigned long long)timing.ns);
	fl_record_samples(&series, &total, 1);
	_exit(0);
}

/* The thread's CPU time leaves out whatever else the machine runs meanwhile. */
static int time_loops(const struct loops *loops, void *lock)
{
	for (int place = 0; place < PLACEMENTS; place++) {
		int err = loops->placed[place](lock, timing.pairs_each / WARM_UP_SHARE + 1);
		uint64_t start = confined_cpu_ns();

		err = err ?: loops->placed[place](lock, timing.pairs_each);
		timing.ns += confined_cpu_ns() - start;
		if (err)
			return err;
	}
	return 0;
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
