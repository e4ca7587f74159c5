// SPDX-License-Identifier: MIT
/* Each role is an actor, and each "start" gives it a call that plays on to its next pause. */

#include "tests/scenario.h"

#include <stdio.h>
#include <string.h>

#include "tests/actor.h"
#include "tests/log.h"

#define MAX_ROLES	12
#define MAX_STEPS	24
#define NR_LOCKS	26

struct step {
	char verb[8];
	char object[24];
	char *event;		/* of a note */
};

struct script {
	const struct role *role;
	struct actor *actor;
	struct step steps[MAX_STEPS];
	int nr_steps, next;
	volatile bool locking, done;
};

static struct script *scripts;
static int nr_scripts;
static rtf_mutex_t *locks[NR_LOCKS];
static sem_t finished;

static bool is(const struct step *step, const char *verb)
{
	return !strcmp(step->verb, verb);
}

/* The lock that @step makes its role a user of, or -1. */
static int lock_used(const struct step *step)
{
	return is(step, "lock") || is(step, "uses") ? step->object[0] - 'A' : -1;
}

/* Raises the @ceilings of its locks to the role's priority. */
static void parse(struct script *script, int *ceilings)
{
	const struct role *role = script->role;

	for (const char *at = role->script; at; at = strchr(at, ',')) {
		struct step *step = &script->steps[script->nr_steps++];

		at += *at == ',';
		if (script->nr_steps > MAX_STEPS ||
		    sscanf(at, " %7[a-z] %23[^,]", step->verb, step->object) < 1 ||
		    lock_used(step) < -1 || lock_used(step) >= NR_LOCKS)
			fl_fail("bad script for %s at \"%s\"", role->name, at);
		if (is(step, "note") && asprintf(&step->event, "%s:%s", role->name, step->object) < 0)
			fl_fail("out of memory");
		if (lock_used(step) >= 0 && role->prio > ceilings[lock_used(step)])
			ceilings[lock_used(step)] = role->prio;
	}
}

static struct script *script_of(const char *name)
{
	for (int i = 0; i < nr_scripts; i++)
		if (!strcmp(scripts[i].role->name, name))
			return &scripts[i];
	fl_fail("a script names the unknown role \"%s\"", name);
}

/* Asleep in a pause or on a lock, and with no start that it has yet to act on. */
static bool has_settled(const struct script *script)
{
	return script->done ||
	       (actor_pending(script->actor) == script->locking && check_asleep(script->actor->tid));
}

static int play(struct script *self)
{
	while (self->next < self->nr_steps) {
		const struct step *step = &self->steps[self->next++];

		if (is(step, "lock")) {
			self->locking = true;
			EXPECT_ERROR(0, rtf_mutex_lock(locks[step->object[0] - 'A']));
			self->locking = false;
		} else if (is(step, "unlock")) {
			EXPECT_ERROR(0, rtf_mutex_unlock(locks[step->object[0] - 'A']));
		} else if (is(step, "start")) {
			struct script *other = script_of(step->object);

			actor_post(other->actor, play, other);
		} else if (is(step, "pause")) {
			return 0;
		} else if (is(step, "await")) {
			/* The naps must grow: on a slow machine a short one lets nobody else run. */
			EXPECT_SOON(has_settled(script_of(step->object)),
				    "%s awaited %s in vain", self->role->name, step->object);
		} else if (is(step, "watch")) {
			while (!has_settled(script_of(step->object)))
				fl_relax();
		} else if (is(step, "note")) {
			log_event(step->event);
		} else if (!is(step, "uses")) {
			fl_fail("a script has the unknown step \"%s\"", step->verb);
		}
	}
	if (!__atomic_exchange_n(&self->done, true, __ATOMIC_SEQ_CST))
		sem_post(&finished);
	return 0;
}

static void set_up(enum rtf_variant variant, const struct role *roles)
{
	int ceilings[NR_LOCKS] = { 0 };

	scripts = fl_alloc(MAX_ROLES, sizeof(*scripts));
	for (nr_scripts = 0; roles[nr_scripts].name; nr_scripts++) {
		FL_MUST(nr_scripts < MAX_ROLES ? 0 : E2BIG);
		scripts[nr_scripts].role = &roles[nr_scripts];
		parse(&scripts[nr_scripts], ceilings);
	}
	for (int lock = 0; lock < NR_LOCKS; lock++)
		locks[lock] = ceilings[lock] ? check_mutex(variant, 0, ceilings[lock]) : NULL;

	for (struct script *script = scripts; script < scripts + nr_scripts; script++) {
		script->actor = actor_thread(script->role->prio, script->role->cpu);
		for (int i = 0; i < script->nr_steps; i++)
			if (lock_used(&script->steps[i]) >= 0)
				actor_open(script->actor, locks[lock_used(&script->steps[i])]);
		EXPECT_SOON(has_settled(script), "%s never got ready", script->role->name);
	}
	sem_init(&finished, 0, 0);
	log_clear();
}

void scenario_expect(enum rtf_variant variant, const char *expected, const struct role *roles)
{
	struct timespec give_up;

	set_up(variant, roles);
	give_up = fl_timespec(fl_now() + check_timeout());
	actor_post(scripts->actor, play, scripts);
	/* Polling would run the scheduler in the middle of the roles' sections. */
	for (int i = 0; i < nr_scripts; i++)
		EXPECT(!sem_clockwait(&finished, CLOCK_MONOTONIC, &give_up), "stuck after \"%s\"",
		       log_text());
	log_expect(expected);

	/* No earlier: an exit could sleep on a kernel lock, and let another role run out of turn. */
	for (int i = 0; i < nr_scripts; i++)
		actor_join(actor_stop(scripts[i].actor));
}
