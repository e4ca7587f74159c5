// SPDX-License-Identifier: GPL-2.0
/*
 * Lazy variants: a thread changes its priority or its locks in user space, and
 * the scheduler finds out when it next runs on that CPU.
 *
 * Raising needs nothing more, since every preemption passes through Sample first.
 * Lowering does. Once Sample has applied a floor, other CPUs know of it: they push
 * nothing here, and nothing is pulled until it goes. So Publish tells the thread
 * to call when it leaves that floor, whether or not anybody waits yet.
 *
 * Between the store that leaves and that call, a wake-up would compare against a
 * priority that the thread has given up. Enqueue forces a pass through the
 * scheduler instead, which samples the thread again.
 *
 * A thread's page is thus sampled and published only on its own CPU while it is
 * not in user space, and its fast paths need compiler barriers only.
 */

#include "core/hooks.h"

static_assert(MAX_RT_PRIO - 1 - RTFUTEX_PRIO_BOOST == RTFUTEX_KPRIO_BOOST);

static int sample_each(struct rtfutex_thread *self)
{
	int floor = RTFUTEX_PRIO_NONE;

	for (unsigned long todo = self->lazy; todo; todo &= todo - 1)
		floor = min(floor, rtfutex_families[__ffs(todo)]->sample(self));
	return floor;
}

static void publish_each(struct rtfutex_thread *next)
{
	for (unsigned long todo = next->lazy; todo; todo &= todo - 1)
		rtfutex_families[__ffs(todo)]->publish(next);
}

/* Interrupts are off, so no hook sees half of this. */
static void add_hooks(struct rtfutex_thread *self, unsigned int family)
{
	bool alone = !(self->lazy & ~BIT(family));

	self->lazy |= BIT(family);
	self->sample = alone ? rtfutex_families[family]->sample : sample_each;
	self->publish = alone ? rtfutex_families[family]->publish : publish_each;
}

/**
 * rtfutex_lazy_enter() - have @family's scheduler hooks run for the current thread
 * @self: the current thread
 * @family: the family's number
 *
 * The first call fixes the thread's base priority and CPU. If either changes, or
 * its policy does, it is revoked until it is renewed. Hooks keep running for
 * a revoked thread, so that it can leave the sections that it is in.
 *
 * Return: 0; -EINVAL unless it is a pinned SCHED_FIFO thread below the boost
 * level; -ESTALE if it is revoked; -EOPNOTSUPP unless @family has both hooks.
 */
int rtfutex_lazy_enter(struct rtfutex_thread *self, unsigned int family)
{
	int err = 0;

	if (!rtfutex_families[family]->sample || !rtfutex_families[family]->publish)
		return -EOPNOTSUPP;

	rtfutex_ask_privilege(self);
	raw_spin_lock_irq(&current->pi_lock);
	if (!self->lazy) {
		self->base = current->normal_prio;
		self->cpu = smp_processor_id();
	}
	if (self->revoked || self->base <= RTFUTEX_KPRIO_BOOST || !setup_holds(self))
		err = self->lazy ? -ESTALE : -EINVAL;
	else
		add_hooks(self, family);
	raw_spin_unlock_irq(&current->pi_lock);
	return err;
}

/* Take the current thread's priority and CPU as its set-up. It stays revoked until the end. */
int rtfutex_lazy_renew(struct rtfutex_thread *self)
{
	const struct rtfutex_family *family;
	bool stale, fit;
	int base, cpu;

	guard(mutex)(&self->domain->mutex);

	raw_spin_lock_irq(&current->pi_lock);
	stale = self->lazy && (self->revoked || !setup_holds(self));
	if (stale)
		rtfutex_revoke(self);
	base = current->normal_prio;
	cpu = smp_processor_id();
	fit = is_pinned_fifo(current) && base > RTFUTEX_KPRIO_BOOST;
	raw_spin_unlock_irq(&current->pi_lock);
	if (!stale)
		return 0;
	if (!fit)
		return -EINVAL;

	for_each_family(family) {
		int err = family->renew ? family->renew(self, base, cpu) : 0;

		if (err)
			return err;
	}

	raw_spin_lock_irq(&current->pi_lock);
	self->base = base;
	self->cpu = cpu;
	self->revoked = !setup_holds(self);
	self->page->revoked = self->revoked;
	raw_spin_unlock_irq(&current->pi_lock);
	return 0;
}

/*
 * Have Sample lower the floor, which lets any deferred preemption happen. Unlike a
 * yield, this keeps @self first among its equals.
 */
void rtfutex_preempt(struct rtfutex_thread *self)
{
	unsigned long switches = current->nivcsw;

	if (trace_rtfutex_deferred_preempt_enabled() && rtfutex_holds_somebody_back())
		trace_rtfutex_deferred_preempt(current->pid, rtfutex_prio_to_fifo(current->prio));
	schedule();
	self->page->deferred += current->nivcsw != switches;
}
