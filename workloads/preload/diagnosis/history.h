/* SPDX-License-Identifier: MIT */
/* The recent past of every thread, CPU and lock. Its oldest part goes when it grows too long. */
#ifndef PRELOAD_HISTORY_H
#define PRELOAD_HISTORY_H

#include "schedule.h"

#define NEVER UINT64_MAX
/* How many neighbours of a hold or a wait are searched. */
#define LOOK_AHEAD 64

enum activity { UNKNOWN, RUNNING, READY, ASLEEP };

struct state {
	uint64_t since;
	uint16_t cpu;
	uint8_t activity;
	/* Its own priority, what others or its locks have lent it, and what it was last seen at. */
	int8_t own, lent, seen;
};

struct wait {
	struct stretch stretch;
	struct relock relock;
};

typedef LIST(struct stretch) stretches_t;

struct thread {
	int32_t tid;
	char name[NAME_BYTES];
	/* The place of the function that it began with. */
	uint16_t start;
	bool of_program;
	/* Whether the program has given it a priority. */
	bool chosen;
	int8_t lent[IS_BOOSTED - INHERITS + 1];
	uint64_t died;
	/* Up to here, the times at which it was ready have been looked at. */
	uint64_t examined;
	LIST(struct state) states;
	LIST(struct wait) waits;
	/* By their end. */
	stretches_t holds;
};

struct history {
	enum sight sight;
	/* Whether a thread's priority is raised by a call that also changes its own. */
	bool ceilings_hide;
	LIST(struct thread *) threads;
	/* Holds that have not ended, up to now. */
	stretches_t open_holds;
	/* When some CPU's events were lost. */
	stretches_t blind;
	/* When some of the journal's were. */
	uint64_t first_lost, last_lost;
	/* Nothing is known of earlier times. */
	uint64_t beginning;
};

extern struct history history;

struct thread *thread_of(int32_t tid);
/* In the order of time. @now is when reading stopped. */
void history_change(const struct change *change, uint64_t now);
void history_add_wait(const struct wait *wait);
void history_add_hold(const struct stretch *hold);
void history_trim(uint64_t now);

/* Each of these lowers *@until to when its answer changes. */
struct state state_at(const struct thread *thread, uint64_t time, uint64_t *until);
/* NULL if that is not known. The idle task has the ID 0. */
struct thread *runner_at(int cpu, uint64_t time, uint64_t *until);
const struct wait *wait_at(const struct thread *thread, uint64_t time, uint64_t *until);
/* The hold by @thread of @lock, or if that is 0, of any mutex. */
const struct stretch *hold_at(const struct thread *thread, uint64_t lock, uint64_t time,
			      uint64_t *until);
bool is_blind_at(uint64_t time, uint64_t *until);

/* Its holds and signals, by their end. */
const stretches_t *holds_of(uint64_t lock);
/* Of the holds that began before @to and lasted until then, the one whose end the waiter needed. */
const struct stretch *covering(const struct stretch *wait, uint64_t lock, uint64_t to);

static inline uint64_t later(uint64_t a, uint64_t b)
{
	return a > b ? a : b;
}

static inline uint64_t earlier(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

static inline void lower(uint64_t *until, uint64_t time)
{
	if (time < *until)
		*until = time;
}

#endif /* PRELOAD_HISTORY_H */
