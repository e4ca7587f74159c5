// SPDX-License-Identifier: MIT
/*
 * fl-lock-stealing --variant NAME --case NAME --mode serialized|parallel --rounds N
 *
 * The paper's Figure 2. A high thread sleeps on a fulock on one CPU. On another, a low
 * thread unlocks and at once tries the lock again. It has stolen the lock if it gets
 * it before the high thread has had it.
 */

#include <semaphore.h>
#include <string.h>

#include "bench/args.h"
#include "bench/clock.h"
#include "bench/record.h"
#include "bench/task.h"

#define LOW_PRIO	10
#define HIGH_PRIO	30
#define PAUSE		(100 * FL_US)

static rtf_mutex_t mutex;
static size_t rounds;
static sem_t ask, done;

/* Under the mutex. */
static bool high_was_served;

static void *high(void *unused)
{
	fl_record_thread("high");
	FL_MUST(rtf_mutex_open(&mutex));

	for (size_t round = 0; round < rounds; round++) {
		sem_wait(&ask);
		FL_MUST(rtf_mutex_lock(&mutex));
		high_was_served = true;
		FL_MUST(rtf_mutex_unlock(&mutex));
		sem_post(&done);
	}
	return unused;
}

static void wait_for_waiter(void)
{
	struct rtfutex_fulock_state state;

	do {
		fl_sleep(PAUSE);
		FL_MUST(rtf_fulock_query(&mutex, &state));
	} while (!state.waiters);
}

static bool low_steals(void)
{
	bool stolen = false;
	int err;

	FL_MUST(rtf_mutex_lock(&mutex));
	high_was_served = false;
	sem_post(&ask);
	wait_for_waiter();
	FL_MUST(rtf_mutex_unlock(&mutex));

	err = rtf_mutex_trylock(&mutex);
	if (err != EBUSY) {
		FL_MUST(err);
		stolen = !high_was_served;
		FL_MUST(rtf_mutex_unlock(&mutex));
	}
	sem_wait(&done);
	return stolen;
}

int main(int argc, char **argv)
{
	struct rtf_mutex_attr attr = { .mode = RTF_FULOCK_SERIALIZED };
	const char *name, *mode;
	size_t stolen = 0;
	pthread_t thread;

	fl_args_init(argc, argv);
	attr.variant = fl_arg_variant();
	name = fl_arg_text("case");
	mode = fl_arg_text("mode");
	if (!strcmp(mode, "parallel"))
		attr.mode = RTF_FULOCK_PARALLEL;
	else if (strcmp(mode, "serialized"))
		fl_fail("--mode is serialized or parallel, not \"%s\"", mode);
	rounds = fl_arg_number("rounds", 1, 100000000);
	fl_args_done();

	fl_need_cpus(2);
	fl_lock_memory();
	fl_become(LOW_PRIO, 0);
	fl_record_thread("low");
	FL_MUST(rtf_mutex_init(&mutex, &attr));
	sem_init(&ask, 0, 0);
	sem_init(&done, 0, 0);

	thread = fl_spawn(HIGH_PRIO, 1, high, NULL);
	for (size_t round = 0; round < rounds; round++)
		stolen += low_steals();
	pthread_join(thread, NULL);

	fl_record_count(name, "rounds", rounds);
	fl_record_count(name, "stolen", stolen);
	return 0;
}
