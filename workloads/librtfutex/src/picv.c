// SPDX-License-Identifier: MIT
/*
 * Condition variables with helpers.
 *
 * A waiter counts itself and reads the sequence while it holds the mutex. A signal
 * that finds the count above zero advances the sequence and calls the kernel, so a
 * waiter that is still on its way there does not go to sleep.
 */

#include <linux/futex.h>
#include <string.h>

#include "private.h"

/* In the count of waiters: a destroyer sleeps until it is zero. */
#define DESTROYING 0x80000000U

/* A process that was killed in a wait stays in a shared count for ever. */
#define SHARED_TIMEOUT_S 1

static int futex_op(const rtf_picv_cond_t *cond, int command)
{
	return cond->flags & RTF_SHARED ? command : command | FUTEX_PRIVATE_FLAG;
}

static int init_stock(rtf_picv_cond_t *cond)
{
	pthread_condattr_t attr;
	int err;

	cond->is_stock = true;
	pthread_condattr_init(&attr);
	if (cond->flags & RTF_SHARED)
		pthread_condattr_setpshared(&attr, PTHREAD_PROCESS_SHARED);
	err = pthread_cond_init(&cond->state.stock, &attr);
	pthread_condattr_destroy(&attr);
	return err;
}

int rtf_picv_cond_init(rtf_picv_cond_t *cond, unsigned int variant, uint32_t flags)
{
	int err;

	if ((variant != RTF_PICV && variant != RTF_CONDVAR) || flags & ~RTF_SHARED)
		return EINVAL;
	err = rtf_variant_available(variant);
	if (err)
		return err;

	memset(cond, 0, sizeof(*cond));
	cond->flags = flags;
	if (variant == RTF_CONDVAR)
		return init_stock(cond);
	if (flags & RTF_SHARED)
		cond->domain = rtf_domain_id();
	return 0;
}

/* A process never changes its domain, so asking once is enough. */
static uint32_t own_domain(void)
{
	static uint32_t id;

	if (!RTF_READ(id))
		RTF_WRITE(id, rtf_domain_id());
	return RTF_READ(id);
}

RTF_INLINE int enter(const rtf_picv_cond_t *cond)
{
	if (RTF_UNLIKELY(cond->domain) && cond->domain != own_domain())
		return EXDEV;
	return RTF_UNLIKELY(!rtf_self.cookie) ? rtf_thread_register() : 0;
}

int rtf_picv_cond_open(rtf_picv_cond_t *cond)
{
	return cond->is_stock ? 0 : enter(cond);
}

static int call(rtf_picv_cond_t *cond, int command, uint32_t value)
{
	long result = rtf_futex(&cond->state.picv.sequence, futex_op(cond, command), value,
				0, NULL, 0);

	return result < 0 ? -result : 0;
}

RTF_INLINE int wake(rtf_picv_cond_t *cond, int command)
{
	int err;

	/* The mutex orders this after the count of any waiter that the caller can know of. */
	if (!RTF_READ(cond->state.picv.waiters))
		return 0;
	err = enter(cond);
	if (err)
		return err;

	/* A waiter on its way may see the new sequence, return and free the variable. */
	command = futex_op(cond, command);
	/* Pairs with the kernel's read for a waiter, by way of the graph lock. */
	__atomic_fetch_add(&cond->state.picv.sequence, 1, __ATOMIC_RELEASE);
	rtf_futex(&cond->state.picv.sequence, command, 0, 0, NULL, 0);
	return 0;
}

int rtf_picv_cond_signal(rtf_picv_cond_t *cond)
{
	if (cond->is_stock)
		return pthread_cond_signal(&cond->state.stock);
	return wake(cond, RTFUTEX_PICV_SIGNAL);
}

int rtf_picv_cond_broadcast(rtf_picv_cond_t *cond)
{
	if (cond->is_stock)
		return pthread_cond_broadcast(&cond->state.stock);
	return wake(cond, RTFUTEX_PICV_BROADCAST);
}

/* The waiter's last access to the variable. */
static void stop_waiting(rtf_picv_cond_t *cond)
{
	uint32_t *waiters = &cond->state.picv.waiters;
	int op = futex_op(cond, FUTEX_WAKE);

	/* Pairs with the acquire in let_waiters_finish(). */
	if (__atomic_sub_fetch(waiters, 1, __ATOMIC_RELEASE) == DESTROYING)
		rtf_futex(waiters, op, 1, 0, NULL, 0);
}

struct wait {
	rtf_picv_cond_t *cond;
	rtf_mutex_t *mutex;
	uint32_t sequence;
	int op;
	const struct timespec *deadline;
};

static void on_cancel(void *arg)
{
	struct wait *wait = arg;

	/* This thread may have taken a wake-up that it will not act on. */
	if (RTF_READ(wait->cond->state.picv.sequence) != wait->sequence)
		wake(wait->cond, RTFUTEX_PICV_SIGNAL);
	stop_waiting(wait->cond);
	rtf_mutex_lock(wait->mutex);
}

static int sleep_cancellably(struct wait *wait)
{
	long result;
	int type;

	pthread_cleanup_push(on_cancel, wait);
	pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, &type);
	do {
		result = rtf_futex_timed(&wait->cond->state.picv.sequence, wait->op,
					 wait->sequence, wait->deadline, NULL, 0);
	} while (result == -EINTR);
	pthread_setcanceltype(type, NULL);
	pthread_cleanup_pop(0);
	return result == -EAGAIN ? 0 : -result;
}

static int wait_picv(rtf_picv_cond_t *cond, rtf_mutex_t *mutex, clockid_t clock,
		     const struct timespec *deadline)
{
	struct wait wait = { .cond = cond, .mutex = mutex, .deadline = deadline };
	int err = enter(cond);

	if (err)
		return err;
	wait.op = futex_op(cond, RTFUTEX_PICV_WAIT);
	if (clock == CLOCK_REALTIME)
		wait.op |= FUTEX_CLOCK_REALTIME;

	__atomic_fetch_add(&cond->state.picv.waiters, 1, __ATOMIC_RELAXED);
	wait.sequence = RTF_READ(cond->state.picv.sequence);
	err = rtf_mutex_unlock(mutex);
	if (err) {
		stop_waiting(cond);
		return err;
	}

	err = sleep_cancellably(&wait);
	stop_waiting(cond);
	return rtf_mutex_lock(mutex) ?: err;
}

static int wait_stock(rtf_picv_cond_t *cond, rtf_mutex_t *mutex, clockid_t clock,
		      const struct timespec *deadline)
{
	if (!(rtf_variant_traits(mutex->variant) & RTF_LIBC_MUTEX))
		return EINVAL;
	if (!deadline)
		return pthread_cond_wait(&cond->state.stock, rtf_glibc_mutex(mutex));
	return pthread_cond_clockwait(&cond->state.stock, rtf_glibc_mutex(mutex), clock, deadline);
}

int rtf_picv_cond_wait(rtf_picv_cond_t *cond, rtf_mutex_t *mutex)
{
	return (cond->is_stock ? wait_stock : wait_picv)(cond, mutex, CLOCK_MONOTONIC, NULL);
}

int rtf_picv_cond_clockwait(rtf_picv_cond_t *cond, rtf_mutex_t *mutex, clockid_t clock,
			    const struct timespec *deadline)
{
	if ((clock != CLOCK_MONOTONIC && clock != CLOCK_REALTIME) || !deadline ||
	    deadline->tv_nsec < 0 || deadline->tv_nsec >= 1000000000)
		return EINVAL;
	return (cond->is_stock ? wait_stock : wait_picv)(cond, mutex, clock, deadline);
}

int rtf_picv_cond_timedwait(rtf_picv_cond_t *cond, rtf_mutex_t *mutex,
			    const struct timespec *deadline)
{
	return rtf_picv_cond_clockwait(cond, mutex, CLOCK_MONOTONIC, deadline);
}

int rtf_picv_cond_add_helper(rtf_picv_cond_t *cond, pid_t tid)
{
	return cond->is_stock ? ENOTSUP : enter(cond) ?: call(cond, RTFUTEX_PICV_ADD_HELPER, tid);
}

int rtf_picv_cond_remove_helper(rtf_picv_cond_t *cond, pid_t tid)
{
	return cond->is_stock ? ENOTSUP : enter(cond) ?: call(cond, RTFUTEX_PICV_REMOVE_HELPER, tid);
}

/* POSIX lets a program destroy a variable as soon as it has woken the waiters. */
static int let_waiters_finish(rtf_picv_cond_t *cond)
{
	uint32_t *waiters = &cond->state.picv.waiters, seen;
	struct timespec limit, *deadline = NULL;
	long result = 0;

	if (cond->flags & RTF_SHARED) {
		clock_gettime(CLOCK_MONOTONIC, &limit);
		limit.tv_sec += SHARED_TIMEOUT_S;
		deadline = &limit;
	}
	/* Pairs with the release in stop_waiting(). */
	while ((seen = __atomic_or_fetch(waiters, DESTROYING, __ATOMIC_ACQUIRE)) != DESTROYING &&
	       result != -ETIMEDOUT)
		result = rtf_futex_timed(waiters, futex_op(cond, FUTEX_WAIT_BITSET), seen, deadline,
					 NULL, FUTEX_BITSET_MATCH_ANY);
	return __atomic_and_fetch(waiters, ~DESTROYING, __ATOMIC_ACQUIRE) ? EBUSY : 0;
}

int rtf_picv_cond_destroy(rtf_picv_cond_t *cond)
{
	if (cond->is_stock)
		return pthread_cond_destroy(&cond->state.stock);
	return enter(cond) ?: call(cond, RTFUTEX_PICV_DESTROY, 0) ?: let_waiters_finish(cond);
}
