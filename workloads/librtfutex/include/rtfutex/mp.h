/* SPDX-License-Identifier: MIT */
/* MPCP and FMLP+. Only the kernel tells them apart. */
#ifndef RTFUTEX_MP_H
#define RTFUTEX_MP_H

#include <linux/rtfutex_mp.h>
#include <rtfutex/base.h>

#define RTF_MP_VARIANTS(X) \
	X(7, MPCP_ORIG, mp, "mpcp-orig", RTF_IN_KERNEL | RTF_HAS_CEILING | \
	  RTF_PINNED | RTF_BOUNDED | RTF_REPORTS_DEATH | RTF_PRIO_ORDER) \
	X(8, MPCP_NEW, mp, "mpcp-new", RTF_IN_KERNEL | RTF_HAS_CEILING | \
	  RTF_PINNED | RTF_BOUNDED | RTF_REPORTS_DEATH | RTF_PRIO_ORDER) \
	X(9, MPCP_DU, mp_du, "mpcp-du", RTF_IN_KERNEL | RTF_HAS_CEILING | \
	  RTF_PINNED | RTF_BOUNDED | RTF_REPORTS_DEATH | RTF_PRIO_ORDER | RTF_FAST_PATH) \
	X(10, FMLP_ORIG, mp, "fmlp-orig", RTF_IN_KERNEL | \
	  RTF_PINNED | RTF_BOUNDED | RTF_REPORTS_DEATH | RTF_FIFO_ORDER) \
	X(11, FMLP_NEW, mp, "fmlp-new", RTF_IN_KERNEL | \
	  RTF_PINNED | RTF_BOUNDED | RTF_REPORTS_DEATH | RTF_FIFO_ORDER) \
	X(12, FMLP_DU, mp_du, "fmlp-du", RTF_IN_KERNEL | \
	  RTF_PINNED | RTF_BOUNDED | RTF_REPORTS_DEATH | RTF_FIFO_ORDER | RTF_FAST_PATH)

struct RTF_STATE rtf_mp {
	uint32_t id;
};

/* The domain's lock words. Mapped before any thread of the process has opened a lock. */
extern void *rtf_mp_words;

/* The forms that always call, and the slow paths of those that do not. */
int rtf_mp_lock(rtf_mutex_t *mutex);
int rtf_mp_unlock(rtf_mutex_t *mutex);
int rtf_mp_du_wait(rtf_mutex_t *mutex);

RTF_INLINE struct rtfutex_mp_area *rtf_mp_area_for(rtf_caller_t caller)
{
	return (struct rtfutex_mp_area *)rtf_area_for(RTFUTEX_MP, caller);
}

RTF_INLINE struct rtfutex_mp_area *rtf_mp_area(void)
{
	return rtf_mp_area_for(&rtf_self);
}

/* For a thread without a request. Returns false if the kernel must be called. */
RTF_INLINE bool rtf_mp_du_request(struct rtfutex_mp_area *area, uint32_t id, rtf_caller_t caller)
{
	uint32_t free = 0;

	if (RTF_UNLIKELY(!(RTF_READ32(area->fast[id / 32]) >> id % 32 & 1)))
		return false;

	/* From here on a preemption finds the thread boosted, so it never holds the lock without. */
	RTF_WRITE32(area->number, area->number + 1);
	RTF_BARRIER();
	RTF_WRITE32(area->request, id + 1);
	RTF_BARRIER();
	/* Pairs with the last owner's releasing store, here or in the kernel. */
	return __atomic_compare_exchange_n((uint32_t *)rtf_mp_words + id, &free, caller->cookie,
					   false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
}

RTF_INLINE int rtf_mp_du_lock_for(rtf_mutex_t *mutex, rtf_caller_t caller)
{
	struct rtfutex_mp_area *area = rtf_mp_area_for(caller);

	if (RTF_UNLIKELY(RTF_READ32(area->request)))
		return EDEADLK;
	if (RTF_UNLIKELY(!rtf_mp_du_request(area, ((struct rtf_mp *)&mutex->state)->id, caller)))
		return rtf_mp_du_wait(mutex);
	return 0;
}

/* For the holder. Returns false if the kernel must be called. */
RTF_INLINE bool rtf_mp_du_release(uint32_t id, uint32_t cookie)
{
	/* Pairs with the next owner's acquiring compare-and-swap. */
	return __atomic_compare_exchange_n((uint32_t *)rtf_mp_words + id, &cookie, 0, false,
					   __ATOMIC_RELEASE, __ATOMIC_RELAXED);
}

RTF_INLINE int rtf_mp_du_end_request(struct rtfutex_mp_area *area)
{
	/* A scheduler that ran before the store has set the flag. One after it ends the boost. */
	RTF_BARRIER();
	RTF_WRITE32(area->request, 0);
	RTF_BARRIER();
	return RTF_UNLIKELY(RTF_READ32(area->holds_back)) ? rtf_preempt() : 0;
}

RTF_INLINE int rtf_mp_du_unlock_for(rtf_mutex_t *mutex, rtf_caller_t caller)
{
	uint32_t id = ((struct rtf_mp *)&mutex->state)->id, mine = caller->cookie;
	struct rtfutex_mp_area *area = rtf_mp_area_for(caller);

	if (RTF_UNLIKELY(RTF_READ32(area->request) != id + 1))
		return EPERM;
	if (RTF_UNLIKELY(!rtf_mp_du_release(id, mine)))
		return rtf_mp_unlock(mutex);
	return rtf_mp_du_end_request(area);
}

RTF_DEFINE_PATHS(mp_du)

#endif /* RTFUTEX_MP_H */
