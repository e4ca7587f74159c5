// SPDX-License-Identifier: MIT
/*
 * The plain store of fulock-pi-asym. Most of these take its unlock apart: the owner has tested
 * the word, a waiter comes, and the owner stores and then tells the kernel in calls of their own.
 */

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/fusyn/fixture.h"

#define ASYM	"fulock-pi-asym"

static int store(rtf_mutex_t *mutex)
{
	__atomic_store_n(&rtf_fulock_of(mutex)->shared.word, 0, __ATOMIC_RELEASE);
	return 0;
}

static int is_marked(void *unused __attribute__((unused)))
{
	return RTF_READ(((struct rtfutex_fusyn_area *)rtf_area(RTFUTEX_FUSYN))->marked);
}

static int tell_kernel(void *unused __attribute__((unused)))
{
	return rtf_fulock_asym_stored();
}

struct erased {
	rtf_mutex_t *mutex;
	struct actor *owner, *waiter;
};

/* The owner, a process at 10, has stored over the mark of a waiter at 30. */
static struct erased erase_mark(enum rtf_variant variant)
{
	rtf_mutex_t *mutex = fulock_with_mode(variant, RTF_SHARED, RTF_FULOCK_AUTO);
	struct erased scene = { mutex, new_process(10, mutex), NULL };

	EXPECT_ERROR(0, actor_call(scene.owner, rtf_mutex_lock, mutex));
	scene.waiter = new_waiter(30, mutex);
	actor_call(scene.owner, store, mutex);
	return scene;
}

CHECK(fusyn_erased_mark_is_made_good, .variants = ASYM, .controls = "fulock-pi")
{
	struct erased scene = erase_mark(variant);

	EXPECT(actor_call(scene.owner, is_marked, NULL), "the owner's page shows no waiter");
	EXPECT_PRIO(scene.owner, 30);
	EXPECT_ERROR(0, actor_call(scene.owner, tell_kernel, NULL));
	EXPECT_ERROR(0, actor_result(scene.waiter));
	EXPECT_PRIO(scene.owner, 10);
	EXPECT(!actor_call(scene.owner, is_marked, NULL), "the owner's page stays marked");
}

static int unmap_and_tell_kernel(rtf_mutex_t *mutex)
{
	return munmap(mutex, sizeof(*mutex)) ? errno : rtf_fulock_asym_stored();
}

CHECK(fusyn_erased_mark_needs_no_mapping, .variants = ASYM, .controls = "fulock-pi",
      .extended = true)
{
	struct erased scene = erase_mark(variant);

	FL_MUST(actor_call(scene.owner, unmap_and_tell_kernel, scene.mutex));
	EXPECT_ERROR(0, actor_result(scene.waiter));
}

static void expect_waiter_behind(struct erased *scene, struct actor *passer)
{
	EXPECT_PRIO(passer, 30);
	EXPECT(actor_pending(scene->waiter), "the waiter got a lock that is held");
	EXPECT_ERROR(0, actor_call(passer, rtf_mutex_unlock, scene->mutex));
	EXPECT_ERROR(0, actor_result(scene->waiter));
	EXPECT_PRIO(passer, 20);
}

CHECK(fusyn_whoever_passes_an_erased_mark_inherits, .variants = ASYM, .controls = "fulock-pi",
      .extended = true)
{
	struct erased scene = erase_mark(variant);
	struct actor *passer = new_holder(20, scene.mutex);

	EXPECT_ERROR(0, actor_call(scene.owner, tell_kernel, NULL));
	expect_waiter_behind(&scene, passer);
	EXPECT_PRIO(scene.owner, 10);
}

/* Also while the old owner has yet to call. */
CHECK(fusyn_any_call_notices_an_erased_mark, .variants = ASYM, .controls = "fulock-pi",
      .extended = true)
{
	struct erased scene = erase_mark(variant);
	struct actor *passer = new_holder(20, scene.mutex);

	EXPECT(fulock_state(scene.mutex).owner == passer->tid, "the kernel names the old owner");
	EXPECT_PRIO(scene.owner, 10);
	EXPECT_ERROR(0, actor_call(scene.owner, tell_kernel, NULL));
	expect_waiter_behind(&scene, passer);
}

CHECK(fusyn_death_after_the_store_harms_nobody, .variants = ASYM, .controls = "fulock-pi",
      .extended = true)
{
	struct erased scene = erase_mark(variant);
	struct actor *passer;

	actor_kill(scene.owner);
	EXPECT_ERROR(0, actor_result(scene.waiter));

	scene = erase_mark(variant);
	passer = new_holder(20, scene.mutex);
	actor_kill(scene.owner);
	expect_waiter_behind(&scene, passer);
}

static int tell_kernel_and_read_prio(void *unused)
{
	FL_MUST(tell_kernel(unused));
	return check_effective_prio(gettid());
}

/* A waiter for the outer lock came during the inner unlock, and cannot run again for now. */
CHECK(fusyn_outer_lock_keeps_its_boost, .variants = ASYM, .cpus = 2, .extended = true)
{
	rtf_mutex_t *mutex = fulock_with_mode(variant, 0, RTF_FULOCK_AUTO);
	struct actor *owner = actor_open(actor_thread(10, 1), mutex);

	EXPECT_ERROR(0, actor_call(owner, rtf_mutex_lock, mutex));
	new_waiter(30, mutex);
	actor_post(owner, tell_kernel_and_read_prio, NULL);
	while (actor_pending(owner))
		fl_relax();
	EXPECT(actor_result(owner) == 30, "the owner dropped to %d", actor_result(owner));
}

/* The same for a shared one, whose waiter has to look for itself. It preempts, and marks again. */
CHECK(fusyn_shared_outer_lock_outlasts_the_call, .variants = ASYM, .extended = true)
{
	rtf_mutex_t *mutex = fulock_with_mode(variant, RTF_SHARED, RTF_FULOCK_AUTO);
	struct actor *owner = new_holder(10, mutex), *waiter = new_waiter(30, mutex);

	EXPECT_ERROR(0, actor_call(owner, tell_kernel, NULL));
	EXPECT_PRIO(owner, 30);
	EXPECT(actor_pending(waiter), "the waiter got a lock that is held");
	EXPECT_ERROR(0, actor_call(owner, rtf_mutex_unlock, mutex));
	EXPECT_ERROR(0, actor_result(waiter));
}

static int calls_in_a_pair(rtf_mutex_t *mutex)
{
	const struct rtfutex_core_area *core = rtf_area(RTFUTEX_CORE);
	const uint32_t before = RTF_READ(core->calls);

	FL_MUST(rtf_mutex_lock(mutex) ?: rtf_mutex_unlock(mutex));
	return RTF_READ(core->calls) - before;
}

CHECK(fusyn_inner_sections_stay_in_user_space, .variants = ASYM, .controls = "fulock-kco",
      .extended = true)
{
	rtf_mutex_t *outer = fulock_with_mode(variant, 0, RTF_FULOCK_AUTO);
	rtf_mutex_t *inner = fulock_with_mode(variant, 0, RTF_FULOCK_AUTO);
	struct actor *owner = new_holder(10, outer);

	new_waiter(30, outer);
	EXPECT(!actor_call(owner, calls_in_a_pair, inner), "an uncontended pair called the kernel");
}

CHECK(fusyn_waiter_that_gives_up_takes_its_mark, .variants = ASYM, .extended = true)
{
	rtf_mutex_t *mutex = fulock_with_mode(variant, 0, RTF_FULOCK_AUTO);
	struct actor *owner = new_holder(10, mutex);

	EXPECT_ERROR(ETIMEDOUT, actor_call(new_user(30, mutex), lock_briefly, mutex));
	EXPECT(!actor_call(owner, is_marked, NULL), "the owner's page stays marked");
}

struct race {
	rtf_mutex_t *first, *second;
	int held, begun, ended;
	bool over;
};

static void await_round(const int *counter, int round)
{
	while (__atomic_load_n(counter, __ATOMIC_ACQUIRE) < round)
		fl_relax();
}

static void dawdle(unsigned int *seed, int round)
{
	for (volatile int left = rand_r(seed) % (16 << round % 11); left;)
		left--;
}

/* The library's unlock, with time for a contender between its test and its store. */
static int unlock_slowly(rtf_mutex_t *mutex, unsigned int *seed, int round)
{
	const struct rtfutex_fusyn_area *area = rtf_fusyn_area_for(&rtf_self);

	if (!rtf_fulock_asym_may_store(mutex, area, rtf_self.cookie))
		return rtf_mutex_unlock(mutex);
	dawdle(seed, round);
	return rtf_fulock_asym_release(mutex, area);
}

/* Its unlock falls anywhere in the contender's call. Then it may want the contender's lock. */
static int own_and_leave(struct race *race)
{
	unsigned int seed = 1;

	for (int round = 1; !race->over; round++) {
		EXPECT_ERROR(0, rtf_mutex_lock(race->first));
		__atomic_store_n(&race->held, round, __ATOMIC_RELEASE);
		await_round(&race->begun, round);
		dawdle(&seed, round);
		EXPECT_ERROR(0, unlock_slowly(race->first, &seed, round));
		if (round % 2)
			EXPECT_ERROR(0, rtf_mutex_lock(race->second) ?: rtf_mutex_unlock(race->second));
		await_round(&race->ended, round);
	}
	return 0;
}

/*
 * No third thread looks at the word, so a lost wake-up hangs. And an owner that has left must
 * not be told of a deadlock. The race needs CPUs that run side by side. Even then, emulated
 * ones do not buffer a store for long enough to show that the contender's interrupt is missing.
 */
CHECK(fusyn_unlock_races_with_a_remote_waiter, .variants = ASYM, .cpus = 2, .extended = true)
{
	struct race race = {
		.first = fulock_with_mode(variant, 0, RTF_FULOCK_AUTO),
		.second = fulock_with_mode(variant, 0, RTF_FULOCK_AUTO),
	};
	struct actor *owner = actor_open(actor_thread(10, 1), race.first);
	const uint64_t until = fl_now() + (fl_takes_turns() ? 20 * FL_MS : 2 * FL_S);

	FL_MUST(rtf_mutex_open(race.first));
	actor_post(owner, own_and_leave, &race);
	for (int round = 1; !race.over; round++) {
		await_round(&race.held, round);
		EXPECT_ERROR(0, rtf_mutex_lock(race.second));
		__atomic_store_n(&race.begun, round, __ATOMIC_RELEASE);
		EXPECT_ERROR(0, rtf_mutex_lock(race.first));
		EXPECT_ERROR(0, rtf_mutex_unlock(race.first) ?: rtf_mutex_unlock(race.second));
		race.over = fl_now() > until;
		__atomic_store_n(&race.ended, round, __ATOMIC_RELEASE);
	}
	actor_result(owner);
}
