/* SPDX-License-Identifier: MIT */
/* The limit for a lock that works across CPUs. It cannot wait. */
#ifndef FAST_PATH_CAS_H
#define FAST_PATH_CAS_H

#include <rtfutex.h>

RTF_INLINE int cas_lock(uint32_t *word)
{
	uint32_t unlocked = 0;

	/* Pairs with the release in cas_unlock(). */
	return __atomic_compare_exchange_n(word, &unlocked, 1, false, __ATOMIC_ACQUIRE,
					   __ATOMIC_RELAXED) ? 0 : EBUSY;
}

RTF_INLINE int cas_unlock(uint32_t *word)
{
	/* Pairs with the acquire in cas_lock(). */
	__atomic_store_n(word, 0, __ATOMIC_RELEASE);
	return 0;
}

#endif /* FAST_PATH_CAS_H */
