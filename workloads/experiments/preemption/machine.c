// SPDX-License-Identifier: MIT
/* What depends on the instruction set, and on a clock that counts instructions. */

#include <ucontext.h>

#include "bench/clock.h"
#include "bench/record.h"
#include "preemption.h"

/* QEMU's timer ticks every 16 ns. */
#define LEAST_SHIFT	4
#define MOST_SHIFT	10
#define RULER		1001
#define READINGS	5

/* One instruction. */
call_t only_return;

/*
 * Each file in arch/ has only_return(), interrupted_address(), after_system_call() and:
 *
 *   SPEND(count)   runs @count instructions, and a constant number more
 *   POINTER_FLAGS  the bits of a pointer to a function that are not part of its address
 */
#if defined(__aarch64__)
#include "arch/arm64.h"
#elif defined(__arm__)
#include "arch/armv7.h"
#elif defined(__x86_64__)
#include "arch/x86_64.h"
#else
#include "arch/other.h"
#endif

/* One copy, so that every call takes the same way in and has the same return address. */
__attribute__((noipa))
int call_after(unsigned long delay, call_t *call, rtf_mutex_t *mutex, volatile bool *began,
	       uint32_t *ns)
{
	uint32_t start;
	int result;

	SPEND(delay);
	*began = true;
	start = fl_counter();
	result = call(mutex);
	*ns = fl_counter() - start;
	return result;
}

uintptr_t first_address(call_t *call)
{
	return (uintptr_t)call & ~(uintptr_t)POINTER_FLAGS;
}

static uintptr_t caller;

static int note_caller(rtf_mutex_t *mutex)
{
	(void)mutex;
	caller = first_address(__builtin_return_address(0));
	return 0;
}

uintptr_t return_address(void)
{
	bool began;
	uint32_t ns;

	call_after(0, note_caller, NULL, &began, &ns);
	return caller;
}

/* The least of a few readings, since a tick may be in one. */
static void time_empty_call(unsigned long delay, uint32_t *with_delay, uint32_t *call_alone)
{
	*with_delay = *call_alone = UINT32_MAX;
	for (int i = 0; i < READINGS; i++) {
		uint32_t start = fl_counter(), whole, ns;
		bool began;

		call_after(delay, only_return, NULL, &began, &ns);
		whole = fl_counter() - start;
		*with_delay = whole < *with_delay ? whole : *with_delay;
		*call_alone = ns < *call_alone ? ns : *call_alone;
	}
}

static uint32_t empty_call_ns;

static unsigned int measure_shift(void)
{
	uint32_t longer, shorter;

	if (fl_takes_turns()) {
		time_empty_call(RULER, &longer, &empty_call_ns);
		time_empty_call(0, &shorter, &empty_call_ns);
		for (unsigned int shift = LEAST_SHIFT; shift <= MOST_SHIFT; shift++)
			if (longer - shorter == (uint32_t)RULER << shift)
				return shift;
	}
	fl_unsupported("needs an emulator that counts instructions, with --time-shift %d or more",
		       LEAST_SHIFT);
}

unsigned int instruction_shift(void)
{
	static unsigned int shift;

	if (!shift)
		shift = measure_shift();
	return shift;
}

unsigned int instructions_in(uint32_t ns)
{
	const unsigned int shift = instruction_shift();

	return ((ns - empty_call_ns) >> shift) + 1;
}
