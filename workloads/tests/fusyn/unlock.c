// SPDX-License-Identifier: MIT
/* The unlock modes. The check outranks every waiter, so none runs until it sleeps. */

#include <stdlib.h>

#include "tests/fusyn/puppet.h"

#define ROUNDS		50
#define RIVALS		4

/* Whether the caller, having unlocked, gets back in ahead of a waiter at @prio. */
static bool can_be_stolen(rtf_mutex_t *mutex, int prio)
{
	struct puppet *waiter;
	int err;

	EXPECT_ERROR(0, rtf_mutex_lock(mutex));
	waiter = puppet_waiting(prio, mutex);
	EXPECT_ERROR(0, rtf_mutex_unlock(mutex));
	err = rtf_mutex_trylock(mutex);
	if (err != EBUSY)
		EXPECT_ERROR(0, err ?: rtf_mutex_unlock(mutex));

	EXPECT_ERROR(0, puppet_result(waiter));
	EXPECT_ERROR(0, puppet_do(waiter, rtf_mutex_unlock, mutex));
	return !err;
}

CHECK(fusyn_unlock_modes, .variants = FULOCKS)
{
	rtf_mutex_t *mutex = fulock_with_mode(variant, 0, RTF_FULOCK_AUTO);

	EXPECT(!can_be_stolen(mutex, 10), "automatic mode let a real-time waiter be passed");
	EXPECT(can_be_stolen(mutex, 0), "automatic mode serialized for a time-sharing waiter");
	EXPECT_ERROR(0, rtf_fulock_set_unlock_mode(mutex, RTF_FULOCK_SERIALIZED));
	EXPECT(!can_be_stolen(mutex, 0), "a serialized unlock was stolen");
	EXPECT_ERROR(0, rtf_fulock_set_unlock_mode(mutex, RTF_FULOCK_PARALLEL));
	EXPECT(can_be_stolen(mutex, 10), "a parallel unlock did not free the mutex");
}

struct heist {
	rtf_mutex_t *mutex;
	volatile int tries, thefts;
	volatile bool on, over;
};

static void *steal(void *arg)
{
	struct heist *heist = arg;

	FL_MUST(rtf_mutex_open(heist->mutex));
	while (!heist->over) {
		if (!heist->on) {
			fl_sleep(100 * FL_US);
		} else if (!rtf_mutex_trylock(heist->mutex)) {
			heist->thefts++;
			FL_MUST(rtf_mutex_unlock(heist->mutex));
		}
		heist->tries++;
		fl_relax();
	}
	return NULL;
}

static void let_thief_try(struct heist *heist)
{
	for (int enough = heist->tries + 3; heist->tries < enough;)
		fl_relax();
}

/* The paper's Figure 2, with a thief that even outranks the waiter. The control is parallel. */
CHECK(fusyn_serialized_unlock_is_never_stolen, .variants = FULOCKS, .controls = "none", .cpus = 2,
      .extended = true)
{
	unsigned int mode = variant ? RTF_FULOCK_SERIALIZED : RTF_FULOCK_PARALLEL;
	struct puppet *waiter = puppet_thread(10);
	struct heist heist = { 0 };
	pthread_t thief;

	if (rtf_variant_available(RTF_FULOCK))
		check_skip("the running kernel does not have fulocks");
	heist.mutex = fulock_with_mode(variant ?: RTF_FULOCK_PI, 0, RTF_FULOCK_AUTO);
	thief = fl_spawn(50, 1, steal, &heist);
	/* Opening may need a kernel lock that is held on this CPU, so do not spin yet. */
	EXPECT_SOON(heist.tries, "the thief never started");

	for (int round = 0; round < ROUNDS; round++) {
		EXPECT_ERROR(0, rtf_mutex_lock(heist.mutex));
		puppet_begin(waiter, rtf_mutex_lock, heist.mutex);
		heist.on = true;
		let_thief_try(&heist);
		EXPECT_ERROR(0, rtf_fulock_unlock_with(heist.mutex, mode));
		let_thief_try(&heist);
		heist.on = false;
		let_thief_try(&heist);
		EXPECT(!heist.thefts, "stolen in round %d", round);
		EXPECT_ERROR(0, puppet_result(waiter));
		EXPECT_ERROR(0, puppet_do(waiter, rtf_mutex_unlock, heist.mutex));
	}
	heist.over = true;
	pthread_join(thief, NULL);
}

CHECK(fusyn_passed_waiter_keeps_its_place, .variants = FULOCKS, .extended = true)
{
	rtf_mutex_t *mutex = fulock_with_mode(variant, 0, RTF_FULOCK_PARALLEL);
	struct puppet *first, *second;

	EXPECT_ERROR(0, rtf_mutex_lock(mutex));
	first = puppet_waiting(10, mutex);
	second = puppet_waiting(10, mutex);
	EXPECT_ERROR(0, rtf_mutex_unlock(mutex));
	EXPECT_ERROR(0, rtf_mutex_lock(mutex));
	EXPECT_SOON(check_asleep(first->tid), "the waiter that lost never slept again");

	EXPECT_ERROR(0, rtf_mutex_unlock(mutex));
	EXPECT_ERROR(0, puppet_result(first));
	EXPECT_ERROR(0, puppet_do(first, rtf_mutex_unlock, mutex));
	EXPECT_ERROR(0, puppet_result(second));
}

/* The check passes two waiters on the fast path, unseen, and then blocks on the second. */
CHECK(fusyn_cycle_behind_a_stolen_lock, .variants = FAST_FULOCKS, .extended = true)
{
	rtf_mutex_t *stolen = fulock_with_mode(variant, 0, RTF_FULOCK_PARALLEL);
	rtf_mutex_t *other = fulock_with_mode(variant, 0, RTF_FULOCK_PARALLEL);
	struct timespec deadline;
	struct puppet *first;

	EXPECT_ERROR(0, rtf_mutex_lock(stolen));
	first = puppet_waiting(20, stolen);
	puppet_begin(puppet_holding(10, other), rtf_mutex_lock, stolen);
	EXPECT_ERROR(0, rtf_mutex_unlock(stolen));
	EXPECT_ERROR(0, rtf_mutex_lock(stolen));

	deadline = fl_timespec(fl_now() + check_timeout());
	EXPECT_ERROR(EDEADLK, rtf_mutex_timedlock(other, &deadline));
	EXPECT_ERROR(0, rtf_mutex_unlock(stolen));
	EXPECT_ERROR(0, puppet_result(first));
}

struct melee {
	rtf_mutex_t *mutex;
	volatile int inside;
	int seeds;
};

static void *fight(void *arg)
{
	struct melee *melee = arg;
	unsigned int seed = __atomic_add_fetch(&melee->seeds, 1, __ATOMIC_RELAXED);

	for (int round = 0; round < 6 * ROUNDS; round++) {
		struct timespec soon = fl_timespec(fl_now() + rand_r(&seed) % 60 * FL_US);
		int err = round % 2 ? rtf_mutex_timedlock(melee->mutex, &soon) :
				      rtf_mutex_lock(melee->mutex);

		if (err == ETIMEDOUT)
			continue;
		EXPECT_ERROR(0, err);
		EXPECT(!melee->inside++, "two threads were inside at once");
		fl_sleep(rand_r(&seed) % 20 * FL_US);
		melee->inside--;
		EXPECT_ERROR(0, rtf_fulock_unlock_with(melee->mutex, rand_r(&seed) % 3));
	}
	return NULL;
}

CHECK(fusyn_modes_and_timeouts_mix, .variants = FULOCKS, .extended = true)
{
	struct melee melee = { .mutex = fulock_with_mode(variant, 0, RTF_FULOCK_AUTO) };
	pthread_t threads[RIVALS];

	for (int i = 0; i < RIVALS; i++)
		threads[i] = fl_spawn(i / 2 * 10, i % fl_cpus(), fight, &melee);
	for (int i = 0; i < RIVALS; i++)
		pthread_join(threads[i], NULL);
	EXPECT_ERROR(0, rtf_mutex_destroy(melee.mutex));
}
