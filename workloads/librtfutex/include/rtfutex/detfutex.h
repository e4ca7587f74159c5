/* SPDX-License-Identifier: MIT */
/*
 * Zuepke and Kaiser's deterministic futexes: the mutexes. The condition variable,
 * semaphore and barrier are in <rtfutex/detfutex_sync.h>.
 */
#ifndef RTFUTEX_DETFUTEX_H
#define RTFUTEX_DETFUTEX_H

#include <linux/rtfutex_detfutex.h>
#include <rtfutex/base.h>
#include <rtfutex/uprio_monitor.h>

#define RTF_DETFUTEX_VARIANTS(X) \
	X(16, DETFUTEX, detfutex, "detfutex", RTF_NESTS | RTF_FAST_PATH | RTF_PRIO_ORDER) \
	X(40, DETFUTEX_PP, detfutex_ceiling, "detfutex-pp", RTF_HAS_CEILING | RTF_NEEDS_UPRIO | \
	  RTF_PINNED | RTF_NEEDS_CEILING | RTF_NESTS | RTF_FAST_PATH | RTF_BOUNDED)

struct rtf_detfutex {
	uint32_t word;
	uint32_t ceiling;
} RTF_STATE;

int rtf_detfutex_lock_slow(rtf_mutex_t *mutex, const struct timespec *deadline);
int rtf_detfutex_unlock_slow(rtf_mutex_t *mutex);

RTF_INLINE struct rtf_detfutex *rtf_detfutex_state(rtf_mutex_t *mutex)
{
	return (struct rtf_detfutex *)(void *)&mutex->state;
}

/* Blank until the thread registers. */
RTF_INLINE const struct rtfutex_detfutex_area *rtf_detfutex_area_for(rtf_caller_t caller)
{
	return (const struct rtfutex_detfutex_area *)rtf_area_for(RTFUTEX_DETFUTEX, caller);
}

RTF_INLINE const struct rtfutex_detfutex_area *rtf_detfutex_area(void)
{
	return rtf_detfutex_area_for(&rtf_self);
}

RTF_INLINE bool rtf_detfutex_take(rtf_mutex_t *mutex, rtf_caller_t caller)
{
	uint32_t tid = rtf_detfutex_area_for(caller)->tid, expected = 0;

	if (RTF_UNLIKELY(!tid))
		return false;
	/* Pairs with the release below, or with the kernel's swap that frees the word. */
	return __atomic_compare_exchange_n(&rtf_detfutex_state(mutex)->word, &expected, tid, false,
					   __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
}

RTF_INLINE bool rtf_detfutex_give(rtf_mutex_t *mutex, rtf_caller_t caller)
{
	uint32_t tid = rtf_detfutex_area_for(caller)->tid;

	if (RTF_UNLIKELY(!tid))
		return false;
	/* Pairs with the acquire above, or with the kernel's swap that takes the word. */
	return __atomic_compare_exchange_n(&rtf_detfutex_state(mutex)->word, &tid, 0, false,
					   __ATOMIC_RELEASE, __ATOMIC_RELAXED);
}

RTF_INLINE int rtf_detfutex_lock_for(rtf_mutex_t *mutex, rtf_caller_t caller)
{
	if (RTF_UNLIKELY(!rtf_detfutex_take(mutex, caller)))
		return rtf_detfutex_lock_slow(mutex, NULL);
	return 0;
}

RTF_INLINE int rtf_detfutex_unlock_for(rtf_mutex_t *mutex, rtf_caller_t caller)
{
	if (RTF_UNLIKELY(!rtf_detfutex_give(mutex, caller)))
		return rtf_detfutex_unlock_slow(mutex);
	return 0;
}

RTF_DEFINE_PATHS(detfutex)

/*
 * The ceilings of the mutexes that the calling thread holds. 0 is none. A priority is
 * the only one, taken with no other raise in effect: the case that is inline.
 * RTF_DETFUTEX_COUNTED says that the library has them in its table.
 */
extern __thread uint32_t rtf_detfutex_ceiling RTF_TLS_MODEL;
#define RTF_DETFUTEX_COUNTED UINT32_MAX

/* These two handle every case. */
int rtf_detfutex_pp_lock(rtf_mutex_t *mutex);
int rtf_detfutex_pp_unlock(rtf_mutex_t *mutex);
/* For a thread that has raised itself to @ceiling, and found the mutex taken. */
int rtf_detfutex_pp_wait(rtf_mutex_t *mutex, uint32_t ceiling);

RTF_INLINE int rtf_detfutex_ceiling_lock_for(rtf_mutex_t *mutex, rtf_caller_t caller)
{
	uint32_t ceiling = RTF_READ32(rtf_detfutex_state(mutex)->ceiling);
	struct rtfutex_uprio_area *self = rtf_uprio_self_for(caller);

	if (RTF_UNLIKELY(rtf_detfutex_ceiling | RTF_READ32(self->uprio)) ||
	    RTF_UNLIKELY(!RTF_READ32(self->ready)) ||
	    RTF_UNLIKELY(ceiling < self->base_prio || ceiling > self->max_prio))
		return rtf_detfutex_pp_lock(mutex);
	rtf_detfutex_ceiling = ceiling;
	RTF_WRITE32(self->uprio, ceiling);
	/* The scheduler must never find the thread holding the mutex and not raised. */
	RTF_BARRIER();
	if (RTF_UNLIKELY(!rtf_detfutex_take(mutex, caller)))
		return rtf_detfutex_pp_wait(mutex, ceiling);
	return 0;
}

/* Returns false if it has done nothing. Otherwise the priority is still to be restored. */
RTF_INLINE bool rtf_detfutex_ceiling_give(rtf_mutex_t *mutex, rtf_caller_t caller)
{
	if (RTF_UNLIKELY(rtf_detfutex_ceiling != RTF_READ32(rtf_detfutex_state(mutex)->ceiling)) ||
	    RTF_UNLIKELY(!rtf_detfutex_give(mutex, caller)))
		return false;
	rtf_detfutex_ceiling = 0;
	return true;
}

RTF_INLINE int rtf_detfutex_ceiling_unlock_for(rtf_mutex_t *mutex, rtf_caller_t caller)
{
	if (RTF_UNLIKELY(!rtf_detfutex_ceiling_give(mutex, caller)))
		return rtf_detfutex_pp_unlock(mutex);
	return rtf_prio_restore_for(0, caller);
}

RTF_DEFINE_PATHS(detfutex_ceiling)

#endif /* RTFUTEX_DETFUTEX_H */
