// SPDX-License-Identifier: MIT
/*
 * Random operations on many queues, against a model that is a plain array. This is
 * what moves anchors about in both kinds of tree.
 */

#include <stdlib.h>

#include "tests/detfutex/fixture.h"

#define WORDS	12
#define ROUNDS	6

struct model {
	struct fixture *fix;
	uint32_t *words;
	unsigned int seed;
	int clock;
	/* A sleeper's word is -1 once it has returned. */
	struct { int word, prio, since; } of[MAX_SLEEPERS];
};

static int pick(struct model *model, int choices)
{
	return rand_r(&model->seed) % choices;
}

static void place(struct model *model, int sleeper, int word)
{
	model->of[sleeper].word = word;
	model->of[sleeper].since = model->clock++;
}

/* Move up to @limit waiters of @from to @to, best first, and return how many there were. */
static int move(struct model *model, int from, int to, int limit)
{
	int moved;

	for (moved = 0; moved < limit; moved++) {
		int best = -1;

		for (int i = 0; i < MAX_SLEEPERS; i++)
			if (model->of[i].word == from &&
			    (best < 0 || model->of[i].prio > model->of[best].prio ||
			     (model->of[i].prio == model->of[best].prio &&
			      model->of[i].since < model->of[best].since)))
				best = i;
		if (best < 0)
			break;
		place(model, best, to);
	}
	return moved;
}

static void disturb(struct model *model, int sleeper, bool interrupt)
{
	int prio = 10 + pick(model, 4);

	if (model->of[sleeper].word < 0)
		return;
	if (interrupt) {
		interrupt_sleeper(&model->fix->sleepers[sleeper]);
		place(model, sleeper, -1);
	} else if (prio != model->of[sleeper].prio) {
		actor_set_prio(model->fix->sleepers[sleeper].actor, prio);
		model->of[sleeper].prio = prio;
		place(model, sleeper, model->of[sleeper].word);
	}
	/* Re-sorting is left to a kernel thread. */
	fl_sleep(fl_takes_turns() ? 200 * FL_US : 10 * FL_MS);
}

static void step(struct model *model)
{
	struct fl_futexes kind = model->fix->kind;
	int from = pick(model, WORDS), to = (from + 1 + pick(model, WORDS - 1)) % WORDS;
	enum fl_how_many many = pick(model, 8) ? FL_ONE : FL_ALL;
	int limit = many == FL_ALL ? MAX_SLEEPERS : 1, action = pick(model, 10), expected;

	if (action < 5) {
		expected = move(model, from, to, limit);
		EXPECT_RESULT(expected, fl_futex_requeue(kind, &model->words[from],
							 &model->words[to], many));
	} else if (action < 8) {
		expected = move(model, from, -1, limit);
		EXPECT_RESULT(expected, fl_futex_wake(kind, &model->words[from], many));
	} else {
		disturb(model, pick(model, MAX_SLEEPERS), action == 8);
	}
}

static void play_round(struct model *model)
{
	struct fixture *fix = model->fix = new_fixture(RTF_DETFUTEX, 0);

	model->words = fl_alloc(WORDS, sizeof(*model->words));
	for (int i = 0; i < MAX_SLEEPERS; i++) {
		model->of[i].prio = 10 + pick(model, 4);
		place(model, i, pick(model, WORDS));
		add_sleeper(fix, &model->words[model->of[i].word], model->of[i].prio, 0);
	}
	for (int i = 0; i < WORDS; i++)
		model->words[i] = FL_HELD;

	while (fix->returned < MAX_SLEEPERS) {
		step(model);
		run_those_above(1);
		for (int i = 0; i < MAX_SLEEPERS; i++) {
			if (model->of[i].word < 0)
				EXPECT_SOON(fix->sleepers[i].rank, "waiter %d was not woken", i);
			else
				EXPECT(!fix->sleepers[i].rank, "waiter %d was woken out of turn", i);
		}
	}
}

CHECK(detfutex_queues_match_a_model, .variants = "detfutex", .extended = true)
{
	struct model model = { .seed = 1 };

	for (int round = 0; round < (fl_takes_turns() ? ROUNDS : ROUNDS / 3); round++)
		play_round(&model);
}
