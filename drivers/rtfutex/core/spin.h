/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Raw spinlocks for code that has interrupts and preemption off already, as it has in the
 * scheduler or under another raw spinlock. These are raw_spin_lock() and raw_spin_unlock()
 * without the call and without the count of preemption, which is half of their work.
 * Use them as a pair. Lockdep sees no difference.
 */
#ifndef _RTFUTEX_SPIN_H
#define _RTFUTEX_SPIN_H

#include <linux/spinlock.h>

static __always_inline void rtfutex_inner_lock(raw_spinlock_t *lock)
	__acquires(lock)
{
	lockdep_assert_irqs_disabled();
	spin_acquire(&lock->dep_map, 0, 0, _THIS_IP_);
	LOCK_CONTENDED(lock, do_raw_spin_trylock, do_raw_spin_lock);
}

static __always_inline void rtfutex_inner_unlock(raw_spinlock_t *lock)
	__releases(lock)
{
	spin_release(&lock->dep_map, _THIS_IP_);
	do_raw_spin_unlock(lock);
}

#endif /* _RTFUTEX_SPIN_H */
