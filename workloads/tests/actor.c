// SPDX-License-Identifier: MIT

#include "tests/actor.h"

#include <sched.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#define LOAD(x)		__atomic_load_n(&(x), __ATOMIC_SEQ_CST)
#define INCREMENT(x)	__atomic_fetch_add(&(x), 1, __ATOMIC_SEQ_CST)

unsigned int actor_pending(const struct actor *actor)
{
	unsigned int returned = LOAD(actor->returned);

	return LOAD(actor->posted) - returned;
}

static void *make_calls(void *arg)
{
	struct actor *self = arg;

	RTF_WRITE(self->tid, gettid());
	for (;;) {
		struct call call;

		while (sem_wait(&self->go))
			;
		/* Only actor_stop() wakes it without a call. */
		if (!actor_pending(self))
			return NULL;
		call = self->call;
		INCREMENT(self->begun);
		self->result = call.function(call.arg);
		INCREMENT(self->returned);
	}
}

static struct actor *new_actor(int prio, int cpu, bool is_process)
{
	struct actor *actor = fl_alloc_shared(sizeof(*actor));

	sem_init(&actor->go, is_process, 0);
	if (!is_process) {
		actor->thread = fl_spawn(prio, cpu, make_calls, actor);
	} else if (!check_fork()) {
		fl_become(prio, cpu);
		make_calls(actor);
		_exit(0);
	}
	EXPECT_SOON(RTF_READ(actor->tid) && check_asleep(actor->tid), "an actor never started");
	return actor;
}

struct actor *actor_thread(int prio, int cpu)
{
	return new_actor(prio, cpu, false);
}

struct actor *actor_process(int prio, int cpu)
{
	return new_actor(prio, cpu, true);
}

struct actor *actor_open(struct actor *actor, rtf_mutex_t *mutex)
{
	if (mutex)
		FL_MUST(actor_call(actor, rtf_mutex_open, mutex));
	return actor;
}

static int register_thread(void *unused)
{
	(void)unused;
	return rtf_thread_register();
}

struct actor *actor_register(struct actor *actor)
{
	FL_MUST(actor_call(actor, register_thread, NULL));
	return actor;
}

/* In this order: a thread that was asleep before it had begun was not blocked in the call. */
static bool has_settled(const struct actor *actor)
{
	return (LOAD(actor->begun) == actor->posted && check_asleep(actor->tid)) ||
	       !actor_pending(actor);
}

struct actor *actor_give(struct actor *actor, struct call call, enum actor_wait wait)
{
	if (wait != ACTOR_POSTED)
		actor_result(actor);
	actor->call = call;
	INCREMENT(actor->posted);
	sem_post(&actor->go);

	if (wait != ACTOR_POSTED)
		EXPECT_SOON(has_settled(actor), "%s neither returned nor slept", call.name);
	if (wait == ACTOR_BLOCKED)
		EXPECT(actor_pending(actor), "%s gave %d and did not wait", call.name, actor->result);
	return actor;
}

int actor_result(const struct actor *actor)
{
	EXPECT_SOON(!actor_pending(actor), "a thread of priority %d still waits in %s",
		    check_effective_prio(actor->tid), actor->call.name);
	return actor->result;
}

struct actor *actor_stop(struct actor *actor)
{
	sem_post(&actor->go);
	return actor;
}

void actor_join(struct actor *actor)
{
	const struct timespec give_up = fl_timespec(fl_now() + check_timeout());

	EXPECT(!pthread_clockjoin_np(actor->thread, NULL, CLOCK_MONOTONIC, &give_up),
	       "a thread in %s never ended", actor->call.name);
}

void actor_kill(struct actor *actor)
{
	kill(actor->tid, SIGKILL);
	waitpid(actor->tid, NULL, 0);
}

void actor_set_prio(struct actor *actor, int prio)
{
	const struct sched_param param = { .sched_priority = prio };

	FL_MUST(sched_setscheduler(actor->tid, prio ? SCHED_FIFO : SCHED_OTHER, &param) ? errno : 0);
}
