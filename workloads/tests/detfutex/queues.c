// SPDX-License-Identifier: MIT
/* Whom a queue gives up next, and which waiters are in one queue at all. */

#include <linux/sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/detfutex/fixture.h"

static const int prios[] = { 20, 30, 20, 10, 30, 20, 10, 30 };
static const int ranks[] = { 4, 1, 5, 7, 2, 6, 8, 3 };

#define COUNT ((int)(sizeof(prios) / sizeof(prios[0])))

static struct fixture *fill(enum rtf_variant variant)
{
	struct fixture *fix = new_fixture(variant, 0);

	for (int i = 0; i < COUNT; i++)
		add_sleeper(fix, &fix->futex, prios[i], 0);
	return fix;
}

static void expect_ranks(const struct fixture *fix, long result)
{
	for (int i = 0; i < COUNT; i++) {
		EXPECT(fix->sleepers[i].rank == ranks[i], "waiter %d came in place %d, not %d",
		       i, fix->sleepers[i].rank, ranks[i]);
		EXPECT_RESULT(result, fix->sleepers[i].result);
	}
}

CHECK(detfutex_wakes_by_priority_then_arrival, .variants = "detfutex")
{
	struct fixture *fix = fill(variant);

	for (int i = 0; i < COUNT; i++) {
		EXPECT_RESULT(1, fl_futex_wake(fix->kind, &fix->futex, FL_ONE));
		run_those_above(1);
	}
	EXPECT_RESULT(0, fl_futex_wake(fix->kind, &fix->futex, FL_ONE));
	expect_ranks(fix, 0);
}

CHECK(detfutex_requeue_keeps_the_order, .variants = "detfutex")
{
	struct fixture *fix = fill(variant);

	fix->mutex = gettid();
	EXPECT_RESULT(1, fl_futex_requeue(fix->kind, &fix->futex, &fix->mutex, FL_ONE));
	EXPECT_RESULT(COUNT - 1, fl_futex_requeue(fix->kind, &fix->futex, &fix->mutex, FL_ALL));
	run_those_above(1);
	EXPECT(!fix->returned, "a requeued thread ran while the mutex was held");

	EXPECT_RESULT(0, unlock_word(fix, &fix->mutex));
	run_those_above(1);
	expect_ranks(fix, RTFUTEX_DETFUTEX_OWNER);
	EXPECT_RESULT(0, fix->mutex);
}

CHECK(detfutex_follows_priority_changes, .variants = "detfutex", .controls = "futex")
{
	struct fixture *fix = new_fixture(variant, 0);
	struct sleeper *raised = add_sleeper(fix, &fix->futex, 10, 0);

	add_sleeper(fix, &fix->futex, 20, 0);
	actor_set_prio(raised->actor, 30);
	fl_sleep(FL_MS);
	fl_futex_wake(fix->kind, &fix->futex, FL_ONE);
	run_those_above(1);
	EXPECT(raised->rank == 1, "a waiter kept the place of its old priority");
}

/* Linux checks the policy and priority of such a call, and then keeps the old ones. */
CHECK(detfutex_ignores_a_priority_that_linux_drops, .variants = "detfutex", .extended = true)
{
	struct fixture *fix = new_fixture(variant, 0);
	struct sleeper *fair = add_sleeper(fix, &fix->futex, 10, 0);
	struct sleeper *urgent = add_sleeper(fix, &fix->futex, 20, 0);
	/* struct sched_attr, which only some C libraries have. */
	const struct {
		uint32_t size, policy;
		uint64_t flags;
		uint32_t nice, priority;
		uint64_t runtime, deadline, period;
	} attr = { sizeof(attr), SCHED_FIFO, SCHED_FLAG_KEEP_PARAMS, 0, 90, 0, 0, 0 };
	pid_t tid = fair->actor->tid;

	FL_MUST(sched_setscheduler(tid, SCHED_OTHER, &(struct sched_param){ 0 }) ? errno : 0);
	FL_MUST(syscall(SYS_sched_setattr, tid, &attr, 0) ? errno : 0);
	EXPECT(sched_getscheduler(tid) == SCHED_OTHER, "Linux changed the policy");
	fl_sleep(FL_MS);
	fl_futex_wake(fix->kind, &fix->futex, FL_ONE);
	run_those_above(1);
	EXPECT(urgent->rank == 1, "a waiter was queued at a priority that it never had");
}

static int lock_once(rtf_mutex_t *mutex)
{
	FL_MUST(rtf_mutex_open(mutex));
	EXPECT_ERROR(0, rtf_mutex_lock(mutex));
	EXPECT_ERROR(0, rtf_mutex_unlock(mutex));
	return 0;
}

CHECK(detfutex_unlock_hands_over, .variants = "detfutex", .controls = "futex")
{
	rtf_mutex_t *mutex = check_mutex(variant, 0, 0);
	struct actor *waiter;

	FL_MUST(rtf_mutex_open(mutex) ?: rtf_mutex_lock(mutex));
	waiter = start_waiter(10, lock_once, mutex);
	EXPECT_ERROR(0, rtf_mutex_unlock(mutex));
	EXPECT_ERROR(EBUSY, rtf_mutex_trylock(mutex));
	actor_join(waiter);
	EXPECT_ERROR(0, rtf_mutex_destroy(mutex));
}

/* The victim is handed the mutex after the signal, but before it has run to leave the queue. */
CHECK(detfutex_killed_waiter_passes_the_mutex_on, .variants = "detfutex", .extended = true)
{
	rtf_mutex_t *mutex = check_mutex(variant, RTF_SHARED, 0);
	struct actor *victim;

	FL_MUST(rtf_mutex_open(mutex) ?: rtf_mutex_lock(mutex));
	victim = actor_post(actor_process(10, 0), lock_once, mutex);
	EXPECT_SOON(rtf_detfutex_state(mutex)->word & RTFUTEX_DETFUTEX_WAITERS, "nobody waited");
	kill(victim->tid, SIGKILL);
	EXPECT_ERROR(0, rtf_mutex_unlock(mutex));
	waitpid(victim->tid, NULL, 0);
	EXPECT_ERROR(0, rtf_mutex_trylock(mutex));
}

CHECK(detfutex_killed_waiter_passes_a_wake_on, .variants = "detfutex", .controls = "futex",
      .extended = true)
{
	struct fixture *fix = new_fixture(variant, RTF_SHARED);
	struct sleeper *victim = add_sleeper(fix, &fix->futex, 20, 0);
	struct sleeper *next = add_sleeper(fix, &fix->futex, 10, 0);

	kill(victim->actor->tid, SIGKILL);
	EXPECT_RESULT(1, fl_futex_wake(fix->kind, &fix->futex, FL_ONE));
	EXPECT_SOON(next->rank, "a wake-up died with its waiter");
}

/* A child has the same addresses, and the same domain. */
CHECK(detfutex_private_futexes_stay_in_their_process, .variants = "detfutex")
{
	struct fixture *fix = new_fixture(variant, 0);
	const struct fl_futexes shared = { .flags = RTF_SHARED };
	pid_t child;

	add_sleeper(fix, &fix->futex, 10, 0);
	child = check_fork();
	if (!child) {
		FL_MUST(rtf_thread_register());
		EXPECT_RESULT(0, fl_futex_wake(fix->kind, &fix->futex, FL_ALL));
		_exit(0);
	}
	waitpid(child, NULL, 0);
	EXPECT_RESULT(0, fl_futex_wake(shared, &fix->futex, FL_ALL));
	EXPECT_RESULT(1, fl_futex_wake(fix->kind, &fix->futex, FL_ALL));
}

/* The thread that lent the process its tree leaves, and comes back as a newcomer. */
CHECK(detfutex_private_tree_outlives_its_first_thread, .variants = "detfutex", .extended = true)
{
	struct fixture *fix = new_fixture(variant, 0);

	add_sleeper(fix, &fix->futex, 10, 0);
	FL_MUST(rtf_thread_unregister());
	fl_sleep(100 * FL_MS);
	FL_MUST(rtf_thread_register());
	EXPECT_RESULT(1, fl_futex_wake(fix->kind, &fix->futex, FL_ONE));
}

/* The child forks before there is a domain, and waits through a mapping of its own. */
CHECK(detfutex_shared_futexes_span_domains_and_addresses, .variants = "detfutex")
{
	const struct fl_futexes shared = { .flags = RTF_SHARED };
	uint32_t *words = fl_alloc_shared(getpagesize());
	pid_t child = check_fork();

	FL_MUST(rtf_thread_register());
	if (!child) {
		uint32_t *alias = mremap(words, 0, getpagesize(), MREMAP_MAYMOVE);

		FL_MUST(alias == MAP_FAILED ? errno : 0);
		EXPECT_RESULT(0, fl_futex_wait(shared, &alias[1], NULL, NULL));
		_exit(0);
	}
	EXPECT_SOON(!fl_futex_wake(shared, &words[0], FL_ONE) &&
		    fl_futex_wake(shared, &words[1], FL_ONE) == 1, "the waiter was not found");
	waitpid(child, NULL, 0);
}
