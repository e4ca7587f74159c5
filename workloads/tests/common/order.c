// SPDX-License-Identifier: MIT
/* Who runs first, for every variant whose traits promise an order. */

#include "tests/scenario.h"

CHECK(bounded_inversion, .traits = RTF_BOUNDED, .controls = "glibc-normal")
{
	EXPECT_ORDER(variant, "low:leaves high:enters middle:runs low:goes-on",
		{ "low", 10, 0,
		  "lock A, start high, start middle, note leaves, unlock A, note goes-on" },
		{ "middle", 20, 0, "note runs" },
		{ "high", 30, 0, "lock A, note enters, unlock A" });
}

/* The holder sleeps inside its section, so that all three get to wait on any protocol. */
static void expect_grants(enum rtf_variant variant, int waiters_cpu, const char *expected)
{
	EXPECT_ORDER(variant, expected,
		{ "holder", 10, 0, "lock A, start p20, await p20, start p40, await p40, "
				   "start p30, await p30, unlock A" },
		{ "p20", 20, waiters_cpu, "lock A, note in, unlock A" },
		{ "p40", 40, waiters_cpu, "lock A, note in, unlock A" },
		{ "p30", 30, waiters_cpu, "lock A, note in, unlock A" });
}

CHECK(priority_grant_order, .traits = RTF_PRIO_ORDER, .controls = "fmlp-new fmlp-du")
{
	expect_grants(variant, 0, "p40:in p30:in p20:in");
}

CHECK(priority_grant_order_across_cpus, .traits = RTF_PRIO_ORDER, .without = RTF_ONE_CPU,
      .cpus = 2, .controls = "fmlp-du")
{
	expect_grants(variant, 1, "p40:in p30:in p20:in");
}

CHECK(fifo_grant_order, .traits = RTF_FIFO_ORDER, .controls = "prio-inherit mpcp-du")
{
	expect_grants(variant, 0, "p20:in p40:in p30:in");
}

CHECK(fifo_grant_order_across_cpus, .traits = RTF_FIFO_ORDER, .without = RTF_ONE_CPU,
      .cpus = 2, .controls = "mpcp-du")
{
	expect_grants(variant, 1, "p20:in p40:in p30:in");
}

/* The waiter cannot run when the holder unlocks, and the holder asks again at once. */
static void expect_no_barging(enum rtf_variant variant, int holder_prio)
{
	EXPECT_ORDER(variant, "waiter:in holder:in",
		{ "holder", holder_prio, 0, "lock A, start waiter, await waiter, start busy, pause, "
					    "unlock A, lock A, note in, unlock A" },
		{ "waiter", 30, 1, "lock A, note in, unlock A" },
		{ "busy", 50, 1, "start holder, watch holder" });
}

CHECK(less_urgent_thread_does_not_barge, .traits = RTF_PRIO_ORDER, .without = RTF_ONE_CPU,
      .cpus = 2, .controls = "futex")
{
	expect_no_barging(variant, 10);
}

CHECK(later_thread_does_not_barge, .traits = RTF_FIFO_ORDER, .without = RTF_ONE_CPU, .cpus = 2,
      .controls = "prio-inherit")
{
	expect_no_barging(variant, 40);
}

CHECK(nested_sections, .traits = RTF_NESTS, .controls = "mpcp-du")
{
	EXPECT_ORDER(variant, "low:holds-both low:holds-one high:enters",
		{ "low", 10, 0, "lock A, lock B, start high, await high, note holds-both, "
				"unlock B, await high, note holds-one, unlock A" },
		{ "high", 30, 0, "lock A, note enters, unlock A" });
}
