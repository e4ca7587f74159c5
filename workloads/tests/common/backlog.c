// SPDX-License-Identifier: MIT
/* Priority changes that wait to be passed on in one domain do not come before another's. */

#include <sched.h>
#include <unistd.h>

#include "tests/actor.h"

#define LOW	10
#define HIGH	50
#define PROPAGATION_PRIO 99

struct chain {
	rtf_mutex_t *mutex;
	pid_t owner;
	pthread_t waiter;
	volatile bool raised, done;
};

static int own_for_ever(struct chain *chain)
{
	chain->owner = gettid();
	FL_MUST(rtf_mutex_open(chain->mutex) ?: rtf_mutex_lock(chain->mutex));
	for (;;)
		pause();
	return 0;
}

static int wait_for_ever(rtf_mutex_t *mutex)
{
	FL_MUST(rtf_mutex_open(mutex) ?: rtf_mutex_lock(mutex));
	return 0;
}

static void start_chain(struct chain *chain, enum rtf_variant variant)
{
	chain->mutex = check_mutex(variant, 0, 0);
	actor_sleeper(LOW, 0, NULL, own_for_ever, chain);
	chain->waiter = actor_sleeper(LOW, 0, NULL, wait_for_ever, chain->mutex)->thread;
}

/* The stranger keeps its CPU's propagation thread from running, so its change stays pending. */
CHECK(another_domains_backlog_does_not_come_first, .variants = "fulock-pi", .cpus = 2,
      .extended = true)
{
	struct chain *theirs = fl_alloc_shared(sizeof(*theirs)), ours;
	int their_prio;

	if (!check_fork()) {
		start_chain(theirs, variant);
		fl_become(PROPAGATION_PRIO, 1);
		FL_MUST(pthread_setschedprio(theirs->waiter, HIGH));
		theirs->raised = true;
		while (!theirs->done)
			fl_relax();
		fl_become(LOW, 1);
		pause();
	}
	start_chain(&ours, variant);
	EXPECT_SOON(theirs->raised, "the stranger never raised its waiter");
	FL_MUST(pthread_setschedprio(ours.waiter, HIGH));
	EXPECT(check_effective_prio(ours.owner) == HIGH, "the owner was not raised at once");

	their_prio = check_effective_prio(theirs->owner);
	theirs->done = true;
	EXPECT(their_prio == LOW, "this CPU did the stranger's work on the way");
	EXPECT_SOON(check_effective_prio(theirs->owner) == HIGH, "the stranger's change was lost");
}
