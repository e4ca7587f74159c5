// SPDX-License-Identifier: MIT
/*
 * fl-picv-overhead --variant V --case NAME --producers N --consumers N --annoyers N
 *	--pinned 0|1 --helpers 0|1 --time calls|spans --second NS --seconds N --seed N
 *
 * The producer-consumer benchmark of the PI-CV paper, in which "a second" lasts
 * --second nanoseconds. Whole futex() calls and the spans inside them are timed in
 * separate runs, so that neither holds the cost of timing the other.
 */

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bench/args.h"
#include "bench/clock.h"
#include "bench/probe.h"
#include "bench/record.h"
#include "bench/task.h"
#include "bench/work.h"
#include "experiments/picv-overhead/durations.h"
#include "librtfutex/examples/picv_queue.h"

#define MAIN_PRIO	90
#define MAX_OF_A_KIND	RTFUTEX_PICV_MAX_HELPERS
#define QUEUE_LENGTH	8
#define EVENTS_PER_ITEM	64

struct worker {
	const struct kind *kind;
	pid_t *tid;
	struct fl_work work;
	unsigned short random[3];
};

struct kind {
	const char *option;
	int prio;
	int (*declare)(struct picv_queue *queue, pid_t tid);
	void (*step)(struct worker *self);
};

static enum rtf_variant variant;
static bool with_helpers;
static struct picv_queue queue;
static pthread_barrier_t gate;
static uint64_t second, start, end;

static void handle_item(struct worker *self)
{
	fl_work_for(&self->work, second * (0.01 + 0.09 * erand48(self->random)));
}

static void produce(struct worker *self)
{
	FL_MUST(picv_queue_begin_push(&queue));
	handle_item(self);
	FL_MUST(picv_queue_end_push(&queue, NULL, 0));
	fl_sleep(second);
}

static void consume(struct worker *self)
{
	void *item;

	FL_MUST(picv_queue_begin_pop(&queue));
	handle_item(self);
	FL_MUST(picv_queue_end_pop(&queue, &item));
}

static void annoy(struct worker *self)
{
	fl_work_for(&self->work, second * 3 / 10);
	fl_sleep(second);
}

enum { PRODUCERS, CONSUMERS, ANNOYERS, KINDS };

static const struct kind kinds[KINDS] = {
	[PRODUCERS] = { "producers", 20, picv_queue_add_producer, produce },
	[CONSUMERS] = { "consumers", 40, picv_queue_add_consumer, consume },
	[ANNOYERS] = { "annoyers", 30, NULL, annoy },
};

static void *run(void *arg)
{
	struct worker *self = arg;

	*self->tid = gettid();
	FL_MUST(picv_queue_open(&queue));
	if (with_helpers && self->kind->declare)
		FL_MUST(self->kind->declare(&queue, *self->tid));
	fl_record_thread(self->kind->option);
	pthread_barrier_wait(&gate);
	pthread_barrier_wait(&gate);

	fl_sleep_until(start);
	while (fl_now() < end)
		self->kind->step(self);
	pause();
	return NULL;
}

static struct worker workers[KINDS * MAX_OF_A_KIND];
static pid_t tids[KINDS * MAX_OF_A_KIND];

static int prepare_workers(const int *counts, uint32_t seed, bool pinned)
{
	int total = 0;

	for (int kind = 0; kind < KINDS; kind++) {
		for (int i = 0; i < counts[kind]; i++, total++) {
			workers[total] = (struct worker){
				.kind = &kinds[kind],
				.tid = &tids[total],
				.random = { seed, seed >> 16, total },
			};
			fl_work_init(&workers[total].work, 0, !pinned);
			if (!pinned)
				fl_work_let_migrate(&workers[total].work);
		}
	}
	return total;
}

static uint32_t probe_flags(const char *what)
{
	if (!strcmp(what, "calls"))
		return RTFUTEX_PROBE_CALLS | RTFUTEX_PROBE_SWITCHES | RTFUTEX_PROBE_CLOCK;
	if (!strcmp(what, "spans"))
		return RTFUTEX_PROBE_SPANS | RTFUTEX_PROBE_CLOCK;
	fl_fail("--time is calls or spans, not \"%s\"", what);
}

int main(int argc, char **argv)
{
	int counts[KINDS], threads;
	uint32_t flags, seed;
	uint64_t seconds;
	const char *name;
	bool pinned;

	fl_args_init(argc, argv);
	variant = fl_arg_variant();
	name = fl_arg_text("case");
	for (int kind = 0; kind < KINDS; kind++)
		counts[kind] = fl_arg_number(kinds[kind].option, 1, MAX_OF_A_KIND);
	pinned = fl_arg_number("pinned", 0, 1);
	with_helpers = fl_arg_number("helpers", 0, 1) && variant == RTF_PICV;
	flags = probe_flags(fl_arg_text("time"));
	second = fl_arg_number("second", 100 * FL_US, FL_S);
	seconds = fl_arg_number("seconds", 1, 3600);
	seed = fl_arg_number("seed", 0, UINT32_MAX);
	fl_args_done();

	fl_lock_memory();
	/* A real board's other threads switch too. */
	fl_probe_start(flags, (seconds + 16) * counts[PRODUCERS] * EVENTS_PER_ITEM +
			      (fl_takes_turns() ? 0 : seconds * second / (500 * FL_US)));
	fl_become(MAIN_PRIO, 0);
	FL_MUST(picv_queue_init(&queue, variant, QUEUE_LENGTH));
	threads = prepare_workers(counts, seed, pinned);
	pthread_barrier_init(&gate, NULL, threads + 1);
	for (int i = 0; i < threads; i++)
		fl_spawn(workers[i].kind->prio, pinned ? 0 : FL_ANY_CPU, run, &workers[i]);

	pthread_barrier_wait(&gate);
	start = fl_now() + 5 * FL_MS;
	end = start + seconds * second;
	pthread_barrier_wait(&gate);
	fl_sleep_until(end + 2 * second);
	record_durations(name, tids, threads, start, end);
	return 0;
}
