// SPDX-License-Identifier: MIT
/* Fulocks: everything but the fast paths. */

#include "fusyn_private.h"

RTF_ASSERT_FITS(struct rtf_fulock);

static bool is_fulock(const rtf_mutex_t *mutex)
{
	return RTF_LISTED_IN(RTF_FUSYN_VARIANTS, mutex->variant);
}

static bool has_fast_path(rtf_mutex_t *mutex)
{
	return !(rtf_fulock_of(mutex)->kind & RTFUTEX_FULOCK_KCO);
}

/* A thread that never opened a mutex, such as the child of a fork(), does so here. */
static int join(rtf_mutex_t *mutex)
{
	return RTF_UNLIKELY(!rtf_self.cookie) ? rtf_mutex_open(mutex) : 0;
}

static int command(rtf_mutex_t *mutex, int number, void *result, uint32_t mode)
{
	struct rtf_fulock *lock = rtf_fulock_of(mutex);

	return join(mutex) ?: -rtf_futex(lock, fusyn_op(number, mutex->flags, CLOCK_MONOTONIC),
					 lock->kind, 0, result, mode);
}

/*
 * The kernel's fulocks are always robust. A non-robust one passes the death on, so
 * that every waiter ends up here, and then acts as if the dead thread still held it.
 */
static bool hides_death(rtf_mutex_t *mutex, int err)
{
	if (err != EOWNERDEAD || rtf_fulock_of(mutex)->robust)
		return false;
	command(mutex, RTFUTEX_FULOCK_UNLOCK, NULL, RTF_FULOCK_SERIALIZED);
	return true;
}

/* Not inlined, so that a backtrace says why the thread is stuck. */
static __attribute__((noinline)) int wait_for_dead_owner(clockid_t clock,
							 const struct timespec *deadline)
{
	uint32_t never = 0;

	while (rtf_futex_timed(&never, fusyn_op(FUTEX_WAIT_BITSET, 0, clock), 0, deadline, NULL,
			       FUTEX_BITSET_MATCH_ANY) != -ETIMEDOUT)
		;
	return ETIMEDOUT;
}

static int lock_in_kernel(rtf_mutex_t *mutex, clockid_t clock, const struct timespec *deadline)
{
	struct rtf_fulock *lock = rtf_fulock_of(mutex);
	int op = fusyn_op(RTFUTEX_FULOCK_LOCK, mutex->flags, clock);
	int err = join(mutex);

	if (err)
		return err;
	do
		err = -rtf_futex_timed(lock, op, lock->kind, deadline, NULL, 0);
	while (err == EINTR);
	return hides_death(mutex, err) ? wait_for_dead_owner(clock, deadline) : err;
}

int rtf_fulock_kco_lock(rtf_mutex_t *mutex)
{
	return lock_in_kernel(mutex, CLOCK_MONOTONIC, NULL);
}

int rtf_fulock_kco_unlock(rtf_mutex_t *mutex)
{
	return command(mutex, RTFUTEX_FULOCK_UNLOCK, NULL,
		       RTF_READ(rtf_fulock_of(mutex)->unlock_mode));
}

int rtf_fulock_asym_unlock_slow(rtf_mutex_t *mutex)
{
	return rtf_fulock_unlock(mutex);
}

int rtf_fulock_asym_stored(void)
{
	return -rtf_futex(NULL, RTFUTEX_FULOCK_STORED, RTFUTEX_FULOCK_ASYM, 0, NULL, 0);
}

int rtf_fulock_clocklock(rtf_mutex_t *mutex, clockid_t clock, const struct timespec *deadline)
{
	if (!is_fulock(mutex) || !fusyn_valid_deadline(clock, deadline))
		return EINVAL;
	if (has_fast_path(mutex) && rtf_fulock_fast_lock(mutex, &rtf_self))
		return 0;
	return lock_in_kernel(mutex, clock, deadline);
}

int rtf_fulock_unlock_with(rtf_mutex_t *mutex, unsigned int mode)
{
	if (!is_fulock(mutex) || mode > RTF_FULOCK_PARALLEL)
		return EINVAL;
	if (has_fast_path(mutex) && rtf_fulock_fast_unlock(mutex, &rtf_self))
		return 0;
	return command(mutex, RTFUTEX_FULOCK_UNLOCK, NULL, mode);
}

int rtf_fulock_set_unlock_mode(rtf_mutex_t *mutex, unsigned int mode)
{
	if (!is_fulock(mutex) || mode > RTF_FULOCK_PARALLEL)
		return EINVAL;
	RTF_WRITE(rtf_fulock_of(mutex)->unlock_mode, mode);
	return 0;
}

int rtf_fulock_heal(rtf_mutex_t *mutex)
{
	return is_fulock(mutex) ? command(mutex, RTFUTEX_FULOCK_HEAL, NULL, 0) : EINVAL;
}

int rtf_fulock_abandon(rtf_mutex_t *mutex)
{
	return is_fulock(mutex) ? command(mutex, RTFUTEX_FULOCK_ABANDON, NULL, 0) : EINVAL;
}

int rtf_fulock_query(rtf_mutex_t *mutex, struct rtfutex_fulock_state *state)
{
	return is_fulock(mutex) ? command(mutex, RTFUTEX_FULOCK_QUERY, state, 0) : EINVAL;
}

int rtf_fulock_set_ceiling(rtf_mutex_t *mutex, unsigned int ceiling, unsigned int *old)
{
	uint32_t before;
	int err;

	if (mutex->variant != RTF_FULOCK_PP || !ceiling || ceiling > RTFUTEX_PRIO_APP_MAX)
		return EINVAL;
	err = join(mutex);
	if (err)
		return err;

	before = __atomic_exchange_n(&rtf_fulock_of(mutex)->shared.ceiling, ceiling,
				     __ATOMIC_RELAXED);
	if (old)
		*old = before;
	return command(mutex, RTFUTEX_FULOCK_NEW_CEILING, NULL, 0);
}

static uint32_t kind_of(uint32_t variant)
{
	switch (variant) {
	case RTF_FULOCK_PI:
		return RTFUTEX_FULOCK_PI;
	case RTF_FULOCK_PI_ASYM:
		return RTFUTEX_FULOCK_PI | RTFUTEX_FULOCK_ASYM;
	case RTF_FULOCK_PP:
		return RTFUTEX_FULOCK_PP | RTFUTEX_FULOCK_KCO;
	case RTF_FULOCK_KCO:
		return RTFUTEX_FULOCK_PI | RTFUTEX_FULOCK_KCO;
	default:
		return 0;
	}
}

static int fulock_init(rtf_mutex_t *mutex, const struct rtf_mutex_attr *attr)
{
	struct rtf_fulock *lock = rtf_fulock_of(mutex);

	lock->kind = kind_of(attr->variant);
	lock->shared.ceiling = attr->ceiling;
	lock->robust = !(attr->mode & RTF_FULOCK_NON_ROBUST);
	return rtf_fulock_set_unlock_mode(mutex, attr->mode & ~RTF_FULOCK_NON_ROBUST);
}

/* The kernel keeps nothing for a fulock that is neither held nor waited for. */
static int fulock_destroy(rtf_mutex_t *mutex)
{
	struct rtfutex_fulock_state state;

	if (!(RTF_READ(rtf_fulock_of(mutex)->shared.word) & ~RTFUTEX_FULOCK_WORD_KERNEL))
		return 0;
	return rtf_fulock_query(mutex, &state) ?: state.locked || state.waiters ? EBUSY : 0;
}

/* Only the kernel can tell whether the owner in the word is alive. */
static int fulock_trylock(rtf_mutex_t *mutex)
{
	int err;

	if (has_fast_path(mutex) && rtf_fulock_fast_lock(mutex, &rtf_self))
		return 0;
	err = command(mutex, RTFUTEX_FULOCK_TRYLOCK, NULL, 0);
	return hides_death(mutex, err) ? EBUSY : err;
}

static int fulock_timedlock(rtf_mutex_t *mutex, const struct timespec *deadline)
{
	return rtf_fulock_clocklock(mutex, CLOCK_MONOTONIC, deadline);
}

#define FULOCK_OPS { \
	.family = RTFUTEX_FUSYN, \
	.init = fulock_init, \
	.destroy = fulock_destroy, \
	.trylock = fulock_trylock, \
	.timedlock = fulock_timedlock, \
}

const struct rtf_mutex_ops rtf_fulock_ops = FULOCK_OPS;
const struct rtf_mutex_ops rtf_fulock_kco_ops = FULOCK_OPS;
const struct rtf_mutex_ops rtf_fulock_asym_ops = FULOCK_OPS;
