/* SPDX-License-Identifier: MIT */
/*
 * Fulocks, fuqueues and a condition variable on them, after Perez-Gonzalez's fusyn.
 * docs/protocols/fusyn.md is the manual.
 */
#ifndef RTFUTEX_FUSYN_H
#define RTFUTEX_FUSYN_H

#include <linux/rtfutex_fusyn.h>
#include <rtfutex/base.h>

#define RTF_FUSYN_VARIANTS(X) \
	X(17, FULOCK, fulock, "fulock", \
	  RTF_NESTS | RTF_PRIO_ORDER | RTF_REPORTS_DEATH | RTF_FAST_PATH) \
	X(18, FULOCK_PI, fulock, "fulock-pi", \
	  RTF_NESTS | RTF_PRIO_ORDER | RTF_REPORTS_DEATH | RTF_FAST_PATH | RTF_BOUNDED | RTF_INHERITS) \
	X(19, FULOCK_PP, fulock_kco, "fulock-pp", RTF_HAS_CEILING | \
	  RTF_NESTS | RTF_PRIO_ORDER | RTF_REPORTS_DEATH | RTF_NEEDS_CEILING | RTF_BOUNDED) \
	X(20, FULOCK_KCO, fulock_kco, "fulock-kco", \
	  RTF_NESTS | RTF_PRIO_ORDER | RTF_REPORTS_DEATH | RTF_BOUNDED | RTF_INHERITS) \
	X(41, FULOCK_PI_ASYM, fulock_asym, "fulock-pi-asym", \
	  RTF_NESTS | RTF_PRIO_ORDER | RTF_REPORTS_DEATH | RTF_FAST_PATH | RTF_BOUNDED | RTF_INHERITS)

/* The attributes' mode: an unlock mode, and optionally RTF_FULOCK_NON_ROBUST. */
#define RTF_FULOCK_AUTO		RTFUTEX_FULOCK_AUTO
#define RTF_FULOCK_SERIALIZED	RTFUTEX_FULOCK_SERIALIZED
#define RTF_FULOCK_PARALLEL	RTFUTEX_FULOCK_PARALLEL
/* After an owner's death the mutex seems locked for ever. */
#define RTF_FULOCK_NON_ROBUST	0x100

struct RTF_STATE rtf_fulock {
	struct rtfutex_fulock shared;
	uint32_t kind;
	uint32_t unlock_mode;
	uint32_t robust;
};

RTF_INLINE struct rtf_fulock *rtf_fulock_of(rtf_mutex_t *mutex)
{
	return (struct rtf_fulock *)(void *)&mutex->state;
}

/* The way through the kernel: all there is under kernel-controlled ownership. */
int rtf_fulock_kco_lock(rtf_mutex_t *mutex);
int rtf_fulock_kco_unlock(rtf_mutex_t *mutex);

/* An unregistered thread's cookie is 0, with which both swaps would succeed and do nothing. */
RTF_INLINE bool rtf_fulock_fast_lock(rtf_mutex_t *mutex, rtf_caller_t caller)
{
	uint32_t cookie = caller->cookie, unlocked = 0;

	if (RTF_UNLIKELY(!cookie))
		return false;
	/* Pairs with the release below, or with the kernel's barrier before it frees the word. */
	return __atomic_compare_exchange_n(&rtf_fulock_of(mutex)->shared.word, &unlocked, cookie,
					   false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
}

RTF_INLINE bool rtf_fulock_fast_unlock(rtf_mutex_t *mutex, rtf_caller_t caller)
{
	uint32_t cookie = caller->cookie;

	if (RTF_UNLIKELY(!cookie))
		return false;
	/* Pairs with the acquire above, or with the kernel's swap. */
	return __atomic_compare_exchange_n(&rtf_fulock_of(mutex)->shared.word, &cookie, 0, false,
					   __ATOMIC_RELEASE, __ATOMIC_RELAXED);
}

RTF_INLINE int rtf_fulock_lock_for(rtf_mutex_t *mutex, rtf_caller_t caller)
{
	return RTF_UNLIKELY(!rtf_fulock_fast_lock(mutex, caller)) ? rtf_fulock_kco_lock(mutex) : 0;
}

RTF_INLINE int rtf_fulock_unlock_for(rtf_mutex_t *mutex, rtf_caller_t caller)
{
	return RTF_UNLIKELY(!rtf_fulock_fast_unlock(mutex, caller)) ? rtf_fulock_kco_unlock(mutex) : 0;
}

RTF_DEFINE_PATHS(fulock)

/* The way for an owner that is marked, or is not the owner: by compare-and-swap or the kernel. */
int rtf_fulock_asym_unlock_slow(rtf_mutex_t *mutex);
/* Tells the kernel that a store may have erased a waiter's mark. */
int rtf_fulock_asym_stored(void);

RTF_INLINE int rtf_fulock_asym_lock_for(rtf_mutex_t *mutex, rtf_caller_t caller)
{
	return rtf_fulock_lock_for(mutex, caller);
}

RTF_INLINE const struct rtfutex_fusyn_area *rtf_fusyn_area_for(rtf_caller_t caller)
{
	return (const struct rtfutex_fusyn_area *)rtf_area_for(RTFUTEX_FUSYN, caller);
}

/* This first look at the page only spares a system call to the inner sections of a contended one. */
RTF_INLINE bool rtf_fulock_asym_may_store(rtf_mutex_t *mutex, const struct rtfutex_fusyn_area *area,
					  uint32_t cookie)
{
	if (RTF_UNLIKELY(!cookie) ||
	    RTF_UNLIKELY(RTF_READ32(rtf_fulock_of(mutex)->shared.word) != cookie))
		return false;
	return !RTF_UNLIKELY(RTF_READ32(area->marked));
}

/*
 * One atomic fewer than rtf_fulock_fast_unlock(). A waiter that comes between the test and the
 * store marks this thread's page too, and has the kernel order the store before the second look.
 */
RTF_INLINE int rtf_fulock_asym_release(rtf_mutex_t *mutex, const struct rtfutex_fusyn_area *area)
{
	uint32_t *word = &rtf_fulock_of(mutex)->shared.word;

	/* Pairs with the acquire of a lock, or with the kernel's swap. The mutex may be freed now. */
	__atomic_store_n(word, 0, __ATOMIC_RELEASE);
	RTF_BARRIER();
	return RTF_UNLIKELY(RTF_READ32(area->marked)) ? rtf_fulock_asym_stored() : 0;
}

RTF_INLINE int rtf_fulock_asym_unlock_for(rtf_mutex_t *mutex, rtf_caller_t caller)
{
	const struct rtfutex_fusyn_area *area = rtf_fusyn_area_for(caller);

	if (RTF_UNLIKELY(!rtf_fulock_asym_may_store(mutex, area, caller->cookie)))
		return rtf_fulock_asym_unlock_slow(mutex);
	return rtf_fulock_asym_release(mutex, area);
}

RTF_DEFINE_PATHS(fulock_asym)

/* The calls below give EINVAL for a mutex of another family. */

/* @clock is CLOCK_MONOTONIC or CLOCK_REALTIME. */
int rtf_fulock_clocklock(rtf_mutex_t *mutex, clockid_t clock, const struct timespec *deadline);

/* Choose the mode for one unlock, or for all that follow. */
int rtf_fulock_unlock_with(rtf_mutex_t *mutex, unsigned int mode);
int rtf_fulock_set_unlock_mode(rtf_mutex_t *mutex, unsigned int mode);

/*
 * For an owner that got EOWNERDEAD. After healing it still holds the mutex. Abandoning
 * releases it, and gives every waiter and every later call ENOTRECOVERABLE.
 */
int rtf_fulock_heal(rtf_mutex_t *mutex);
int rtf_fulock_abandon(rtf_mutex_t *mutex);

int rtf_fulock_query(rtf_mutex_t *mutex, struct rtfutex_fulock_state *state);

/* Takes effect at once, also for the present owner. @old may be NULL. */
int rtf_fulock_set_ceiling(rtf_mutex_t *mutex, unsigned int ceiling, unsigned int *old);

/*
 * A fuqueue is any aligned word. @flags is 0 or RTF_SHARED. Waiting gives EAGAIN unless
 * *@word is @expected; @deadline may be NULL. Waking goes by priority and then by
 * arrival; @woken may be NULL.
 */
int rtf_fuqueue_wait(uint32_t *word, uint32_t expected, uint32_t flags,
		     const struct timespec *deadline);
int rtf_fuqueue_wake(uint32_t *word, uint32_t count, uint32_t flags, uint32_t *woken);

/* A condition variable for a mutex of any variant. All zero is a valid private one. */
typedef struct rtf_fucond {
	uint32_t word;
	uint32_t flags;
	uint32_t domain;
	uint32_t reserved;
} rtf_fucond_t;

/* It holds no resources, so there is nothing to destroy. */
int rtf_fucond_init(rtf_fucond_t *cond, uint32_t flags);

/* A wait may end spuriously. An error from retaking the mutex, such as EOWNERDEAD, comes first. */
int rtf_fucond_wait(rtf_fucond_t *cond, rtf_mutex_t *mutex);
int rtf_fucond_clockwait(rtf_fucond_t *cond, rtf_mutex_t *mutex, clockid_t clock,
			 const struct timespec *deadline);
int rtf_fucond_signal(rtf_fucond_t *cond);
int rtf_fucond_broadcast(rtf_fucond_t *cond);

#endif /* RTFUTEX_FUSYN_H */
