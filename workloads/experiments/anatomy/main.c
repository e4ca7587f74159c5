// SPDX-License-Identifier: MIT
/*
 * fl-anatomy --variant NAME --rounds N
 *
 * Has the emulator trace N uncontended pairs and N hand-overs, for each way to
 * reach the lock. The locks and the code around them are fl-fast-path's.
 */

#include <stdio.h>

#include "bench/args.h"
#include "bench/record.h"
#include "bench/task.h"
#include "experiments/fast-path/relay.h"
#include "watch.h"

#define MOST_ROUNDS 200

static void *sleep_for_ever(void *arg)
{
	for (;;)
		fl_sleep(3600 * FL_S);
	return arg;
}

/* In either case the first round warms up. */
static void uncontended(const struct subject *subject, const struct way *way, size_t count)
{
	struct round rounds[1 + MOST_ROUNDS];
	char name[64];

	for (size_t i = 0; i <= count; i++)
		rounds[i] = (struct round){ .kept = i > 0, .ticks = watch(way->pair, subject->lock) };
	snprintf(name, sizeof(name), "uncontended%s", way->suffix);
	watch_record(name, rounds, 1 + count);
}

struct hand_overs {
	void *lock;
	uint32_t ticks[NR_STEPS];
	struct round *rounds;
};

static void watch_step(void *context, enum step step, struct timing (*call)(void *lock))
{
	struct hand_overs *all = context;

	if (step == NEXT_UNLOCK)
		FL_MUST(call(all->lock).err);
	else
		all->ticks[step] = watch(call, all->lock);
}

static void end_round(void *context, size_t round, bool showed_waiter)
{
	struct hand_overs *all = context;

	all->rounds[round] = (struct round){
		.kept = round && showed_waiter,
		.ticks = (int64_t)all->ticks[BLOCKING_LOCK] + all->ticks[WAKING_UNLOCK],
	};
}

/* Without fl-fast-path's probe, whose instructions would be counted at each context switch. */
static void contended(const struct subject *subject, const struct way *way, size_t count)
{
	struct round rounds[1 + MOST_ROUNDS];
	struct hand_overs all = { .lock = subject->lock, .rounds = rounds };
	const struct observer observer = { &all, NULL, watch_step, end_round };
	size_t unproven = 0;
	char name[64];

	run_relay(subject, way, 1 + count, &observer);
	for (size_t i = 1; i <= count; i++)
		unproven += !rounds[i].kept;
	if (unproven == count)
		fl_fail("the lock showed no waiter in any of %zu hand-overs", count);
	snprintf(name, sizeof(name), "contended%s", way->suffix);
	watch_record(name, rounds, 1 + count);
	fl_record_count(name, "excluded: contention unknown", unproven);
}

int main(int argc, char **argv)
{
	struct subject subject;
	size_t count;

	fl_args_init(argc, argv);
	subject = choose_subject();
	count = fl_arg_number("rounds", 1, MOST_ROUNDS);
	fl_args_done();

	fl_lock_memory();
	fl_become(MAIN_PRIO, 0);
	fl_record_thread("main");
	/* glibc leaves out its atomic operations in a process that has only one thread. */
	fl_spawn(MAIN_PRIO + 1, 0, sleep_for_ever, NULL);
	if (subject.open)
		FL_MUST(subject.open(subject.lock));
	watch_begin();

	for (int i = 0; i < MAX_WAYS && subject.ways[i]; i++) {
		uncontended(&subject, subject.ways[i], count);
		if (!subject.only_spins)
			contended(&subject, subject.ways[i], count);
	}
	return 0;
}
