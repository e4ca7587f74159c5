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

#include "relay.h"

#include <semaphore.h>
#include <string.h>

#include "bench/record.h"
#include "bench/task.h"

#define HOLDER_PRIO	20
#define WAITER_PRIO	CEILING

/* The semaphores order all accesses to the rest. */
struct relay {
	const struct subject *subject;
	const struct way *way;
	const struct observer *observer;
	size_t rounds;
	sem_t ready, begin, ask, asked, release, granted;

	/* Of the present round. */
	unsigned char held_bytes[MAX_LOCK_BYTES];
	bool inside, showed_waiter;
};

static void await(sem_t *semaphore)
{
	while (sem_wait(semaphore))
		;
}

static void begin_thread(struct relay *relay, const char *name)
{
	const struct subject *subject = relay->subject;

	fl_record_thread(name);
	if (subject->open)
		FL_MUST(subject->open(subject->lock));
	if (relay->observer->begin_thread)
		relay->observer->begin_thread(relay->observer->context);
	sem_post(&relay->ready);
}

static void *hold(void *arg)
{
	struct relay *relay = arg;
	const struct subject *subject = relay->subject;
	const struct observer *observer = relay->observer;

	begin_thread(relay, "holder");
	for (size_t round = 0; round < relay->rounds; round++) {
		await(&relay->begin);
		FL_MUST(relay->way->lock(subject->lock).err);
		relay->inside = true;
		memcpy(relay->held_bytes, subject->lock, subject->size);
		sem_post(&relay->ask);
		await(&relay->release);
		relay->inside = false;
		observer->run(observer->context, WAKING_UNLOCK, relay->way->unlock);

		await(&relay->granted);
		observer->end_round(observer->context, round, relay->showed_waiter);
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
	const struct observer *observer = relay->observer;

	begin_thread(relay, "waiter");
	for (size_t round = 0; round < relay->rounds; round++) {
		uint32_t waits;

		await(&relay->ask);
		sem_post(&relay->asked);
		waits = waits_of(relay->subject);
		observer->run(observer->context, BLOCKING_LOCK, relay->way->lock);
		if (relay->inside)
			fl_fail("the waiter got the lock while the holder had it");
		relay->showed_waiter |= waits_of(relay->subject) != waits;
		observer->run(observer->context, NEXT_UNLOCK, relay->way->unlock);
		sem_post(&relay->granted);
	}
	return NULL;
}

void run_relay(const struct subject *subject, const struct way *way, size_t rounds,
	       const struct observer *observer)
{
	struct relay relay = { .subject = subject, .way = way, .observer = observer, .rounds = rounds };
	sem_t *const semaphores[] = {
		&relay.ready, &relay.begin, &relay.ask, &relay.asked, &relay.release, &relay.granted,
	};
	pthread_t holder, waiter;

	if (subject->size > MAX_LOCK_BYTES)
		fl_fail("the lock has more than %d bytes", MAX_LOCK_BYTES);
	for (size_t i = 0; i < sizeof(semaphores) / sizeof(*semaphores); i++)
		sem_init(semaphores[i], 0, 0);
	holder = fl_spawn(HOLDER_PRIO, 0, hold, &relay);
	await(&relay.ready);
	waiter = fl_spawn(WAITER_PRIO, 0, wait_for_lock, &relay);
	await(&relay.ready);

	/* This thread runs only while both others sleep. */
	for (size_t round = 0; round < rounds; round++) {
		sem_post(&relay.begin);
		await(&relay.asked);
		relay.showed_waiter = memcmp(relay.held_bytes, subject->lock, subject->size);
		sem_post(&relay.release);
		await(&relay.ready);
	}
	FL_MUST(pthread_join(holder, NULL));
	FL_MUST(pthread_join(waiter, NULL));
}
