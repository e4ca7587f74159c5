// SPDX-License-Identifier: MIT

#include "tests/scenario.h"

#include <semaphore.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define MAX_ROLES	12
#define MAX_STEPS	24
#define MAX_NOTES	64
#define NR_LOCKS	26

struct step {
	char verb[8];
	char object[24];
};

struct actor {
	const struct role *role;
	struct stage *stage;
	struct step steps[MAX_STEPS];
	int nr_steps;
	pid_t tid;
	sem_t go;
	/* Starts that it has not acted on yet, and whether it is in a step that may wait. */
	int cues;
	bool may_wait;
	bool done;
};

struct stage {
	struct actor actors[MAX_ROLES];
	int nr_actors;
	rtf_mutex_t *locks[NR_LOCKS];
	sem_t ready, finished;
	struct {
		const char *role, *word;
	} notes[MAX_NOTES];
	int nr_notes;
};

#define LOAD(x)		__atomic_load_n(&(x), __ATOMIC_SEQ_CST)
#define STORE(x, value)	__atomic_store_n(&(x), value, __ATOMIC_SEQ_CST)
#define ADD(x, value)	__atomic_fetch_add(&(x), value, __ATOMIC_SEQ_CST)

static bool is(const struct step *step, const char *verb)
{
	return !strcmp(step->verb, verb);
}

/* The lock that @step makes its role a user of, or -1. */
static int lock_used(const struct step *step)
{
	return is(step, "lock") || is(step, "uses") ? step->object[0] - 'A' : -1;
}

static void parse_script(struct actor *actor)
{
	for (const char *at = actor->role->script; at; at = strchr(at, ',')) {
		struct step *step = &actor->steps[actor->nr_steps++];

		at += *at == ',';
		if (actor->nr_steps > MAX_STEPS ||
		    sscanf(at, " %7[a-z] %23[^,]", step->verb, step->object) < 1 ||
		    lock_used(step) < -1 || lock_used(step) >= NR_LOCKS)
			fl_fail("bad script for %s at \"%s\"", actor->role->name, at);
	}
}

static struct actor *find_actor(struct stage *stage, const char *name)
{
	for (int i = 0; i < stage->nr_actors; i++)
		if (!strcmp(stage->actors[i].role->name, name))
			return &stage->actors[i];
	fl_fail("a script names the unknown role \"%s\"", name);
}

static void cue(struct actor *actor)
{
	ADD(actor->cues, 1);
	sem_post(&actor->go);
}

static void wait_for_cue(struct actor *actor)
{
	STORE(actor->may_wait, true);
	while (sem_wait(&actor->go))
		;
	STORE(actor->may_wait, false);
	ADD(actor->cues, -1);
}

static bool has_settled(struct actor *actor)
{
	return LOAD(actor->done) ||
	       (!LOAD(actor->cues) && LOAD(actor->may_wait) && check_asleep(actor->tid));
}

static void take_step(struct actor *actor, const struct step *step)
{
	struct stage *stage = actor->stage;

	if (is(step, "lock")) {
		STORE(actor->may_wait, true);
		EXPECT_ERROR(0, rtf_mutex_lock(stage->locks[step->object[0] - 'A']));
		STORE(actor->may_wait, false);
	} else if (is(step, "unlock")) {
		EXPECT_ERROR(0, rtf_mutex_unlock(stage->locks[step->object[0] - 'A']));
	} else if (is(step, "start")) {
		cue(find_actor(stage, step->object));
	} else if (is(step, "pause")) {
		wait_for_cue(actor);
	} else if (is(step, "await")) {
		/* The naps must grow: on a slow machine a short one lets nobody else run. */
		EXPECT_SOON(has_settled(find_actor(stage, step->object)),
			    "%s awaited %s in vain", actor->role->name, step->object);
	} else if (is(step, "watch")) {
		while (!has_settled(find_actor(stage, step->object)))
			fl_relax();
	} else if (is(step, "note")) {
		int slot = ADD(stage->nr_notes, 1) % MAX_NOTES;

		stage->notes[slot].role = actor->role->name;
		stage->notes[slot].word = step->object;
	} else if (!is(step, "uses")) {
		fl_fail("a script has the unknown step \"%s\"", step->verb);
	}
}

static void *act(void *arg)
{
	struct actor *actor = arg;
	struct stage *stage = actor->stage;

	actor->tid = gettid();
	for (int i = 0; i < actor->nr_steps; i++)
		if (lock_used(&actor->steps[i]) >= 0)
			FL_MUST(rtf_mutex_open(stage->locks[lock_used(&actor->steps[i])]));
	sem_post(&stage->ready);

	wait_for_cue(actor);
	for (int i = 0; i < actor->nr_steps; i++)
		take_step(actor, &actor->steps[i]);
	STORE(actor->done, true);
	sem_post(&stage->finished);

	/* Exiting now could sleep on a kernel lock, and let another role run out of turn. */
	wait_for_cue(actor);
	return NULL;
}

static void create_locks(struct stage *stage, enum rtf_variant variant)
{
	int ceilings[NR_LOCKS] = { 0 };

	for (struct actor *actor = stage->actors; actor->role; actor++) {
		for (int i = 0; i < actor->nr_steps; i++) {
			int lock = lock_used(&actor->steps[i]);

			if (lock >= 0 && actor->role->prio > ceilings[lock])
				ceilings[lock] = actor->role->prio;
		}
	}
	for (int lock = 0; lock < NR_LOCKS; lock++)
		if (ceilings[lock])
			stage->locks[lock] = check_mutex(variant, 0, ceilings[lock]);
}

static bool all_finish(struct stage *stage)
{
	const struct timespec give_up = fl_timespec(fl_now() + check_timeout());

	for (int i = 0; i < stage->nr_actors; i++)
		if (sem_clockwait(&stage->finished, CLOCK_MONOTONIC, &give_up))
			return false;
	return true;
}

static void write_log(const struct stage *stage, char *log, size_t size)
{
	size_t used = 0;

	*log = '\0';
	for (int i = 0; i < stage->nr_notes && i < MAX_NOTES && used < size; i++)
		used += snprintf(log + used, size - used, "%s%s:%s", i ? " " : "",
				 stage->notes[i].role, stage->notes[i].word);
}

void scenario_expect(enum rtf_variant variant, const char *expected, const struct role *roles)
{
	struct stage *stage = fl_alloc(1, sizeof(*stage));
	pthread_t threads[MAX_ROLES];
	bool finished;
	char log[400];

	for (; roles->name; roles++) {
		struct actor *actor = &stage->actors[stage->nr_actors++];

		FL_MUST(stage->nr_actors < MAX_ROLES ? 0 : E2BIG);
		actor->role = roles;
		actor->stage = stage;
		sem_init(&actor->go, 0, 0);
		parse_script(actor);
	}
	sem_init(&stage->ready, 0, 0);
	sem_init(&stage->finished, 0, 0);
	create_locks(stage, variant);

	for (int i = 0; i < stage->nr_actors; i++) {
		struct actor *actor = &stage->actors[i];

		threads[i] = fl_spawn(actor->role->prio, actor->role->cpu, act, actor);
		sem_wait(&stage->ready);
		EXPECT_SOON(has_settled(actor), "%s never got ready", actor->role->name);
	}
	cue(&stage->actors[0]);

	finished = all_finish(stage);
	write_log(stage, log, sizeof(log));
	EXPECT(finished, "stuck after \"%s\"", log);
	EXPECT(!strcmp(log, expected), "saw \"%s\", not \"%s\"", log, expected);

	for (int i = 0; i < stage->nr_actors; i++) {
		cue(&stage->actors[i]);
		pthread_join(threads[i], NULL);
	}
}
