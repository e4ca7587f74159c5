/* SPDX-License-Identifier: MIT */
/*
 * How a program reaches a variant's lock and unlock in the library. Include <rtfutex.h> instead.
 *
 * rtf_mutex_open() leaves the variant's two entries in the thread's storage, and the program
 * calls them from there. An entry passes a mutex of any other variant on to the general function.
 */
#ifndef RTFUTEX_DISPATCH_H
#define RTFUTEX_DISPATCH_H

#include <rtfutex/base.h>

/* Gives 0 or an error number. As an int, GCC would copy that 0 around in the caller. */
typedef unsigned int rtf_entry_t(rtf_mutex_t *mutex, uintptr_t context);

/* The context lies between the entries, so that one instruction loads it with either. */
struct rtf_entries {
	rtf_entry_t *lock;
	uintptr_t context;	/* what the variant's fast paths need of rtf_self */
	rtf_entry_t *unlock;
};

extern __thread struct rtf_entries rtf_thread_entries RTF_TLS_MODEL;

RTF_INLINE const struct rtf_entries *rtf_find_entries(void)
{
	const struct rtf_entries *entries = &rtf_thread_entries;

#ifdef __aarch64__
	/* Or GCC would keep the two halves of the address, and add them for each call. */
	__asm__("" : "+r"(entries));
#endif
	return entries;
}

RTF_INLINE int rtf_enter(rtf_entry_t *entry, rtf_mutex_t *mutex, uintptr_t context)
{
	unsigned int err = entry(mutex, context);

	return RTF_UNLIKELY(err) ? (int)err : 0;
}

RTF_INLINE int rtf_lock_directly(rtf_mutex_t *mutex)
{
	const struct rtf_entries *entries = rtf_find_entries();

	return rtf_enter(entries->lock, mutex, entries->context);
}

RTF_INLINE int rtf_unlock_directly(rtf_mutex_t *mutex)
{
	const struct rtf_entries *entries = rtf_find_entries();

	return rtf_enter(entries->unlock, mutex, entries->context);
}

#endif /* RTFUTEX_DISPATCH_H */
