// SPDX-License-Identifier: MIT
/*
 * Waiting for a ticket.
 *
 * The paper's holders never leave their CPU. On Linux one can: by a page fault, in
 * a signal handler, or when a thread with a higher limit preempts it. A spinner on
 * the same CPU would then keep it away for ever. So a wait that has outlasted any
 * sane section goes on in naps. On a slow machine a short nap is over before the
 * holder has run, so they grow for as long as the same ticket is being served.
 */

#include <linux/futex.h>

#include "arch.h"
#include "uprio.h"

#define SPINS_PER_LOOK	1024
#define SPIN_LIMIT_NS	2000000
#define MIN_NAP_NS	50000
#define MAX_NAP_NS	20000000
/* A waiter oversleeps by this fraction of a stall at most, so a queue of them speeds up again. */
#define STALL_PER_NAP	8

static bool is_served_soon(struct rtf_spin *spin, uint32_t ticket)
{
	for (int i = 0; i < SPINS_PER_LOOK; i++) {
		__asm__ volatile(RTF_RELAX);
		/* Pairs with the release in rtf_spin_unlock(). */
		if (__atomic_load_n(&spin->serving, __ATOMIC_ACQUIRE) == ticket)
			return true;
	}
	return false;
}

static uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

/* Not nanosleep(): a thread that is cancelled there would take its ticket with it. */
static void nap(uint64_t stall)
{
	const uint64_t ns = MIN_NAP_NS + stall / STALL_PER_NAP;
	const struct timespec length = { .tv_nsec = ns < MAX_NAP_NS ? ns : MAX_NAP_NS };
	uint32_t word = 0;

	rtf_futex_timed(&word, FUTEX_WAIT_PRIVATE, 0, &length, NULL, 0);
}

void rtf_spin_await(struct rtf_spin *spin, uint32_t ticket)
{
	uint64_t since = 0, stalled_since = 0;
	uint32_t seen = ticket;

	while (!is_served_soon(spin, ticket)) {
		const uint32_t serving = RTF_READ(spin->serving);
		const uint64_t time = now();

		since = since ?: time;
		if (serving != seen)
			stalled_since = time;
		seen = serving;
		if (serving != ticket && time - since > SPIN_LIMIT_NS)
			nap(time - stalled_since);
	}
}
