/* SPDX-License-Identifier: MIT */
/*
 * The priority ceiling protocol. All users share one CPU, and the kernel reads
 * and writes their records only while they are off it, so compiler barriers are
 * all the ordering that these paths need.
 */
#ifndef RTFUTEX_PCP_H
#define RTFUTEX_PCP_H

#include <linux/rtfutex_pcp.h>
#include <rtfutex/base.h>

#define RTF_PCP_VARIANTS(X) \
	X(4, PCP, pcp, "pcp", \
	  RTF_IN_KERNEL | RTF_HAS_CEILING | RTF_INHERITS | \
	  RTF_PINNED | RTF_ONE_CPU | RTF_NESTS | RTF_BOUNDED | RTF_PRIO_ORDER | RTF_REPORTS_DEATH) \
	X(5, PCP_DU_PF, pcp_du_pf, "pcp-du-pf", RTF_FAST_PATH | \
	  RTF_IN_KERNEL | RTF_HAS_CEILING | RTF_INHERITS | \
	  RTF_PINNED | RTF_ONE_CPU | RTF_NESTS | RTF_BOUNDED | RTF_PRIO_ORDER | RTF_REPORTS_DEATH) \
	X(6, PCP_DU_BOOL, pcp_du_bool, "pcp-du-bool", RTF_FAST_PATH | \
	  RTF_IN_KERNEL | RTF_HAS_CEILING | RTF_INHERITS | \
	  RTF_PINNED | RTF_ONE_CPU | RTF_NESTS | RTF_BOUNDED | RTF_PRIO_ORDER | RTF_REPORTS_DEATH)

struct RTF_STATE rtf_pcp {
	uint32_t word;
	uint32_t mask;
	uint32_t id;
};

/* The slow paths. Plain PCP has nothing else. */
int rtf_pcp_lock(rtf_mutex_t *mutex);
int rtf_pcp_unlock(rtf_mutex_t *mutex);
int rtf_pcp_confirm(rtf_mutex_t *mutex);
int rtf_pcp_released(uint32_t word, uint32_t mask);

RTF_INLINE struct rtfutex_pcp_area *rtf_pcp_area_for(rtf_caller_t caller)
{
	return (struct rtfutex_pcp_area *)rtf_area_for(RTFUTEX_PCP, caller);
}

RTF_INLINE struct rtfutex_pcp_area *rtf_pcp_area(void)
{
	return rtf_pcp_area_for(&rtf_self);
}

/*
 * The lock is recorded. That does not count if the thread never opened it or is
 * revoked, and is not the whole story if its last holder died.
 */
RTF_INLINE bool rtf_pcp_record_counts(const struct rtfutex_pcp_area *area, const struct rtf_pcp lock)
{
	RTF_BARRIER();
	return RTF_READ32(area->fast[lock.word]) & lock.mask;
}

/* A waiter can arrive only before the unlock is recorded, so this reading cannot miss one. */
RTF_INLINE int rtf_pcp_cleared(const struct rtfutex_pcp_area *area, const struct rtf_pcp lock)
{
	RTF_BARRIER();
	if (RTF_UNLIKELY(RTF_READ32(area->call_on_unlock)))
		return rtf_pcp_released(lock.word, lock.mask);
	return 0;
}

/*
 * Returns false if the kernel must be asked: the thread holds the lock already, or it
 * has opened none and shares its stand-in page with other such threads.
 */
RTF_INLINE bool rtf_pcp_du_pf_record(const struct rtfutex_pcp_area *area, const struct rtf_pcp lock,
				     rtf_caller_t caller)
{
	uint32_t *word = (uint32_t *)caller->map[RTFUTEX_PCP] + lock.word;
	uint32_t taken = RTF_READ32(*word);

	if (RTF_UNLIKELY((taken ^ RTF_READ32(area->released[lock.word])) & lock.mask))
		return false;
	/* Faults, and completes later, unless the thread is admitted. */
	RTF_WRITE32(*word, taken ^ lock.mask);
	return true;
}

RTF_INLINE int rtf_pcp_du_pf_lock_for(rtf_mutex_t *mutex, rtf_caller_t caller)
{
	const struct rtf_pcp lock = *(struct rtf_pcp *)&mutex->state;
	const struct rtfutex_pcp_area *area = rtf_pcp_area_for(caller);

	if (RTF_UNLIKELY(!rtf_pcp_du_pf_record(area, lock, caller)))
		return rtf_pcp_lock(mutex);
	return RTF_UNLIKELY(!rtf_pcp_record_counts(area, lock)) ? rtf_pcp_confirm(mutex) : 0;
}

/* For the holder. @released is the lock's word of area->released. */
RTF_INLINE int rtf_pcp_du_pf_release(struct rtfutex_pcp_area *area, const struct rtf_pcp lock,
				     uint32_t released)
{
	RTF_BARRIER();
	RTF_WRITE32(area->released[lock.word], released ^ lock.mask);
	return rtf_pcp_cleared(area, lock);
}

RTF_INLINE int rtf_pcp_du_pf_unlock_for(rtf_mutex_t *mutex, rtf_caller_t caller)
{
	const struct rtf_pcp lock = *(struct rtf_pcp *)&mutex->state;
	uint32_t taken = RTF_READ32(((uint32_t *)caller->map[RTFUTEX_PCP])[lock.word]);
	struct rtfutex_pcp_area *area = rtf_pcp_area_for(caller);
	uint32_t released = RTF_READ32(area->released[lock.word]);

	if (RTF_UNLIKELY(!((taken ^ released) & lock.mask)))
		return EPERM;
	return rtf_pcp_du_pf_release(area, lock, released);
}

RTF_DEFINE_PATHS(pcp_du_pf)

/* Returns false if the kernel must be asked. */
RTF_INLINE bool rtf_pcp_du_bool_record(struct rtfutex_pcp_area *area, const struct rtf_pcp lock)
{
	uint32_t *word = &area->held[lock.word];
	uint32_t expected = (RTF_READ32(*word) & ~lock.mask) | RTFUTEX_PCP_ADMITTED;

	/* One step, or the thread could lose its admission between the test and the store. */
	return __atomic_compare_exchange_n(word, &expected, expected | lock.mask, false,
					   __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

RTF_INLINE int rtf_pcp_du_bool_lock_for(rtf_mutex_t *mutex, rtf_caller_t caller)
{
	const struct rtf_pcp lock = *(struct rtf_pcp *)&mutex->state;
	struct rtfutex_pcp_area *area = rtf_pcp_area_for(caller);

	if (RTF_UNLIKELY(!rtf_pcp_du_bool_record(area, lock)))
		return rtf_pcp_lock(mutex);
	return RTF_UNLIKELY(!rtf_pcp_record_counts(area, lock)) ? rtf_pcp_confirm(mutex) : 0;
}

/* Returns whether the thread held the lock. */
RTF_INLINE bool rtf_pcp_du_bool_clear(struct rtfutex_pcp_area *area, const struct rtf_pcp lock)
{
	RTF_BARRIER();
	/* Atomic, or a preemption in the middle would write back a stale admission. */
	return __atomic_fetch_and(&area->held[lock.word], ~lock.mask, __ATOMIC_RELAXED) & lock.mask;
}

RTF_INLINE int rtf_pcp_du_bool_unlock_for(rtf_mutex_t *mutex, rtf_caller_t caller)
{
	const struct rtf_pcp lock = *(struct rtf_pcp *)&mutex->state;
	struct rtfutex_pcp_area *area = rtf_pcp_area_for(caller);

	if (RTF_UNLIKELY(!rtf_pcp_du_bool_clear(area, lock)))
		return EPERM;
	return rtf_pcp_cleared(area, lock);
}

RTF_DEFINE_PATHS(pcp_du_bool)

#endif /* RTFUTEX_PCP_H */
