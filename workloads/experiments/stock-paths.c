// SPDX-License-Identifier: MIT
/*
 * fl-stock-paths --rounds N
 *
 * Times Linux's own futex calls and context switches, in a program that uses no
 * variant. The probe stays off, since its tracepoints would be in the samples.
 */

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <sys/resource.h>

#include "bench/args.h"
#include "bench/clock.h"
#include "bench/futex_hash.h"
#include "bench/futexes.h"
#include "bench/samples.h"
#include "bench/task.h"

#define DEVICE	"/dev/rtfutex"
#define PRIO	10

struct path {
	const char *name;
	long (*round)(void);
	long result;		/* what each round must return */
	/* What a second thread on the same CPU does over and over, and how far above ours. */
	void (*partner)(void);
	int above;
	int switches;		/* how often our thread must leave its CPU in a round */
};

static uint32_t word;
static pthread_mutex_t mutex;
static bool stopping;

static long futex(int command, uint32_t val)
{
	return rtf_futex(&word, command | FUTEX_PRIVATE_FLAG, val, 0, NULL, 0);
}

static long wake(void)
{
	return futex(FUTEX_WAKE, 1);
}

static long wait_changed(void)
{
	return futex(FUTEX_WAIT, 1);
}

static long timed_wait_changed(void)
{
	static const struct timespec deadline = { .tv_sec = INT_MAX };

	return rtf_futex_timed(&word, FUTEX_WAIT_BITSET_PRIVATE, 1, &deadline, NULL,
			       FUTEX_BITSET_MATCH_ANY);
}

/* Onto itself: with two hash buckets, the cost would depend on which comes first. */
static long requeue(void)
{
	return rtf_futex(&word, FUTEX_CMP_REQUEUE_PRIVATE, 1, INT_MAX, &word, 0);
}

static long lock_and_unlock_pi(void)
{
	return futex(FUTEX_LOCK_PI, 0) ?: futex(FUTEX_UNLOCK_PI, 0);
}

static long yield(void)
{
	return sched_yield();
}

static void yield_back(void)
{
	sched_yield();
}

static void await_wake(void)
{
	futex(FUTEX_WAIT, 0);
}

static long wake_inside_section(void)
{
	long woken;

	pthread_mutex_lock(&mutex);
	woken = wake();
	pthread_mutex_unlock(&mutex);
	return woken;
}

static void contend(void)
{
	await_wake();
	pthread_mutex_lock(&mutex);
	pthread_mutex_unlock(&mutex);
}

static const struct path paths[] = {
	{ .name = "wake-nobody", .round = wake },
	{ .name = "wait-changed", .round = wait_changed, .result = -EAGAIN },
	{ .name = "timed-wait-changed", .round = timed_wait_changed, .result = -EAGAIN },
	{ .name = "requeue-nobody", .round = requeue },
	{ .name = "pi-uncontended", .round = lock_and_unlock_pi },
	{ .name = "yield", .round = yield, .partner = yield_back, .switches = 1 },
	{ .name = "wake-and-wait", .round = wake, .result = 1,
	  .partner = await_wake, .above = 1, .switches = 1 },
	{ .name = "pi-contended", .round = wake_inside_section, .result = 1,
	  .partner = contend, .above = 1, .switches = 2 },
};

static void *run_partner(void *arg)
{
	const struct path *path = arg;

	while (!RTF_READ(stopping))
		path->partner();
	return NULL;
}

static long switches_so_far(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw + usage.ru_nivcsw;
}

static void time_rounds(const struct path *path, const char *metric, size_t rounds)
{
	struct fl_samples samples;
	long switches;

	fl_samples_init(&samples, path->name, metric, rounds);
	path->round();
	switches = switches_so_far();
	for (size_t i = 0; i < rounds; i++) {
		uint32_t start = fl_counter();
		long result = path->round();

		fl_samples_add(&samples, fl_counter() - start, false);
		if (result != path->result)
			fl_fail("%s gave %ld, not %ld", path->name, result, path->result);
	}
	switches = switches_so_far() - switches;
	if ((size_t)switches < rounds * path->switches)
		fl_fail("%s left the CPU only %ld times in %zu rounds", path->name, switches, rounds);
	fl_samples_record(&samples);
}

static void time_paths(const char *metric, size_t rounds)
{
	for (const struct path *path = paths; path < paths + sizeof(paths) / sizeof(*paths); path++) {
		pthread_t partner;

		if (!path->partner) {
			time_rounds(path, metric, rounds);
			continue;
		}
		RTF_WRITE(stopping, false);
		partner = fl_spawn(PRIO + path->above, 0, run_partner, (void *)path);
		/* Let it get as far as its first wait. */
		if (path->above)
			fl_sleep(10 * FL_MS);
		time_rounds(path, metric, rounds);
		RTF_WRITE(stopping, true);
		wake();
		pthread_join(partner, NULL);
	}
}

int main(int argc, char **argv)
{
	pthread_mutexattr_t attr;
	size_t rounds;

	fl_args_init(argc, argv);
	rounds = fl_arg_number("rounds", 1, 1 << 24);
	fl_args_done();

	pthread_mutexattr_init(&attr);
	FL_MUST(pthread_mutexattr_setprotocol(&attr, PTHREAD_PRIO_INHERIT));
	FL_MUST(pthread_mutex_init(&mutex, &attr));
	/* Or the paths before the first partner would be in another hash than all that follow. */
	fl_hash_take_default();
	fl_lock_memory();
	fl_become(PRIO, 0);
	fl_record_thread("measuring");
	fl_record_probe_cost();

	time_paths("alone", rounds);
	/* Any domain turns the scheduler's hooks on, for every thread. */
	if (open(DEVICE, O_RDWR | O_CLOEXEC) >= 0)
		time_paths("beside-domain", rounds);
	else if (errno != ENOENT)
		fl_fail("cannot open " DEVICE ": %s", strerror(errno));
	return 0;
}
