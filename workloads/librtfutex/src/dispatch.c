// SPDX-License-Identifier: MIT
/*
 * The entries that <rtfutex/dispatch.h> calls: for each variant, its inline fast path behind
 * one test of the mutex's variant.
 *
 * A thread has a variant's entries only from a successful open until it unregisters or forks.
 * Its cookie and its page stay the same for that long, so the context can be a copy of either.
 */

#include "private.h"

/* What a fast path reads of rtf_self, and is given as its context. */
enum need {
	NEEDS_COOKIE,
	NEEDS_PAGE,	/* which has the cookie too */
	NEEDS_TID,	/* the page, for the thread ID in it */
	NEEDS_ALL,
};

/* Any other variant, such as a user's own, finds the thread's storage by itself. */
#define TAKE_THE_CALLER(X) \
	X(PCP_DU_PF, pcp_du_pf, NEEDS_ALL) \
	X(PCP_DU_BOOL, pcp_du_bool, NEEDS_PAGE) \
	X(MPCP_DU, mp_du, NEEDS_PAGE) \
	X(FMLP_DU, mp_du, NEEDS_PAGE) \
	X(MONITOR, monitor_mutex, NEEDS_PAGE) \
	X(DETFUTEX, detfutex, NEEDS_TID) \
	X(DETFUTEX_PP, detfutex_ceiling, NEEDS_TID) \
	X(FULOCK, fulock, NEEDS_COOKIE) \
	X(FULOCK_PI, fulock, NEEDS_COOKIE) \
	X(FULOCK_PI_ASYM, fulock_asym, NEEDS_PAGE)

static uintptr_t context_for(enum need need)
{
	if (need == NEEDS_COOKIE)
		return rtf_self.cookie;
	return need == NEEDS_ALL ? (uintptr_t)&rtf_self : (uintptr_t)rtf_self.map[RTFUTEX_CORE];
}

/* The inverse. The compiler keeps @part in registers. */
RTF_INLINE rtf_caller_t caller_from(enum need need, uintptr_t context, struct rtf_thread *part)
{
	if (need == NEEDS_ALL)
		return (rtf_caller_t)context;
	if (need == NEEDS_COOKIE) {
		part->cookie = context;
	} else {
		part->map[RTFUTEX_CORE] = (void *)context;
		part->cookie = ((struct rtfutex_core_area *)rtf_area_for(RTFUTEX_CORE, part))->cookie;
	}
	/* This drops the fast path's test for a thread that is not registered. */
	if (!part->cookie || (need == NEEDS_TID && !rtf_detfutex_area_for(part)->tid))
		__builtin_unreachable();
	return part;
}

/* GCC would move the mutex out of its register, only to move it back for the slow path. */
RTF_INLINE rtf_mutex_t *left_in_place(rtf_mutex_t *mutex)
{
#ifdef __aarch64__
	register rtf_mutex_t *first __asm__("x0") = mutex;

	__asm__("" : "+r"(first));
	mutex = first;
#endif
	return mutex;
}

#define CASE(constant, path, need) \
	case RTF_##constant: return path(left_in_place(mutex), caller_from(need, context, &part));
#define CASE_lock(constant, prefix, need)	CASE(constant, rtf_##prefix##_lock_for, need)
#define CASE_unlock(constant, prefix, need)	CASE(constant, rtf_##prefix##_unlock_for, need)

/* A short entry fits one cache line, and is then fetched at once. */
#define ENTRY(operation, own) \
	static __attribute__((aligned(64))) \
	unsigned int enter_##operation##_##own(rtf_mutex_t *mutex, uintptr_t context) \
	{ \
		struct rtf_thread part; \
		\
		if (RTF_UNLIKELY(RTF_READ32(mutex->variant) != RTF_##own)) \
			return rtf_mutex_##operation(mutex); \
		switch (RTF_##own) { \
		TAKE_THE_CALLER(CASE_##operation) \
		default: \
			return rtf_mutex_##operation##_as(RTF_##own, mutex); \
		} \
	}
#define ENTRIES(number, constant, prefix, name, traits) ENTRY(lock, constant) ENTRY(unlock, constant)
RTF_VARIANTS(ENTRIES)

static unsigned int enter_lock(rtf_mutex_t *mutex, uintptr_t context)
{
	(void)context;
	return rtf_mutex_lock(mutex);
}

static unsigned int enter_unlock(rtf_mutex_t *mutex, uintptr_t context)
{
	(void)context;
	return rtf_mutex_unlock(mutex);
}

__thread struct rtf_entries rtf_thread_entries RTF_TLS_MODEL = {
	.lock = enter_lock,
	.unlock = enter_unlock,
};

/* The barriers keep a signal handler from finding an entry with another's context. */
static void set_entries(rtf_entry_t *lock, rtf_entry_t *unlock)
{
	RTF_BARRIER();
	RTF_WRITE(rtf_thread_entries.lock, lock);
	RTF_WRITE(rtf_thread_entries.unlock, unlock);
	RTF_BARRIER();
}

void rtf_forget_entries(void)
{
	set_entries(enter_lock, enter_unlock);
}

void rtf_choose_entries(unsigned int variant)
{
	rtf_forget_entries();
	switch (variant) {
#define SET_CONTEXT(constant, prefix, need) \
	case RTF_##constant: \
		if (!rtf_self.cookie) \
			return; \
		rtf_thread_entries.context = context_for(need); \
		break;
	TAKE_THE_CALLER(SET_CONTEXT)
	}
	switch (variant) {
#define SET_ENTRIES(number, constant, prefix, name, traits) \
	case RTF_##constant: set_entries(enter_lock_##constant, enter_unlock_##constant); break;
	RTF_VARIANTS(SET_ENTRIES)
	}
}
