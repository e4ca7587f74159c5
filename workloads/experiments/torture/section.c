// SPDX-License-Identifier: MIT
/* Every call on a lock: it is counted, and its outcome is checked. */

#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "torture.h"

#define LONGEST_TIMEOUT	(2 * FL_MS)
/* A sleep costs a slow kernel so much more than an expired call that it gets more of these. */
#define MOST_EXPIRED	(8 * pace)

/*
 * With this deadline a caller joins the queue, lends its priority and takes both back without
 * sleeping. Calling like that again and again, it meets the wake-ups of another CPU.
 */
static const struct timespec long_past;

/* Run @call, and add what the kernel counted meanwhile to @lock's variant. */
#define COUNTED_AS(me, lock, what, expired, call) ({ \
	const volatile struct rtfutex_core_area *counts_ = rtf_thread_counts(); \
	uint32_t calls_ = counts_->calls, waits_ = counts_->waits; \
	int result_; \
	(me)->doing = (what); \
	(me)->variant = (lock)->variant; \
	result_ = (call); \
	add_counts((lock), counts_->calls - calls_, counts_->waits - waits_, (expired)); \
	result_; \
})

#define COUNTED(me, lock, what, call) COUNTED_AS(me, lock, what, false, call)

static void add_counts(const struct lock *lock, uint32_t entries, uint32_t waits, bool expired)
{
	struct counts *counts = &stats->variants[lock->variant];

	if (!entries)
		return;
	ADD(counts->entries, entries);
	if (expired)
		ADD(counts->expired, entries);
	else
		ADD(counts->waits, waits);
}

static void expect_success(struct worker *me, int err)
{
	if (!err)
		return;
	stop_if_dying(me);
	VIOLATION("%s %s: %s", me->doing, rtf_variant_name(me->variant), strerror(err));
}

/* Only a holder that died may have left its name behind, and then we must have been told. */
static void enter(struct worker *me, struct lock *lock, int err)
{
	uint32_t before = __atomic_exchange_n(&lock->holder, me->name, __ATOMIC_RELAXED);
	const char *name = rtf_variant_name(lock->variant);

	STORE(me->holding, me->holding + 1);
	if (before && !may_be_dead(before))
		VIOLATION("no exclusion: workers %#x and %#x both hold %s", before, me->name, name);
	if (before && err != EOWNERDEAD)
		VIOLATION("%s was taken from a dead or dying holder without EOWNERDEAD", name);
	ADD(stats->variants[lock->variant].sections, 1);

	if (err != EOWNERDEAD)
		return;
	note(EVENT_DEATH_REPORTED);
	if (RTF_LISTED_IN(RTF_FUSYN_VARIANTS, lock->variant))
		expect_success(me, COUNTED(me, lock, "healing",
					      rtf_fulock_heal(&lock->memory->mutex)));
}

static void leave(struct worker *me, struct lock *lock)
{
	uint32_t inside = __atomic_exchange_n(&lock->holder, 0, __ATOMIC_RELAXED);

	STORE(me->holding, me->holding - 1);
	if (inside != me->name)
		VIOLATION("no exclusion: worker %#x entered %s while %#x held it", inside,
			  rtf_variant_name(lock->variant), me->name);
}

static int poll_lock(struct worker *me, struct lock *lock)
{
	int err = ETIMEDOUT;

	for (int left = fl_below(MOST_EXPIRED); left && err == ETIMEDOUT; left--)
		err = COUNTED_AS(me, lock, "expired locking", true,
			     rtf_mutex_timedlock(&lock->memory->mutex, &long_past));
	return err;
}

enum attempt take(struct worker *me, struct lock *lock, bool must_take)
{
	unsigned int how = must_take ? 0 : fl_below(8);
	rtf_mutex_t *mutex = &lock->memory->mutex;
	bool polls = !must_take && (LOAD(lock->holder) ? !fl_one_in(4) : fl_one_in(16));
	int err = polls ? poll_lock(me, lock) : ETIMEDOUT;

	if (err != ETIMEDOUT) {
		/* It was free, or has come free. */
	} else if (how < 5) {
		err = COUNTED(me, lock, "locking", rtf_mutex_lock(mutex));
	} else if (how < 7) {
		err = COUNTED(me, lock, "trying", rtf_mutex_trylock(mutex));
		if (err == EBUSY)
			return MISSED;
	} else {
		const struct timespec deadline = fl_timespec(fl_now() + up_to(LONGEST_TIMEOUT));

		err = COUNTED(me, lock, "timed locking", rtf_mutex_timedlock(mutex, &deadline));
		if (err == ETIMEDOUT) {
			note(EVENT_TIMEOUT);
			return MISSED;
		}
	}

	if (err == ESTALE && has_trait(lock->variant, RTF_PINNED))
		return REVOKED;
	if (err != EOWNERDEAD || !has_trait(lock->variant, RTF_REPORTS_DEATH))
		expect_success(me, err);
	enter(me, lock, err);
	return TAKEN;
}

void release(struct worker *me, struct lock *lock)
{
	leave(me, lock);
	expect_success(me, COUNTED(me, lock, "unlocking", rtf_mutex_unlock(&lock->memory->mutex)));
}

/* With @until at 0, the deadline has expired already. */
static void wait_until(struct worker *me, struct lock *lock, uint64_t until)
{
	const struct timespec deadline = fl_timespec(until);
	uint32_t broadcasts = lock->broadcasts;
	int err;

	leave(me, lock);
	err = COUNTED_AS(me, lock, "waiting with", !until, cond_wait(lock, &deadline));
	if (err != ETIMEDOUT && err != EOWNERDEAD)
		expect_success(me, err);
	enter(me, lock, err);

	if (err != ETIMEDOUT || !until)
		return;
	note(EVENT_TIMEOUT);
	if (lock->broadcasts != broadcasts && lock->last_broadcast < until &&
	    !has_trait(lock->variant, RTF_STOCK))
		VIOLATION("lost wake-up: a wait with %s timed out after a broadcast",
			  rtf_variant_name(lock->variant));
}

/* Nearly any worker will do, even one that is leaving or has the wrong address space. */
static void change_helpers(struct worker *me, struct lock *lock)
{
	struct process *process = fl_one_in(2) ? me->process :
						 &this_round->processes[fl_below(PROCESSES)];
	pid_t tid = LOAD(process->workers[NON_HELPERS + fl_below(WORKERS - NON_HELPERS)].tid);
	rtf_picv_cond_t *cond = &lock->memory->cond.picv;
	int err = COUNTED(me, lock, "changing the helpers of",
			  fl_one_in(2) ? rtf_picv_cond_add_helper(cond, tid) :
					 rtf_picv_cond_remove_helper(cond, tid));

	if (err != ESRCH && err != EPERM && err != EEXIST)
		expect_success(me, err);
}

void use_cond(struct worker *me, struct lock *lock, bool holds_it)
{
	bool all = fl_one_in(2);

	if (lock->variant == RTF_PICV && fl_one_in(4))
		change_helpers(me, lock);
	if (holds_it && fl_one_in(2)) {
		/* Where the mutex is glibc's, only the condition has a slow path of ours. */
		int polls = fl_below(has_trait(lock->variant, RTF_COND_ONLY) ? MOST_EXPIRED / 2 : 2);

		while (polls--)
			wait_until(me, lock, 0);
		if (fl_one_in(2))
			wait_until(me, lock, fl_now() + up_to(4 * LONGEST_TIMEOUT));
		return;
	}

	expect_success(me, COUNTED(me, lock, "signalling with", cond_wake(lock, all)));
	if (holds_it && all) {
		/* In this order, since we may be killed in between. */
		STORE(lock->last_broadcast, fl_now());
		ADD(lock->broadcasts, 1);
	}
}

/* The child holds nothing: it cannot unlock, and its exit must release nothing. */
void fork_inside(struct worker *me, struct lock *lock)
{
	pid_t child;
	int status;

	me->doing = "forking with";
	child = fl_stress_fork();
	if (!child)
		_exit(!has_trait(lock->variant, RTF_STOCK) && !rtf_mutex_unlock(&lock->memory->mutex));
	while (waitpid(child, &status, 0) != child)
		;
	if (status)
		VIOLATION("a child of fork() crashed on its parent's %s, or unlocked it",
			  rtf_variant_name(lock->variant));
	note(EVENT_FORK);
}
