/* SPDX-License-Identifier: MIT */
/*
 * A session is the memory that all processes of one run share: the settings, the
 * process-shared objects and what is recorded. fl-run makes it, or else the first
 * process does. The library and fl-run come from one build, so this is no ABI.
 */
#ifndef PRELOAD_SESSION_H
#define PRELOAD_SESSION_H

#include <sched.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "journal.h"

#define SESSION_ENV	"RTFUTEX_SESSION"
#define EXIT_REFUSED	77
/* A bad setting, or no memory where POSIX has no error to return. */
#define EXIT_FAILED	71

#define SESSION_SLOTS	16384
#define SLOT_BYTES	320
#define SESSION_SITES	2048
/* A call site's first locks are counted singly, and all further ones in its last tally. */
#define SITE_TALLIES	9
/* The last of site 0, which takes whatever finds no room. */
#define POOLED_TALLY	(SITE_TALLIES - 1)
#define TALLY_USERS	32

struct settings {
	uint32_t variant;
	uint32_t priority;	/* for threads that the variant needs to be SCHED_FIFO, or 0 */
	uint32_t ceiling;	/* for mutexes that have none of their own, or 0 */
	uint32_t ignore_protocols;
	uint32_t samples;	/* how many there is room for; 0 turns recording off */
	uint32_t inspects;	/* whether it also keeps the journal */
	uint32_t phasing;	/* seeds the delays of the first threads' starts, or is 0 */
	uint64_t tick_scale __attribute__((aligned(8)));	/* see ticks.h; or 0 to do without */
};

struct tally {
	uint64_t acquisitions, contended, gave_up, condition_waits;
	/* Entries while another thread was inside, which a correct variant never allows. */
	uint64_t overlaps;
	/* Of a semaphore, whose other acquisitions have no hold: the same thread has posted it. */
	uint64_t paired;
	uint64_t clamped, longest_wait, longest_hold;
	bool is_semaphore;
	/* How many locks the program had before it. */
	uint32_t birth;
	/* The places that took it. */
	uint16_t users[TALLY_USERS];
} __attribute__((aligned(64)));

struct site {
	uint64_t hash;
	uint32_t locks;
	char name[116];
	struct tally tallies[SITE_TALLIES];
};

#define NO_WAIT 0

/* One stay in a lock, in ns. */
struct sample {
	uint32_t tally;		/* its number plus one, so that 0 is a sample left unwritten */
	uint32_t wait;
	uint32_t hold;		/* UINT32_MAX if its end is not known */
};

struct session {
	uint32_t size, id;
	struct settings settings;
	int32_t launcher, domain_fd;
	cpu_set_t cpus;
	uint32_t next_cpu, next_slot;
	uint64_t threads, samples_taken;
	uint32_t processes, mutexes, conditions, threads_started, locks_recorded;
	/* Whether a read-write lock, a semaphore or a futex was used. */
	uint32_t unreplaced;
	uint32_t refused;
	char refusal[400];
	struct site sites[SESSION_SITES];
	unsigned char slots[SESSION_SLOTS][SLOT_BYTES] __attribute__((aligned(64)));
	struct journal journal;
	struct sample samples[];
};

static inline struct tally *session_tally(struct session *session, uint32_t number)
{
	return &session->sites[number / SITE_TALLIES].tallies[number % SITE_TALLIES];
}

/* Both give NULL and set errno if they fail. */
struct session *session_create(const struct settings *settings, int *fd);
struct session *session_attach(const char *path);

#endif /* PRELOAD_SESSION_H */
