// SPDX-License-Identifier: MIT

#include "experiments/task-set/work.h"

#include <stdbool.h>

#include "bench/clock.h"
#include "bench/record.h"
#include "bench/task.h"

#define STEPS_PER_SLICE		16
#define REPEATS			1024
#define CALIBRATION_ROUNDS	8
#define NOPS			".rept 14; nop; .endr"
/* A gap of this many of the shortest readings was an interrupt. */
#define LONGEST_GAP		16

static bool counts;
/* Of a slice with its bookkeeping, and of a call of work_for() that has nothing left to do. */
static uint64_t slice_ns, call_ns;
static uint64_t longest_gap_ns;

static void begin_stretch(struct worker *worker)
{
	struct work_log *log = worker->log;
	size_t index = __atomic_fetch_add(&log->used, 1, __ATOMIC_RELAXED);

	if (index >= log->room)
		fl_fail("a task was preempted more often than its task set explains");
	log->last = worker;
	log->stretches[index] = (struct stretch){ fl_now(), worker->work, worker->latest };
	worker->latest = &log->stretches[index];
	worker->count++;
}

static __attribute__((noinline)) void take_steps(unsigned int steps)
{
	while (steps--)
		__asm__ volatile(NOPS);
}

static void count_until(struct worker *worker, uint64_t goal)
{
	uint64_t left = goal - worker->work;

	left -= left < call_ns ? left : call_ns;
	for (; left >= slice_ns; left -= slice_ns) {
		if (worker->log->last != worker) {
			worker->work = goal - left;
			begin_stretch(worker);
		}
		take_steps(STEPS_PER_SLICE);
	}
	take_steps((uint32_t)left * STEPS_PER_SLICE / (uint32_t)slice_ns);
	worker->work = goal;
}

static void time_until(struct worker *worker, uint64_t goal)
{
	uint64_t before = worker->latest->start;

	while (worker->work < goal) {
		uint64_t now = fl_now();

		if (worker->log->last != worker)
			begin_stretch(worker);
		else if (now - before < longest_gap_ns)
			worker->work += now - before;
		before = now;
	}
}

__attribute__((noinline)) void work_for(struct worker *worker, uint64_t ns)
{
	begin_stretch(worker);
	(counts ? count_until : time_until)(worker, worker->work + ns);
}

static void put_in_order(struct worker *worker)
{
	size_t index = worker->count;

	worker->in_order = fl_alloc(index, sizeof(*worker->in_order));
	for (const struct stretch *each = worker->latest; each; each = each->previous)
		worker->in_order[--index] = each;
}

uint64_t work_before(struct worker *worker, uint64_t time)
{
	size_t begun = 0, end = worker->count;
	const struct stretch *last;
	uint64_t most, worked;

	if (!worker->in_order)
		put_in_order(worker);
	while (begun < end) {
		size_t middle = (begun + end) / 2;

		if (worker->in_order[middle]->start <= time)
			begun = middle + 1;
		else
			end = middle;
	}
	if (!begun)
		return 0;
	last = worker->in_order[begun - 1];
	most = begun < worker->count ? worker->in_order[begun]->work_before : worker->work;
	worked = last->work_before + (time - last->start);
	return worked < most ? worked : most;
}

static uint64_t time_calls(int calls, uint64_t ns)
{
	static struct stretch stretches[REPEATS];
	struct work_log log = { .stretches = stretches, .room = REPEATS };
	struct worker worker = { .log = &log };

	while (calls--)
		work_for(&worker, ns);
	return fl_now() - stretches[0].start;
}

uint64_t time_work(uint64_t ns)
{
	return time_calls(1, ns);
}

/* Of one repeat, in the round that was disturbed least. */
static uint64_t shortest(int calls, uint64_t ns)
{
	uint64_t least = UINT64_MAX;

	for (int round = 0; round < CALIBRATION_ROUNDS; round++) {
		uint64_t taken = time_calls(calls, ns);

		least = taken < least ? taken : least;
	}
	return (least + REPEATS / 2) / REPEATS;
}

void calibrate_work(void)
{
	counts = fl_side_by_side();
	slice_ns = 1;
	call_ns = shortest(REPEATS, 0);
	longest_gap_ns = LONGEST_GAP * call_ns;
	if (counts)
		slice_ns = shortest(1, call_ns + REPEATS);
}
