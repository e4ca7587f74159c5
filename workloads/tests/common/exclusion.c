// SPDX-License-Identifier: MIT
/* Mutual exclusion, for every variant. The control takes no lock at all. */

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/check.h"

#define WORKERS		4
#define LOWEST_PRIO	10

struct arena {
	rtf_mutex_t *mutex;
	pthread_barrier_t opened;
	int rounds, arrived;
	volatile int inside, total;
};

static void contend(struct arena *arena)
{
	if (arena->mutex)
		FL_MUST(rtf_mutex_open(arena->mutex));
	pthread_barrier_wait(&arena->opened);
	__atomic_fetch_add(&arena->arrived, 1, __ATOMIC_RELAXED);

	for (int round = 0; round < arena->rounds; round++) {
		int total;

		if (arena->mutex)
			EXPECT_ERROR(0, rtf_mutex_lock(arena->mutex));
		EXPECT(!arena->inside++, "two threads were inside at once");
		total = arena->total;
		/* Give every other worker its chance to break in, on this CPU or on another. */
		EXPECT_SOON(RTF_READ(arena->arrived) == WORKERS, "a worker never got to the lock");
		if (round % 4 == 0)
			fl_sleep(20 * FL_US);
		fl_relax();
		arena->total = total + 1;
		arena->inside--;
		if (arena->mutex)
			EXPECT_ERROR(0, rtf_mutex_unlock(arena->mutex));

		if (round % 3 == 0)
			fl_sleep(10 * FL_US);
	}
}

static void *contend_as_thread(void *arena)
{
	contend(arena);
	return NULL;
}

static struct arena *make_arena(enum rtf_variant variant, uint32_t flags, int rounds)
{
	struct arena *arena = fl_alloc_shared(sizeof(*arena));
	pthread_barrierattr_t shared;

	pthread_barrierattr_init(&shared);
	pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
	FL_MUST(pthread_barrier_init(&arena->opened, &shared, WORKERS));
	arena->mutex = variant ? check_mutex(variant, flags, LOWEST_PRIO + WORKERS) : NULL;
	arena->rounds = rounds;
	return arena;
}

static int cpu_of(enum rtf_variant variant, int worker)
{
	return rtf_variant_traits(variant) & RTF_ONE_CPU ? 0 : worker % 3 % fl_cpus();
}

static void expect_total(const struct arena *arena)
{
	EXPECT(arena->total == WORKERS * arena->rounds, "%d of %d updates survived",
	       arena->total, WORKERS * arena->rounds);
}

static void contend_among_threads(enum rtf_variant variant, int rounds)
{
	struct arena *arena = make_arena(variant, 0, rounds);
	pthread_t threads[WORKERS];

	for (int i = 0; i < WORKERS; i++)
		threads[i] = fl_spawn(LOWEST_PRIO + i, cpu_of(variant, i), contend_as_thread, arena);
	for (int i = 0; i < WORKERS; i++)
		pthread_join(threads[i], NULL);
	expect_total(arena);
}

CHECK(exclusion_between_threads, .controls = "none")
{
	contend_among_threads(variant, 40);
}

CHECK(exclusion_at_length, .controls = "none", .extended = true)
{
	contend_among_threads(variant, 600);
}

CHECK(exclusion_between_processes, .controls = "none")
{
	struct arena *arena = make_arena(variant, RTF_SHARED, 40);
	int status;

	for (int i = 0; i < WORKERS; i++) {
		if (!check_fork()) {
			fl_become(LOWEST_PRIO + i, cpu_of(variant, i));
			contend(arena);
			_exit(0);
		}
	}
	while (wait(&status) > 0)
		FL_MUST(status ? ECHILD : 0);
	expect_total(arena);
}

/*
 * Where CPUs take turns, the checks above never stop a thread inside a lock or an unlock. Here
 * one thread does nothing else, and a timer lets a second one in after a varying time.
 */
#define PREEMPTIONS 600

static struct {
	rtf_mutex_t *mutex;
	bool inside, over;
	uint32_t laps;
} race;

static void enter_race(void)
{
	if (race.mutex)
		EXPECT_ERROR(0, rtf_mutex_lock(race.mutex));
	EXPECT(!RTF_READ(race.inside), "two threads were inside at once");
}

static void leave_race(void)
{
	if (race.mutex)
		EXPECT_ERROR(0, rtf_mutex_unlock(race.mutex));
}

static void *run_laps(void *unused)
{
	FL_MUST(race.mutex ? rtf_mutex_open(race.mutex) : 0);
	while (!RTF_READ(race.over)) {
		enter_race();
		leave_race();
		RTF_WRITE(race.laps, race.laps + 1);
	}
	return unused;
}

/* Returns a nap that was long enough for the other thread to get back to its laps. */
static uint64_t nap_until_it_runs(uint64_t nap, unsigned int *seed)
{
	for (;; nap *= 2) {
		uint32_t laps = RTF_READ(race.laps);

		EXPECT(nap < check_timeout(), "a thread is stuck at a free lock");
		fl_sleep(nap + rand_r(seed) % (nap / 2));
		if (RTF_READ(race.laps) - laps > 1)
			return nap;
	}
}

CHECK(exclusion_under_preemption, .controls = "none")
{
	uint64_t nap = 4 * FL_US, enough = fl_now() + check_timeout();
	unsigned int seed = 1;
	pthread_t runner;

	race.mutex = variant ? check_mutex(variant, 0, LOWEST_PRIO + 1) : NULL;
	fl_become(LOWEST_PRIO + 1, 0);
	FL_MUST(race.mutex ? rtf_mutex_open(race.mutex) : 0);
	runner = fl_spawn(LOWEST_PRIO, 0, run_laps, NULL);

	for (int i = 0; i < PREEMPTIONS && fl_now() < enough; i++) {
		/* A nap that something else has made too short must not slow all later ones. */
		nap = nap_until_it_runs(nap - nap / 8, &seed);
		enter_race();
		RTF_WRITE(race.inside, true);
		fl_sleep(nap);
		RTF_WRITE(race.inside, false);
		leave_race();
	}
	nap_until_it_runs(nap, &seed);
	RTF_WRITE(race.over, true);
	pthread_join(runner, NULL);
}
