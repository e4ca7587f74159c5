/* SPDX-License-Identifier: MIT */
/* The C library's own mutexes, unchanged. */
#ifndef RTFUTEX_GLIBC_H
#define RTFUTEX_GLIBC_H

#include <pthread.h>
#include <rtfutex/base.h>

#define RTF_GLIBC_VARIANTS(X) \
	X(1, GLIBC_NORMAL, glibc, "glibc-normal", \
	  RTF_LIBC_MUTEX | RTF_STOCK | RTF_NESTS | RTF_FAST_PATH | RTF_OWNERLESS) \
	X(2, PRIO_INHERIT, glibc, "prio-inherit", RTF_LIBC_MUTEX | \
	  RTF_STOCK | RTF_NESTS | RTF_FAST_PATH | RTF_BOUNDED | RTF_INHERITS | RTF_PRIO_ORDER) \
	X(3, PRIO_PROTECT, glibc, "prio-protect", RTF_LIBC_MUTEX | \
	  RTF_STOCK | RTF_NESTS | RTF_HAS_CEILING | RTF_NEEDS_CEILING | RTF_BOUNDED)

RTF_INLINE pthread_mutex_t *rtf_glibc_mutex(rtf_mutex_t *mutex)
{
	return (pthread_mutex_t *)(void *)&mutex->state;
}

RTF_INLINE int rtf_glibc_lock(rtf_mutex_t *mutex)
{
	return pthread_mutex_lock(rtf_glibc_mutex(mutex));
}

RTF_INLINE int rtf_glibc_unlock(rtf_mutex_t *mutex)
{
	return pthread_mutex_unlock(rtf_glibc_mutex(mutex));
}

#endif /* RTFUTEX_GLIBC_H */
