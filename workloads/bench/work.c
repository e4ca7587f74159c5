// SPDX-License-Identifier: MIT

#include "bench/work.h"

#include <sched.h>
#include <stdlib.h>

#include "bench/clock.h"
#include "bench/probe.h"
#include "bench/task.h"

#define CACHE_LINE		64
#define STEPS_PER_TURN		96
#define CALIBRATION_STEPS	(64 * STEPS_PER_TURN)
#define CALIBRATION_ROUNDS	7

/* Not .rept: GCC counts an asm's statements to decide how far a short branch reaches. */
#define EIGHT_NOPS "nop; nop; nop; nop; nop; nop; nop; nop; "

static void mark_turn(struct fl_work *work)
{
	if (work->migrates)
		work->cpu = sched_getcpu();
	fl_mark_turn(work->cpu);
}

static __attribute__((noinline)) void take_steps(struct fl_work *work, uint64_t steps)
{
	volatile unsigned char *buffer = work->buffer;
	size_t position = work->position, mask = work->mask;

	while (steps) {
		uint32_t batch = steps < STEPS_PER_TURN ? steps : STEPS_PER_TURN;

		steps -= batch;
		mark_turn(work);
		while (batch--) {
			position = (position + CACHE_LINE) & mask;
			buffer[position] = batch;
			/* Hardware hides these behind the miss. An emulator runs them for nothing. */
			__asm__ volatile(EIGHT_NOPS EIGHT_NOPS EIGHT_NOPS);
		}
		/* A turn may also have begun inside the batch, when a timer ended the last. */
		mark_turn(work);
		if (work->shares_turns)
			fl_relax();
	}
	work->position = position;
	mark_turn(work);
}

static int compare_times(const void *a, const void *b)
{
	return (*(const uint64_t *)a > *(const uint64_t *)b) -
	       (*(const uint64_t *)a < *(const uint64_t *)b);
}

static void calibrate(struct fl_work *work)
{
	uint64_t times[CALIBRATION_ROUNDS];

	for (int i = 0; i < CALIBRATION_ROUNDS; i++) {
		uint64_t start = fl_now();

		take_steps(work, CALIBRATION_STEPS);
		times[i] = fl_now() - start;
	}
	qsort(times, CALIBRATION_ROUNDS, sizeof(*times), compare_times);
	work->steps_per_ns = (double)CALIBRATION_STEPS / times[CALIBRATION_ROUNDS / 2];
}

void fl_work_init(struct fl_work *work, size_t bytes, bool several_cpus)
{
	bytes = bytes ?: CACHE_LINE;
	*work = (struct fl_work){
		.buffer = fl_alloc(1, bytes),
		.mask = bytes - 1,
		.shares_turns = several_cpus && fl_takes_turns(),
		.cpu = sched_getcpu(),
	};
	calibrate(work);
}

void fl_work_let_migrate(struct fl_work *work)
{
	work->migrates = fl_takes_turns();
	calibrate(work);
}

void fl_work_for(struct fl_work *work, uint64_t ns)
{
	take_steps(work, ns * work->steps_per_ns);
}
