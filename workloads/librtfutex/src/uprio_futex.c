// SPDX-License-Identifier: MIT
/*
 * The futex baseline, on Linux's own futexes. An unlock frees the word and wakes
 * the most urgent sleeper, which then competes for it. Waiters are counted
 * beside the word, so that the last of them can unlock without a system call.
 */

#include <limits.h>
#include <linux/futex.h>

#include "uprio.h"

/* "parked" is a count in steps of PARKED_ONE, and a flag that lasts until the count is 0. */
#define PARKED_REQUEUED	1	/* some may be asleep on the mutex's word by now */
#define PARKED_ONE	2

/* Each of this variant's system calls is a wait or a wake-up. */
uint32_t rtf_stock_futex_calls(void)
{
	return rtf_contention;
}

static int scope(const rtf_mutex_t *mutex)
{
	return mutex->flags & RTF_SHARED ? 0 : FUTEX_PRIVATE_FLAG;
}

/* Returns 0 if the caller should look again. */
static int sleep_on(uint32_t *word, uint32_t expected, int flags, const struct timespec *deadline)
{
	long result;

	rtf_note_contention();
	result = rtf_futex_timed(word, FUTEX_WAIT_BITSET | flags, expected, deadline, NULL,
				 FUTEX_BITSET_MATCH_ANY);
	return result == -EAGAIN || result == -EINTR ? 0 : -result;
}

static void wake(uint32_t *word, int count, int flags)
{
	rtf_note_contention();
	rtf_futex(word, FUTEX_WAKE | flags, count, 0, NULL, 0);
}

static struct rtf_stock_futex *lock_of(rtf_mutex_t *mutex)
{
	return (struct rtf_stock_futex *)(void *)&mutex->state;
}

static bool others_may_sleep(struct rtf_stock_futex *lock)
{
	/* These pair with the count in rtf_stock_futex_lock_slow() and the swap in unpark(). */
	return __atomic_load_n(&lock->sleepers, __ATOMIC_SEQ_CST) ||
	       __atomic_load_n(&lock->parked, __ATOMIC_SEQ_CST) & PARKED_REQUEUED;
}

/*
 * The owner takes its mark off the word if it was the last waiter. A newcomer counts
 * itself and then marks the word, so either we see its count, or its mark follows our store.
 */
static void unmark_if_alone(struct rtf_stock_futex *lock)
{
	if (others_may_sleep(lock))
		return;
	__atomic_store_n(&lock->word, RTF_STOCK_FUTEX_HELD, __ATOMIC_SEQ_CST);
	if (others_may_sleep(lock))
		RTF_WRITE(lock->word, RTF_STOCK_FUTEX_CONTENDED);
}

int rtf_stock_futex_lock_slow(rtf_mutex_t *mutex, const struct timespec *deadline)
{
	struct rtf_stock_futex *lock = lock_of(mutex);
	int err = 0;

	__atomic_fetch_add(&lock->sleepers, 1, __ATOMIC_SEQ_CST);
	/* Pairs with the last owner's release, and with the store in unmark_if_alone(). */
	while (!err && __atomic_exchange_n(&lock->word, RTF_STOCK_FUTEX_CONTENDED, __ATOMIC_SEQ_CST))
		err = sleep_on(&lock->word, RTF_STOCK_FUTEX_CONTENDED, scope(mutex), deadline);
	__atomic_fetch_sub(&lock->sleepers, 1, __ATOMIC_SEQ_CST);

	if (!err)
		unmark_if_alone(lock);
	return err;
}

int rtf_stock_futex_unlock_slow(rtf_mutex_t *mutex)
{
	uint32_t *word = rtf_stock_futex_word(mutex);
	/* Once the word is free, its next owner may destroy the mutex. */
	int flags = scope(mutex);

	if (RTF_READ(*word) == RTF_STOCK_FUTEX_FREE)
		return EPERM;
	/* Pairs with the next owner's acquire, in the fast or the slow lock. */
	__atomic_store_n(word, RTF_STOCK_FUTEX_FREE, __ATOMIC_RELEASE);
	wake(word, 1, flags);
	return 0;
}

static int stock_futex_init(rtf_mutex_t *mutex, const struct rtf_mutex_attr *attr)
{
	(void)mutex;
	return attr->mode ? EINVAL : 0;
}

static int stock_futex_destroy(rtf_mutex_t *mutex)
{
	return RTF_READ(*rtf_stock_futex_word(mutex)) ? EBUSY : 0;
}

static int stock_futex_trylock(rtf_mutex_t *mutex)
{
	return rtf_stock_futex_take(mutex) ? 0 : EBUSY;
}

static int stock_futex_timedlock(rtf_mutex_t *mutex, const struct timespec *deadline)
{
	return rtf_stock_futex_take(mutex) ? 0 : rtf_stock_futex_lock_slow(mutex, deadline);
}

const struct rtf_mutex_ops rtf_stock_futex_ops = {
	.init = stock_futex_init,
	.destroy = stock_futex_destroy,
	.trylock = stock_futex_trylock,
	.timedlock = stock_futex_timedlock,
};

/*
 * Waiters sleep on the sequence. Notifying all wakes one and requeues the rest to
 * the mutex, where only a contended unlock finds them. So from the first such
 * notification on, a waiter that returns says that the others may be there, and
 * takes the mutex back by the slow path.
 */
struct cond {
	uint32_t sequence;
	uint32_t requeues;
	uint32_t waiters;
} RTF_STATE;

RTF_ASSERT_COND_FITS(struct cond);

static struct cond *cond_of(rtf_uprio_cond_t *cond)
{
	return (struct cond *)(void *)&cond->state;
}

static void unpark(struct rtf_stock_futex *lock, bool requeues)
{
	uint32_t old = RTF_READ(lock->parked), left;

	do {
		left = (old - PARKED_ONE) | (requeues ? PARKED_REQUEUED : 0);
	} while (!__atomic_compare_exchange_n(&lock->parked, &old, left < PARKED_ONE ? 0 : left, true,
					      __ATOMIC_SEQ_CST, __ATOMIC_RELAXED));
}

static int stock_cond_destroy(rtf_uprio_cond_t *cond)
{
	/* Pairs with the release in stock_cond_wait(), a waiter's last touch. */
	return __atomic_load_n(&cond_of(cond)->waiters, __ATOMIC_ACQUIRE) ? EBUSY : 0;
}

static int stock_cond_wait(rtf_uprio_cond_t *cond, rtf_mutex_t *mutex,
			   const struct timespec *deadline)
{
	struct cond *state = cond_of(cond);
	uint32_t sequence = RTF_READ(state->sequence);
	bool requeues;
	int err;

	/* Each release of this count pairs with the acquire of a thread that destroys it. */
	__atomic_fetch_add(&state->waiters, 1, __ATOMIC_RELAXED);
	__atomic_fetch_add(&lock_of(mutex)->parked, PARKED_ONE, __ATOMIC_RELAXED);
	err = rtf_stock_futex_unlock(mutex);
	if (err) {
		unpark(lock_of(mutex), false);
		__atomic_fetch_sub(&state->waiters, 1, __ATOMIC_RELEASE);
		return err;
	}
	err = sleep_on(&state->sequence, sequence, scope(mutex), deadline);
	requeues = RTF_READ(state->requeues);
	unpark(lock_of(mutex), requeues);
	__atomic_fetch_sub(&state->waiters, 1, __ATOMIC_RELEASE);

	return (requeues ? rtf_stock_futex_lock_slow(mutex, NULL) :
			   rtf_stock_futex_lock(mutex)) ?: err;
}

static int stock_cond_notify(rtf_uprio_cond_t *cond, rtf_mutex_t *mutex, bool all)
{
	struct cond *state = cond_of(cond);
	int flags = scope(mutex);
	uint32_t sequence;

	if (!RTF_READ(state->waiters))
		return 0;
	if (all)
		RTF_WRITE(state->requeues, 1);
	/* The last store: a waiter that has not slept yet may now return and free the object. */
	sequence = __atomic_add_fetch(&state->sequence, 1, __ATOMIC_SEQ_CST);
	if (!all) {
		wake(&state->sequence, 1, flags);
		return 0;
	}
	rtf_note_contention();
	/* If another notification got in between, wake them all rather than loop. */
	if (rtf_futex(&state->sequence, FUTEX_CMP_REQUEUE | flags, 1, INT_MAX,
		      rtf_stock_futex_word(mutex), sequence) < 0)
		wake(&state->sequence, INT_MAX, flags);
	return 0;
}

const struct rtf_uprio_cond_ops rtf_stock_futex_cond_ops = {
	.destroy = stock_cond_destroy,
	.wait = stock_cond_wait,
	.notify = stock_cond_notify,
};
