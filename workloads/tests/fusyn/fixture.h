/* SPDX-License-Identifier: MIT */
/* Fulocks, and actors of CPU 0 that use them. */
#ifndef FL_FUSYN_FIXTURE_H
#define FL_FUSYN_FIXTURE_H

#include "tests/actor.h"

#define FULOCKS		"fulock fulock-pi fulock-pp fulock-kco fulock-pi-asym"
#define FAST_FULOCKS	"fulock fulock-pi fulock-pi-asym"
#define PI_FULOCKS	"fulock-pi fulock-kco fulock-pi-asym"

/* Above every actor. */
#define CEILING		60

static inline struct actor *new_user(int prio, rtf_mutex_t *mutex)
{
	return actor_open(actor_thread(prio, 0), mutex);
}

static inline struct actor *new_process(int prio, rtf_mutex_t *mutex)
{
	return actor_open(actor_process(prio, 0), mutex);
}

static inline struct actor *new_holder(int prio, rtf_mutex_t *mutex)
{
	struct actor *holder = new_user(prio, mutex);

	EXPECT_ERROR(0, actor_call(holder, rtf_mutex_lock, mutex));
	return holder;
}

static inline struct actor *new_waiter(int prio, rtf_mutex_t *mutex)
{
	return actor_block(new_user(prio, mutex), rtf_mutex_lock, mutex);
}

/* Like check_mutex(), with a mode. The ceiling lets the check itself take the mutex. */
static inline rtf_mutex_t *fulock_with_mode(enum rtf_variant variant, uint32_t flags, uint32_t mode)
{
	const struct rtf_mutex_attr attr = { variant, flags, CHECK_PRIO, mode };
	rtf_mutex_t *mutex = fl_alloc_shared(sizeof(*mutex));

	FL_MUST(rtf_mutex_init(mutex, &attr));
	return mutex;
}

static inline struct rtfutex_fulock_state fulock_state(rtf_mutex_t *mutex)
{
	struct rtfutex_fulock_state state;

	EXPECT_ERROR(0, rtf_fulock_query(mutex, &state));
	return state;
}

static inline int lock_briefly(rtf_mutex_t *mutex)
{
	const struct timespec deadline = fl_timespec(fl_now() + 2 * FL_MS);

	return rtf_mutex_timedlock(mutex, &deadline);
}

#endif /* FL_FUSYN_FIXTURE_H */
