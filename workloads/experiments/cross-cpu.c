// SPDX-License-Identifier: MIT
/*
 * fl-cross-cpu --variant NAME --rounds N
 *
 * Hand-overs from a holder on CPU 1 to a waiter on CPU 0. In the case "running" the
 * holder spins inside its section until the waiter sleeps, and in "sleeping" it sleeps.
 * The main thread is below the waiter on CPU 0, so it runs exactly when that one sleeps.
 * A waiter that spins while the holder runs, as Linux's rt_mutex lets it, would wait for ever.
 */

#include <semaphore.h>

#include "bench/args.h"
#include "bench/clock.h"
#include "bench/probe.h"
#include "bench/samples.h"
#include "bench/task.h"

#define MAIN_PRIO	10
#define HOLDER_PRIO	20
#define WAITER_PRIO	30
#define PROBE_EVENTS	256
#define MOST_ROUNDS	10000000

enum metric { PAIR, LOCK, UNLOCK, NR_METRICS };
enum stage { FREE, HELD, ASKED, RELEASED };

struct relay {
	rtf_mutex_t mutex;
	bool probed, holder_sleeps;
	size_t rounds;
	sem_t ready, ask, release;
	enum stage stage;
	struct fl_reading lock, unlock;
};

static void await(sem_t *semaphore)
{
	while (sem_wait(semaphore))
		;
}

static void reach(struct relay *relay, enum stage stage)
{
	__atomic_store_n(&relay->stage, stage, __ATOMIC_RELEASE);
}

static void spin_until(struct relay *relay, enum stage stage)
{
	while (__atomic_load_n(&relay->stage, __ATOMIC_ACQUIRE) != stage)
		fl_relax();
}

static struct fl_reading measure(struct fl_meter *meter, int (*call)(rtf_mutex_t *mutex),
				 rtf_mutex_t *mutex)
{
	struct fl_reading reading;
	uint32_t start, end;
	int err;

	fl_meter_arm(meter);
	start = fl_counter();
	err = call(mutex);
	end = fl_counter();
	FL_MUST(err);
	reading = fl_meter_read(meter, start, end);
	/* The other CPU only spins, or does what this call waits for. That is part of its cost. */
	reading.foreign = false;
	return reading;
}

static void begin_thread(struct relay *relay, struct fl_meter *meter, const char *name)
{
	fl_record_thread(name);
	FL_MUST(rtf_mutex_open(&relay->mutex));
	fl_meter_init(meter, relay->probed);
	sem_post(&relay->ready);
}

static void *hold(void *arg)
{
	struct relay *relay = arg;
	struct fl_meter meter;

	begin_thread(relay, &meter, "holder");
	for (size_t round = 0; round < relay->rounds; round++) {
		spin_until(relay, FREE);
		FL_MUST(rtf_mutex_lock(&relay->mutex));
		reach(relay, HELD);
		if (relay->holder_sleeps)
			await(&relay->release);
		spin_until(relay, ASKED);
		relay->unlock = measure(&meter, rtf_mutex_unlock, &relay->mutex);
		reach(relay, RELEASED);
	}
	return NULL;
}

static void *wait_for_lock(void *arg)
{
	struct relay *relay = arg;
	struct fl_meter meter;

	begin_thread(relay, &meter, "waiter");
	for (size_t round = 0; round < relay->rounds; round++) {
		await(&relay->ask);
		relay->lock = measure(&meter, rtf_mutex_lock, &relay->mutex);
		FL_MUST(rtf_mutex_unlock(&relay->mutex));
		sem_post(&relay->ready);
	}
	return NULL;
}

static void play_round(struct relay *relay)
{
	reach(relay, FREE);
	spin_until(relay, HELD);
	if (relay->holder_sleeps)
		fl_sleep(200 * FL_US);
	sem_post(&relay->ask);
	reach(relay, ASKED);
	if (relay->holder_sleeps)
		sem_post(&relay->release);
	/* Spinning, so that the wake-up does not find this CPU idle. */
	while (sem_trywait(&relay->ready))
		fl_relax();
	spin_until(relay, RELEASED);
}

static void time_case(struct relay *relay, const char *name, size_t count)
{
	static const char *const metrics[NR_METRICS] = { "pair", "lock", "unlock" };
	struct fl_samples samples[NR_METRICS];
	pthread_t holder, waiter;
	uint64_t awake = 0;

	for (int metric = 0; metric < NR_METRICS; metric++)
		fl_samples_init(&samples[metric], name, metrics[metric], count);
	relay->rounds = count + 1;
	reach(relay, RELEASED);
	waiter = fl_spawn(WAITER_PRIO, 0, wait_for_lock, relay);
	await(&relay->ready);
	holder = fl_spawn(HOLDER_PRIO, 1, hold, relay);
	await(&relay->ready);

	/* The first round warms up. */
	play_round(relay);
	for (size_t round = 0; round < count; round++) {
		play_round(relay);
		if (!relay->lock.slept) {
			awake++;
			continue;
		}
		fl_samples_add_reading(&samples[LOCK], relay->lock);
		fl_samples_add_reading(&samples[UNLOCK], relay->unlock);
		fl_samples_add_reading(&samples[PAIR], fl_reading_sum(relay->lock, relay->unlock));
	}
	FL_MUST(pthread_join(holder, NULL));
	FL_MUST(pthread_join(waiter, NULL));

	for (int metric = 0; metric < NR_METRICS; metric++)
		fl_samples_record(&samples[metric]);
	fl_record_count(name, "excluded: the waiter did not sleep", awake);
}

int main(int argc, char **argv)
{
	static struct relay relay;
	struct rtf_mutex_attr attr = { 0 };
	size_t rounds;

	fl_args_init(argc, argv);
	attr.variant = fl_arg_variant();
	rounds = fl_arg_number("rounds", 1, MOST_ROUNDS);
	fl_args_done();
	if (!RTF_LISTED_IN(RTF_FUSYN_VARIANTS, attr.variant))
		fl_unsupported("only a fulock's waiter is known to sleep while the holder runs");
	fl_need_cpus(2);

	fl_lock_memory();
	relay.probed = fl_probe_try_start(RTFUTEX_PROBE_SWITCHES, PROBE_EVENTS);
	fl_become(MAIN_PRIO, 0);
	fl_record_thread("main");
	FL_MUST(rtf_mutex_init(&relay.mutex, &attr));
	sem_init(&relay.ready, 0, 0);
	sem_init(&relay.ask, 0, 0);
	sem_init(&relay.release, 0, 0);

	time_case(&relay, "running", rounds);
	relay.holder_sleeps = true;
	time_case(&relay, "sleeping", rounds);
	return 0;
}
