// SPDX-License-Identifier: MIT
/*
 * The owner sleeps until the pacer lets it go. It then drops below the waiters, so
 * that its successor preempts it, unlocks, and joins the back of the queue. Every
 * hand-over thus goes to the thread that has waited longest, with all others asleep.
 *
 * The pacer has the lowest priority on the CPU: whenever it runs, the rest is at rest.
 */

#include "relay.h"

#include <semaphore.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "bench/clock.h"
#include "bench/probe.h"
#include "bench/samples.h"
#include "bench/task.h"

#define UNLOCKER_PRIO	10
#define PACER_PRIO	5
#define WARM_UP		4
#define MIN_PAUSE	(50 * FL_US)

static rtf_mutex_t *mutex;
static unsigned int threads, pause_seed;
static unsigned int asking;		/* threads that are inside the lock call */
static sem_t let_go, arrived;
static int cpu;

/* If this is 0, the next unlocker fills in the level that it really runs at. */
static volatile int64_t unlocker_level = -1;

/* The latest hand-over. */
static volatile struct {
	uint32_t start, end;
	uint64_t marks;
	struct fl_window window;
	pid_t taker;
	bool foreign, waited;
} last;

static long sleeps(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw;
}

static void take_over(void)
{
	long sleeps_before = sleeps();
	uint32_t end;
	int err;

	__atomic_add_fetch(&asking, 1, __ATOMIC_RELAXED);
	err = rtf_mutex_lock(mutex);
	end = fl_counter();
	last.foreign = fl_foreign_marks(fl_marks() ^ last.marks, cpu);
	last.end = end;
	last.window.ended = fl_trace_time();
	last.taker = fl_traced ? gettid() : 0;
	last.waited = sleeps() != sleeps_before;
	__atomic_sub_fetch(&asking, 1, __ATOMIC_RELAXED);
	FL_MUST(err);
}

static int effective_level(void)
{
	FILE *stat = fopen("/proc/thread-self/stat", "r");
	int shown = 0;

	/* Field 18. The thread's name, in field 2, has no spaces. */
	for (int field = 1; stat && field < 18; field++)
		if (fscanf(stat, "%*s"))
			break;
	if (!stat || fscanf(stat, "%d", &shown) != 1 || shown > -2)
		fl_fail("cannot read a thread's priority from /proc/thread-self/stat");
	fclose(stat);
	return -shown - 1;
}

static void pass_on(void)
{
	FL_MUST(pthread_setschedprio(pthread_self(), UNLOCKER_PRIO));
	if (!unlocker_level)
		unlocker_level = effective_level();
	last.window.began = fl_trace_time();
	last.marks = fl_marks();
	last.start = fl_counter();
	FL_MUST(rtf_mutex_unlock(mutex));
	FL_MUST(pthread_setschedprio(pthread_self(), RELAY_PRIO));
}

static _Noreturn void *take_part(void *unused)
{
	(void)unused;
	FL_MUST(rtf_mutex_open(mutex));
	for (;;) {
		take_over();
		sem_post(&arrived);
		sem_wait(&let_go);
		pass_on();
	}
}

static void add_thread(void)
{
	fl_spawn(RELAY_PRIO, 0, take_part, NULL);
	threads++;
}

void relay_start(rtf_mutex_t *lock, unsigned int seed)
{
	mutex = lock;
	pause_seed = seed;
	sem_init(&let_go, 0, 0);
	sem_init(&arrived, 0, 0);
	fl_become(PACER_PRIO, 0);
	fl_record_thread("pacer");
	cpu = sched_getcpu();
	fl_probe_try_start(0, 1);

	/* Thousands of stacks, of which a page or two is used: lock those as they are touched. */
	FL_MUST(mlockall(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT) ? errno : 0);
	fl_record_fact("locked stacks", "as they are touched");
	add_thread();
	sem_wait(&arrived);
}

static bool is_fulock(void)
{
	return RTF_LISTED_IN(RTF_FUSYN_VARIANTS, mutex->variant);
}

/* The pause lets background load run, and keeps the samples from locking step with it. */
static void wait_for_queue(unsigned int waiters)
{
	struct rtfutex_fulock_state state = { .waiters = waiters };

	do {
		fl_sleep(MIN_PAUSE + rand_r(&pause_seed) % (2 * MIN_PAUSE));
		if (is_fulock())
			FL_MUST(rtf_fulock_query(mutex, &state));
	} while (RTF_READ(asking) != waiters || state.waiters != waiters);
}

void relay_measure(const char *case_name, unsigned int waiters, size_t count)
{
	struct fl_samples samples;
	uint64_t excluded = 0;

	fl_samples_init(&samples, case_name, "handover", count);
	while (threads <= waiters)
		add_thread();

	for (size_t i = 0; i < WARM_UP + count; i++) {
		wait_for_queue(waiters);
		if (i == WARM_UP - 2)
			unlocker_level = 0;
		sem_post(&let_go);
		sem_wait(&arrived);
		if (i < WARM_UP)
			continue;
		if (fl_traced && last.waited && !last.foreign)
			fl_worst_keep(&samples.worst, last.end - last.start, last.window, last.taker);
		if (last.waited)
			fl_samples_add(&samples, last.end - last.start, last.foreign);
		else
			excluded++;
	}
	fl_samples_record(&samples);
	fl_record_count(case_name, "excluded, as the next owner had not slept", excluded);
	fl_record_rows(case_name, "unlocker", "boosted",
		       &(int64_t){ unlocker_level > UNLOCKER_PRIO }, 1);
}
