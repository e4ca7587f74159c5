/* SPDX-License-Identifier: MIT */
/*
 * Condition variables whose waiters lend their priority to declared helpers
 * ("picv"), and the C library's own behind the same calls ("condvar"). The mutex
 * of both variants is the C library's with priority inheritance.
 */
#ifndef RTFUTEX_PICV_H
#define RTFUTEX_PICV_H

#include <linux/rtfutex_picv.h>
#include <rtfutex/glibc.h>
#include <sys/types.h>

#define RTF_PICV_VARIANTS(X) \
	X(21, CONDVAR, glibc, "condvar", RTF_LIBC_MUTEX | RTF_COND_ONLY | \
	  RTF_STOCK | RTF_NESTS | RTF_FAST_PATH | RTF_BOUNDED | RTF_INHERITS | RTF_PRIO_ORDER) \
	X(22, PICV, picv, "picv", RTF_LIBC_MUTEX | RTF_COND_ONLY | \
	  RTF_NESTS | RTF_FAST_PATH | RTF_BOUNDED | RTF_INHERITS | RTF_PRIO_ORDER)

RTF_INLINE int rtf_picv_lock(rtf_mutex_t *mutex)
{
	return rtf_glibc_lock(mutex);
}

RTF_INLINE int rtf_picv_unlock(rtf_mutex_t *mutex)
{
	return rtf_glibc_unlock(mutex);
}

/* Opaque. It holds no pointers. All zero, it is a private picv variable without helpers. */
typedef struct rtf_picv_cond {
	union {
		struct {
			uint32_t sequence;	/* the futex word: counts signals */
			uint32_t waiters;
		} picv;
		pthread_cond_t stock;
	} state;
	uint32_t is_stock;
	uint32_t flags;
	uint32_t domain;
	uint32_t reserved;
} rtf_picv_cond_t;

/* @variant is RTF_PICV or RTF_CONDVAR, @flags 0 or RTF_SHARED. */
int rtf_picv_cond_init(rtf_picv_cond_t *cond, unsigned int variant, uint32_t flags);

/*
 * Removes the helpers, and lets woken threads finish with the variable, so that its
 * memory may be reused. EBUSY while a thread sleeps on a picv variable.
 */
int rtf_picv_cond_destroy(rtf_picv_cond_t *cond);

/*
 * Registers the calling thread, which a helper must have done before it is added.
 * The other calls do this themselves, but then the first may fail for lack of
 * memory. EXDEV if a shared variable belongs to another domain.
 */
int rtf_picv_cond_open(rtf_picv_cond_t *cond);

/*
 * As in POSIX, these are cancellation points, may return without a signal, and
 * return with @mutex held. A picv variable takes a mutex of any variant.
 */
int rtf_picv_cond_wait(rtf_picv_cond_t *cond, rtf_mutex_t *mutex);
int rtf_picv_cond_timedwait(rtf_picv_cond_t *cond, rtf_mutex_t *mutex,
			    const struct timespec *deadline);
/* @clock is CLOCK_MONOTONIC or CLOCK_REALTIME. */
int rtf_picv_cond_clockwait(rtf_picv_cond_t *cond, rtf_mutex_t *mutex, clockid_t clock,
			    const struct timespec *deadline);

/* No system call unless a thread waits. */
int rtf_picv_cond_signal(rtf_picv_cond_t *cond);
int rtf_picv_cond_broadcast(rtf_picv_cond_t *cond);

/*
 * @tid is from gettid(). These take effect at once, also while threads wait. The
 * errors are in <linux/rtfutex_picv.h>; a condvar variable gives ENOTSUP.
 */
int rtf_picv_cond_add_helper(rtf_picv_cond_t *cond, pid_t tid);
int rtf_picv_cond_remove_helper(rtf_picv_cond_t *cond, pid_t tid);

#endif /* RTFUTEX_PICV_H */
