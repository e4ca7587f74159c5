// SPDX-License-Identifier: MIT
/* What sets the classic priority ceiling protocol apart. */

#include <semaphore.h>
#include <sys/resource.h>

#include "tests/scenario.h"

#define PCP "pcp pcp-du-pf pcp-du-bool"

CHECK(pcp_ceiling_blocks_a_free_lock, .variants = PCP, .controls = "prio-inherit")
{
	/* "middle" never touches A, but A's ceiling is above it. "low" inherits meanwhile. */
	EXPECT_ORDER(variant, "middle:asks low:leaves middle:enters other:runs",
		{ "low", 10, 0, "lock A, start middle, start other, note leaves, unlock A, "
				"start high" },
		{ "other", 15, 0, "note runs" },
		{ "middle", 20, 0, "note asks, lock B, note enters, unlock B" },
		{ "high", 30, 0, "uses A" });
}

CHECK(pcp_admits_above_the_ceiling, .variants = PCP, .controls = "mpcp-du")
{
	EXPECT_ORDER(variant, "high:enters low:leaves",
		{ "low", 10, 0, "lock A, start high, note leaves, unlock A" },
		{ "high", 30, 0, "lock B, note enters, unlock B" });
}

CHECK(pcp_raises_only_when_it_blocks, .variants = PCP, .controls = "prio-protect")
{
	EXPECT_ORDER(variant, "middle:runs low:leaves",
		{ "low", 10, 0, "lock A, start middle, note leaves, unlock A, start high" },
		{ "middle", 20, 0, "note runs" },
		{ "high", 30, 0, "uses A" });
}

CHECK(pcp_opposite_nesting_does_not_deadlock, .variants = PCP, .controls = "glibc-normal")
{
	EXPECT_ORDER(variant, "low:has-both high:has-both",
		{ "low", 10, 0, "lock A, start high, lock B, note has-both, unlock B, unlock A" },
		{ "high", 30, 0, "lock B, lock A, note has-both, unlock A, unlock B" });
}

CHECK(pcp_blocks_for_one_section_only, .variants = PCP, .controls = "prio-inherit")
{
	/* With inheritance alone, "high" would wait for both of the others in turn. */
	EXPECT_ORDER(variant, "low:leaves high:done middle:leaves",
		{ "low", 10, 0, "lock A, start middle, start high, note leaves, unlock A" },
		{ "middle", 20, 0, "lock B, await high, note leaves, unlock B" },
		{ "high", 30, 0, "lock A, unlock A, lock B, unlock B, note done" });
}

CHECK(pcp_inner_unlock_lowers_the_ceiling, .variants = PCP, .controls = "prio-inherit")
{
	/* Leaving B lets "high" in. A, with the lower ceiling, still keeps "middle" out of C. */
	EXPECT_ORDER(variant, "low:leaves-B high:enters low:leaves-A middle:enters",
		{ "low", 10, 0, "lock A, lock B, start middle, start high, note leaves-B, "
				"unlock B, note leaves-A, unlock A" },
		{ "middle", 20, 0, "uses A, lock C, note enters, unlock C" },
		{ "high", 30, 0, "lock B, note enters, unlock B" });
}

CHECK(pcp_sleeping_holder_keeps_the_ceiling, .variants = PCP, .controls = "prio-inherit")
{
	EXPECT_ORDER(variant, "high:leaves low:enters",
		{ "low", 10, 0, "lock A, start high, start waker, lock C, note enters, "
				"unlock C, unlock A" },
		{ "high", 30, 0, "lock B, pause, note leaves, unlock B" },
		{ "waker", 5, 0, "start high" });
}

CHECK(pcp_unlock_never_waits, .variants = PCP)
{
	/* "low" is not admitted while "high" sleeps inside, and only "low" will wake it. */
	EXPECT_ORDER(variant, "low:left high:leaves",
		{ "low", 10, 0, "lock A, start high, unlock A, note left, start high" },
		{ "high", 30, 0, "lock B, pause, note leaves, unlock B" });
}

struct shared {
	rtf_mutex_t *mutex;
	sem_t inside;
};

/* The post lets the more urgent caller run, until that has to wait for the lock. */
static void *hold_until_wanted(void *arg)
{
	struct shared *shared = arg;

	FL_MUST(rtf_mutex_open(shared->mutex));
	FL_MUST(rtf_mutex_lock(shared->mutex));
	sem_post(&shared->inside);
	FL_MUST(rtf_mutex_unlock(shared->mutex));
	return NULL;
}

CHECK(pcp_blocks_by_page_fault, .variants = "pcp-du-pf", .controls = "pcp-du-bool")
{
	struct shared shared = { .mutex = check_mutex(variant, 0, 0) };
	const volatile struct rtfutex_core_area *counts;
	struct rusage before, after;

	fl_lock_memory();
	FL_MUST(rtf_mutex_open(shared.mutex));
	counts = rtf_thread_counts();
	sem_init(&shared.inside, 0, 0);
	fl_spawn(10, 0, hold_until_wanted, &shared);
	sem_wait(&shared.inside);

	getrusage(RUSAGE_THREAD, &before);
	FL_MUST(rtf_mutex_lock(shared.mutex));
	getrusage(RUSAGE_THREAD, &after);

	EXPECT(counts->waits == 1, "waited %u times", counts->waits);
	EXPECT(!counts->calls, "made %u futex calls", counts->calls);
	EXPECT(after.ru_minflt == before.ru_minflt + 1, "took %ld page faults",
	       after.ru_minflt - before.ru_minflt);
}

static void *open_elsewhere(void *mutex)
{
	EXPECT_ERROR(EINVAL, rtf_mutex_open(mutex));
	return NULL;
}

CHECK(pcp_refuses_a_second_cpu, .variants = PCP, .cpus = 2, .controls = "mpcp-du")
{
	rtf_mutex_t *mutex = check_mutex(variant, 0, 0);

	FL_MUST(rtf_mutex_open(mutex));
	pthread_join(fl_spawn(10, 1, open_elsewhere, mutex), NULL);
}

static void *die_inside(void *mutex)
{
	FL_MUST(rtf_mutex_open(mutex) ?: rtf_mutex_lock(mutex));
	return NULL;
}

CHECK(pcp_lock_follows_its_users_with_its_dead_holder, .variants = PCP, .cpus = 2)
{
	rtf_mutex_t *mutex = check_mutex(variant, 0, 0);

	FL_MUST(rtf_mutex_open(mutex));
	pthread_join(fl_spawn(10, 0, die_inside, mutex), NULL);
	fl_become(10, 1);
	FL_MUST(rtf_thread_renew());
	EXPECT_ERROR(0, rtf_mutex_open(mutex));
	EXPECT_ERROR(EOWNERDEAD, rtf_mutex_lock(mutex));
	EXPECT_ERROR(0, rtf_mutex_unlock(mutex));
}

CHECK(pcp_held_lock_stays_on_its_cpu, .variants = PCP, .cpus = 2, .controls = "mpcp-du")
{
	rtf_mutex_t *mutex = check_mutex(variant, 0, 0);

	FL_MUST(rtf_mutex_open(mutex) ?: rtf_mutex_lock(mutex));
	fl_become(10, 1);
	pthread_join(fl_spawn(10, 1, open_elsewhere, mutex), NULL);
}

/* As a thread does that is preempted in its first lock call. */
static void *record_unopened(void *mutex)
{
	rtf_pcp_du_pf_record(rtf_pcp_area(), *(struct rtf_pcp *)&((rtf_mutex_t *)mutex)->state,
			     &rtf_self);
	return NULL;
}

CHECK(pcp_newcomers_do_not_see_each_other, .variants = "pcp-du-pf")
{
	rtf_mutex_t *mutex = check_mutex(variant, 0, 0);

	pthread_join(fl_spawn(10, 0, record_unopened, mutex), NULL);
	EXPECT_ERROR(EPERM, rtf_mutex_lock(mutex));
}

CHECK(pcp_holds_every_lock_at_once, .variants = PCP, .extended = true)
{
	const struct rtf_mutex_attr attr = { .variant = variant };
	const int limit = RTFUTEX_PCP_IDS - RTFUTEX_PCP_WORDS;
	rtf_mutex_t *mutexes = fl_alloc(limit + 1, sizeof(*mutexes));

	for (int i = 0; i < limit; i++) {
		FL_MUST(rtf_mutex_init(&mutexes[i], &attr));
		FL_MUST(rtf_mutex_open(&mutexes[i]));
		EXPECT_ERROR(0, rtf_mutex_lock(&mutexes[i]));
	}
	EXPECT_ERROR(EAGAIN, rtf_mutex_init(&mutexes[limit], &attr));
	for (int i = 0; i < limit; i++) {
		EXPECT_ERROR(EBUSY, rtf_mutex_destroy(&mutexes[i]));
		EXPECT_ERROR(0, rtf_mutex_unlock(&mutexes[i]));
		EXPECT_ERROR(0, rtf_mutex_destroy(&mutexes[i]));
	}
	EXPECT_ERROR(0, rtf_mutex_init(&mutexes[limit], &attr));
}
