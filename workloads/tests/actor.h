/* SPDX-License-Identifier: MIT */
/*
 * An actor is a pinned thread that makes the calls that a check gives it, and sleeps
 * in between. A call is a function that takes one pointer and returns an int:
 *
 *	struct actor *waiter = actor_open(actor_thread(20, 0), mutex);
 *
 *	actor_block(waiter, rtf_mutex_lock, mutex);
 *	EXPECT_ERROR(0, rtf_mutex_unlock(mutex));
 *	EXPECT_ERROR(0, actor_result(waiter));
 *
 * Whatever waits here polls, so less urgent threads run meanwhile. It is a
 * violation if the wait does not end soon.
 */
#ifndef FL_ACTOR_H
#define FL_ACTOR_H

#include <semaphore.h>

#include "tests/check.h"

struct call {
	int (*function)(void *arg);
	void *arg;
	const char *name;
};

/* The compiler checks that @function takes @arg. */
#define CALL(function, arg) \
	((struct call){ (int (*)(void *))(function), (0 ? (void)(function)(arg) : (void)0, (arg)), \
			#function })

struct actor {
	pid_t tid;
	pthread_t thread;	/* not of a process */
	/* The rest is private. */
	sem_t go;
	struct call call;
	unsigned int posted, begun, returned;
	int result;
};

/* Both return once it sleeps. A process sees only the shared memory that was mapped before it. */
struct actor *actor_thread(int prio, int cpu);
struct actor *actor_process(int prio, int cpu);

/* Set-up calls: rtf_mutex_open() and rtf_thread_register(). Both return @actor. */
struct actor *actor_open(struct actor *actor, rtf_mutex_t *mutex);
struct actor *actor_register(struct actor *actor);

/* How long giving an actor a call waits. */
enum actor_wait {
	ACTOR_POSTED,	/* Not at all. A busy actor then makes its latest call once more. */
	ACTOR_SETTLED,	/* For its earlier calls, then until this one has returned or sleeps. */
	ACTOR_BLOCKED,	/* The same, and it must not have returned. */
};

struct actor *actor_give(struct actor *actor, struct call call, enum actor_wait wait);

#define actor_post(actor, function, arg)  actor_give(actor, CALL(function, arg), ACTOR_POSTED)
#define actor_start(actor, function, arg) actor_give(actor, CALL(function, arg), ACTOR_SETTLED)
#define actor_block(actor, function, arg) actor_give(actor, CALL(function, arg), ACTOR_BLOCKED)
#define actor_call(actor, function, arg)  actor_result(actor_start(actor, function, arg))

/* How many of its calls have not returned. */
unsigned int actor_pending(const struct actor *actor);
/* Waits until none is pending. */
int actor_result(const struct actor *actor);

/* Let it exit once no call is pending. Returns @actor at once. */
struct actor *actor_stop(struct actor *actor);
/* Wait until a thread has exited, or kill a process and wait until it is gone. */
void actor_join(struct actor *actor);
void actor_kill(struct actor *actor);

/* A thread that opens @mutex unless it is NULL, blocks in one call, and exits after it. */
#define actor_sleeper(prio, cpu, mutex, function, arg) \
	actor_stop(actor_block(actor_open(actor_thread(prio, cpu), mutex), function, arg))

/* SCHED_FIFO, or SCHED_OTHER for 0. */
void actor_set_prio(struct actor *actor, int prio);

/* The kernel must show @actor at the effective priority @prio, soon. */
#define EXPECT_PRIO(actor, prio) \
	EXPECT_SOON(check_effective_prio((actor)->tid) == (prio), \
		    "line %d: %s has priority %d, not %d", __LINE__, #actor, \
		    check_effective_prio((actor)->tid), prio)

#endif /* FL_ACTOR_H */
