// SPDX-License-Identifier: MIT

#include "history.h"

#include <sched.h>
#include <string.h>

#define BUCKET_BITS	12
/* Some 40 MB. */
#define MOST_ITEMS	1000000

struct history history;

struct turn {
	uint64_t since;
	struct thread *thread;
};

struct lock {
	uint64_t key;
	stretches_t holds;
};

static LIST(struct turn) cpus[CPU_SETSIZE];
static LIST(struct thread *) threads[1 << BUCKET_BITS];
static LIST(struct lock) locks[1 << BUCKET_BITS];
static size_t items;

static size_t bucket(uint64_t key)
{
	return bucket_of(key, BUCKET_BITS);
}

struct thread *thread_of(int32_t tid)
{
	struct thread *made;

	EACH(thread, threads[bucket(tid)])
		if ((*thread)->tid == tid)
			return *thread;
	made = must_have(calloc(1, sizeof(*made)));
	made->tid = tid;
	*APPEND(threads[bucket(tid)]) = made;
	*APPEND(history.threads) = made;
	return made;
}

static void put_state(struct thread *thread, struct state state)
{
	struct state *last = thread->states.count ? &thread->states.at[thread->states.count - 1] : NULL;

	if (last && state.since <= last->since) {
		state.since = last->since;
		*last = state;
	} else if (!last || state.activity != last->activity || state.cpu != last->cpu ||
		   state.own != last->own || state.lent != last->lent || state.seen != last->seen) {
		*APPEND(thread->states) = state;
		items++;
	}
}

static void put_turn(int cpu, uint64_t time, struct thread *thread)
{
	struct turn *last = cpus[cpu].count ? &cpus[cpu].at[cpus[cpu].count - 1] : NULL;

	if (last && time <= last->since) {
		last->thread = thread;
	} else {
		*APPEND(cpus[cpu]) = (struct turn){ time, thread };
		items++;
	}
}

/* What the kernel shows is the thread's own priority, unless something has raised it. */
static void see_priority(const struct thread *thread, struct state *state, int8_t priority)
{
	state->seen = priority;
	if (priority < state->own ||
	    (priority > state->lent && !(history.ceilings_hide && thread->of_program)))
		state->own = priority;
}

static void lend(struct thread *thread, struct state *state, const struct change *change)
{
	/* The end of an inheritance names the thread's own priority. */
	thread->lent[change->type - INHERITS] = change->priority > state->own ? change->priority : 0;
	state->lent = state->seen = 0;
	for (size_t i = 0; i < sizeof(thread->lent); i++)
		if (thread->lent[i] > state->lent)
			state->lent = thread->lent[i];
}

/* A wake-up may have been among the events, so nothing that was known holds any longer. */
static void recover_sight(uint64_t time)
{
	EACH(thread, history.threads) {
		struct state state = state_at(*thread, time, &(uint64_t){ NEVER });

		state.since = time;
		state.activity = UNKNOWN;
		put_state(*thread, state);
	}
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (cpus[cpu].count)
			put_turn(cpu, time, NULL);
}

static void apply(struct thread *thread, struct state *state, const struct change *change)
{
	switch (change->type) {
	case FALLS_ASLEEP:
	case IS_PREEMPTED:
	case DIES:
		state->activity = change->type == IS_PREEMPTED ? READY : ASLEEP;
		state->cpu = change->cpu;
		thread->died = change->type == DIES ? change->time : 0;
		put_turn(change->cpu, change->time, NULL);
		break;
	case RUNS:
		state->activity = RUNNING;
		state->cpu = change->cpu;
		put_turn(change->cpu, change->time, thread);
		break;
	case IS_WOKEN:
		/* It may be woken before it has left its CPU. */
		if (state->activity != RUNNING)
			*state = (struct state){ state->since, change->cpu, READY, state->own, state->lent, 0 };
		break;
	case MIGRATES:
		state->cpu = change->cpu;
		return;
	case IS_DESCRIBED:
		thread->of_program = true;
		thread->chosen |= change->chosen;
		thread->start = change->start ?: thread->start;
		if (change->priority != UNTOLD)
			state->own = state->seen = change->priority;
		return;
	default:
		lend(thread, state, change);
		return;
	}
	if (change->priority != UNTOLD)
		see_priority(thread, state, change->priority);
}

void history_change(const struct change *change, uint64_t now)
{
	static uint64_t blind_until = NEVER;
	struct thread *thread;
	struct state state;

	if (change->time > blind_until) {
		recover_sight(blind_until);
		blind_until = NEVER;
	}
	if (change->type == GOES_BLIND) {
		*APPEND(history.blind) = (struct stretch){ .since = change->time, .until = now };
		blind_until = now;
		return;
	}
	if (change->cpu >= CPU_SETSIZE)
		return;
	thread = thread_of(change->tid);
	/* Its ID has gone to a new thread. */
	if (thread->died && change->type == IS_WOKEN) {
		thread->died = thread->start = thread->of_program = thread->chosen = 0;
		memset(thread->lent, 0, sizeof(thread->lent));
	}
	if (*change->name)
		memcpy(thread->name, change->name, NAME_BYTES - 1);
	state = thread->states.count ? thread->states.at[thread->states.count - 1] : (struct state){ 0 };
	state.since = change->time;
	apply(thread, &state, change);
	if (thread->tid)
		put_state(thread, state);
}

/* Few come out of order, and those by little. One that is there already is replaced. */
#define INSERT(list, item, field, is_same) do { \
	size_t at_ = (list).count; \
	\
	while (at_ && (list).at[at_ - 1].field > (item).field) \
		at_--; \
	if (at_ && is_same(&(list).at[at_ - 1], &(item))) { \
		(list).at[at_ - 1] = (item); \
		break; \
	} \
	(void)APPEND(list); \
	memmove((list).at + at_ + 1, (list).at + at_, ((list).count - 1 - at_) * sizeof(item)); \
	(list).at[at_] = (item); \
	items++; \
} while (0)

static bool is_same_hold(const struct stretch *a, const struct stretch *b)
{
	return a->since == b->since && a->tid == b->tid && a->lock == b->lock;
}

static bool is_same_wait(const struct wait *a, const struct wait *b)
{
	return a->stretch.since == b->stretch.since;
}

void history_add_wait(const struct wait *wait)
{
	struct thread *thread = thread_of(wait->stretch.tid);

	INSERT(thread->waits, *wait, stretch.since, is_same_wait);
}

static struct lock *find_lock(uint64_t key)
{
	EACH(lock, locks[bucket(key)])
		if (lock->key == key)
			return lock;
	return NULL;
}

void history_add_hold(const struct stretch *hold)
{
	struct thread *thread = thread_of(hold->tid);
	struct lock *lock = find_lock(hold->lock);

	if (!lock) {
		lock = APPEND(locks[bucket(hold->lock)]);
		*lock = (struct lock){ .key = hold->lock };
	}
	INSERT(lock->holds, *hold, until, is_same_hold);
	if (hold->kind != SIGNAL)
		INSERT(thread->holds, *hold, until, is_same_hold);
}

const stretches_t *holds_of(uint64_t key)
{
	static const stretches_t none;
	const struct lock *lock = find_lock(key);

	return lock ? &lock->holds : &none;
}

/* All up to the history's beginning, but for the last @kept of those. */
#define DROP(list, field, kept) do { \
	size_t gone_ = UP_TO(list, field, history.beginning); \
	\
	if (gone_ <= (kept)) \
		break; \
	gone_ -= (kept); \
	items -= gone_; \
	(list).count -= gone_; \
	memmove((list).at, (list).at + gone_, (list).count * sizeof(*(list).at)); \
	(list).room = (list).count; \
	(list).at = reallocarray((list).at, (list).room, sizeof(*(list).at)); \
} while (0)

static void drop_locks(size_t index)
{
	size_t kept = 0;

	EACH(lock, locks[index]) {
		DROP(lock->holds, until, 0);
		if (lock->holds.count)
			locks[index].at[kept++] = *lock;
	}
	locks[index].count = kept;
}

void history_trim(uint64_t now)
{
	/* Each thread keeps its last state, so even dropping everything may not be enough. */
	for (int round = 0; items > MOST_ITEMS + 2 * history.threads.count && round < 64; round++) {
		history.beginning += (now - history.beginning) / 4;
		EACH(thread, history.threads) {
			DROP((*thread)->states, since, 1);
			DROP((*thread)->waits, stretch.since, 1);
			DROP((*thread)->holds, until, 0);
		}
		for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
			DROP(cpus[cpu], since, 1);
		for (size_t index = 0; index < 1 << BUCKET_BITS; index++)
			drop_locks(index);
	}
}

struct state state_at(const struct thread *thread, uint64_t time, uint64_t *until)
{
	size_t count = UP_TO(thread->states, since, time);

	if (count < thread->states.count)
		lower(until, thread->states.at[count].since);
	return count ? thread->states.at[count - 1] : (struct state){ 0 };
}

struct thread *runner_at(int cpu, uint64_t time, uint64_t *until)
{
	size_t count = UP_TO(cpus[cpu], since, time);

	if (count < cpus[cpu].count)
		lower(until, cpus[cpu].at[count].since);
	return count ? cpus[cpu].at[count - 1].thread : NULL;
}

const struct wait *wait_at(const struct thread *thread, uint64_t time, uint64_t *until)
{
	size_t count = UP_TO(thread->waits, stretch.since, time);
	const struct wait *wait = count ? &thread->waits.at[count - 1] : NULL;

	if (count < thread->waits.count)
		lower(until, thread->waits.at[count].stretch.since);
	if (!wait || wait->stretch.until <= time)
		return NULL;
	lower(until, wait->stretch.until);
	return wait;
}

static bool covers(const struct stretch *hold, uint64_t lock, uint64_t time, uint64_t *until)
{
	if (lock ? hold->lock != lock : hold->kind != MUTEX)
		return false;
	lower(until, hold->since <= time ? hold->until : hold->since);
	return hold->since <= time;
}

const struct stretch *hold_at(const struct thread *thread, uint64_t lock, uint64_t time,
			      uint64_t *until)
{
	size_t first = UP_TO(thread->holds, until, time);

	for (size_t i = first; i < thread->holds.count && i < first + LOOK_AHEAD; i++)
		if (covers(&thread->holds.at[i], lock, time, until))
			return &thread->holds.at[i];
	EACH(hold, history.open_holds)
		if (hold->tid == thread->tid && hold->until > time && covers(hold, lock, time, until))
			return hold;
	return NULL;
}

const struct stretch *covering(const struct stretch *wait, uint64_t lock, uint64_t to)
{
	const stretches_t *holds = holds_of(lock);
	size_t first = UP_TO(*holds, until, to - 1);
	const struct stretch *found = NULL;

	for (size_t i = first; i < holds->count && i < first + LOOK_AHEAD; i++) {
		const struct stretch *hold = &holds->at[i];

		if (hold->until > wait->until && (found || !wait->unmet))
			return found;
		if (hold->since < to && hold->kind != SIGNAL && hold->tid != wait->tid)
			found = hold;
		/* Any one holder's end will do, unless all readers have to leave. */
		if (found && found->kind != READING)
			return found;
	}
	EACH(hold, history.open_holds)
		if (wait->unmet && hold->lock == lock && hold->since < to && hold->tid != wait->tid)
			return hold;
	return found;
}

bool is_blind_at(uint64_t time, uint64_t *until)
{
	size_t next = UP_TO(history.blind, until, time);
	const struct stretch *blind;

	if (time < history.beginning) {
		lower(until, history.beginning);
		return true;
	}
	if (next == history.blind.count)
		return false;
	blind = &history.blind.at[next];
	lower(until, blind->since <= time ? blind->until : blind->since);
	return blind->since <= time;
}
