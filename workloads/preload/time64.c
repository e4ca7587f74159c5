// SPDX-License-Identifier: MIT
/* What a 32-bit program calls if it was built with _TIME_BITS=64. */

#include "preload.h"

#if __TIMESIZE == 32 && !defined(__USE_TIME_BITS64)

struct time64 {
	int64_t seconds;
	int32_t ns;
	int32_t padding;
};

static struct deadline narrow(clockid_t clock, const struct time64 *time)
{
	int64_t seconds = time->seconds < 0 ? 0 : time->seconds;

	return (struct deadline){ clock, { seconds < INT32_MAX ? seconds : INT32_MAX, time->ns } };
}

#define ENTRY(name, ...) int name(__VA_ARGS__); int name(__VA_ARGS__)

ENTRY(__pthread_mutex_timedlock64, pthread_mutex_t *mutex, const struct time64 *time)
{
	NOTE_CALL();
	return mutex_lock_until(mutex, narrow(CLOCK_REALTIME, time));
}

ENTRY(__pthread_mutex_clocklock64, pthread_mutex_t *mutex, clockid_t clock,
      const struct time64 *time)
{
	NOTE_CALL();
	return mutex_lock_until(mutex, narrow(clock, time));
}

ENTRY(__pthread_cond_timedwait64, pthread_cond_t *cond, pthread_mutex_t *mutex,
      const struct time64 *time)
{
	struct deadline deadline = narrow(cond_clock(cond), time);

	NOTE_CALL();
	return cond_wait_until(cond, mutex, &deadline);
}

ENTRY(__pthread_cond_clockwait64, pthread_cond_t *cond, pthread_mutex_t *mutex, clockid_t clock,
      const struct time64 *time)
{
	struct deadline deadline = narrow(clock, time);

	NOTE_CALL();
	return cond_wait_until(cond, mutex, &deadline);
}

#define RWLOCK_ENTRIES(verb, kind) \
	ENTRY(__pthread_rwlock_timed##verb##64, pthread_rwlock_t *lock, const struct time64 *time) \
	{ \
		struct deadline deadline = narrow(CLOCK_REALTIME, time); \
		\
		return unreplaced_take(kind, lock, &deadline, THIS_CALL); \
	} \
	ENTRY(__pthread_rwlock_clock##verb##64, pthread_rwlock_t *lock, clockid_t clock, \
	      const struct time64 *time) \
	{ \
		struct deadline deadline = narrow(clock, time); \
		\
		return unreplaced_take(kind, lock, &deadline, THIS_CALL); \
	}
RWLOCK_ENTRIES(rdlock, READING)
RWLOCK_ENTRIES(wrlock, WRITING)

ENTRY(__sem_timedwait64, sem_t *semaphore, const struct time64 *time)
{
	struct deadline deadline = narrow(CLOCK_REALTIME, time);

	return semaphore_take(semaphore, &deadline, THIS_CALL);
}

ENTRY(__sem_clockwait64, sem_t *semaphore, clockid_t clock, const struct time64 *time)
{
	struct deadline deadline = narrow(clock, time);

	return semaphore_take(semaphore, &deadline, THIS_CALL);
}

#endif
