/* SPDX-License-Identifier: MIT */
/*
 * librtfutex: one lock interface for every variant. docs/library.md is the manual.
 *
 * Functions return 0 or an error number, as pthreads does. Deadlines are absolute
 * and on CLOCK_MONOTONIC, unless a clock is given. Signals never make a call fail.
 */
#ifndef RTFUTEX_H
#define RTFUTEX_H

#include <pthread.h>

#ifdef __cplusplus
extern "C" {
#endif

#include <rtfutex/base.h>
#include <rtfutex/dispatch.h>

/*
 * Each family's header lists its variants as X(number, CONSTANT, prefix, "name", traits),
 * and defines rtf_<prefix>_lock() and rtf_<prefix>_unlock(). Numbers never change.
 */
#include <rtfutex/glibc.h>
#include <rtfutex/pcp.h>
#include <rtfutex/mp.h>
#include <rtfutex/uprio.h>
#include <rtfutex/detfutex.h>
#include <rtfutex/fusyn.h>
#include <rtfutex/picv.h>

/* futexlab writes this header when it builds a user's folder in. */
#if __has_include(<rtfutex/own.h>)
#include <rtfutex/own.h>
#else
#define RTF_OWN_VARIANTS(X)
#endif

#define RTF_VARIANTS(X) \
	RTF_GLIBC_VARIANTS(X) \
	RTF_PCP_VARIANTS(X) \
	RTF_MP_VARIANTS(X) \
	RTF_UPRIO_VARIANTS(X) \
	RTF_DETFUTEX_VARIANTS(X) \
	RTF_FUSYN_VARIANTS(X) \
	RTF_PICV_VARIANTS(X) \
	RTF_OWN_VARIANTS(X)

#define RTF_ENUMERATE(number, constant, prefix, name, traits) RTF_##constant = number,
enum rtf_variant {
	RTF_NO_VARIANT = 0,
	RTF_VARIANTS(RTF_ENUMERATE)
};
#undef RTF_ENUMERATE

/* RTF_NO_VARIANT, NULL and 0 for what is unknown. */
enum rtf_variant rtf_variant_by_name(const char *name);
const char *rtf_variant_name(enum rtf_variant variant);
unsigned int rtf_variant_traits(enum rtf_variant variant);

/* 0 if the running kernel has @variant, else ENOTSUP or why the device does not open. */
int rtf_variant_available(enum rtf_variant variant);

/*
 * A process belongs to one domain, which the first call that needs it creates.
 * Children of fork() share it. Any other process must be sent the descriptor,
 * and join before its first such call (else EBUSY); joining takes a copy of @fd.
 */
int rtf_domain_fd(int *fd);
int rtf_domain_join(int fd);

/*
 * rtf_mutex_open() registers a thread, and its exit unregisters it. Unregistering
 * closes all its locks, and gives up those that it holds.
 */
int rtf_thread_register(void);
int rtf_thread_unregister(void);

/*
 * For a thread that has got ESTALE: go on with its present priority and CPU. It keeps
 * the locks that it holds, and opens the others again. See RTFUTEX_IOC_RENEW for errors.
 */
int rtf_thread_renew(void);

/* What the kernel has done for the calling thread since it registered. */
RTF_INLINE const volatile struct rtfutex_core_area *rtf_thread_counts(void)
{
	return (const volatile struct rtfutex_core_area *)rtf_area(RTFUTEX_CORE);
}

/*
 * How often the calling thread has waited or woken a waiter, under the variants that count
 * that themselves: those without a kernel half, other than the C library's. It wraps.
 */
uint32_t rtf_thread_contention(void);

int rtf_mutex_init(rtf_mutex_t *mutex, const struct rtf_mutex_attr *attr);
int rtf_mutex_destroy(rtf_mutex_t *mutex);

/*
 * Every thread opens a mutex before it uses it, after it has set its own priority
 * and affinity. Protocols learn their ceilings from this. EXDEV if the mutex
 * belongs to another domain.
 */
int rtf_mutex_open(rtf_mutex_t *mutex);

/* With EOWNERDEAD the caller holds the mutex. */
int rtf_mutex_lock(rtf_mutex_t *mutex);
int rtf_mutex_trylock(rtf_mutex_t *mutex);
int rtf_mutex_timedlock(rtf_mutex_t *mutex, const struct timespec *deadline);
/* @clock is CLOCK_MONOTONIC or CLOCK_REALTIME. The wait follows a clock that is set. */
int rtf_mutex_clocklock(rtf_mutex_t *mutex, clockid_t clock, const struct timespec *deadline);
int rtf_mutex_unlock(rtf_mutex_t *mutex);

/* A call of these two skips the procedure linkage table. They are functions as well. */
#ifndef RTF_STATIC
#define rtf_mutex_lock(mutex)	rtf_lock_directly(mutex)
#define rtf_mutex_unlock(mutex)	rtf_unlock_directly(mutex)
#endif

/*
 * The same with the fast path inline. @variant must be the mutex's own; when it
 * is a constant, nothing else is compiled in.
 */
RTF_INLINE int rtf_mutex_lock_as(enum rtf_variant variant, rtf_mutex_t *mutex)
{
	switch (variant) {
#define RTF_CASE(number, constant, prefix, name, traits) \
	case RTF_##constant: return rtf_##prefix##_lock(mutex);
	RTF_VARIANTS(RTF_CASE)
#undef RTF_CASE
	default:
		return EINVAL;
	}
}

RTF_INLINE int rtf_mutex_unlock_as(enum rtf_variant variant, rtf_mutex_t *mutex)
{
	switch (variant) {
#define RTF_CASE(number, constant, prefix, name, traits) \
	case RTF_##constant: return rtf_##prefix##_unlock(mutex);
	RTF_VARIANTS(RTF_CASE)
#undef RTF_CASE
	default:
		return EINVAL;
	}
}

#ifdef __cplusplus
}
#endif

#endif /* RTFUTEX_H */
