// SPDX-License-Identifier: MIT

#include "experiments/task-set/work.h"

#include <stdbool.h>

#include "bench/clock.h"
#include "bench/record.h"

#define STEPS_PER_SLICE		8
#define CALIBRATION_SLICES	1024
#define CALIBRATION_ROUNDS	8
/* A gap of this many of the shortest readings was an interrupt. */
#define LONGEST_GAP		16

static bool counts;
static uint64_t slice_ns, longest_gap_ns;

static void begin_stretch(struct worker *worker)
{
	if (worker->count == worker->room)
		fl_fail("a task was preempted more often than its task set explains");
	*worker->last = worker;
	worker->stretches[worker->count++] = (struct stretch){ fl_now(), worker->work };
}

/* What is left out at the end pays for beginning the first stretch. */
static void count_until(struct worker *worker, uint64_t goal)
{
	while (worker->work + 2 * slice_ns <= goal) {
		if (*worker->last != worker)
			begin_stretch(worker);
		for (int step = 0; step < STEPS_PER_SLICE; step++)
			__asm__ volatile(".rept 24; nop; .endr");
		worker->work += slice_ns;
	}
}

static void time_until(struct worker *worker, uint64_t goal)
{
	uint64_t before = worker->stretches[worker->count - 1].start;

	while (worker->work < goal) {
		uint64_t now = fl_now();

		if (*worker->last != worker)
			begin_stretch(worker);
		else if (now - before < longest_gap_ns)
			worker->work += now - before;
		before = now;
	}
}

void work_for(struct worker *worker, uint64_t ns)
{
	begin_stretch(worker);
	(counts ? count_until : time_until)(worker, worker->work + ns);
}

uint64_t work_before(const struct worker *worker, uint64_t time)
{
	size_t begun = 0, end = worker->count;
	const struct stretch *last;
	uint64_t most, worked;

	while (begun < end) {
		size_t middle = (begun + end) / 2;

		if (worker->stretches[middle].start <= time)
			begun = middle + 1;
		else
			end = middle;
	}
	if (!begun)
		return 0;
	last = &worker->stretches[begun - 1];
	most = begun < worker->count ? last[1].work_before : worker->work;
	worked = last->work_before + (time - last->start);
	return worked < most ? worked : most;
}

static uint64_t time_slices(void)
{
	struct worker *volatile last;
	struct stretch stretch;
	struct worker worker = { .last = &last, .stretches = &stretch, .room = 1 };

	work_for(&worker, (CALIBRATION_SLICES + 1) * slice_ns);
	return fl_now() - stretch.start;
}

static uint64_t time_readings(void)
{
	uint64_t start = fl_now();

	for (int i = 1; i < CALIBRATION_SLICES; i++)
		fl_now();
	return fl_now() - start;
}

void calibrate_work(void)
{
	uint64_t shortest = UINT64_MAX;

	counts = fl_side_by_side();
	slice_ns = 1;
	for (int round = 0; round < CALIBRATION_ROUNDS; round++) {
		uint64_t taken = counts ? time_slices() : time_readings();

		shortest = taken < shortest ? taken : shortest;
	}
	slice_ns = (shortest + CALIBRATION_SLICES / 2) / CALIBRATION_SLICES;
	longest_gap_ns = LONGEST_GAP * slice_ns;
}
