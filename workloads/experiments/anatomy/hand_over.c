// SPDX-License-Identifier: MIT
/*
 * The hand-over on one core that fast-path/hand_over.c draws, without its probe,
 * whose instructions would be counted at each context switch.
 */

#include "hand_over.h"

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
	struct round *rounds;
	size_t count;
	sem_t ready, begin, ask, asked, release, granted;
	unsigned char held_bytes[MAX_LOCK_BYTES];
	bool marked;
};

static void await(sem_t *semaphore)
{
	while (sem_wait(semaphore))
		;
}

static void *begin_thread(struct relay *relay, const char *name)
{
	const struct subject *subject = relay->subject;

	fl_record_thread(name);
	if (subject->open)
		FL_MUST(subject->open(subject->lock));
	sem_post(&relay->ready);
	return subject->lock;
}

static void *hold(void *arg)
{
	struct relay *relay = arg;
	void *lock = begin_thread(relay, "holder");

	for (size_t i = 0; i < relay->count; i++) {
		uint32_t ticks;

		await(&relay->begin);
		FL_MUST(relay->way->lock(lock).err);
		memcpy(relay->held_bytes, lock, relay->subject->size);
		sem_post(&relay->ask);
		await(&relay->release);
		ticks = watch(relay->way->unlock, lock);
		await(&relay->granted);
		relay->rounds[i].ticks += ticks;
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
	void *lock = begin_thread(relay, "waiter");

	for (size_t i = 0; i < relay->count; i++) {
		uint32_t waits;

		await(&relay->ask);
		sem_post(&relay->asked);
		waits = waits_of(relay->subject);
		relay->rounds[i].ticks = watch(relay->way->lock, lock);
		relay->rounds[i].kept = relay->marked || waits_of(relay->subject) != waits;
		FL_MUST(relay->way->unlock(lock).err);
		sem_post(&relay->granted);
	}
	return NULL;
}

void watch_hand_overs(const struct subject *subject, const struct way *way, struct round *rounds,
		      size_t count)
{
	struct relay relay = { .subject = subject, .way = way, .rounds = rounds, .count = count };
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
	for (size_t i = 0; i < count; i++) {
		sem_post(&relay.begin);
		await(&relay.asked);
		relay.marked = memcmp(relay.held_bytes, subject->lock, subject->size);
		sem_post(&relay.release);
		await(&relay.ready);
	}
	FL_MUST(pthread_join(holder, NULL));
	FL_MUST(pthread_join(waiter, NULL));
}
