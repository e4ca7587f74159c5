// SPDX-License-Identifier: MIT
/*
 * Who holds a mutex, by the process's own memory alone. The child of a fork() has a
 * copy of that from one instant, while the kernel's locks have moved on.
 */

#include <unistd.h>

#include "preload.h"

static enum holder compare(uintptr_t holder, uintptr_t me)
{
	return !holder ? NOBODY : holder == me ? SELF : OTHER;
}

static enum holder recorded_holder(struct lock *lock, struct identity me)
{
	rtf_mutex_t *mutex = &lock->mutex;

	if (RTF_READ(lock->holder) == HOLDER_GONE)
		return OTHER;
	if (lock->tracked || RTF_READ(lock->holder) == HOLDER_FORKER)
		return compare(RTF_READ(lock->owner), me.id);
	if (variant_has(RTF_IN_KERNEL))
		return compare(RTF_READ(lock->holder), me.cookie);
	if (variant_has(RTF_LIBC_MUTEX))
		return compare(RTF_READ(rtf_glibc_mutex(mutex)->__data.__owner), me.tid);
	if (VARIANT_IS_IN(FUSYN))
		return compare(RTF_READ(rtf_fulock_of(mutex)->shared.word) & RTFUTEX_COOKIE_MASK,
			       me.cookie);
	if (VARIANT_IS_IN(DETFUTEX))
		return compare(RTF_READ(rtf_detfutex_state(mutex)->word) & RTFUTEX_DETFUTEX_TID_MASK,
			       me.tid);
	if (settings.variant == RTF_MONITOR)
		return compare(RTF_READ(rtf_monitor_mutex_of(mutex)->owner), me.cookie);
	if (settings.variant == RTF_FUTEX)
		return RTF_READ(*rtf_stock_futex_word(mutex)) ? OTHER : NOBODY;
	return compare(rtf_variant_ops(settings.variant)->holder(mutex),
		       variant_has(RTF_STOCK) ? (uint32_t)me.tid : me.cookie);
}

bool holder_can_be_found(void)
{
	return !VARIANT_IS_IN(OWN) || variant_has(RTF_IN_KERNEL) ||
	       rtf_variant_ops(settings.variant)->holder;
}

/* Any thread may unlock such a mutex, and programs rely on that. */
static bool has_no_owner(const struct lock *lock)
{
	return variant_has(RTF_OWNERLESS) && !checks_owner(&lock->request);
}

enum holder lock_holder(struct lock *lock, struct identity me)
{
	enum holder holder = recorded_holder(lock, me);

	return holder == OTHER && has_no_owner(lock) ? SELF : holder;
}

bool lock_is_mine(const struct lock *lock)
{
	return RTF_READ(lock->owner) == thread_id();
}

bool lock_is_not_mine(struct lock *lock)
{
	struct identity me = { thread_id(), rtf_self.cookie, rtf_detfutex_area()->tid };

	if (has_no_owner(lock))
		return false;
	if (VARIANT_IS_IN(OWN) && variant_has(RTF_STOCK) && !rtf_learn_tid())
		me.tid = rtf_tid;
	else if (settings.variant == RTF_PRIO_PROTECT && !lock->tracked)
		me.tid = gettid();
	else if (variant_has(RTF_LIBC_MUTEX) && !lock->tracked)
		return false;
	return lock_holder(lock, me) != SELF;
}
