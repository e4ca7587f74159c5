// SPDX-License-Identifier: MIT
/* Making the variant's mutex for one of the program's. */

#include "preload.h"

/* Static initialisers put the type there. */
_Static_assert(sizeof(struct handle) <= offsetof(pthread_mutex_t, __data.__kind),
	       "the handle would cover the type");

uint32_t ceiling_for(const struct request *request)
{
	if (request->protocol == PTHREAD_PRIO_PROTECT && request->ceiling <= RTFUTEX_PRIO_APP_MAX)
		return request->ceiling;
	if (settings.ceiling)
		return settings.ceiling;
	/* PCP could learn it, but only while the lock is free: a new user would wait unprotected. */
	return variant_has(RTF_NEEDS_CEILING) || VARIANT_IS_IN(PCP) ? RTFUTEX_PRIO_APP_MAX : 0;
}

/* librtfutex has no attribute for the robustness of the C library's mutexes. */
static int make_native_robust(struct lock *lock)
{
	pthread_mutexattr_t attr;

	if (is_protected(&lock->request))
		return ENOTSUP;
	if (variant_has(RTF_HAS_CEILING))
		refuse("the program asks for a robust mutex, and the C library has none with a ceiling");
	pthread_mutexattr_init(&attr);
	pthread_mutexattr_setrobust(&attr, PTHREAD_MUTEX_ROBUST);
	if (variant_has(RTF_INHERITS))
		pthread_mutexattr_setprotocol(&attr, PTHREAD_PRIO_INHERIT);
	return glibc.mutex_init(rtf_glibc_mutex(&lock->mutex), &attr);
}

static int build(struct lock *lock)
{
	const struct request *request = &lock->request;
	struct rtf_mutex_attr attr = {
		.variant = settings.variant,
		.flags = request->shared ? RTF_SHARED : RTF_UNTIL_EXIT,
		.ceiling = ceiling_for(request),
	};
	int err;

	if (VARIANT_IS_IN(FUSYN))
		attr.mode = request->unlock_mode | (request->robust ? 0 : RTF_FULOCK_NON_ROBUST);
	if (request->kco && variant_has(RTF_FAST_PATH))
		attr.variant = RTF_FULOCK_KCO;

	err = rtf_mutex_init(&lock->mutex, &attr);
	if (!err && request->robust && variant_has(RTF_LIBC_MUTEX))
		err = make_native_robust(lock);
	if (err)
		return err;
	/* fulock-kco inherits, and fulock must not start to. */
	if (request->kco && !variant_has(RTF_BOUNDED))
		rtf_fulock_of(&lock->mutex)->kind &= ~RTFUTEX_FULOCK_PI;

	/* Pairs with the acquire below. */
	__atomic_store_n(&shadow_of(lock)->built, true, __ATOMIC_RELEASE);
	return 0;
}

static void must_make(int err)
{
	if (err)
		refuse_error("make a mutex", err);
}

void lock_ensure_built(struct lock *lock)
{
	int saved;

	if (__atomic_load_n(&shadow_of(lock)->built, __ATOMIC_ACQUIRE))
		return;
	saved = errno;
	shadows_lock();
	if (!shadow_of(lock)->built)
		must_make(build(lock));
	shadows_unlock();
	errno = saved;
}

static int fill(struct lock *lock, const struct request *request, bool initialises)
{
	int err;

	lock->request = *request;
	lock->tracked = RECORDING || checks_owner(request) || !holder_can_be_found();
	err = build(lock);
	if (err)
		return err;
	if (RECORDING)
		lock->stay.tally = record_new_lock(self.call, MUTEX, initialises);
	lock_choose_paths(lock);
	return 0;
}

int lock_create(pthread_mutex_t *mutex, struct request *request, bool initialises)
{
	struct shadow *shadow;
	int saved = errno, err;

	check_request(request);
	shadows_lock();
	err = shadow_new(mutex, request->shared, false, &shadow);
	if (!err) {
		err = fill(&shadow->lock, request, initialises);
		if (err)
			shadow_disown(shadow);
		else
			handle_write((struct handle *)mutex, shadow);
	}
	shadows_unlock();
	errno = saved;
	return err;
}

struct lock *lock_of(pthread_mutex_t *mutex)
{
	struct shadow *shadow = handle_read((struct handle *)mutex);

	if (!shadow) {
		struct request request = { .type = mutex->__data.__kind & ATTR_TYPE };

		start();
		shadows_lock();
		if (!handle_read((struct handle *)mutex))
			must_make(lock_create(mutex, &request, false));
		shadows_unlock();
		shadow = handle_read((struct handle *)mutex);
	}
	return &shadow->lock;
}

/* A program may initialise a mutex again while it holds it, as is common after fork(). */
bool lock_dismantle(struct lock *lock)
{
	if (!shadow_of(lock)->built || !lock->mutex.variant || !rtf_mutex_destroy(&lock->mutex))
		return true;
	return !rtf_mutex_unlock(&lock->mutex) && !rtf_mutex_destroy(&lock->mutex);
}
