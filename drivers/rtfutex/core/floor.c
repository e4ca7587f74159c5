// SPDX-License-Identifier: GPL-2.0
/*
 * Floors: priorities that a thread runs at or above. The scheduler merges them
 * wherever it works out an effective priority, so they combine with rt_mutex
 * inheritance and survive sched_setscheduler().
 */

#include "core/hooks.h"

int __rtfutex_effective_prio(struct task_struct *p, int prio)
{
	struct rtfutex_thread *thread = p->rtfutex;

	prio = min(prio, thread->lazy_floor);
	return merge_donated(thread, p, prio, donor_prio(prio));
}

void rtfutex_attach(struct rtfutex_thread *self)
{
	raw_spin_lock_irq(&current->pi_lock);
	self->undonated = donor_prio(current->prio);
	/* Pairs with the address dependency in hooks that read it under a run queue's lock. */
	smp_store_release(&current->rtfutex, self);
	raw_spin_unlock_irq(&current->pi_lock);
}

void rtfutex_detach(struct rtfutex_thread *self)
{
	raw_spin_lock_irq(&current->pi_lock);
	WRITE_ONCE(current->rtfutex, NULL);
	rtfutex_recompute_prio(current);
	raw_spin_unlock_irq(&current->pi_lock);
}
