// SPDX-License-Identifier: MIT
/* The functions of rtfutex_np.h. */

#include <string.h>

#include "preload.h"

_Static_assert(PTHREAD_MUTEX_AUTO_NP == RTF_FULOCK_AUTO &&
	       PTHREAD_MUTEX_SERIAL_NP == RTF_FULOCK_SERIALIZED &&
	       PTHREAD_MUTEX_PARALLEL_NP == RTF_FULOCK_PARALLEL, "modes are passed on as they are");

static int get_bits(const pthread_mutexattr_t *attr, int mask)
{
	int bits;

	memcpy(&bits, attr, sizeof(bits));
	return bits & mask;
}

static int set_bits(pthread_mutexattr_t *attr, int mask, int value)
{
	int bits = get_bits(attr, ~mask) | value;

	memcpy(attr, &bits, sizeof(bits));
	return 0;
}

/* The C library's versions of these two take our bits for a part of the type. */
int pthread_mutexattr_settype(pthread_mutexattr_t *attr, int type)
{
	return type & ~ATTR_TYPE ? EINVAL : set_bits(attr, ATTR_TYPE, type);
}

int pthread_mutexattr_gettype(const pthread_mutexattr_t *attr, int *type)
{
	*type = get_bits(attr, ATTR_TYPE);
	return 0;
}

static bool is_mode(int mode)
{
	return mode >= PTHREAD_MUTEX_AUTO_NP && mode <= PTHREAD_MUTEX_PARALLEL_NP;
}

int pthread_mutexattr_setserial_np(pthread_mutexattr_t *attr, int mode)
{
	return is_mode(mode) ? set_bits(attr, ATTR_UNLOCK_MODE, mode << ATTR_UNLOCK_SHIFT) : EINVAL;
}

int pthread_mutexattr_getserial_np(const pthread_mutexattr_t *attr, int *mode)
{
	*mode = get_bits(attr, ATTR_UNLOCK_MODE) >> ATTR_UNLOCK_SHIFT;
	return 0;
}

int pthread_mutex_setserial_np(pthread_mutex_t *mutex, int mode)
{
	struct lock *lock = (NOTE_CALL(), lock_of(mutex));

	if (!is_mode(mode))
		return EINVAL;
	if (!grant(VARIANT_IS_IN(FUSYN), "an unlock mode", "fulock"))
		return 0;
	lock->request.unlock_mode = mode;
	return rtf_fulock_set_unlock_mode(&lock->mutex, mode);
}

int pthread_mutexattr_setfast_np(pthread_mutexattr_t *attr, int fast)
{
	return set_bits(attr, ATTR_KCO, fast ? 0 : ATTR_KCO);
}

int pthread_mutexattr_getfast_np(const pthread_mutexattr_t *attr, int *fast)
{
	*fast = !get_bits(attr, ATTR_KCO);
	return 0;
}

int pthread_mutex_getconsistency_np(pthread_mutex_t *mutex, int *state)
{
	struct lock *lock = (NOTE_CALL(), lock_of(mutex));
	struct rtfutex_fulock_state found;

	if (!lock->request.robust)
		return EINVAL;
	*state = RTF_READ(lock->health);
	/* Only a fulock can tell of a death before the next owner has come. */
	if (*state == PTHREAD_MUTEX_HEALTHY_NP && !rtf_fulock_query(&lock->mutex, &found) &&
	    found.health == RTFUTEX_FULOCK_OWNER_DIED)
		*state = PTHREAD_MUTEX_DEAD_OWNER_NP;
	return 0;
}

int pthread_mutex_setconsistency_np(pthread_mutex_t *mutex, int state)
{
	struct lock *lock = (NOTE_CALL(), lock_of(mutex));

	if (RTF_READ(lock->health) != PTHREAD_MUTEX_DEAD_OWNER_NP ||
	    (state != PTHREAD_MUTEX_HEALTHY_NP && state != PTHREAD_MUTEX_NOT_RECOVERABLE_NP))
		return EINVAL;
	if (!lock_is_mine(lock))
		return EPERM;
	RTF_WRITE(lock->health, state);
	if (state == PTHREAD_MUTEX_HEALTHY_NP)
		return 0;
	lock->depth = 1;
	return lock_release(lock);
}

static bool has_helpers(void)
{
	start();
	return grant(settings.variant == RTF_PICV, "a condition's helpers", "picv");
}

int pthread_cond_helpers_add_np(pthread_cond_t *cond, pid_t tid)
{
	return has_helpers() ? rtf_picv_cond_add_helper(&cond_of(cond)->picv, tid) : 0;
}

int pthread_cond_helpers_del_np(pthread_cond_t *cond, pid_t tid)
{
	return has_helpers() ? rtf_picv_cond_remove_helper(&cond_of(cond)->picv, tid) : 0;
}
