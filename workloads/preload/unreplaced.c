// SPDX-License-Identifier: MIT
/* Read-write locks and semaphores stay the C library's. They pass through to be recorded. */

#include "preload.h"

/* How the C library takes one. Each returns an error number. */
struct way {
	enum kind kind;
	int (*try)(void *object);
	int (*wait)(void *object, const struct deadline *deadline);
};

static int try_to_read(void *lock)
{
	return glibc.rwlock_tryrdlock(lock);
}

static int wait_to_read(void *lock, const struct deadline *deadline)
{
	return deadline ? glibc.rwlock_clockrdlock(lock, deadline->clock, &deadline->time) :
			  glibc.rwlock_rdlock(lock);
}

static int try_to_write(void *lock)
{
	return glibc.rwlock_trywrlock(lock);
}

static int wait_to_write(void *lock, const struct deadline *deadline)
{
	return deadline ? glibc.rwlock_clockwrlock(lock, deadline->clock, &deadline->time) :
			  glibc.rwlock_wrlock(lock);
}

static int try_semaphore(void *semaphore)
{
	return !glibc.sem_trywait(semaphore) ? 0 : errno == EAGAIN ? EBUSY : errno;
}

static int wait_for_semaphore(void *semaphore, const struct deadline *deadline)
{
	int failed = deadline ? glibc.sem_clockwait(semaphore, deadline->clock, &deadline->time) :
				glibc.sem_wait(semaphore);

	return failed ? errno : 0;
}

static const struct way ways[] = {
	[READING] = { READING, try_to_read, wait_to_read },
	[WRITING] = { WRITING, try_to_write, wait_to_write },
	[SEMAPHORE] = { SEMAPHORE, try_semaphore, wait_for_semaphore },
};

static struct object identify(void *address, enum kind kind, struct call call)
{
	/* A semaphore that this process has not initialised comes from another. */
	if (kind == SEMAPHORE)
		return object_of(address, SEMAPHORE, true, call, false);
	return object_of(address, WRITING, ((pthread_rwlock_t *)address)->__data.__shared, call, false);
}

static int take_recorded(const struct way *way, void *address, const struct deadline *deadline,
			 struct call call)
{
	struct object object = identify(address, way->kind, call);
	struct tally *tally = session_tally(session, object.tally);
	struct stretch stretch = { object.key, .place = place_of(call, object.key), .kind = way->kind };
	int err = way->try(address);
	uint64_t since = 0;
	struct hold *hold;

	if (err == EBUSY && deadline != &no_waiting) {
		since = journal_wait_begins(object.key, way->kind, stretch.place, NO_RELOCK);
		err = way->wait(address, deadline);
	}
	stretch.since = record_now();
	if (since)
		journal_wait_ends(stretch.since, !err);
	__atomic_fetch_add(err ? &tally->gave_up : &tally->acquisitions, 1, __ATOMIC_RELAXED);
	if (err)
		return err;
	if (since)
		__atomic_fetch_add(&tally->contended, 1, __ATOMIC_RELAXED);
	record_user(object.tally, stretch.place);
	/* A semaphore that is taken twice has one holder, who may never give it back. */
	hold = way->kind == SEMAPHORE ? journal_hold_of(object.key) : NULL;
	if (hold)
		RTF_WRITE(hold->stretch.since, 0);
	hold = journal_hold_begins(&stretch);
	since = since ? stretch.since - since ?: 1 : NO_WAIT;
	if ((way->kind == SEMAPHORE || !hold) && since != NO_WAIT)
		record_sample(object.tally, since, NO_HOLD);
	if (hold) {
		hold->tally = object.tally;
		hold->waited = way->kind == SEMAPHORE ? NO_WAIT : since;
	}
	return 0;
}

static void note_use(void)
{
	start();
	if (!RTF_READ(session->unreplaced))
		RTF_WRITE(session->unreplaced, 1);
}

int unreplaced_take(enum kind kind, void *address, const struct deadline *deadline, struct call call)
{
	const struct way *way = &ways[kind];
	bool tries = deadline == &no_waiting;

	note_use();
	/* The C library refuses a bad time even if the lock is free. */
	if (!INSPECTING ||
	    (deadline && !tries && !(deadline_has_clock(deadline) && deadline_is_valid(deadline))))
		return tries ? way->try(address) : way->wait(address, deadline);
	if (kind == SEMAPHORE && !tries)
		pthread_testcancel();
	return take_recorded(way, address, deadline, call);
}

int semaphore_take(sem_t *semaphore, const struct deadline *deadline, struct call call)
{
	int saved = errno, err = unreplaced_take(SEMAPHORE, semaphore, deadline, call);

	errno = !err ? saved : err == EBUSY ? EAGAIN : err;
	return err ? -1 : 0;
}

static int unlock(void *lock)
{
	return glibc.rwlock_unlock(lock);
}

static int post(void *semaphore)
{
	return glibc.sem_post(semaphore);
}

/* Nothing touches the object after @let_go, since its next holder may destroy it. */
static int give_recorded(enum kind kind, void *address, int (*let_go)(void *), struct call call)
{
	struct object object = identify(address, kind, call);
	struct hold *hold = journal_hold_of(object.key), held;
	struct release release;
	int result;

	if (hold && kind == SEMAPHORE && journal_is_event(object.key)) {
		RTF_WRITE(hold->stretch.since, 0);
		hold = NULL;
	}
	if (!hold) {
		if (kind == SEMAPHORE)
			journal_signal(object.key, call, false);
		return let_go(address);
	}
	held = *hold;
	held.stretch.until = record_now();
	release = journal_hold_ends(&held.stretch, hold, false);
	result = let_go(address);
	journal_released(&release);
	if (kind == SEMAPHORE)
		__atomic_fetch_add(&session_tally(session, held.tally)->paired, 1, __ATOMIC_RELAXED);
	record_sample(held.tally, held.waited, held.stretch.until - held.stretch.since);
	return result;
}

#define RWLOCK_ENTRIES(verb, kind) \
	int pthread_rwlock_##verb(pthread_rwlock_t *lock) \
	{ \
		return unreplaced_take(kind, lock, NULL, THIS_CALL); \
	} \
	int pthread_rwlock_try##verb(pthread_rwlock_t *lock) \
	{ \
		return unreplaced_take(kind, lock, &no_waiting, THIS_CALL); \
	} \
	int pthread_rwlock_timed##verb(pthread_rwlock_t *lock, const struct timespec *time) \
	{ \
		return unreplaced_take(kind, lock, &(struct deadline){ CLOCK_REALTIME, *time }, \
				       THIS_CALL); \
	} \
	int pthread_rwlock_clock##verb(pthread_rwlock_t *lock, clockid_t clock, \
				       const struct timespec *time) \
	{ \
		return unreplaced_take(kind, lock, &(struct deadline){ clock, *time }, THIS_CALL); \
	}
RWLOCK_ENTRIES(rdlock, READING)
RWLOCK_ENTRIES(wrlock, WRITING)

int pthread_rwlock_unlock(pthread_rwlock_t *lock)
{
	start();
	return INSPECTING ? give_recorded(WRITING, lock, unlock, THIS_CALL) : unlock(lock);
}

static void renew(void *address, enum kind kind, bool shared, struct call call)
{
	object_forget(address);
	object_of(address, kind, shared, call, true);
}

int pthread_rwlock_init(pthread_rwlock_t *lock, const pthread_rwlockattr_t *attr)
{
	int err;

	start();
	err = glibc.rwlock_init(lock, attr);
	if (!err && INSPECTING)
		renew(lock, WRITING, lock->__data.__shared, THIS_CALL);
	return err;
}

int pthread_rwlock_destroy(pthread_rwlock_t *lock)
{
	start();
	if (INSPECTING)
		object_forget(lock);
	return glibc.rwlock_destroy(lock);
}

int sem_init(sem_t *semaphore, int shared, unsigned int value)
{
	start();
	if (INSPECTING)
		renew(semaphore, SEMAPHORE, shared, THIS_CALL);
	return glibc.sem_init(semaphore, shared, value);
}

int sem_destroy(sem_t *semaphore)
{
	start();
	if (INSPECTING)
		object_forget(semaphore);
	return glibc.sem_destroy(semaphore);
}

int sem_close(sem_t *semaphore)
{
	start();
	if (INSPECTING)
		object_forget(semaphore);
	return glibc.sem_close(semaphore);
}

int sem_wait(sem_t *semaphore)
{
	return semaphore_take(semaphore, NULL, THIS_CALL);
}

int sem_trywait(sem_t *semaphore)
{
	return semaphore_take(semaphore, &no_waiting, THIS_CALL);
}

int sem_timedwait(sem_t *semaphore, const struct timespec *time)
{
	return semaphore_take(semaphore, &(struct deadline){ CLOCK_REALTIME, *time }, THIS_CALL);
}

int sem_clockwait(sem_t *semaphore, clockid_t clock, const struct timespec *time)
{
	return semaphore_take(semaphore, &(struct deadline){ clock, *time }, THIS_CALL);
}

int sem_post(sem_t *semaphore)
{
	start();
	return INSPECTING ? give_recorded(SEMAPHORE, semaphore, post, THIS_CALL) : post(semaphore);
}
