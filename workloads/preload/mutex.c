// SPDX-License-Identifier: MIT
/* The pthread_mutex_*() functions. */

#include <string.h>

#include "preload.h"

static struct request request_of(const pthread_mutexattr_t *attr)
{
	struct request request = { 0 };
	int bits, shared, robust;

	if (!attr)
		return request;
	memcpy(&bits, attr, sizeof(bits));
	pthread_mutexattr_getpshared(attr, &shared);
	pthread_mutexattr_getrobust(attr, &robust);
	pthread_mutexattr_getprotocol(attr, &request.protocol);
	pthread_mutexattr_getprioceiling(attr, &request.ceiling);
	request.type = bits & ATTR_TYPE;
	request.unlock_mode = (bits & ATTR_UNLOCK_MODE) >> ATTR_UNLOCK_SHIFT;
	request.kco = bits & ATTR_KCO;
	request.shared = shared == PTHREAD_PROCESS_SHARED;
	request.robust = robust == PTHREAD_MUTEX_ROBUST;
	return request;
}

int pthread_mutex_init(pthread_mutex_t *mutex, const pthread_mutexattr_t *attr)
{
	struct request request = request_of(attr);

	start();
	memset(mutex, 0, sizeof(*mutex));
	NOTE_CALL();
	return lock_create(mutex, &request, true);
}

int pthread_mutex_destroy(pthread_mutex_t *mutex)
{
	struct shadow *shadow = handle_read((struct handle *)mutex);

	if (!shadow)
		return 0;
	/* A condition variable may still refer to it. Then it goes with the last of those. */
	if (shadow->built && RTF_READ(shadow->refs) == 1 && !shadow->lock.request.robust &&
	    rtf_mutex_destroy(&shadow->lock.mutex) == EBUSY)
		return EBUSY;
	handle_write((struct handle *)mutex, NULL);
	shadow_disown(shadow);
	return 0;
}

/* What is read through the pointer depends on it, which orders it after handle_write(). */
static inline struct lock *private_lock(pthread_mutex_t *mutex)
{
	return (struct lock *)RTF_READ(((struct handle *)mutex)->own);
}

static __attribute__((noinline)) int lock_slowly(pthread_mutex_t *mutex)
{
	NOTE_CALL();
	return lock_acquire(lock_of(mutex));
}

static __attribute__((noinline)) int unlock_slowly(pthread_mutex_t *mutex)
{
	NOTE_CALL();
	return lock_release(lock_of(mutex));
}

/* GCC would load the address elsewhere, and then move it to the register for tail calls. */
RTF_INLINE int jump(int (*path)(pthread_mutex_t *, struct lock *), pthread_mutex_t *mutex,
		    struct lock *lock)
{
#ifdef __aarch64__
	register __typeof__(path) target __asm__("x16") = path;

	__asm__("" : "+r"(target));
	path = target;
#endif
	return path(mutex, lock);
}

int pthread_mutex_lock(pthread_mutex_t *mutex)
{
	struct lock *lock = private_lock(mutex);

	return RTF_UNLIKELY(!lock) ? lock_slowly(mutex) : jump(lock->lock, mutex, lock);
}

int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
	struct lock *lock = private_lock(mutex);

	return RTF_UNLIKELY(!lock) ? unlock_slowly(mutex) : jump(lock->unlock, mutex, lock);
}

int pthread_mutex_trylock(pthread_mutex_t *mutex)
{
	NOTE_CALL();
	return lock_try(lock_of(mutex));
}

int mutex_lock_until(pthread_mutex_t *mutex, struct deadline deadline)
{
	return deadline_has_clock(&deadline) ? lock_until(lock_of(mutex), &deadline) : EINVAL;
}

int pthread_mutex_timedlock(pthread_mutex_t *mutex, const struct timespec *time)
{
	NOTE_CALL();
	return mutex_lock_until(mutex, (struct deadline){ CLOCK_REALTIME, *time });
}

int pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clock, const struct timespec *time)
{
	NOTE_CALL();
	return mutex_lock_until(mutex, (struct deadline){ clock, *time });
}

int pthread_mutex_consistent(pthread_mutex_t *mutex)
{
	return pthread_mutex_setconsistency_np(mutex, PTHREAD_MUTEX_HEALTHY_NP);
}

/* The header redirects this older name, which programs built before glibc 2.34 still call. */
int older_consistent(pthread_mutex_t *mutex) __asm__("pthread_mutex_consistent_np");
int older_consistent(pthread_mutex_t *mutex)
{
	return pthread_mutex_consistent(mutex);
}

int pthread_mutex_getprioceiling(const pthread_mutex_t *mutex, int *ceiling)
{
	const struct shadow *shadow = handle_read((const struct handle *)mutex);

	if (!shadow || shadow->lock.request.protocol != PTHREAD_PRIO_PROTECT)
		return EINVAL;
	*ceiling = RTF_READ(shadow->lock.request.ceiling);
	return 0;
}

static int change_ceiling(struct lock *lock, int ceiling)
{
	if (lock->request.type == PTHREAD_MUTEX_ERRORCHECK && lock_is_mine(lock))
		return EDEADLK;
	lock_ensure_built(lock);
	if (settings.variant == RTF_PRIO_PROTECT)
		return protected_set_ceiling(lock, ceiling);
	if (grant(settings.variant == RTF_FULOCK_PP, "a ceiling that can change", "fulock-pp"))
		return rtf_fulock_set_ceiling(&lock->mutex, ceiling, NULL);
	return 0;
}

int pthread_mutex_setprioceiling(pthread_mutex_t *mutex, int ceiling, int *old)
{
	struct lock *lock;
	int err;

	NOTE_CALL();
	lock = lock_of(mutex);
	if (lock->request.protocol != PTHREAD_PRIO_PROTECT || ceiling < 1 ||
	    ceiling > RTFUTEX_PRIO_APP_MAX)
		return EINVAL;
	err = change_ceiling(lock, ceiling);
	if (err)
		return err;
	ceiling = __atomic_exchange_n(&lock->request.ceiling, ceiling, __ATOMIC_RELAXED);
	/* The C library lets it be NULL, although its header says otherwise. */
	if (RTF_READ(old))
		*old = ceiling;
	return 0;
}
