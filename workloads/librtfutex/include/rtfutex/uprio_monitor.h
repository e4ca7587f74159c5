/* SPDX-License-Identifier: MIT */
/* User priorities, ticket spinlocks and monitors. Include <rtfutex.h> instead. */
#ifndef RTFUTEX_UPRIO_MONITOR_H
#define RTFUTEX_UPRIO_MONITOR_H

#include <linux/rtfutex_uprio.h>
#include <rtfutex/base.h>

/*
 * Register the calling thread and have the scheduler honour its user priority.
 * EINVAL unless it is pinned and SCHED_FIFO; ESTALE if its CPU, policy or priority
 * has changed since. Entering a monitor does this by itself.
 */
int rtf_uprio_enter(void);

RTF_INLINE struct rtfutex_uprio_area *rtf_uprio_self_for(rtf_caller_t caller)
{
	return (struct rtfutex_uprio_area *)rtf_area_for(RTFUTEX_UPRIO, caller);
}

RTF_INLINE struct rtfutex_uprio_area *rtf_uprio_self(void)
{
	return rtf_uprio_self_for(&rtf_self);
}

/*
 * Run at @prio or above, as far as the thread may, until rtf_prio_restore() is
 * given the result. It has no effect before rtf_uprio_enter().
 */
RTF_INLINE uint32_t rtf_prio_raise(uint32_t prio)
{
	struct rtfutex_uprio_area *self = rtf_uprio_self();
	uint32_t old;

	/* Unregistered threads share one stand-in page, and would restore each other's priority. */
	if (RTF_UNLIKELY(!self->slot))
		return 0;
	old = RTF_READ32(self->uprio);
	if (__builtin_expect(prio > old, 1))
		RTF_WRITE32(self->uprio, prio);
	RTF_BARRIER();
	return old;
}

RTF_INLINE int rtf_prio_restore_for(uint32_t old, rtf_caller_t caller)
{
	struct rtfutex_uprio_area *self = rtf_uprio_self_for(caller);

	RTF_BARRIER();
	RTF_WRITE32(self->uprio, old);
	/* A scheduler that ran before the store has published nprio. One after it lowers us. */
	RTF_BARRIER();
	return RTF_UNLIKELY(old < RTF_READ32(self->nprio)) ? rtf_preempt() : 0;
}

/* Enters the kernel only if the scheduler has seen the thread above @old. Returns 0. */
RTF_INLINE int rtf_prio_restore(uint32_t old)
{
	return rtf_prio_restore_for(old, &rtf_self);
}

/* A FIFO spinlock, for sections that a raised priority protects. All zero is unlocked. */
struct rtf_spin {
	uint32_t next;
	uint32_t serving;
} RTF_STATE;

void rtf_spin_await(struct rtf_spin *spin, uint32_t ticket);

/* Returns whether the ticket is served at once. If not, the caller must await it. */
RTF_INLINE bool rtf_spin_draw(struct rtf_spin *spin, uint32_t *ticket)
{
	*ticket = __atomic_fetch_add(&spin->next, 1, __ATOMIC_RELAXED);
	/* Pairs with the release in rtf_spin_unlock(). */
	return __atomic_load_n(&spin->serving, __ATOMIC_ACQUIRE) == *ticket;
}

RTF_INLINE void rtf_spin_lock(struct rtf_spin *spin)
{
	uint32_t ticket;

	if (RTF_UNLIKELY(!rtf_spin_draw(spin, &ticket)))
		rtf_spin_await(spin, ticket);
}

RTF_INLINE void rtf_spin_unlock(struct rtf_spin *spin)
{
	/* Pairs with the acquire in rtf_spin_draw() and rtf_spin_await(). */
	__atomic_store_n(&spin->serving, RTF_READ32(spin->serving) + 1, __ATOMIC_RELEASE);
}

/* All zero is a monitor for one process. Set @flags to RTF_SHARED for a whole domain. */
struct rtf_monitor {
	struct rtf_spin spin;
	uint32_t flags;
} RTF_STATE;

/* Waiters by priority, then by arrival. All zero is empty. One monitor guards it. */
struct rtf_waitq {
	uint16_t first, last;
	uint32_t process;
} RTF_STATE;

/* One thread's stay in a monitor, kept on its stack. */
struct rtf_visit {
	struct rtf_monitor *monitor;
	uint32_t old_prio;
	/* The wake-up that is put off until the thread leaves or waits. */
	uint32_t wake_slot, wake_ustate;
};

/* These two return the user priority to restore. */
RTF_INLINE uint32_t rtf_monitor_raise(rtf_caller_t caller)
{
	struct rtfutex_uprio_area *self = rtf_uprio_self_for(caller);
	uint32_t old = RTF_READ32(self->uprio);

	RTF_WRITE32(self->uprio, RTFUTEX_PRIO_APP_MAX);
	RTF_BARRIER();
	return old;
}

RTF_INLINE uint32_t rtf_monitor_seize(struct rtf_monitor *monitor)
{
	uint32_t old = rtf_monitor_raise(&rtf_self);

	rtf_spin_lock(&monitor->spin);
	return old;
}

/* Returns 0. */
RTF_INLINE int rtf_monitor_release(struct rtf_monitor *monitor, uint32_t old_prio,
				   rtf_caller_t caller)
{
	rtf_spin_unlock(&monitor->spin);
	return rtf_prio_restore_for(old_prio, caller);
}

/* The thread must not sleep inside, other than by waiting. Fails as rtf_uprio_enter() does. */
int rtf_monitor_enter(struct rtf_monitor *monitor, struct rtf_visit *visit);
void rtf_monitor_leave(struct rtf_visit *visit);

/*
 * Leave, sleep in @queue and enter again. Returns 0 only if notified, else
 * ETIMEDOUT, or EINVAL for a bad @deadline. NULL waits for ever. Others may enter
 * between the notification and the return, so test the condition again.
 */
int rtf_monitor_wait(struct rtf_visit *visit, struct rtf_waitq *queue,
		     const struct timespec *deadline);

/*
 * Notify the first waiter and return its cookie, or 0 if there is none. The last
 * wake-up of a visit is made on leaving; each earlier one costs a system call inside.
 */
uint32_t rtf_monitor_notify(struct rtf_visit *visit, struct rtf_waitq *queue);

#endif /* RTFUTEX_UPRIO_MONITOR_H */
