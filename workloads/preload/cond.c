// SPDX-License-Identifier: MIT
/*
 * The pthread_cond_*() functions. Waiters and signallers hold references to the shadow,
 * so the program may destroy a variable as soon as it has woken its waiters.
 */

#include <string.h>

#include "preload.h"

struct RTF_STATE outer_cond {
	struct handle handle;
	clockid_t clock;
};

_Static_assert(sizeof(struct outer_cond) <= sizeof(pthread_cond_t) && CLOCK_REALTIME == 0,
	       "all zero must be a default variable");

static struct handle *handle_of(pthread_cond_t *cond)
{
	return &((struct outer_cond *)cond)->handle;
}

clockid_t cond_clock(const pthread_cond_t *cond)
{
	return ((const struct outer_cond *)cond)->clock;
}

static int build(struct cond *cond, struct lock *lock)
{
	int saved = errno, err = cond_kind()->init(cond, lock);

	shadow_of(cond)->built = !err;
	errno = saved;
	return err;
}

static int create(pthread_cond_t *outer, bool shared)
{
	struct shadow *shadow;
	int saved = errno, err;

	shadows_lock();
	err = shadow_new(outer, shared, true, &shadow);
	if (!err) {
		shadow->cond.shared = shared;
		err = cond_kind()->part_of_mutex ? 0 : build(&shadow->cond, NULL);
		if (err)
			shadow_disown(shadow);
		else
			handle_write(handle_of(outer), shadow);
	}
	shadows_unlock();
	errno = saved;
	return err;
}

static void must_make(int err)
{
	if (err)
		refuse_error("make a condition variable", err);
}

struct cond *cond_of(pthread_cond_t *outer)
{
	if (!handle_read(handle_of(outer))) {
		start();
		shadows_lock();
		if (!handle_read(handle_of(outer)))
			must_make(create(outer, false));
		shadows_unlock();
	}
	return &handle_read(handle_of(outer))->cond;
}

void cond_dismantle(struct cond *cond)
{
	struct shadow *mutex = handle_read(&cond->mutex);

	if (shadow_of(cond)->built && cond_kind()->destroy)
		cond_kind()->destroy(cond);
	if (mutex)
		shadow_put(mutex, 1);
}

int pthread_cond_init(pthread_cond_t *cond, const pthread_condattr_t *attr)
{
	int shared = PTHREAD_PROCESS_PRIVATE;

	start();
	memset(cond, 0, sizeof(*cond));
	if (attr) {
		pthread_condattr_getpshared(attr, &shared);
		pthread_condattr_getclock(attr, &((struct outer_cond *)cond)->clock);
	}
	return create(cond, shared == PTHREAD_PROCESS_SHARED);
}

int pthread_cond_destroy(pthread_cond_t *cond)
{
	struct shadow *shadow = handle_read(handle_of(cond));

	if (shadow) {
		handle_write(handle_of(cond), NULL);
		shadow_disown(shadow);
	}
	return 0;
}

/* The caller holds @lock, which keeps other waiters out. */
static struct cond *bind_to_mutex(pthread_cond_t *outer, struct lock *lock)
{
	struct cond *cond = cond_of(outer);
	struct shadow *bound = handle_read(&cond->mutex);

	if (!cond_kind()->needs_mutex || bound == shadow_of(lock))
		return cond;
	if (cond->shared && !lock->request.shared)
		refuse("a process-shared condition variable is used with a private mutex, and here the two belong together");
	if (bound) {
		/* Waiters with the earlier mutex may not have left yet. They keep the old one. */
		struct cond *old = cond;

		shadow_get(shadow_of(old), 1);
		must_make(create(outer, old->shared));
		cond = cond_of(outer);
		/* A private one has lost the program's reference by being replaced. */
		shadow_put(shadow_of(old), old->shared ? 2 : 1);
	}
	if (cond_kind()->part_of_mutex)
		must_make(build(cond, lock));
	shadow_get(shadow_of(lock), 1);
	handle_write(&cond->mutex, shadow_of(lock));
	return cond;
}

struct wait {
	struct cond *cond;
	struct lock *lock;
	uint32_t depth;
};

/* @err is what the variant said on the way back into the mutex. */
static int finish(struct wait *wait, int err)
{
	int timed_out = err == ETIMEDOUT ? err : 0;

	shadow_put(shadow_of(wait->cond), 1);
	if (timed_out)
		err = 0;
	/* An inheriting mutex of the C library's was not the caller's to wait with. */
	if (err == EPERM && variant_is_native_inheriting())
		return lock_unlock_failed(wait->lock, err);
	err = lock_recover(wait->lock, err);
	if (INSPECTING)
		journal_wait_ends(record_now(), !timed_out && !RTF_READ(self.cancelled));
	if (wait->lock->tracked && (!err || err == EOWNERDEAD))
		err = lock_entered(wait->lock, err, wait->depth);
	return err ?: timed_out;
}

/* Only the C library's mutexes get here, and nothing tells us how their relock went. */
static void finish_cancelled(void *arg)
{
	struct wait *wait = arg;
	struct lock *lock = wait->lock;
	int err = 0;

	if (INSPECTING)
		journal_wait_ends(record_now(), false);
	if (variant_is_native_inheriting() && !inheriting_is_mine(lock))
		err = rtf_mutex_lock(&lock->mutex);
	else if (lock->request.robust && !glibc.mutex_consistent(rtf_glibc_mutex(&lock->mutex)))
		err = EOWNERDEAD;
	finish(wait, err);
}

/* By the journal's clock, or 0 for none. */
static uint64_t moment_of(const struct deadline *deadline)
{
	struct timespec now;

	if (!deadline || clock_gettime(deadline->clock, &now) ||
	    deadline->time.tv_sec > now.tv_sec + (int64_t)INT32_MAX)
		return 0;
	if (deadline_has_passed(deadline))
		return record_now();
	return record_now() + (int64_t)(deadline->time.tv_sec - now.tv_sec) * NS_PER_S +
	       (deadline->time.tv_nsec - now.tv_nsec);
}

static void record_wait(struct wait *wait, const struct deadline *deadline)
{
	uint64_t mutex = key_of(shadow_of(wait->lock));
	struct departure departure;

	stay_wanted(wait->lock);
	departure = stay_ends(wait->lock, true);
	COUNT(wait->lock, condition_waits);
	if (INSPECTING)
		journal_wait_begins(key_of(shadow_of(wait->cond)), CONDITION, self.place,
				    (struct relock){ mutex, moment_of(deadline) });
	/* Only now, or the journal would take the mutex for released and ask for our priority. */
	stay_ended(&departure);
}

static int sleep_on(struct wait *wait, const struct deadline *deadline)
{
	struct lock *lock = wait->lock;
	int err;

	shadow_get(shadow_of(wait->cond), 1);
	if (RECORDING)
		record_wait(wait, deadline);
	if (lock->tracked)
		lock_leaving(lock);
	RTF_WRITE(lock->holder, 0);
	pthread_cleanup_push(finish_cancelled, wait);
	err = cond_kind()->wait(wait->cond, lock, deadline);
	pthread_cleanup_pop(0);
	return finish(wait, err);
}

static int sleep_briefly(struct wait *wait, const struct deadline *deadline)
{
	struct deadline soon = deadline_in_ms(CLOCK_MONOTONIC, 1);
	int err = sleep_on(wait, &soon);

	return err == ETIMEDOUT && !(deadline && deadline_has_passed(deadline)) ? 0 : err;
}

int cond_wait_until(pthread_cond_t *outer, pthread_mutex_t *mutex, const struct deadline *deadline)
{
	struct lock *lock = lock_of(mutex);
	struct wait wait = { .lock = lock };
	bool cancellable = cond_kind()->cancellable;
	int err;

	if (deadline && (!deadline_has_clock(deadline) || !deadline_is_valid(deadline)))
		return EINVAL;
	if (checks_owner(&lock->request) && !lock_is_mine(lock))
		return EPERM;
	if (lock_is_not_mine(lock))
		return lock_unlock_failed(lock, EPERM);
	pthread_testcancel();
	if (lock->holder == HOLDER_FORKER)
		lock_take_from_forker(lock);
	wait.cond = bind_to_mutex(outer, lock);
	wait.depth = lock->depth;
	if (!cancellable && !cancel_arm(wait.cond))
		return sleep_briefly(&wait, deadline);

	err = sleep_on(&wait, deadline);
	if (!cancellable && cancel_disarm(wait.cond))
		pthread_testcancel();
	return err;
}

int pthread_cond_wait(pthread_cond_t *cond, pthread_mutex_t *mutex)
{
	NOTE_CALL();
	return cond_wait_until(cond, mutex, NULL);
}

int pthread_cond_timedwait(pthread_cond_t *cond, pthread_mutex_t *mutex,
			   const struct timespec *time)
{
	NOTE_CALL();
	return cond_wait_until(cond, mutex, &(struct deadline){ cond_clock(cond), *time });
}

int pthread_cond_clockwait(pthread_cond_t *cond, pthread_mutex_t *mutex, clockid_t clock,
			   const struct timespec *time)
{
	NOTE_CALL();
	return cond_wait_until(cond, mutex, &(struct deadline){ clock, *time });
}

void cond_wake(struct cond *cond, bool all)
{
	const struct cond_kind *kind = cond_kind();
	struct lock *lock = (struct lock *)handle_read(&cond->mutex);
	int err;

	if (kind->needs_mutex && !lock)
		return;
	err = kind->wake(cond, lock, all);
	/* A signaller need never have used the mutex. */
	if (err && lock) {
		lock_open(lock);
		err = kind->wake(cond, lock, all);
	}
	if (err)
		refuse_error("signal a condition variable", err);
}

static int notify(pthread_cond_t *outer, bool all, struct call call)
{
	struct shadow *shadow = handle_read(handle_of(outer));

	/* A waiter takes its reference while it holds the mutex. */
	if (!shadow || RTF_READ(shadow->refs) <= 1)
		return 0;
	shadow = shadow_get_from(handle_of(outer));
	if (shadow) {
		if (INSPECTING)
			journal_signal(key_of(shadow), call, all);
		cond_wake(&shadow->cond, all);
		shadow_put(shadow, 1);
	}
	return 0;
}

int pthread_cond_signal(pthread_cond_t *cond)
{
	return notify(cond, false, THIS_CALL);
}

int pthread_cond_broadcast(pthread_cond_t *cond)
{
	return notify(cond, true, THIS_CALL);
}
