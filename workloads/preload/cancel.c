// SPDX-License-Identifier: MIT
/*
 * Most variants' waits are no cancellation points, and cannot be left at just any
 * instruction. So a cancelled waiter is woken in the ordinary way, by a broadcast, and
 * acts on the request once it has its mutex back. The others see a spurious wake-up,
 * which also makes up for any signal that the cancelled one has used.
 *
 * One broadcast may come just before the waiter sleeps, and the canceller cannot wait
 * to see, since it may hold the mutex. A short-lived thread repeats it instead.
 */

#include <signal.h>

#include "preload.h"

static const struct timespec pause_between = { .tv_nsec = 1000000 };

static bool may_be_cancelled(void)
{
	int state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
	pthread_setcancelstate(state, NULL);
	return state == PTHREAD_CANCEL_ENABLE;
}

/*
 * Returns false if nobody will come to wake the caller: the canceller is still on its way,
 * or the thread is in its cleanup handlers. One reference is for a canceller to take.
 */
bool cancel_arm(struct cond *cond)
{
	shadow_get(shadow_of(cond), 2);
	/* Either we see the flag, or pthread_cancel() sees the variable. */
	__atomic_store_n(&self.waiting, cond, __ATOMIC_SEQ_CST);
	if (!__atomic_load_n(&self.cancelled, __ATOMIC_SEQ_CST) || !may_be_cancelled())
		return true;

	cancel_disarm(cond);
	return false;
}

/* Returns whether a canceller has come meanwhile. */
bool cancel_disarm(struct cond *cond)
{
	bool came = !__atomic_exchange_n(&self.waiting, NULL, __ATOMIC_SEQ_CST);

	if (came)
		__atomic_fetch_sub(&cond->cancelled, 1, __ATOMIC_RELAXED);
	shadow_put(shadow_of(cond), came ? 1 : 2);
	return came;
}

static void *keep_waking(void *arg)
{
	struct cond *cond = arg;

	do {
		cond_wake(cond, true);
		nanosleep(&pause_between, NULL);
	} while (RTF_READ(cond->cancelled) > 0);
	shadow_put(shadow_of(cond), 1);
	return NULL;
}

/* Without a thread to spare. The waiter had no further to go than into the kernel. */
static void wake_for_a_while(struct cond *cond)
{
	for (int ms = 0; ms < STUCK_AFTER_MS / 10 && RTF_READ(cond->cancelled) > 0; ms++) {
		cond_wake(cond, true);
		pause_briefly();
	}
	shadow_put(shadow_of(cond), 1);
}

static void start_waker(struct cond *cond)
{
	pthread_attr_t attr;
	pthread_t waker;
	sigset_t all;
	int err;

	sigfillset(&all);
	pthread_attr_init(&attr);
	pthread_attr_setdetachstate(&attr, PTHREAD_CREATE_DETACHED);
	err = pthread_attr_setsigmask_np(&attr, &all) ?:
	      glibc.create(&waker, &attr, keep_waking, cond);
	if (err)
		wake_for_a_while(cond);
	pthread_attr_destroy(&attr);
}

/* Initial-exec storage lies at the same distance from every thread's descriptor. */
static struct self *self_of(pthread_t thread)
{
	return (struct self *)((uintptr_t)thread + ((uintptr_t)&self - (uintptr_t)pthread_self()));
}

int pthread_cancel(pthread_t thread)
{
	struct self *target = self_of(thread);
	struct cond *cond;
	int err;

	start();
	/* Beforehand, since a detached thread's storage may be gone afterwards. */
	__atomic_store_n(&target->cancelled, true, __ATOMIC_SEQ_CST);
	cond = __atomic_exchange_n(&target->waiting, NULL, __ATOMIC_SEQ_CST);
	err = glibc.cancel(thread);
	if (cond) {
		__atomic_fetch_add(&cond->cancelled, 1, __ATOMIC_RELAXED);
		start_waker(cond);
	}
	return err;
}
