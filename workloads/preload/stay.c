// SPDX-License-Identifier: MIT
/* Recording a stay in a mutex. The mutex itself guards what is kept of it. */

#include "preload.h"

/* A new place takes microseconds to find, which must not be part of a hold. */
void stay_wanted(struct lock *lock)
{
	if (INSPECTING)
		self.place = place_of(self.call, (uintptr_t)lock);
}

uint64_t stay_contended(struct lock *lock)
{
	if (!INSPECTING)
		return record_now();
	return journal_wait_begins(key_of(shadow_of(lock)), MUTEX, self.place, NO_RELOCK);
}

void stay_begins(struct lock *lock)
{
	struct stay *stay = &lock->stay;

	COUNT(lock, acquisitions);
	stay->waited = NO_WAIT;
	stay->stretch.since = record_now();
	if (!INSPECTING)
		return;
	stay->stretch.lock = key_of(shadow_of(lock));
	if (self.place != stay->stretch.place)
		record_user(stay->tally, self.place);
	stay->stretch.place = self.place;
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
	/* Two threads' clocks may differ by some ns. */
	if (RTF_UNLIKELY(stay->stretch.until < stay->stretch.since))
		stay->stretch.until = stay->stretch.since;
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
