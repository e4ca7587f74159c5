// SPDX-License-Identifier: MIT
/*
 * A hand-over on one core, with the same steps under every protocol:
 *
 *	holder			waiter (more urgent)	main (least urgent)
 *	lock, post "ask"
 *				lock, which blocks
 *	wait for "release"
 *							look at the lock, post "release"
 *	unlock, which wakes
 *				unlock
 *
 * A ceiling or a boost keeps the waiter from running until the holder waits.
 * Otherwise the waiter preempts it, and finds it runnable.
 */

#include <semaphore.h>
#include <string.h>

#include "bench/task.h"
#include "cases.h"

#define HOLDER_PRIO	20
#define WAITER_PRIO	CEILING

enum metric { PAIR, LOCK, UNLOCK, NEXT_UNLOCK, NR_METRICS };

/* The semaphores order all accesses to the rest. */
struct relay {
	const struct setup *setup;
	const struct way *way;
	size_t rounds;
	sem_t ready, begin, ask, asked, release, granted;
	struct fl_samples samples[NR_METRICS];
	uint64_t unproven;

	/* Of the present round. */
	unsigned char held_bytes[MAX_LOCK_BYTES];
	bool inside, marked, counts;
	struct fl_reading lock;
};

static void await(sem_t *semaphore)
{
	while (sem_wait(semaphore))
		;
}

static void begin_thread(struct relay *relay, struct fl_meter *meter, const char *name)
{
	fl_record_thread(name);
	open_subject(&relay->setup->subject);
	fl_meter_init(meter, relay->setup->probed);
	sem_post(&relay->ready);
}

static void *hold(void *arg)
{
	struct relay *relay = arg;
	const struct subject *subject = &relay->setup->subject;
	struct fl_meter meter;

	begin_thread(relay, &meter, "holder");
	for (size_t round = 0; round < relay->rounds; round++) {
		struct fl_reading unlock;

		await(&relay->begin);
		FL_MUST(relay->way->lock(subject->lock).err);
		relay->inside = true;
		memcpy(relay->held_bytes, subject->lock, subject->size);
		sem_post(&relay->ask);
		await(&relay->release);
		relay->inside = false;
		unlock = measure(relay->setup, &meter, relay->way->unlock);

		await(&relay->granted);
		if (relay->counts) {
			fl_samples_add_reading(&relay->samples[UNLOCK], unlock);
			fl_samples_add_reading(&relay->samples[PAIR],
					       fl_reading_sum(relay->lock, unlock));
		}
		sem_post(&relay->ready);
	}
	return NULL;
}

static uint32_t waits_of(const struct subject *subject)
{
	return subject->waits ? subject->waits() : 0;
}

static void *wait_for_lock(void *arg)
{
	struct relay *relay = arg;
	const struct subject *subject = &relay->setup->subject;
	struct fl_meter meter;

	begin_thread(relay, &meter, "waiter");
	for (size_t round = 0; round < relay->rounds; round++) {
		struct fl_reading unlock;
		uint32_t waits;
		bool proven;

		await(&relay->ask);
		sem_post(&relay->asked);
		waits = waits_of(subject);
		relay->lock = measure(relay->setup, &meter, relay->way->lock);
		if (relay->inside)
			fl_fail("the waiter got the lock while the holder had it");
		proven = relay->lock.slept && (relay->marked || waits_of(subject) != waits);
		unlock = measure(relay->setup, &meter, relay->way->unlock);

		/* The first round warms up. */
		relay->counts = round && proven;
		relay->unproven += round && !proven;
		if (relay->counts) {
			fl_samples_add_reading(&relay->samples[LOCK], relay->lock);
			fl_samples_add_reading(&relay->samples[NEXT_UNLOCK], unlock);
		}
		sem_post(&relay->granted);
	}
	return NULL;
}

/* This thread runs only while both others sleep. */
static void conduct(struct relay *relay)
{
	const struct subject *subject = &relay->setup->subject;

	for (size_t round = 0; round < relay->rounds; round++) {
		sem_post(&relay->begin);
		await(&relay->asked);
		relay->marked = memcmp(relay->held_bytes, subject->lock, subject->size);
		sem_post(&relay->release);
		await(&relay->ready);
	}
}

void time_hand_overs(const struct setup *setup, const struct way *way, size_t count)
{
	static const char *const metrics[NR_METRICS] = { "pair", "lock", "unlock", "next-unlock" };
	struct relay relay = { .setup = setup, .way = way, .rounds = count + 1 };
	sem_t *const semaphores[] = {
		&relay.ready, &relay.begin, &relay.ask, &relay.asked, &relay.release, &relay.granted,
	};
	const char *name = case_name("contended", way);
	pthread_t holder, waiter;

	if (setup->subject.size > MAX_LOCK_BYTES)
		fl_fail("the lock has more than %d bytes", MAX_LOCK_BYTES);
	for (size_t i = 0; i < sizeof(semaphores) / sizeof(*semaphores); i++)
		sem_init(semaphores[i], 0, 0);
	for (int metric = 0; metric < NR_METRICS; metric++)
		fl_samples_init(&relay.samples[metric], name, metrics[metric], count);

	holder = fl_spawn(HOLDER_PRIO, 0, hold, &relay);
	await(&relay.ready);
	waiter = fl_spawn(WAITER_PRIO, 0, wait_for_lock, &relay);
	await(&relay.ready);
	conduct(&relay);
	FL_MUST(pthread_join(holder, NULL));
	FL_MUST(pthread_join(waiter, NULL));

	if (relay.unproven == count)
		fl_fail("the lock showed no waiter in any of %zu hand-overs", count);
	for (int metric = 0; metric < NR_METRICS; metric++)
		fl_samples_record(&relay.samples[metric]);
	fl_record_count(name, "excluded: contention unknown", relay.unproven);
}
