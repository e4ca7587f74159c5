// SPDX-License-Identifier: MIT
/* Recording a stay in a mutex. The mutex itself guards what is kept of it. */

#include "preload.h"

uint64_t stay_contended(struct lock *lock)
{
	uint64_t key = key_of(shadow_of(lock));

	if (!INSPECTING)
		return record_now();
	return journal_wait_begins(key, MUTEX, place_of(self.call, key), NO_RELOCK);
}

void stay_begins(struct lock *lock)
{
	struct stay *stay = &lock->stay;
	uint16_t place;

	COUNT(lock, acquisitions);
	stay->waited = NO_WAIT;
	stay->stretch.since = record_now();
	if (!INSPECTING)
		return;
	stay->stretch.lock = key_of(shadow_of(lock));
	place = place_of(self.call, stay->stretch.lock);
	if (place != stay->stretch.place)
		record_user(stay->tally, place);
	stay->stretch.place = place;
	stay->hold = journal_hold_begins(&stay->stretch);
}

/* A plain mutex may be unlocked by another thread, and any by the child of a fork(). */
static struct hold *hold_on_desk(struct lock *lock)
{
	const struct stay *stay = &lock->stay;
	const struct desk *desks = session->journal.desks;

	if (self.desk && stay->stretch.tid == self.desk->tid)
		return stay->hold;
	if (stay->stretch.lock != private_key(shadow_of(lock)->address) ||
	    (uintptr_t)stay->hold - (uintptr_t)desks >= JOURNAL_DESKS * sizeof(*desks))
		return NULL;
	return RTF_READ(stay->hold->stretch.since) == stay->stretch.since ? stay->hold : NULL;
}

struct departure stay_ends(struct lock *lock, bool to_wait)
{
	struct stay *stay = &lock->stay;
	struct departure departure = { .tally = stay->tally, .waited = stay->waited };

	stay->stretch.until = record_now();
	if (INSPECTING)
		departure.release = journal_hold_ends(&stay->stretch, hold_on_desk(lock), to_wait);
	else
		departure.release.stretch = stay->stretch;
	stay->hold = NULL;
	return departure;
}

void stay_ended(const struct departure *departure)
{
	const struct stretch *stretch = &departure->release.stretch;

	if (INSPECTING)
		journal_released(&departure->release);
	/* A plain mutex may be unlocked without ever having been locked. */
	if (stretch->since)
		record_sample(departure->tally, departure->waited, stretch->until - stretch->since);
}
