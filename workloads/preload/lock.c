// SPDX-License-Identifier: MIT
/*
 * POSIX's rules on top of a variant's mutex: types, robustness and errors.
 *
 * A variant only has to report that an owner died. It is healed at once, and the
 * mutex's consistency is kept here, so that every variant follows POSIX alike.
 */

#include <unistd.h>

#include "preload.h"

static int attempt(struct lock *lock, const struct deadline *deadline)
{
	if (!deadline)
		return rtf_mutex_lock(&lock->mutex);
	if (deadline == &no_waiting)
		return rtf_mutex_trylock(&lock->mutex);
	return rtf_mutex_clocklock(&lock->mutex, deadline->clock, &deadline->time);
}

/* After EDEADLK from a variant that does not nest. */
static bool holds_another(struct lock *lock)
{
	if (!VARIANT_IS_IN(MP))
		return lock_is_not_mine(lock);
	return RTF_READ(rtf_mp_area()->request) != ((struct rtf_mp *)&lock->mutex.state)->id + 1;
}

/* Another waiter in the cycle may yet give up or die. */
static int outwait_cycle(struct lock *lock, const struct deadline *deadline, unsigned int *pauses)
{
	if (!variant_has(RTF_NESTS) && holds_another(lock))
		refuse("the program nests mutexes, and this variant allows a thread only one at a time");
	if (deadline == &no_waiting)
		return EBUSY;
	if (deadline && deadline_has_passed(deadline))
		return ETIMEDOUT;
	if (deadline)
		pause_briefly();
	else
		wait_in_cycle(lock, pauses);
	return attempt(lock, deadline);
}

static bool is_above_ceiling(const struct lock *lock)
{
	struct sched_param param;

	return is_protected(&lock->request) && !sched_getparam(0, &param) &&
	       param.sched_priority > RTF_READ(lock->request.ceiling);
}

/* The C library's errors for a thread that may not run at the program's own ceiling. */
static bool cannot_reach_ceiling(const struct lock *lock, int err)
{
	return is_protected(&lock->request) && variant_has(RTF_NEEDS_CEILING) &&
	       (err == EPERM || (err == EINVAL && !variant_has(RTF_PINNED)));
}

static bool is_answer(int err, bool report_cycle)
{
	if (err == EDEADLK)
		return report_cycle;
	return !err || err == EBUSY || err == ETIMEDOUT || err == EOWNERDEAD;
}

/* Takes the first attempt's result, and gives one that POSIX knows. */
static int persist(struct lock *lock, const struct deadline *deadline, bool report_cycle, int err)
{
	unsigned int reopens = 0, pauses = 0;

	while (!is_answer(err, report_cycle)) {
		if (settings.variant == RTF_PRIO_PROTECT)
			protected_forget_failed_raise(lock);
		if (err == EDEADLK) {
			err = outwait_cycle(lock, deadline, &pauses);
		} else if (err == ETIME && VARIANT_IS_IN(PCP)) {
			judge_pcp_holder(lock);
			reopens = 0;
			err = attempt(lock, deadline);
		} else if (is_above_ceiling(lock)) {
			return EINVAL;
		} else if (reopens++ < MOST_RETRIES) {
			err = lock_reopen(lock, err);
			if (err == EBUSY)
				refuse_error("lock a mutex", err);
			if (err)
				continue;
			err = attempt(lock, deadline);
			/* Its priority has changed once more, as it may any number of times. */
			if (err == ESTALE)
				reopens = 0;
		} else if (cannot_reach_ceiling(lock, err)) {
			return err;
		} else {
			refuse_error("lock a mutex", err);
		}
	}
	return err;
}

int lock_unlock_failed(struct lock *lock, int err)
{
	if (err != EPERM && err != ENXIO)
		refuse_error("unlock a mutex", err);
	if (!__atomic_exchange_n(&lock->reported, true, __ATOMIC_RELAXED))
		warn("thread %d unlocks %s, which it does not hold", gettid(), name_of_lock(lock).text);
	return EPERM;
}

static int let_go(struct lock *lock)
{
	bool taken = lock->holder != HOLDER_FORKER;
	int err;

	RTF_BARRIER();
	RTF_WRITE(lock->holder, 0);
	err = taken ? rtf_mutex_unlock(&lock->mutex) : 0;
	return err ? lock_unlock_failed(lock, err) : 0;
}

/*
 * Locks in the kernel are all robust. If the program's is not, whoever gets it from
 * a dead holder passes it on, so that every waiter ends up here. Any other lock that
 * reports a death unasked is kept, since its fast path would not look at the mark.
 */
static int take_up(struct lock *lock, const struct deadline *deadline, int err)
{
	bool in_kernel = variant_has(RTF_IN_KERNEL);

	if (in_kernel ? err && err != EOWNERDEAD : err != EOWNERDEAD || lock->request.robust)
		return err;
	if (lock->request.robust || (!err && !lock->holder)) {
		RTF_WRITE(lock->holder, rtf_self.cookie);
		return err;
	}
	RTF_WRITE(lock->holder, HOLDER_GONE);
	if (in_kernel)
		rtf_mutex_unlock(&lock->mutex);
	return wait_for_gone_holder(lock, deadline);
}

int lock_recover(struct lock *lock, int err)
{
	return take_up(lock, NULL, persist(lock, NULL, false, err));
}

void lock_take_from_forker(struct lock *lock)
{
	lock_ensure_built(lock);
	persist(lock, NULL, false, attempt(lock, NULL));
	RTF_WRITE(lock->holder, rtf_self.cookie);
}

static int take(struct lock *lock, const struct deadline *deadline)
{
	bool report_cycle = lock->request.type == PTHREAD_MUTEX_ERRORCHECK && variant_has(RTF_NESTS);
	int err = RTF_READ(lock->holder) == HOLDER_FORKER ? wait_for_forker(lock, deadline) : 0;

	if (err)
		return err;
	err = persist(lock, deadline, report_cycle, attempt(lock, deadline));
	return take_up(lock, deadline, err);
}

static void heal_variant(struct lock *lock)
{
	if (variant_has(RTF_LIBC_MUTEX))
		glibc.mutex_consistent(rtf_glibc_mutex(&lock->mutex));
	else if (VARIANT_IS_IN(FUSYN))
		rtf_fulock_heal(&lock->mutex);
}

int lock_entered(struct lock *lock, int err, uint32_t depth)
{
	if (err)
		heal_variant(lock);
	if (lock->health == PTHREAD_MUTEX_NOT_RECOVERABLE_NP) {
		let_go(lock);
		return ENOTRECOVERABLE;
	}
	if (err)
		RTF_WRITE(lock->health, PTHREAD_MUTEX_DEAD_OWNER_NP);
	if (RECORDING) {
		if (!err && lock->owner)
			COUNT(lock, overlaps);
		stay_begins(lock);
	}
	RTF_WRITE(lock->owner, thread_id());
	lock->depth = depth;
	return err;
}

void lock_leaving(struct lock *lock)
{
	if (lock->health == PTHREAD_MUTEX_DEAD_OWNER_NP)
		RTF_WRITE(lock->health, PTHREAD_MUTEX_NOT_RECOVERABLE_NP);
	RTF_WRITE(lock->owner, 0);
}

/* Returns 0 for a relock that is to wait as any other would. */
static int relock_error(const struct lock *lock, const struct deadline *deadline)
{
	if (deadline == &no_waiting)
		return EBUSY;
	return lock->request.type == PTHREAD_MUTEX_ERRORCHECK ? EDEADLK : 0;
}

/* An acquisition is contended because the variant has turned down a first try. */
static int take_recorded(struct lock *lock, const struct deadline *deadline)
{
	uint64_t since = 0;
	int err;

	stay_wanted(lock);
	err = take(lock, &no_waiting);
	if (err == EBUSY && deadline != &no_waiting) {
		since = stay_contended(lock);
		err = take(lock, deadline);
		if (INSPECTING)
			journal_wait_ends(record_now(), !err || err == EOWNERDEAD);
	}
	if (err && err != EOWNERDEAD) {
		COUNT(lock, gave_up);
		return err;
	}
	err = lock_entered(lock, err, 1);
	if (since && err != ENOTRECOVERABLE) {
		COUNT(lock, contended);
		lock->stay.waited = lock->stay.stretch.since - since ?: 1;
	}
	return err;
}

static int acquire(struct lock *lock, const struct deadline *deadline)
{
	int err;

	if (RTF_READ(lock->holder) == HOLDER_GONE)
		return wait_for_gone_holder(lock, deadline);
	lock_ensure_built(lock);
	if (!lock->tracked)
		return take(lock, deadline);

	if (lock_is_mine(lock)) {
		if (lock->request.type == PTHREAD_MUTEX_RECURSIVE)
			return lock->depth == UINT32_MAX ? EAGAIN : (lock->depth++, 0);
		err = relock_error(lock, deadline);
		if (err)
			return err;
	}
	if (RTF_READ(lock->health) == PTHREAD_MUTEX_NOT_RECOVERABLE_NP)
		return ENOTRECOVERABLE;
	if (RECORDING)
		return take_recorded(lock, deadline);
	err = take(lock, deadline);
	return !err || err == EOWNERDEAD ? lock_entered(lock, err, 1) : err;
}

int lock_acquire(struct lock *lock)
{
	return acquire(lock, NULL);
}

int lock_try(struct lock *lock)
{
	return acquire(lock, &no_waiting);
}

int lock_until(struct lock *lock, const struct deadline *deadline)
{
	const struct deadline epoch = { .clock = deadline->clock };
	int err;

	/* The kernel refuses an earlier time. */
	if (deadline_is_valid(deadline))
		return acquire(lock, deadline->time.tv_sec < 0 ? &epoch : deadline);
	/* A bad time is an error only if the caller would have to wait. */
	err = lock_try(lock);
	return err == EBUSY ? EINVAL : err;
}

int lock_release(struct lock *lock)
{
	struct departure departure;
	int err;

	if (checks_owner(&lock->request) && !lock_is_mine(lock))
		return EPERM;
	if ((!(lock->tracked && lock_is_mine(lock)) && lock_is_not_mine(lock)) ||
	    RTF_READ(lock->holder) == HOLDER_GONE)
		return lock_unlock_failed(lock, EPERM);
	lock_ensure_built(lock);
	if (!lock->tracked)
		return let_go(lock);
	if (lock->depth > 1) {
		lock->depth--;
		return 0;
	}
	lock_leaving(lock);
	if (!RECORDING)
		return let_go(lock);
	departure = stay_ends(lock, false);
	err = let_go(lock);
	stay_ended(&departure);
	return err;
}
