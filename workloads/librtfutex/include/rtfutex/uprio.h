/* SPDX-License-Identifier: MIT */
/* The three mutexes that Zuepke's "Turning Futexes Inside-Out" compares. */
#ifndef RTFUTEX_UPRIO_H
#define RTFUTEX_UPRIO_H

#include <rtfutex/base.h>
#include <rtfutex/uprio_monitor.h>

#define RTF_UPRIO_VARIANTS(X) \
	X(13, SYSCALL, syscall_mutex, "syscall", \
	  RTF_IN_KERNEL | RTF_NESTS | RTF_PRIO_ORDER | RTF_REPORTS_DEATH) \
	X(14, FUTEX, stock_futex, "futex", RTF_STOCK | RTF_NESTS | RTF_FAST_PATH | RTF_OWNERLESS) \
	X(15, MONITOR, monitor_mutex, "monitor", \
	  RTF_PINNED | RTF_NESTS | RTF_FAST_PATH | RTF_PRIO_ORDER)

/* syscall: the mutex is a kernel object, and every operation a system call. */

int rtf_syscall_mutex_lock(rtf_mutex_t *mutex);
int rtf_syscall_mutex_unlock(rtf_mutex_t *mutex);

/* futex: one word, and Linux's own FUTEX_WAIT and FUTEX_WAKE. */

#define RTF_STOCK_FUTEX_FREE		0
#define RTF_STOCK_FUTEX_HELD		1
#define RTF_STOCK_FUTEX_CONTENDED	2	/* held, and somebody may be asleep */

struct rtf_stock_futex {
	uint32_t word;
	uint32_t sleepers;	/* threads in the slow path */
	uint32_t parked;	/* threads that will come back from a condition variable */
} RTF_STATE;

/* The system calls that this thread has made for the variant. A stock kernel counts none. */
uint32_t rtf_stock_futex_calls(void);

int rtf_stock_futex_lock_slow(rtf_mutex_t *mutex, const struct timespec *deadline);
int rtf_stock_futex_unlock_slow(rtf_mutex_t *mutex);

RTF_INLINE uint32_t *rtf_stock_futex_word(rtf_mutex_t *mutex)
{
	return &((struct rtf_stock_futex *)(void *)&mutex->state)->word;
}

RTF_INLINE bool rtf_stock_futex_take(rtf_mutex_t *mutex)
{
	uint32_t expected = RTF_STOCK_FUTEX_FREE;

	/* Pairs with the release in rtf_stock_futex_unlock(), or in its slow path. */
	return __atomic_compare_exchange_n(rtf_stock_futex_word(mutex), &expected,
					   RTF_STOCK_FUTEX_HELD, false,
					   __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
}

RTF_INLINE int rtf_stock_futex_lock(rtf_mutex_t *mutex)
{
	if (RTF_UNLIKELY(!rtf_stock_futex_take(mutex)))
		return rtf_stock_futex_lock_slow(mutex, NULL);
	return 0;
}

RTF_INLINE int rtf_stock_futex_unlock(rtf_mutex_t *mutex)
{
	uint32_t expected = RTF_STOCK_FUTEX_HELD;

	/* Pairs with the next owner's acquire, above or in the slow path. */
	if (RTF_UNLIKELY(!__atomic_compare_exchange_n(rtf_stock_futex_word(mutex), &expected,
						      RTF_STOCK_FUTEX_FREE, false,
						      __ATOMIC_RELEASE, __ATOMIC_RELAXED)))
		return rtf_stock_futex_unlock_slow(mutex);
	return 0;
}

/* monitor: an owner and a wait queue, inside a monitor. */

struct rtf_monitor_mutex {
	struct rtf_monitor monitor;
	uint32_t owner;
	struct rtf_waitq waiters;
} RTF_STATE;

int rtf_monitor_mutex_open_and_lock(rtf_mutex_t *mutex);
/* For a thread that has drawn @ticket, and finds the monitor occupied. */
int rtf_monitor_mutex_await_and_take(struct rtf_monitor_mutex *state, uint32_t old_prio,
				     uint32_t ticket);
int rtf_monitor_mutex_await_and_give(struct rtf_monitor_mutex *state, uint32_t old_prio,
				     uint32_t ticket);
/* These two are called inside the monitor, and leave it. */
int rtf_monitor_mutex_wait(struct rtf_monitor_mutex *state, uint32_t old_prio,
			   const struct timespec *deadline);
int rtf_monitor_mutex_hand_over(struct rtf_monitor_mutex *state, uint32_t old_prio);

RTF_INLINE struct rtf_monitor_mutex *rtf_monitor_mutex_of(rtf_mutex_t *mutex)
{
	return (struct rtf_monitor_mutex *)(void *)&mutex->state;
}

/* Inside the monitor. These two leave it. */
RTF_INLINE int rtf_monitor_mutex_take(struct rtf_monitor_mutex *state, uint32_t old_prio,
				      const struct timespec *deadline, rtf_caller_t caller)
{
	if (RTF_UNLIKELY(state->owner))
		return rtf_monitor_mutex_wait(state, old_prio, deadline);
	RTF_WRITE32(state->owner, caller->cookie);
	return rtf_monitor_release(&state->monitor, old_prio, caller);
}

RTF_INLINE int rtf_monitor_mutex_give(struct rtf_monitor_mutex *state, uint32_t old_prio,
				      rtf_caller_t caller)
{
	if (RTF_UNLIKELY(state->waiters.first))
		return rtf_monitor_mutex_hand_over(state, old_prio);
	RTF_WRITE32(state->owner, 0);
	return rtf_monitor_release(&state->monitor, old_prio, caller);
}

RTF_INLINE int rtf_monitor_mutex_acquire(struct rtf_monitor_mutex *state,
					 const struct timespec *deadline)
{
	return rtf_monitor_mutex_take(state, rtf_monitor_seize(&state->monitor), deadline, &rtf_self);
}

/* Here and in the unlock every call is a tail call, so that the fast path needs no stack frame. */
RTF_INLINE int rtf_monitor_mutex_lock_for(rtf_mutex_t *mutex, rtf_caller_t caller)
{
	struct rtf_monitor_mutex *state = rtf_monitor_mutex_of(mutex);
	uint32_t old_prio, ticket;

	if (RTF_UNLIKELY(!RTF_READ32(rtf_uprio_self_for(caller)->ready)))
		return rtf_monitor_mutex_open_and_lock(mutex);
	old_prio = rtf_monitor_raise(caller);
	if (RTF_UNLIKELY(!rtf_spin_draw(&state->monitor.spin, &ticket)))
		return rtf_monitor_mutex_await_and_take(state, old_prio, ticket);
	return rtf_monitor_mutex_take(state, old_prio, NULL, caller);
}

/* Safe outside the monitor: only the caller itself can change the answer. */
RTF_INLINE bool rtf_monitor_mutex_is_mine(struct rtf_monitor_mutex *state, rtf_caller_t caller)
{
	uint32_t owner = RTF_READ32(state->owner);

	return owner && owner == caller->cookie;
}

RTF_INLINE int rtf_monitor_mutex_unlock_for(rtf_mutex_t *mutex, rtf_caller_t caller)
{
	struct rtf_monitor_mutex *state = rtf_monitor_mutex_of(mutex);
	uint32_t old_prio, ticket;

	if (RTF_UNLIKELY(!rtf_monitor_mutex_is_mine(state, caller)))
		return EPERM;
	old_prio = rtf_monitor_raise(caller);
	if (RTF_UNLIKELY(!rtf_spin_draw(&state->monitor.spin, &ticket)))
		return rtf_monitor_mutex_await_and_give(state, old_prio, ticket);
	return rtf_monitor_mutex_give(state, old_prio, caller);
}

RTF_DEFINE_PATHS(monitor_mutex)

/*
 * A condition variable for any of the three. It belongs to the mutex that it was
 * initialised with, which every call is given and which must outlive it.
 */
typedef struct rtf_uprio_cond {
	union {
		unsigned char bytes[24];
		uint64_t align;
	} state;
	uint32_t variant;
	uint32_t reserved;
} rtf_uprio_cond_t;

int rtf_uprio_cond_init(rtf_uprio_cond_t *cond, rtf_mutex_t *mutex);
int rtf_uprio_cond_destroy(rtf_uprio_cond_t *cond);

/*
 * The caller holds @mutex before and after, also with ETIMEDOUT. @deadline may be
 * NULL. A return of 0 can be spurious, except with the monitor variant.
 */
int rtf_uprio_cond_wait(rtf_uprio_cond_t *cond, rtf_mutex_t *mutex,
			const struct timespec *deadline);
int rtf_uprio_cond_clockwait(rtf_uprio_cond_t *cond, rtf_mutex_t *mutex, clockid_t clock,
			     const struct timespec *deadline);

/* The caller has opened @mutex, and need not hold it. */
int rtf_uprio_cond_notify(rtf_uprio_cond_t *cond, rtf_mutex_t *mutex);
int rtf_uprio_cond_notify_all(rtf_uprio_cond_t *cond, rtf_mutex_t *mutex);

#endif /* RTFUTEX_UPRIO_H */
