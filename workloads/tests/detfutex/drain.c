// SPDX-License-Identifier: MIT
/*
 * Preempted drains. The check itself is the most urgent waiter, and the drainer is
 * the least urgent thread of its CPU. So the drain stops after its first step, and
 * stays stopped for as long as the check neither sleeps nor sinks below it.
 */

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/detfutex/fixture.h"

#define DRAINER_PRIO	10
#define GUARD_PRIO	15
#define SLEEPER_PRIO	20
#define SLEEPERS	4

enum drain_kind { WAKE, REQUEUE };

#define for_each_drain(kind) for (enum drain_kind kind = WAKE; kind <= REQUEUE; kind++)

struct drain {
	struct fixture *fix;
	enum drain_kind kind;
	pid_t drainer;
	long result;
};

static long drain_all(struct fixture *fix, enum drain_kind kind)
{
	if (kind == WAKE)
		return fl_futex_wake(fix->kind, &fix->futex, FL_ALL);
	if (!fix->kind.stock)
		return fl_futex_requeue(fix->kind, &fix->futex, &fix->mutex, FL_ALL);
	/* Linux must be told to wake the first. */
	return rtf_futex(&fix->futex, FUTEX_REQUEUE, 1, INT_MAX, &fix->mutex, 0);
}

/* Sleeper 1 has @deadline. After a requeue the caller holds the mutex. */
static struct drain *preempt_drain(enum rtf_variant variant, enum drain_kind kind,
				   uint64_t deadline)
{
	struct drain *drain = fl_alloc_shared(sizeof(*drain));
	struct fixture *fix = new_fixture(variant, RTF_SHARED);
	pid_t check = gettid(), drainer;

	*drain = (struct drain){ .fix = fix, .kind = kind, .result = -1 };
	for (int i = 0; i < SLEEPERS; i++)
		add_sleeper(fix, &fix->futex, SLEEPER_PRIO, i == 1 ? deadline : 0);

	drainer = check_fork();
	if (!drainer) {
		fl_become(DRAINER_PRIO, 0);
		FL_MUST(fix->kind.stock ? 0 : rtf_thread_register());
		EXPECT_SOON(check_asleep(check), "the check never slept");
		drain->result = drain_all(fix, kind);
		_exit(0);
	}
	drain->drainer = drainer;
	EXPECT_RESULT(kind == REQUEUE && !fix->kind.stock,
		      fl_futex_wait(fix->kind, &fix->futex, &fix->mutex, NULL));

	run_those_above(GUARD_PRIO);
	if (deadline && fl_now() >= deadline)
		check_skip("the machine was too slow to start a drain before the timeout");
	EXPECT(drain->result < 0 && !fix->returned, "the drain was not preempted");
	return drain;
}

/* Every sleeper but @dead must return without an error, and the mutex must end up free. */
static void expect_none_lost(struct drain *drain, const struct sleeper *dead)
{
	struct fixture *fix = drain->fix;

	waitpid(drain->drainer, NULL, 0);
	if ((fix->mutex & RTFUTEX_DETFUTEX_TID_MASK) == (uint32_t)gettid())
		EXPECT_RESULT(0, unlock_word(fix, &fix->mutex));

	for (struct sleeper *sleeper = fix->sleepers; sleeper < fix->sleepers + SLEEPERS;
	     sleeper++) {
		if (sleeper == dead)
			continue;
		EXPECT_SOON(sleeper->rank, "a waiter lost its wake-up");
		EXPECT(sleeper->result >= 0, "a drained waiter got error %ld", -sleeper->result);
	}
	EXPECT_SOON(!RTF_READ(fix->mutex), "the mutex stayed locked");
}

CHECK(detfutex_drain_is_preemptible, .variants = "detfutex", .controls = "futex")
{
	struct drain *drain = preempt_drain(variant, REQUEUE, 0);
	struct fixture *fix = drain->fix;

	EXPECT(!fl_futex_wake(fix->kind, &fix->mutex, FL_ONE), "the requeue ran in one piece");
	expect_none_lost(drain, NULL);
	EXPECT_RESULT(SLEEPERS + 1, drain->result);
}

/* To everybody else, the waiters are gone as soon as the drain has begun. */
CHECK(detfutex_drain_appears_atomic, .variants = "detfutex", .extended = true)
{
	for_each_drain(kind) {
		struct drain *drain = preempt_drain(variant, kind, 0);
		struct fixture *fix = drain->fix;

		EXPECT_RESULT(0, fl_futex_wake(fix->kind, &fix->futex, FL_ONE));
		EXPECT_RESULT(0, fl_futex_requeue(fix->kind, &fix->futex, &fix->mutex, FL_ONE));
		expect_none_lost(drain, NULL);
	}
}

CHECK(detfutex_drain_meets_timeout, .variants = "detfutex", .extended = true)
{
	for_each_drain(kind) {
		uint64_t deadline = fl_now() + check_timeout() / (fl_takes_turns() ? 50 : 20);
		struct drain *drain = preempt_drain(variant, kind, deadline);

		fl_become(GUARD_PRIO, 0);
		while (!drain->fix->sleepers[1].rank)
			EXPECT(fl_now() < deadline + check_timeout(), "the timeout never came");
		fl_become(CHECK_PRIO, 0);
		expect_none_lost(drain, NULL);
	}
}

CHECK(detfutex_drain_meets_signals, .variants = "detfutex", .extended = true)
{
	for_each_drain(kind) {
		struct drain *drain = preempt_drain(variant, kind, 0);

		kill(drain->drainer, SIGUSR1);
		interrupt_sleeper(&drain->fix->sleepers[1]);
		run_those_above(GUARD_PRIO);
		EXPECT(drain->fix->sleepers[1].rank == 1, "the signal did not end the wait");
		expect_none_lost(drain, NULL);
		EXPECT_RESULT(SLEEPERS + 1, drain->result);
	}
}

CHECK(detfutex_drain_meets_exit_of_a_waiter, .variants = "detfutex", .extended = true)
{
	for_each_drain(kind) {
		struct drain *drain = preempt_drain(variant, kind, 0);

		kill(drain->fix->sleepers[1].actor->tid, SIGKILL);
		run_those_above(GUARD_PRIO);
		expect_none_lost(drain, &drain->fix->sleepers[1]);
	}
}

CHECK(detfutex_drain_meets_exit_of_the_drainer, .variants = "detfutex", .extended = true)
{
	for_each_drain(kind) {
		struct drain *drain = preempt_drain(variant, kind, 0);

		kill(drain->drainer, SIGKILL);
		expect_none_lost(drain, NULL);
	}
}

/* The second drain finishes the first, and does with its waiters what the first would have. */
static void drain_twice(enum drain_kind first, enum drain_kind second)
{
	struct drain *drain = preempt_drain(RTF_DETFUTEX, first, 0);
	struct fixture *fix = drain->fix;
	bool requeued = first == REQUEUE && second == REQUEUE;

	EXPECT_RESULT(0, drain_all(fix, second));
	run_those_above(GUARD_PRIO);
	EXPECT_RESULT(requeued ? 0 : SLEEPERS, fix->returned);
	if (requeued) {
		EXPECT_RESULT(0, unlock_word(fix, &fix->mutex));
		run_those_above(GUARD_PRIO);
	}
	EXPECT(drain->result < 0, "the first drain went on too early to tell");
	for (int i = 0; i < SLEEPERS; i++) {
		EXPECT_RESULT(i + 1, fix->sleepers[i].rank);
		EXPECT_RESULT(requeued, fix->sleepers[i].result);
	}
	expect_none_lost(drain, NULL);
}

CHECK(detfutex_drain_meets_second_drain, .variants = "detfutex", .extended = true)
{
	for_each_drain(first)
		for_each_drain(second)
			drain_twice(first, second);
}

#define MAX_RETURNS 20

static int keep_coming_back(struct fixture *fix)
{
	FL_MUST(rtf_thread_register());
	for (int i = 0; i < MAX_RETURNS; i++) {
		EXPECT_RESULT(0, fl_futex_wait(fix->kind, &fix->futex, NULL, NULL));
		fix->returned++;
	}
	return 0;
}

/* Each woken thread preempts the drain and waits again. The control drains an open queue. */
CHECK(detfutex_drain_ends, .variants = "detfutex", .controls = "none")
{
	struct fixture *fix;

	if (rtf_variant_available(RTF_DETFUTEX))
		check_skip("the running kernel does not have detfutex");
	fix = new_fixture(variant, 0);
	for (int i = 0; i < SLEEPERS; i++)
		start_waiter(SLEEPER_PRIO, keep_coming_back, fix);
	fl_become(DRAINER_PRIO, 0);

	if (variant)
		EXPECT_RESULT(SLEEPERS, fl_futex_wake(fix->kind, &fix->futex, FL_ALL));
	else
		while (fl_futex_wake(fix->kind, &fix->futex, FL_ONE) == 1)
			;
	EXPECT(fix->returned == SLEEPERS, "one drain woke %d waiters %d times",
	       SLEEPERS, fix->returned);
	EXPECT_RESULT(SLEEPERS, fl_futex_wake(fix->kind, &fix->futex, FL_ALL));
}
