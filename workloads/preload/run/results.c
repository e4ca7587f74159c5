// SPDX-License-Identifier: MIT
/* Handing over what the library has recorded in a session. */

#include <stdio.h>
#include <stdlib.h>

#include "bench/clock.h"
#include "bench/record.h"
#include "results.h"

#define TALLIES (SESSION_SITES * SITE_TALLIES)

/* The samples, sorted by tally and within that in their order. */
struct sorted {
	uint32_t start[TALLIES + 1];
	struct sample *samples;
	uint32_t *values;
};

void record_duration(const char *case_name, const char *metric, uint64_t ns, const char *apart)
{
	/* Exact for as long as it fits. */
	bool brief = ns <= UINT32_MAX;
	struct fl_series series = { case_name, metric, "us", apart, .divisor = brief ? FL_US : 1 };
	uint32_t value = brief ? ns : ns / FL_US;

	if (ns / FL_US > UINT32_MAX)
		fl_fail("%s took longer than the 71 minutes that a sample holds", case_name);
	fl_record_samples(&series, &value, 1);
}

static void sort(struct sorted *sorted, const struct session *session)
{
	size_t room = session->settings.samples;
	size_t count = session->samples_taken < room ? session->samples_taken : room;
	static uint32_t placed[TALLIES];

	sorted->samples = calloc(count + 1, sizeof(*sorted->samples));
	sorted->values = calloc(count + 1, sizeof(*sorted->values));
	if (!sorted->samples || !sorted->values)
		fl_fail("there is no memory to sort %zu samples", count);
	for (size_t i = 0; i < count; i++)
		if (session->samples[i].tally - 1 < TALLIES)
			sorted->start[session->samples[i].tally]++;
	for (size_t tally = 0; tally < TALLIES; tally++)
		sorted->start[tally + 1] += sorted->start[tally];
	for (size_t i = 0; i < count; i++) {
		uint32_t tally = session->samples[i].tally - 1;

		if (tally < TALLIES)
			sorted->samples[sorted->start[tally] + placed[tally]++] = session->samples[i];
	}
}

/* Returns how many stays have a sample. */
static size_t record_times(const char *name, const struct sorted *sorted, uint32_t tally)
{
	const struct sample *samples = sorted->samples + sorted->start[tally];
	size_t count = sorted->start[tally + 1] - sorted->start[tally], holds = 0, waits = 0;

	for (size_t i = 0; i < count; i++)
		if (samples[i].hold != UINT32_MAX)
			sorted->values[holds++] = samples[i].hold;
	fl_record_samples(&(struct fl_series){ name, "hold", .unit = "ns" }, sorted->values, holds);
	for (size_t i = 0; i < count; i++)
		if (samples[i].wait != NO_WAIT)
			sorted->values[waits++] = samples[i].wait;
	if (waits)
		fl_record_samples(&(struct fl_series){ name, "wait", .unit = "ns" }, sorted->values,
				  waits);
	return holds;
}

static void record_tally(const char *name, const struct tally *tally, size_t sampled,
			 bool inspected)
{
	uint64_t holds = tally->is_semaphore ? tally->paired : tally->acquisitions;
	int64_t users[TALLY_USERS][2];
	size_t count = 0;

	for (; count < TALLY_USERS && tally->users[count]; count++) {
		users[count][0] = tally->users[count];
		users[count][1] = tally->birth;
	}
	if (count)
		fl_record_rows(name, "users", "place,birth", users[0], count);
	fl_record_count(name, "acquisitions", tally->acquisitions);
	fl_record_count(name, "contended", tally->contended);
	fl_record_count(name, "gave-up", tally->gave_up);
	fl_record_count(name, "condition-waits", tally->condition_waits);
	fl_record_count(name, "overlaps", tally->overlaps);
	if (tally->clamped)
		fl_record_count(name, "overflowed-4.29-s", tally->clamped);
	/* There was no room, or the lock was still held when its process ended. */
	if (holds > sampled)
		fl_record_count(name, "lost", holds - sampled);
	if (tally->longest_hold)
		record_duration(name, "longest-hold", tally->longest_hold, NULL);
	/* Also if it is 0, or a lock that has become contended would have nothing to be compared with. */
	if (tally->longest_wait || inspected)
		record_duration(name, "longest-wait", tally->longest_wait, NULL);
}

void record_locks(struct session *session, const char *program)
{
	static struct sorted sorted;

	sort(&sorted, session);
	for (uint32_t number = 0; number < TALLIES; number++) {
		const struct site *site = &session->sites[number / SITE_TALLIES];
		const struct tally *tally = session_tally(session, number);
		uint32_t ordinal = number % SITE_TALLIES + 1;
		bool pooled = ordinal == SITE_TALLIES;
		char name[256];

		if ((!site->locks && number != POOLED_TALLY) || (!tally->acquisitions && !tally->gave_up))
			continue;
		snprintf(name, sizeof(name), "%.100s: %.115s #%u%s", program,
			 site->hash ? site->name : "further sites", ordinal, pooled ? "+" : "");
		if (site->locks >= ordinal)
			fl_record_count(name, "locks", pooled ? site->locks - ordinal + 1 : 1);
		record_tally(name, tally, record_times(name, &sorted, number), session->settings.inspects);
	}
}
