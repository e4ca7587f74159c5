// SPDX-License-Identifier: MIT
/* Boosting under MPCP and FMLP+, and the preemptions that it defers. */

#include "tests/scenario.h"

#define MPCP	"mpcp-orig mpcp-new mpcp-du"
#define FMLP	"fmlp-orig fmlp-new fmlp-du"
#define BOTH	MPCP " " FMLP

CHECK(mp_preemption_happens_at_unlock, .variants = BOTH, .controls = "prio-inherit pcp-du-bool")
{
	/* "top" has the highest application priority, and no interest in the lock. */
	EXPECT_ORDER(variant, "low:leaves top:runs low:goes-on",
		{ "low", 10, 0, "lock A, start top, note leaves, unlock A, note goes-on" },
		{ "top", RTFUTEX_PRIO_APP_MAX, 0, "note runs" });
}

CHECK(mp_remote_wakeup_is_deferred_too, .variants = BOTH, .cpus = 2, .controls = "prio-inherit")
{
	EXPECT_ORDER(variant, "low:leaves high:runs low:goes-on",
		{ "low", 10, 0, "lock A, start remote, watch remote, note leaves, unlock A, "
				"note goes-on" },
		{ "remote", 20, 1, "start high" },
		{ "high", 30, 0, "note runs" });
}

CHECK(mp_boost_ends_with_nobody_waiting, .variants = BOTH)
{
	/* The scheduler sees "low" boosted while it sleeps, and "high" wakes only afterwards. */
	EXPECT_ORDER(variant, "high:runs low:goes-on",
		{ "low", 10, 0, "lock A, start waker, pause, unlock A, start high, note goes-on" },
		{ "waker", 5, 0, "start low" },
		{ "high", 30, 0, "note runs" });
}

CHECK(mp_holder_stays_first_among_its_equals, .variants = BOTH)
{
	EXPECT_ORDER(variant, "high:runs low:goes-on peer:runs",
		{ "low", 10, 0, "lock A, start peer, start high, unlock A, note goes-on" },
		{ "peer", 10, 0, "note runs" },
		{ "high", 30, 0, "note runs" });
}

CHECK(mp_successor_is_boosted, .variants = BOTH, .cpus = 2, .controls = "prio-inherit")
{
	/* "hog" keeps CPU 1 busy. An unboosted "waiter" would never get to run. */
	EXPECT_ORDER(variant, "waiter:leaves hog:done",
		{ "holder", 10, 0, "lock A, start waiter, await waiter, start hog, pause, unlock A" },
		{ "waiter", 10, 1, "lock A, note leaves, pause, unlock A" },
		{ "hog", 50, 1, "start holder, watch holder, watch waiter, note done, start waiter" });
}

/*
 * "first" and then "second" take a lock each and sleep inside. A third holder wakes
 * them in the opposite order. Remote users set the ceilings of their locks.
 */
static void expect_holders(enum rtf_variant variant, int first_ceiling, int second_ceiling,
			   const char *expected)
{
	EXPECT_ORDER(variant, expected,
		{ "control", 5, 0, "start waker, start first, start second, start waker, "
				    "start user-A, start user-B, start user-C" },
		{ "waker", 6, 0, "lock C, pause, start second, start first, unlock C" },
		{ "first", 10, 0, "lock A, pause, note runs, unlock A" },
		{ "second", 20, 0, "lock B, pause, note runs, unlock B" },
		{ "user-A", first_ceiling, 1, "uses A" },
		{ "user-B", second_ceiling, 1, "uses B" },
		{ "user-C", 80, 1, "uses C" });
}

CHECK(mpcp_holders_run_by_ceiling, .variants = MPCP, .cpus = 2, .controls = "fmlp-du prio-inherit")
{
	expect_holders(variant, 40, 50, "second:runs first:runs");
	expect_holders(variant, 50, 40, "first:runs second:runs");
	/* Only remote users count: "second" would lift its own lock to 20. */
	expect_holders(variant, 15, 12, "first:runs second:runs");
}

CHECK(fmlp_holders_run_by_request, .variants = FMLP, .cpus = 2, .controls = "mpcp-du prio-inherit")
{
	expect_holders(variant, 40, 50, "first:runs second:runs");
}

CHECK(fmlp_new_request_is_stamped_anew, .variants = FMLP, .controls = "mpcp-du")
{
	/*
	 * "again" made the older request, but then releases A and takes it once more,
	 * all between two looks of the scheduler. That puts it behind "steady".
	 */
	EXPECT_ORDER(variant, "steady:runs again:runs",
		{ "control", 5, 0, "start again, start steady, start again" },
		{ "again", 20, 0, "lock A, pause, unlock A, lock A, start steady, note runs, "
				  "unlock A" },
		{ "steady", 10, 0, "lock B, pause, note runs, unlock B" });
}

CHECK(mp_refuses_nesting, .variants = BOTH, .controls = "pcp")
{
	rtf_mutex_t *outer = check_mutex(variant, 0, 0), *inner = check_mutex(variant, 0, 0);

	FL_MUST(rtf_mutex_open(outer));
	FL_MUST(rtf_mutex_open(inner));
	FL_MUST(rtf_mutex_lock(outer));
	EXPECT_ERROR(EDEADLK, rtf_mutex_lock(inner));
	EXPECT_ERROR(EDEADLK, rtf_mutex_trylock(inner));
	EXPECT_ERROR(EPERM, rtf_mutex_unlock(inner));
	EXPECT_ERROR(0, rtf_mutex_unlock(outer));
	EXPECT_ERROR(0, rtf_mutex_lock(inner));
}
