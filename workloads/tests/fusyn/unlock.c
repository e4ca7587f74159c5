// SPDX-License-Identifier: MIT
/* The unlock modes. The check outranks every waiter, so none runs until it sleeps. */

#include <stdlib.h>
#include <sys/resource.h>

#include "tests/fusyn/fixture.h"

#define ROUNDS		50
#define CONTENDERS	4

static long preemptions(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nivcsw;
}

/* Unlock and try again at once. If the caller was preempted between the two, that shows nothing. */
static bool tries_undisturbed(rtf_mutex_t *mutex, struct actor *waiter, bool *stolen)
{
	bool preempted;
	long before;
	int err;

	EXPECT_ERROR(0, rtf_mutex_lock(mutex));
	actor_block(waiter, rtf_mutex_lock, mutex);
	before = preemptions();
	EXPECT_ERROR(0, rtf_mutex_unlock(mutex));
	err = rtf_mutex_trylock(mutex);
	preempted = preemptions() != before;
	*stolen = !err;
	if (err != EBUSY)
		EXPECT_ERROR(0, err ?: rtf_mutex_unlock(mutex));

	EXPECT_ERROR(0, actor_result(waiter));
	EXPECT_ERROR(0, actor_call(waiter, rtf_mutex_unlock, mutex));
	return !preempted;
}

/*
 * Whether the caller gets back in ahead of a waiter at @prio. Once time-sharing threads have
 * starved, the fair server runs each that wakes ahead of any real-time thread, for up to a second.
 */
static bool can_be_stolen(rtf_mutex_t *mutex, int prio)
{
	struct actor *waiter = new_user(prio, mutex);
	bool stolen;

	EXPECT_SOON(tries_undisturbed(mutex, waiter, &stolen), "every unlock was preempted");
	return stolen;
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

struct thief {
	rtf_mutex_t *mutex;
	volatile int tries, thefts;
	volatile bool on, over;
};

static void *steal(void *arg)
{
	struct thief *thief = arg;

	FL_MUST(rtf_mutex_open(thief->mutex));
	while (!thief->over) {
		if (!thief->on) {
			fl_sleep(100 * FL_US);
		} else if (!rtf_mutex_trylock(thief->mutex)) {
			thief->thefts++;
			FL_MUST(rtf_mutex_unlock(thief->mutex));
		}
		thief->tries++;
		fl_relax();
	}
	return NULL;
}

static void let_thief_try(struct thief *thief)
{
	for (int enough = thief->tries + 3; thief->tries < enough;)
		fl_relax();
}

/* The paper's Figure 2, with a thief that even outranks the waiter. The control is parallel. */
CHECK(fusyn_serialized_unlock_is_never_stolen, .variants = FULOCKS, .controls = "none", .cpus = 2,
      .extended = true)
{
	unsigned int mode = variant ? RTF_FULOCK_SERIALIZED : RTF_FULOCK_PARALLEL;
	struct actor *waiter;
	struct thief thief = { 0 };
	pthread_t thread;

	if (rtf_variant_available(RTF_FULOCK))
		check_skip("the running kernel does not have fulocks");
	thief.mutex = fulock_with_mode(variant ?: RTF_FULOCK_PI, 0, RTF_FULOCK_AUTO);
	waiter = new_user(10, thief.mutex);
	thread = fl_spawn(50, 1, steal, &thief);
	/* Opening may need a kernel lock that is held on this CPU, so do not spin yet. */
	EXPECT_SOON(thief.tries, "the thief never started");

	for (int round = 0; round < ROUNDS; round++) {
		EXPECT_ERROR(0, rtf_mutex_lock(thief.mutex));
		actor_start(waiter, rtf_mutex_lock, thief.mutex);
		thief.on = true;
		let_thief_try(&thief);
		EXPECT_ERROR(0, rtf_fulock_unlock_with(thief.mutex, mode));
		let_thief_try(&thief);
		thief.on = false;
		let_thief_try(&thief);
		EXPECT(!thief.thefts, "stolen in round %d", round);
		EXPECT_ERROR(0, actor_result(waiter));
		EXPECT_ERROR(0, actor_call(waiter, rtf_mutex_unlock, thief.mutex));
	}
	thief.over = true;
	pthread_join(thread, NULL);
}

CHECK(fusyn_passed_waiter_keeps_its_place, .variants = FULOCKS, .extended = true)
{
	rtf_mutex_t *mutex = fulock_with_mode(variant, 0, RTF_FULOCK_PARALLEL);
	struct actor *first, *second;

	EXPECT_ERROR(0, rtf_mutex_lock(mutex));
	first = new_waiter(10, mutex);
	second = new_waiter(10, mutex);
	EXPECT_ERROR(0, rtf_mutex_unlock(mutex));
	EXPECT_ERROR(0, rtf_mutex_lock(mutex));
	EXPECT_SOON(check_asleep(first->tid), "the waiter that lost never slept again");

	EXPECT_ERROR(0, rtf_mutex_unlock(mutex));
	EXPECT_ERROR(0, actor_result(first));
	EXPECT_ERROR(0, actor_call(first, rtf_mutex_unlock, mutex));
	EXPECT_ERROR(0, actor_result(second));
}

/* The check passes two waiters on the fast path, unseen, and then blocks on the second. */
CHECK(fusyn_cycle_behind_a_stolen_lock, .variants = FAST_FULOCKS, .extended = true)
{
	rtf_mutex_t *stolen = fulock_with_mode(variant, 0, RTF_FULOCK_PARALLEL);
	rtf_mutex_t *other = fulock_with_mode(variant, 0, RTF_FULOCK_PARALLEL);
	struct timespec deadline;
	struct actor *first;

	EXPECT_ERROR(0, rtf_mutex_lock(stolen));
	first = new_waiter(20, stolen);
	actor_start(new_holder(10, other), rtf_mutex_lock, stolen);
	EXPECT_ERROR(0, rtf_mutex_unlock(stolen));
	EXPECT_ERROR(0, rtf_mutex_lock(stolen));

	deadline = fl_timespec(fl_now() + check_timeout());
	EXPECT_ERROR(EDEADLK, rtf_mutex_timedlock(other, &deadline));
	EXPECT_ERROR(0, rtf_mutex_unlock(stolen));
	EXPECT_ERROR(0, actor_result(first));
}

struct passer {
	rtf_mutex_t *stolen, *other;
	volatile bool hogging, over;
};

static int pass_and_block(struct passer *passer)
{
	FL_MUST(rtf_mutex_lock(passer->stolen));
	return rtf_mutex_lock(passer->other);
}

static int hog(struct passer *passer)
{
	for (passer->hogging = true; !passer->over;)
		fl_relax();
	return 0;
}

/* The same cycle, whose maker is kept from running. A chain that only leads into it is sound. */
CHECK(fusyn_cycle_is_not_blamed_on_an_outsider, .variants = FAST_FULOCKS, .cpus = 2,
      .extended = true)
{
	struct passer passer = {
		.stolen = fulock_with_mode(variant, 0, RTF_FULOCK_PARALLEL),
		.other = fulock_with_mode(variant, 0, RTF_FULOCK_PARALLEL),
	};
	rtf_mutex_t *outer = fulock_with_mode(variant, 0, RTF_FULOCK_AUTO);
	struct actor *maker = actor_open(actor_thread(10, 1), outer), *busy = actor_thread(50, 1);
	struct actor *first;

	EXPECT_ERROR(0, actor_call(maker, rtf_mutex_lock, outer));
	EXPECT_ERROR(0, rtf_mutex_lock(passer.stolen));
	first = new_waiter(20, passer.stolen);
	actor_start(new_holder(10, passer.other), rtf_mutex_lock, passer.stolen);
	EXPECT_ERROR(0, rtf_mutex_unlock(passer.stolen));

	/* Spinning keeps the woken waiter off this CPU. */
	actor_post(maker, pass_and_block, &passer);
	while (!fulock_state(passer.other).waiters)
		fl_relax();
	actor_post(busy, hog, &passer);
	while (!passer.hogging)
		fl_relax();
	EXPECT_SOON(check_asleep(first->tid), "the waiter that was passed never slept again");

	EXPECT_ERROR(ETIMEDOUT, lock_briefly(outer));
	passer.over = true;
	EXPECT_ERROR(EDEADLK, actor_result(maker));
}

struct contention {
	rtf_mutex_t *mutex;
	volatile int inside;
	int seeds;
};

static void *contend(void *arg)
{
	struct contention *contention = arg;
	unsigned int seed = __atomic_add_fetch(&contention->seeds, 1, __ATOMIC_RELAXED);

	for (int round = 0; round < 6 * ROUNDS; round++) {
		struct timespec soon = fl_timespec(fl_now() + rand_r(&seed) % 60 * FL_US);
		int err = round % 2 ? rtf_mutex_timedlock(contention->mutex, &soon) :
				      rtf_mutex_lock(contention->mutex);

		if (err == ETIMEDOUT)
			continue;
		EXPECT_ERROR(0, err);
		EXPECT(!contention->inside++, "two threads were inside at once");
		fl_sleep(rand_r(&seed) % 20 * FL_US);
		contention->inside--;
		EXPECT_ERROR(0, rtf_fulock_unlock_with(contention->mutex, rand_r(&seed) % 3));
	}
	return NULL;
}

CHECK(fusyn_modes_and_timeouts_mix, .variants = FULOCKS, .extended = true)
{
	struct contention contention = { .mutex = fulock_with_mode(variant, 0, RTF_FULOCK_AUTO) };
	pthread_t threads[CONTENDERS];

	for (int i = 0; i < CONTENDERS; i++)
		threads[i] = fl_spawn(i / 2 * 10, i % fl_cpus(), contend, &contention);
	for (int i = 0; i < CONTENDERS; i++)
		pthread_join(threads[i], NULL);
	EXPECT_ERROR(0, rtf_mutex_destroy(contention.mutex));
}
