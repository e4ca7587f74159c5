// SPDX-License-Identifier: MIT
/* The mutex on deterministic futexes. The kernel sets the waiters bit and hands over. */

#include "detfutex.h"

RTF_ASSERT_FITS(struct rtf_detfutex);

int rtf_detfutex_lock_slow(rtf_mutex_t *mutex, const struct timespec *deadline)
{
	int op = rtf_det_op(RTFUTEX_DETFUTEX_LOCK, mutex->flags);
	long result = -rtf_det_enter(mutex->flags);

	if (result)
		return -result;
	do {
		result = rtf_futex_timed(&rtf_detfutex_state(mutex)->word, op, 0, deadline, NULL, 0);
	} while (result == -EINTR || result == -EAGAIN);
	return -result;
}

int rtf_detfutex_unlock_slow(rtf_mutex_t *mutex)
{
	if (!rtf_detfutex_area()->tid)
		return EPERM;
	return -rtf_det_call(&rtf_detfutex_state(mutex)->word, RTFUTEX_DETFUTEX_UNLOCK,
			     mutex->flags, NULL);
}

static int detfutex_init(rtf_mutex_t *mutex, const struct rtf_mutex_attr *attr)
{
	(void)mutex;
	return attr->mode ? EINVAL : 0;
}

static int detfutex_destroy(rtf_mutex_t *mutex)
{
	return RTF_READ(rtf_detfutex_state(mutex)->word) ? EBUSY : 0;
}

/* A thread that may not share must learn so now, and not when it has to hand over. */
static int detfutex_open(rtf_mutex_t *mutex)
{
	return rtf_det_enter(mutex->flags);
}

static int detfutex_trylock(rtf_mutex_t *mutex)
{
	return rtf_det_enter(mutex->flags) ?: rtf_detfutex_take(mutex, &rtf_self) ? 0 : EBUSY;
}

static int detfutex_timedlock(rtf_mutex_t *mutex, const struct timespec *deadline)
{
	return rtf_detfutex_take(mutex, &rtf_self) ? 0 : rtf_detfutex_lock_slow(mutex, deadline);
}

const struct rtf_mutex_ops rtf_detfutex_ops = {
	.family = RTFUTEX_DETFUTEX,
	.any_domain = true,
	.init = detfutex_init,
	.destroy = detfutex_destroy,
	.open = detfutex_open,
	.trylock = detfutex_trylock,
	.timedlock = detfutex_timedlock,
};
