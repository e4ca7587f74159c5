// SPDX-License-Identifier: MIT
/*
 * The blocking experiment, on one CPU. Timers release the high and the middle thread
 * at one instant of the low thread's section. The first round has it at the start,
 * which is the worst case, and each later one draws it from a further slice.
 */

#include <semaphore.h>
#include <stdlib.h>

#include "bench/args.h"
#include "bench/clock.h"
#include "bench/record.h"
#include "bench/task.h"
#include "bench/trace.h"
#include "bench/work.h"
#include "inversion.h"

#define CASE	"inversion"
/* Time to set the timers and to lock, so that no variant's lock call shifts its section. */
#define LEAD	(300 * FL_US)

static rtf_mutex_t *mutex;
static struct fl_work work;
static uint64_t section, middle_length;
static size_t rounds;
static sem_t arm_high, arm_middle, done;

static volatile uint64_t release;
static uint32_t *blocking;
static struct fl_worst worst;

static void await_release(sem_t *arm)
{
	sem_post(&done);
	sem_wait(arm);
	fl_sleep_until(release);
}

static void *high(void *unused)
{
	fl_record_thread("high");
	FL_MUST(rtf_mutex_open(mutex));

	for (size_t round = 0; round < rounds; round++) {
		await_release(&arm_high);
		FL_MUST(rtf_mutex_lock(mutex));
		blocking[round] = fl_now() - release;
		fl_worst_add(&worst, blocking[round],
			     (struct fl_window){ release, release + blocking[round] });
		FL_MUST(rtf_mutex_unlock(mutex));
	}
	return unused;
}

static void *middle(void *unused)
{
	struct fl_work own = work;

	fl_record_thread("middle");
	for (size_t round = 0; round < rounds; round++) {
		await_release(&arm_middle);
		fl_work_for(&own, middle_length);
	}
	return unused;
}

/* Returns whether the low thread held the lock at the release. */
static bool play_low(uint64_t phase)
{
	uint64_t start, entered, leaving;

	sem_wait(&done);
	sem_wait(&done);
	/* Stay clear of a stock kernel's limit on real-time CPU time. */
	fl_sleep(middle_length / 2);

	start = fl_now() + LEAD;
	release = start + phase;
	sem_post(&arm_high);
	sem_post(&arm_middle);

	FL_MUST(rtf_mutex_lock(mutex));
	entered = fl_now();
	while (fl_now() < start)
		;
	fl_work_for(&work, section);
	leaving = fl_now();
	FL_MUST(rtf_mutex_unlock(mutex));
	return entered <= release && release < leaving;
}

void run_phased(rtf_mutex_t *lock)
{
	const struct fl_series series = { .case_name = CASE, .metric = "blocking", .unit = "ns" };
	unsigned int seed;
	pthread_t threads[2];
	size_t inside;

	section = fl_arg_number("section-us", 1, 100000) * FL_US;
	middle_length = fl_arg_number("middle-us", 1, 1000000) * FL_US;
	rounds = fl_arg_number("rounds", 1, 1000000);
	seed = fl_arg_number("seed", 0, UINT32_MAX);
	fl_args_done();

	mutex = lock;
	blocking = fl_alloc(rounds, sizeof(*blocking));
	sem_init(&arm_high, 0, 0);
	sem_init(&arm_middle, 0, 0);
	sem_init(&done, 0, 0);
	fl_work_init(&work, 0, false);

	threads[0] = fl_spawn(HIGH_PRIO, 0, high, NULL);
	threads[1] = fl_spawn(MIDDLE_PRIO, 0, middle, NULL);
	fl_become(LOW_PRIO, 0);
	fl_record_thread("low");
	FL_MUST(rtf_mutex_open(mutex));
	inside = play_low(0);
	for (size_t round = 1; round < rounds; round++)
		inside += play_low(((round - 1) * section + rand_r(&seed) % section) / rounds);
	pthread_join(threads[0], NULL);
	pthread_join(threads[1], NULL);

	fl_record_samples(&series, blocking, rounds);
	fl_worst_record(&worst, &series);
	fl_record_count(CASE, "holder inside", inside);
	fl_record_rows(CASE, "scenario", "section,middle", (int64_t[]){ section, middle_length }, 1);
}
