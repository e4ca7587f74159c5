// SPDX-License-Identifier: MIT
/*
 * Each family's own condition variable. PCP, MPCP, FMLP+ and users' variants have none. They
 * borrow fusyn's, or get a sequence number in a futex if they must run on a stock kernel.
 */

#include <limits.h>
#include <linux/futex.h>

#include "preload.h"

static uint32_t flags_of(const struct cond *cond)
{
	return cond->shared ? RTF_SHARED : 0;
}

#define UNUSED __attribute__((unused))

static int picv_init(struct cond *cond, struct lock *lock UNUSED)
{
	return rtf_picv_cond_init(&cond->picv, settings.variant == RTF_PICV ? RTF_PICV : RTF_CONDVAR,
				  flags_of(cond));
}

static int picv_destroy(struct cond *cond)
{
	return rtf_picv_cond_destroy(&cond->picv);
}

static int picv_wait(struct cond *cond, struct lock *lock, const struct deadline *deadline)
{
	if (!deadline)
		return rtf_picv_cond_wait(&cond->picv, &lock->mutex);
	return rtf_picv_cond_clockwait(&cond->picv, &lock->mutex, deadline->clock, &deadline->time);
}

static int picv_wake(struct cond *cond, struct lock *lock UNUSED, bool all)
{
	return (all ? rtf_picv_cond_broadcast : rtf_picv_cond_signal)(&cond->picv);
}

static int fusyn_init(struct cond *cond, struct lock *lock UNUSED)
{
	return rtf_fucond_init(&cond->fusyn, flags_of(cond));
}

static int fusyn_wait(struct cond *cond, struct lock *lock, const struct deadline *deadline)
{
	if (!deadline)
		return rtf_fucond_wait(&cond->fusyn, &lock->mutex);
	return rtf_fucond_clockwait(&cond->fusyn, &lock->mutex, deadline->clock, &deadline->time);
}

static int fusyn_wake(struct cond *cond, struct lock *lock UNUSED, bool all)
{
	return (all ? rtf_fucond_broadcast : rtf_fucond_signal)(&cond->fusyn);
}

static int detfutex_init(struct cond *cond, struct lock *lock UNUSED)
{
	return rtf_detfutex_cond_init(&cond->detfutex, flags_of(cond));
}

static int detfutex_wait(struct cond *cond, struct lock *lock, const struct deadline *deadline)
{
	if (!deadline)
		return rtf_detfutex_cond_wait(&cond->detfutex, &lock->mutex, NULL);
	return rtf_detfutex_cond_clockwait(&cond->detfutex, &lock->mutex, deadline->clock,
					   &deadline->time);
}

static int detfutex_wake(struct cond *cond, struct lock *lock, bool all)
{
	return (all ? rtf_detfutex_cond_broadcast : rtf_detfutex_cond_signal)(&cond->detfutex,
									      &lock->mutex);
}

static int uprio_init(struct cond *cond, struct lock *lock)
{
	return rtf_uprio_cond_init(&cond->uprio, &lock->mutex);
}

static int uprio_destroy(struct cond *cond)
{
	return rtf_uprio_cond_destroy(&cond->uprio);
}

static int uprio_wait(struct cond *cond, struct lock *lock, const struct deadline *deadline)
{
	if (!deadline)
		return rtf_uprio_cond_wait(&cond->uprio, &lock->mutex, NULL);
	return rtf_uprio_cond_clockwait(&cond->uprio, &lock->mutex, deadline->clock, &deadline->time);
}

static int uprio_wake(struct cond *cond, struct lock *lock, bool all)
{
	return (all ? rtf_uprio_cond_notify_all : rtf_uprio_cond_notify)(&cond->uprio, &lock->mutex);
}

static int sequence_init(struct cond *cond, struct lock *lock UNUSED)
{
	cond->sequence = 0;
	return 0;
}

/* Whoever changes the condition takes the mutex after this reading, and so advances it later. */
static int sequence_wait(struct cond *cond, struct lock *lock, const struct deadline *deadline)
{
	int seen = RTF_READ(cond->sequence), err = rtf_mutex_unlock(&lock->mutex);

	if (err)
		return err;
	err = futex_until(&cond->sequence, FUTEX_WAIT_BITSET, seen, cond->shared, deadline);
	return rtf_mutex_lock(&lock->mutex) ?: err == ETIMEDOUT ? err : 0;
}

static int sequence_wake(struct cond *cond, struct lock *lock UNUSED, bool all)
{
	__atomic_fetch_add(&cond->sequence, 1, __ATOMIC_RELAXED);
	return futex_until(&cond->sequence, FUTEX_WAKE_BITSET, all ? INT_MAX : 1, cond->shared, NULL);
}

const struct cond_kind *cond_kind(void)
{
	/* It has the C library's own behind the same calls. */
	static const struct cond_kind picv = {
		.cancellable = true,
		.init = picv_init, .destroy = picv_destroy, .wait = picv_wait, .wake = picv_wake,
	};
	static const struct cond_kind gated = {
		.cancellable = true,
		.init = gated_init, .destroy = picv_destroy, .wait = gated_wait, .wake = gated_wake,
	};
	static const struct cond_kind fusyn = {
		.init = fusyn_init, .wait = fusyn_wait, .wake = fusyn_wake,
	};
	static const struct cond_kind detfutex = {
		.needs_mutex = true,
		.init = detfutex_init, .wait = detfutex_wait, .wake = detfutex_wake,
	};
	static const struct cond_kind uprio = {
		.needs_mutex = true, .part_of_mutex = true,
		.init = uprio_init, .destroy = uprio_destroy, .wait = uprio_wait, .wake = uprio_wake,
	};
	static const struct cond_kind sequence = {
		.init = sequence_init, .wait = sequence_wait, .wake = sequence_wake,
	};

	if (VARIANT_IS_IN(UPRIO))
		return &uprio;
	if (VARIANT_IS_IN(DETFUTEX))
		return &detfutex;
	if (variant_has(RTF_LIBC_MUTEX))
		return variant_has(RTF_STOCK) && variant_has(RTF_INHERITS) ? &gated : &picv;
	return variant_has(RTF_STOCK) ? &sequence : &fusyn;
}
