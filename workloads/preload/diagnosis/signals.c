// SPDX-License-Identifier: MIT

#include "signals.h"

/* A shorter sleep may be a page fault, or one of the C library's own locks. */
#define IDLE_NS		100000

const struct stretch *signal_of(const struct stretch *wait)
{
	const stretches_t *holds = holds_of(wait->lock);
	const struct thread *waiter = thread_of(wait->tid);
	const struct stretch *found = NULL;
	uint64_t woken = wait->until;

	if (wait->unmet || wait->kind < SEMAPHORE)
		return NULL;
	for (size_t i = UP_TO(*holds, until, wait->since - 1); i < holds->count; i++) {
		const struct stretch *hold = &holds->at[i];

		if (hold->until > woken)
			break;
		found = hold;
		/* Another thread may get a semaphore first, but no other took this signal. */
		if (wait->kind != SEMAPHORE && !hold->unmet)
			break;
		woken = wait->until;
		if (wait->kind != SEMAPHORE)
			state_at(waiter, hold->until, &woken);
	}
	return found && found->kind == SIGNAL ? found : NULL;
}

bool awaits_signal(const struct stretch *wait)
{
	const stretches_t *holds = holds_of(wait->lock);
	size_t count = UP_TO(*holds, until, wait->until);

	if (wait->kind != SEMAPHORE)
		return wait->kind == CONDITION || wait->kind == FUTEX;
	if (count)
		return holds->at[count - 1].kind == SIGNAL;
	/* None has been posted yet. A later post tells, or else whether a thread has taken it. */
	return holds->count ? holds->at[0].kind == SIGNAL : !covering(wait, wait->lock, wait->until);
}

uint64_t busy_since(const struct thread *thread, uint64_t earliest, uint64_t time)
{
	for (size_t i = UP_TO(thread->states, since, time); i-- && time > earliest;) {
		const struct state *state = &thread->states.at[i];

		if (state->activity == ASLEEP && time - state->since >= IDLE_NS) {
			const struct wait *wait = wait_at(thread, state->since, &(uint64_t){ NEVER });

			if (wait && signal_of(&wait->stretch))
				return later(earliest, state->since);
			if (!wait || awaits_signal(&wait->stretch))
				return later(earliest, time);
		}
		time = state->since;
	}
	return earliest;
}

bool was_asked(const struct thread *server, const struct stretch *wait)
{
	const struct thread *waiter = thread_of(wait->tid);
	size_t count = UP_TO(server->waits, stretch.since, wait->since);

	for (size_t i = count; i-- && i + LOOK_AHEAD > count;) {
		const struct stretch *request;
		size_t changes;

		if (!awaits_signal(&server->waits.at[i].stretch))
			continue;
		request = signal_of(&server->waits.at[i].stretch);
		if (!request || request->tid != wait->tid)
			return false;
		changes = UP_TO(waiter->states, since, wait->since);
		return changes < UP_TO(waiter->states, since, request->until) + 4 * LOOK_AHEAD &&
		       busy_since(waiter, request->until, wait->since) == request->until;
	}
	return false;
}

const struct stretch *missed_signal(const struct stretch *wait)
{
	const stretches_t *holds = holds_of(wait->lock);
	size_t count = UP_TO(*holds, until, wait->until);
	const struct stretch *usual = holds->count ? &holds->at[count ? count - 1 : 0] : NULL;

	return usual && wait->unmet && was_asked(thread_of(usual->tid), wait) ? usual : NULL;
}

bool is_one_off(const struct stretch *signal, const struct stretch *wait, int default_priority)
{
	const stretches_t *holds = holds_of(wait->lock);
	const struct thread *sender = thread_of(signal->tid);
	int priority = state_at(sender, signal->until, &(uint64_t){ NEVER }).own;
	size_t count = UP_TO(*holds, until, wait->since);

	if (priority && (sender->chosen || priority != default_priority))
		return false;
	for (size_t i = count; i-- && i + LOOK_AHEAD > count;)
		if (holds->at[i].tid == signal->tid)
			return false;
	return true;
}
