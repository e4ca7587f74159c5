// SPDX-License-Identifier: MIT
/*
 * A sleeping waiter is explained by the holders of its lock, from the last one backwards, and
 * each of those by its own state in turn. A chain ends at a thread that runs, is ready, or
 * sleeps for another reason.
 */

#include "explain.h"

#include "signals.h"

/* No lock call is on its CPU for so long unless it spins. */
#define SPIN_NS 100000

struct protocol protocol;

struct inquiry {
	const struct thread *waiter;
	int priority;
	void (*take)(const struct piece *piece, void *context);
	void *context;
	struct link chain[LONGEST_CHAIN];
	int depth;
	/* The waiter is on its CPU, so only a running holder can be what it waits for. */
	bool in_call;
	/* Unless it spins at a read-write lock, which goes on until the holder has run. */
	bool spinning;
};

static void follow(struct inquiry *inquiry, const struct thread *thread, uint64_t from, uint64_t to,
		   bool past_locks);

static int level_of(struct state state)
{
	return later(state.own, later(state.lent, state.seen));
}

static void give(struct inquiry *inquiry, struct piece piece, enum cause cause)
{
	if (piece.since >= piece.until)
		return;
	if (inquiry->in_call && cause != WORK && !(inquiry->spinning && inquiry->depth))
		cause = LATENCY;
	piece.cause = cause;
	piece.doubtful = piece.cause == UNSEEN && inquiry->priority &&
			 (piece.doubtful || level_of(piece.state) < inquiry->priority);
	piece.chain = inquiry->chain;
	piece.depth = inquiry->depth;
	inquiry->take(&piece, inquiry->context);
}

static void give_up(struct inquiry *inquiry, const struct thread *thread, uint64_t from, uint64_t to)
{
	give(inquiry, (struct piece){ from, to, .doubtful = true, .last = thread }, UNSEEN);
}

static bool is_in_chain(const struct inquiry *inquiry, const struct thread *thread)
{
	for (int i = 0; i < inquiry->depth; i++)
		if (inquiry->chain[i].wait->tid == thread->tid)
			return true;
	return false;
}

/* Whether only its mutex can have let a less urgent runner keep the CPU. */
static bool is_raised(const struct inquiry *inquiry, const struct piece *piece, struct state runner)
{
	const struct stretch *awaited = inquiry->depth ? inquiry->chain[inquiry->depth - 1].hold : NULL;
	bool guessing = history.sight != SEES_ALL;

	if (runner.lent >= inquiry->priority)
		return true;
	if (!piece->raising || !(protocol.raises || (guessing && protocol.inherits)))
		return false;
	return runner.own < level_of(piece->state) || (guessing && awaited && awaited->kind == MUTEX);
}

/* A reader that came after the waiter, or the holder of another unit, need not have run first. */
static bool is_awaited_too(const struct link *link, const struct thread *runner, struct piece *piece)
{
	const struct stretch *hold = hold_at(runner, link->hold->lock, piece->since, &piece->until);

	return hold && hold->kind != SEMAPHORE &&
	       (hold->kind != READING || hold->since <= link->wait->since);
}

static enum cause judge_runner(struct inquiry *inquiry, struct piece *piece)
{
	const struct link *link = inquiry->depth ? &inquiry->chain[inquiry->depth - 1] : NULL;
	const struct thread *thread = runner_at(piece->state.cpu, piece->since, &piece->until);
	struct state runner;

	if (!thread)
		return piece->last == inquiry->waiter && history.sight != SEES_ALL ? LATENCY : UNSEEN;
	if (!thread->tid || thread == piece->last || (thread == inquiry->waiter && !inquiry->spinning))
		return LATENCY;
	runner = state_at(thread, piece->since, &piece->until);
	piece->runner = thread;
	piece->runner_priority = runner.own;
	if (thread == inquiry->waiter)
		return piece->state.own < inquiry->priority ? INVERSION : LATENCY;
	if (link && is_awaited_too(link, thread, piece))
		return WORK;
	if (runner.own >= inquiry->priority)
		return URGENT;
	piece->raising = hold_at(thread, 0, piece->since, &piece->until);
	if (is_raised(inquiry, piece, runner))
		return BOOST;
	piece->raising = NULL;
	return later(runner.own, runner.lent) < (uint64_t)level_of(piece->state) ? LATENCY : INVERSION;
}

static void as_ready(struct inquiry *inquiry, const struct thread *thread, struct state state,
		     uint64_t from, uint64_t to)
{
	while (from < to) {
		struct piece piece = { from, to, .last = thread, .state = state };
		enum cause cause = judge_runner(inquiry, &piece);

		give(inquiry, piece, cause);
		from = piece.until;
	}
}

/* Where wake-ups are not seen, it may have been ready whenever a runner could have kept it out. */
static void as_asleep(struct inquiry *inquiry, const struct thread *thread, struct state state,
		      uint64_t from, uint64_t to)
{
	while (from < to) {
		struct piece piece = { from, to, .last = thread, .state = state };
		enum cause cause = state.activity == ASLEEP ? SLEEP : UNSEEN;

		if (cause == SLEEP && history.sight != SEES_ALL && thread != inquiry->waiter &&
		    judge_runner(inquiry, &piece) == INVERSION)
			cause = UNSEEN;
		piece.runner = NULL;
		give(inquiry, piece, cause);
		from = piece.until;
	}
}

static void through(struct inquiry *inquiry, const struct stretch *wait, const struct stretch *hold,
		    uint64_t from, uint64_t to, bool past_locks)
{
	inquiry->chain[inquiry->depth++] = (struct link){ wait, hold };
	follow(inquiry, thread_of(hold->tid), from, to, past_locks);
	inquiry->depth--;
}

/* The last holder has not finished its call. Or, where wake-ups are not seen, it may have. */
static void in_release(struct inquiry *inquiry, const struct stretch *wait,
		       const struct stretch *hold, struct state state, uint64_t from, uint64_t to)
{
	while (from < to) {
		struct piece piece = { from, to, .last = thread_of(wait->tid), .state = state };
		enum cause cause = history.sight == SEES_ALL ? WORK : judge_runner(inquiry, &piece);

		if (cause == URGENT || cause == BOOST)
			give(inquiry, piece, cause);
		else
			through(inquiry, wait, hold, from, piece.until, false);
		from = piece.until;
	}
}

/* Nobody is known to hold the lock, and its waiter has not been woken. */
static void unheld(struct inquiry *inquiry, const struct stretch *wait, const struct stretch *before,
		   uint64_t from, uint64_t to)
{
	const struct thread *waiter = thread_of(wait->tid);
	struct state state = state_at(waiter, from, &(uint64_t){ NEVER });
	struct piece piece = { from, to, .last = waiter, .state = state };

	if (inquiry->in_call)
		give(inquiry, piece, LATENCY);
	else if (state.activity == UNKNOWN || (from <= history.last_lost && to >= history.first_lost))
		give_up(inquiry, waiter, from, to);
	/* A ceiling can bar the way to a free mutex. */
	else if (protocol.raises && (wait->kind == MUTEX || wait->kind == CONDITION))
		as_ready(inquiry, waiter, state, from, to);
	else if (before)
		in_release(inquiry, wait, before, state, from, to);
	/* It may have been empty from the start. */
	else if (wait->kind == SEMAPHORE)
		give(inquiry, piece, SLEEP);
	else if (awaits_signal(wait))
		give(inquiry, piece, LATENCY);
	else
		give_up(inquiry, waiter, from, to);
}

/*
 * Whether the thread of @next is all that keeps the waiter asleep, before its hold has begun.
 * That goes without saying, unless the waiter may be awake unseen, or barred by a ceiling.
 */
static bool has_it_already(const struct stretch *next, enum activity activity, uint64_t time,
			   uint64_t *until)
{
	if ((history.sight == SEES_ALL && !protocol.raises) || wait_at(thread_of(next->tid), time, until))
		return true;
	return next->since - (activity == READY ? *until : time) < JOURNAL_BRIEF_NS;
}

/* The lock is on its way from one holder to the next, and either may be missing. */
static void between(struct inquiry *inquiry, const struct stretch *wait,
		    const struct stretch *before, const struct stretch *after, uint64_t from,
		    uint64_t to)
{
	while (from < to) {
		uint64_t until = to;
		enum activity next = UNKNOWN;

		if (after && (from > history.last_lost || to < history.first_lost))
			next = state_at(thread_of(after->tid), from, &until).activity;
		if ((next == RUNNING || next == READY) && has_it_already(after, next, from, &until))
			through(inquiry, wait, after, from, until, false);
		else
			unheld(inquiry, wait, before, from, until);
		from = until;
	}
}

static void behind_holders(struct inquiry *inquiry, const struct stretch *wait, uint64_t lock,
			   const struct stretch *signal, uint64_t from, uint64_t to)
{
	const stretches_t *holds = holds_of(lock);
	const struct stretch *after = covering(wait, lock, to);
	/* Readers overlap, so one that left after @to may have come before the last. */
	uint64_t latest = after ? earlier(after->until, wait->until) : to;

	if (after) {
		through(inquiry, wait, after, later(from, after->since), to, true);
		to = later(from, after->since);
	}
	for (size_t i = UP_TO(*holds, until, latest); from < to && i--;) {
		const struct stretch *hold = &holds->at[i];
		uint64_t released = later(from, earlier(to, hold->until));

		if (hold->tid == wait->tid || hold->since >= to)
			continue;
		if (signal && hold->until < signal->until)
			break;
		between(inquiry, wait, hold, after, released, to);
		to = later(from, hold->since);
		through(inquiry, wait, hold, to, released, true);
		after = hold;
	}
	between(inquiry, wait, signal, after, from, to);
}

/* When a wait that got no signal went on to wait for its mutex. */
static uint64_t timed_out(const struct wait *wait, struct state state)
{
	uint64_t deadline = wait->relock.deadline;

	/* A sleep that began before the deadline is ended by the timer, however late. */
	if (!wait->stretch.unmet || !deadline || (state.activity == ASLEEP && state.since < deadline))
		return wait->stretch.until;
	return deadline;
}

static void behind_signal(struct inquiry *inquiry, const struct wait *wait, struct state state,
			  uint64_t from, uint64_t to)
{
	const struct stretch *stretch = &wait->stretch, *got = signal_of(stretch);
	const struct stretch *signal = got ?: missed_signal(stretch);
	uint64_t sent = got ? got->until : timed_out(wait, state), busy = sent;
	struct piece idle = { from, .last = thread_of(stretch->tid), .state = state };

	if (signal && signal->tid != stretch->tid) {
		const struct thread *sender = thread_of(signal->tid);

		if (was_asked(sender, stretch))
			busy = from;
		else if (!is_one_off(signal, stretch, protocol.default_priority))
			busy = busy_since(sender, from, sent);
	} else if (!stretch->unmet && from <= history.last_lost && sent >= history.first_lost) {
		give_up(inquiry, idle.last, from, to);
		return;
	}
	sent = later(from, earlier(sent, to));
	idle.until = busy = later(from, earlier(busy, sent));
	give(inquiry, idle, SLEEP);
	if (signal)
		through(inquiry, stretch, signal, busy, sent, true);
	if (sent < to)
		behind_holders(inquiry, stretch, wait->relock.mutex, got, sent, to);
}

static void behind(struct inquiry *inquiry, const struct wait *wait, struct state state,
		   uint64_t from, uint64_t to)
{
	if (inquiry->depth == LONGEST_CHAIN)
		give_up(inquiry, thread_of(wait->stretch.tid), from, to);
	else if (awaits_signal(&wait->stretch))
		behind_signal(inquiry, wait, state, from, to);
	else
		behind_holders(inquiry, &wait->stretch, wait->stretch.lock, NULL, from, to);
}

static void follow(struct inquiry *inquiry, const struct thread *thread, uint64_t from, uint64_t to,
		   bool past_locks)
{
	/* A cycle of waiters sleeps for ever. */
	past_locks = past_locks && !is_in_chain(inquiry, thread);

	for (uint64_t until; from < to; from = until) {
		const struct wait *wait = NULL;
		struct state state;

		until = to;
		state = state_at(thread, from, &until);
		if (is_blind_at(from, &until))
			state.activity = UNKNOWN;
		if (past_locks && state.activity != READY)
			wait = wait_at(thread, from, &until);

		if (state.activity == READY) {
			as_ready(inquiry, thread, state, from, until);
		} else if (state.activity != RUNNING) {
			if (wait)
				behind(inquiry, wait, state, from, until);
			else
				as_asleep(inquiry, thread, state, from, until);
		} else if (inquiry->depth || !wait || until - from < JOURNAL_BRIEF_NS) {
			give(inquiry, (struct piece){ from, until, .last = thread, .state = state },
			     inquiry->depth ? WORK : LATENCY);
		} else {
			inquiry->in_call = true;
			inquiry->spinning = until - from >= SPIN_NS &&
					    (wait->stretch.kind == READING || wait->stretch.kind == WRITING);
			behind(inquiry, wait, state, from, until);
			inquiry->in_call = inquiry->spinning = false;
		}
	}
}

void explain(const struct stretch *stretch, int priority,
	     void (*take)(const struct piece *piece, void *context), void *context)
{
	struct inquiry inquiry;
	uint64_t known = earlier(later(stretch->since, history.beginning), stretch->until);

	inquiry.waiter = thread_of(stretch->tid);
	inquiry.priority = priority;
	inquiry.take = take;
	inquiry.context = context;
	inquiry.depth = 0;
	inquiry.in_call = inquiry.spinning = false;

	/* A wait for a signal that outlasts the history is an idle thread's. */
	give(&inquiry, (struct piece){ stretch->since, known, .last = inquiry.waiter, .doubtful = true },
	     awaits_signal(stretch) ? SLEEP : UNSEEN);
	follow(&inquiry, inquiry.waiter, known, stretch->until, true);
}
