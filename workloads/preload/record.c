// SPDX-License-Identifier: MIT
/* Recording into the session. It takes no lock, and survives however the program ends. */

#include <stdio.h>
#include <string.h>

#include "preload.h"

uint64_t record_ask_clock(void)
{
	uint64_t ticks, now;

	if (read_both_clocks(&ticks, &now)) {
		self.ahead_of_ticks = now - ticks_in_ns(ticks, settings.tick_scale);
		/* A signal handler may come in between. */
		RTF_BARRIER();
		self.asked_at = ticks;
	}
	return now;
}

/* FNV-1a. */
uint64_t record_hash(const void *data, size_t size)
{
	uint64_t hash = 0xcbf29ce484222325;

	for (const unsigned char *byte = data; size--; byte++)
		hash = (hash ^ *byte) * 0x100000001b3;
	return hash ?: 1;
}

bool record_claim(uint64_t *room, uint64_t hash)
{
	uint64_t none = 0;

	return !RTF_READ(*room) && __atomic_compare_exchange_n(room, &none, hash, false,
							       __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

void record_maximum(uint64_t *maximum, uint64_t value)
{
	uint64_t seen = RTF_READ(*maximum);

	while (value > seen && !__atomic_compare_exchange_n(maximum, &seen, value, true,
							    __ATOMIC_RELAXED, __ATOMIC_RELAXED))
		;
}

/* futexlab/experiments/programs/intake.py gives a place's number a name. */
static struct name name_of_call(struct call call, enum kind kind, bool initialises)
{
	struct name name;

	if (INSPECTING)
		snprintf(name.text, sizeof(name.text), "%s %u %u", initialises ? "made" : "found", kind,
			 place_of(call, 0));
	else
		name = name_of_address((void *)within_call(call.return_address));
	return *name.text ? name : (struct name){ "unknown" };
}

/* Site 0 takes the locks of all those that find no room. */
static uint32_t site_named(const char *name)
{
	uint64_t hash = record_hash(name, strlen(name));

	for (uint32_t tries = 0; tries < SESSION_SITES - 1; tries++) {
		uint32_t number = 1 + (hash + tries) % (SESSION_SITES - 1);
		struct site *site = &session->sites[number];

		if (record_claim(&site->hash, hash))
			strcpy(site->name, name);
		if (RTF_READ(site->hash) == hash)
			return number;
	}
	return 0;
}

uint32_t record_new_lock(struct call call, enum kind kind, bool initialises)
{
	uint32_t site = site_named(name_of_call(call, kind, initialises).text), earlier, tally;

	_Static_assert(sizeof(struct name) <= sizeof(session->sites[0].name), "it is copied there");
	earlier = __atomic_fetch_add(&session->sites[site].locks, 1, __ATOMIC_RELAXED);
	tally = site * SITE_TALLIES + (earlier < SITE_TALLIES ? earlier : SITE_TALLIES - 1);
	session_tally(session, tally)->is_semaphore = kind == SEMAPHORE;
	RTF_WRITE(session_tally(session, tally)->birth,
		  __atomic_fetch_add(&session->locks_recorded, 1, __ATOMIC_RELAXED));
	return tally;
}

void record_user(uint32_t tally, uint16_t place)
{
	uint16_t *user = session_tally(session, tally)->users;

	for (const uint16_t *end = user + TALLY_USERS; user < end; user++) {
		uint16_t seen = RTF_READ(*user);

		if (seen == place ||
		    (!seen && __atomic_compare_exchange_n(user, &seen, place, false, __ATOMIC_RELAXED,
							  __ATOMIC_RELAXED)))
			return;
	}
}

/* Returns @ns as a sample can hold it. */
static uint32_t note(struct tally *tally, uint64_t *longest, uint64_t ns)
{
	if (RTF_UNLIKELY(ns > RTF_READ(*longest)))
		record_maximum(longest, ns);
	if (ns < UINT32_MAX)
		return ns;
	__atomic_fetch_add(&tally->clamped, 1, __ATOMIC_RELAXED);
	return UINT32_MAX - 1;
}

void record_sample(uint32_t number, uint64_t waited, uint64_t held)
{
	struct tally *tally = session_tally(session, number);
	uint32_t wait = note(tally, &tally->longest_wait, waited);
	uint32_t hold = held == NO_HOLD ? UINT32_MAX : note(tally, &tally->longest_hold, held);
	uint64_t index = __atomic_fetch_add(&session->samples_taken, 1, __ATOMIC_RELAXED);

	if (index < settings.samples) {
		session->samples[index].wait = wait;
		session->samples[index].hold = hold;
		/* Last, in case the process ends in between. */
		__atomic_store_n(&session->samples[index].tally, number + 1, __ATOMIC_RELEASE);
	}
}
