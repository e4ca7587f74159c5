// SPDX-License-Identifier: MIT
/* A worker's life: what it decides to be, and which locks it goes for. */

#include <sched.h>
#include <string.h>
#include <unistd.h>

#include "torture.h"

#define DEEPEST_NESTING	3
#define UNPINNED	(-1)

/* What a worker knows of itself. The supervisor may have made it untrue since. */
struct state {
	struct worker *me;
	struct lock_set *own;
	int prio, cpu;
	bool opened[VARIANT_NUMBERS];
	bool revoked;
	/* A short-lived worker's sections until it dies. */
	int sections_left;
};

/* A short-lived worker is mostly urgent, or its process would spend long in starting and ending. */
static int choose_prio(const struct state *state)
{
	if (state->own && !fl_one_in(16))
		return TOP_PRIO - fl_below(TOP_PRIO / 6);
	return fl_one_in(12) ? 0 : 1 + fl_below(TOP_PRIO);
}

static void choose_scheduling(struct state *state)
{
	struct sched_param param = { .sched_priority = choose_prio(state) };
	cpu_set_t cpus;

	/* Favouring one CPU makes the locks that are bound to a CPU contended. */
	state->cpu = !param.sched_priority || fl_one_in(8) ? UNPINNED :
		    fl_one_in(3) ? fl_cpus() - 1 : (int)fl_below(fl_cpus());
	state->prio = param.sched_priority;

	CPU_ZERO(&cpus);
	for (int cpu = 0; cpu < fl_cpus(); cpu++)
		if (state->cpu == UNPINNED || state->cpu == cpu)
			CPU_SET(cpu, &cpus);
	if (state->cpu >= MOST_CPUS || sched_setaffinity(0, sizeof(cpus), &cpus))
		state->cpu = UNPINNED;
	FL_MUST(pthread_setschedparam(pthread_self(), state->prio ? SCHED_FIFO : SCHED_OTHER, &param));
}

/* Run a set-up call, sometimes with one of its allocations failing. */
#define WITH_FAULTS(state, call) ({ \
	int faults_ = !(state)->own && fl_one_in(8) ? fl_faults_arm_nth(1 + fl_below(8)) : -1; \
	int err_ = (call); \
	if (faults_ >= 0 && fl_faults_disarm(faults_) && err_ == ENOMEM) { \
		note(EVENT_NO_MEMORY); \
		err_ = (call); \
	} \
	err_; \
})

static void start_afresh(struct state *state)
{
	int err;

	state->me->doing = "registering after";
	rtf_thread_unregister();
	memset(state->opened, 0, sizeof(state->opened));
	state->revoked = false;
	choose_scheduling(state);
	err = WITH_FAULTS(state, rtf_thread_register());
	if (err)
		VIOLATION("cannot register: %s", strerror(err));
}

static void note_revocation(struct state *state)
{
	state->revoked = true;
	note(EVENT_REVOKED);
}

/* Go on with what the supervisor has made of this worker, if that will do. */
static void renew(struct state *state)
{
	struct sched_param param;
	int err;

	state->me->doing = "renewing after";
	err = rtf_thread_renew();
	if (err == EINVAL || err == EBUSY)
		return;
	if (err)
		VIOLATION("cannot renew: %s", strerror(err));
	note(EVENT_RENEWED);
	memset(state->opened, 0, sizeof(state->opened));
	/* A change between the renewal and these readings revokes it again. */
	FL_MUST(sched_getparam(0, &param) ? errno : 0);
	state->prio = param.sched_priority;
	state->cpu = sched_getcpu();
	state->revoked = state->cpu >= MOST_CPUS || rtf_thread_counts()->revoked;
}

/* The lock of @variant that this worker may use, or NULL. */
static struct lock *lock_for(struct state *state, enum rtf_variant variant)
{
	bool shared = !state->own || has_trait(variant, RTF_REPORTS_DEATH);
	struct lock_set *set = shared ? &this_round->shared : state->own;
	struct lock *lock;

	if (has_trait(variant, RTF_PINNED) && state->cpu == UNPINNED)
		return NULL;
	/* It changes the base priority, which would revoke a pinned worker every time. */
	if (variant == RTF_PRIO_PROTECT && (state->cpu != UNPINNED || !state->prio))
		return NULL;
	lock = &set->locks[variant][has_trait(variant, RTF_ONE_CPU) ? state->cpu : 0];
	return state->prio <= lock->ceiling ? lock : NULL;
}

static bool is_open(struct state *state, struct lock *lock)
{
	int err;

	if (state->opened[lock->variant])
		return true;
	/* Opening may wait for the lock to be free. */
	if (state->me->holding)
		return false;
	/* A first open after a move would bind the lock to the wrong CPU. */
	if (has_trait(lock->variant, RTF_ONE_CPU) &&
	    (rtf_uprio_enter() || sched_getcpu() != state->cpu)) {
		note_revocation(state);
		return false;
	}

	state->me->doing = "opening";
	state->me->variant = lock->variant;
	err = WITH_FAULTS(state, rtf_mutex_open(&lock->memory->mutex));
	if ((err == ESTALE || err == EINVAL) && has_trait(lock->variant, RTF_PINNED)) {
		note_revocation(state);
	} else if (err) {
		stop_if_dying(state->me);
		VIOLATION("opening %s: %s", rtf_variant_name(lock->variant), strerror(err));
	}
	return state->opened[lock->variant] = !err;
}

static struct lock *choose_lock(struct state *state, bool hot)
{
	enum rtf_variant variant = hot ? LOAD(this_round->hot[fl_below(HOT_VARIANTS)]) :
				   variants[fl_below(nr_variants)];
	struct lock *lock = lock_for(state, variant);

	return lock && is_open(state, lock) ? lock : NULL;
}

static void hold(struct state *state, struct lock *lock)
{
	unsigned int choice = fl_below(16384);

	state->me->doing = "holding";
	if (choice < 256) {
		fl_sleep(up_to(200 * FL_US));
	} else if (choice < 320 || LOAD(state->me->activity) == ASKED) {
		sched_yield();
	} else if (choice < 328 && !state->own) {
		lock_drop_page(lock);
	} else if (choice < 330 && !state->own) {
		fork_inside(state->me, lock);
	} else {
		for (volatile int spins = up_to(400); spins; spins--)
			;
	}
}

/* Locks nest in the order of their variants' numbers, so no deadlock is of our making. */
static bool may_nest(const struct lock *outer, const struct lock *inner)
{
	return inner->variant > outer->variant &&
	       (has_trait(outer->variant, RTF_NESTS) || has_trait(inner->variant, RTF_NESTS));
}

static void run_section(struct state *state, struct lock *lock, bool must_take)
{
	enum attempt attempt = take(state->me, lock, must_take);
	struct lock *inner;

	if (attempt == REVOKED)
		note_revocation(state);
	if (attempt == REVOKED && fl_one_in(2))
		renew(state);
	if (attempt != TAKEN)
		return;

	if (state->own && (--state->sections_left <= 0 || LOAD(state->me->process->awaiting_kill)))
		die_holding_lock(state->me);
	if (has_cond(lock->variant) && (has_trait(lock->variant, RTF_COND_ONLY) || fl_one_in(4)))
		use_cond(state->me, lock, true);
	hold(state, lock);
	if (state->me->holding < DEEPEST_NESTING && fl_one_in(4)) {
		inner = choose_lock(state, fl_one_in(2));
		if (inner && may_nest(lock, inner))
			run_section(state, inner, false);
	}
	release(state->me, lock);
}

/* Once a process is dying, its hot locks stay held. Most others then look for one of their own. */
static bool goes_for_hot_lock(const struct state *state)
{
	return LOAD(state->me->process->awaiting_kill) ? fl_one_in(8) : !fl_one_in(8);
}

static void act(struct state *state)
{
	struct lock *lock = NULL;

	if (state->revoked || fl_one_in(8192))
		start_afresh(state);
	for (int tries = 0; tries < 4 && !lock && !state->revoked; tries++)
		lock = choose_lock(state, goes_for_hot_lock(state));
	if (!lock) {
		fl_sleep(up_to(4 * FL_MS));
		return;
	}
	run_section(state, lock, false);
	compute_if_asked(state->me);
	if (has_cond(lock->variant) && fl_one_in(8))
		use_cond(state->me, lock, false);
	/* Otherwise the most urgent worker of each CPU would have it to itself. */
	if (fl_one_in(96))
		fl_sleep(up_to(2 * FL_MS));
}

/* No lock may have been left wedged. */
static void take_each_once(struct state *state)
{
	for (int i = 0; i < nr_variants; i++)
		if (state->opened[variants[i]])
			run_section(state, lock_for(state, variants[i]), true);
}

void work(struct worker *me, struct lock_set *own)
{
	struct state state = { .me = me, .own = own };

	fl_random_seed(me->seed);
	state.sections_left = LOAD(me->process->kill_at) ? INT32_MAX : 1 + fl_below(12);
	start_afresh(&state);
	STORE(me->tid, gettid());
	if (own)
		process_barrier();

	while (own || !LOAD(this_round->halted))
		act(&state);
	take_each_once(&state);

	STORE(me->at_rest, true);
	while (!LOAD(this_round->may_exit))
		fl_sleep(paced(50 * FL_MS));
}
