/* SPDX-License-Identifier: MIT */
/*
 * fl-torture runs in rounds. Each has a new domain, a supervisor, and processes
 * whose threads, the workers, take locks of every variant at random.
 *
 *	long-lived	processes last the whole round, and use the shared locks
 *	short-lived	ones die early and are replaced; they use those shared locks that
 *			survive a holder's death, and private ones of the other variants
 *
 * The supervisor signals, stops, moves, reprioritises and kills workers, and takes
 * a CPU away. Then it calls a halt, and every long-lived worker must come to rest
 * at its base priority.
 */
#ifndef FL_TORTURE_H
#define FL_TORTURE_H

#include <rtfutex.h>
#include <rtfutex/detfutex_sync.h>
#include <unistd.h>

#include "bench/record.h"
#include "bench/stress.h"
#include "bench/task.h"

#define VARIANT_NUMBERS	RTF_NUMBERS
#define MOST_CPUS	8
#define TOP_PRIO	90
#define SUPERVISOR_PRIO	99

#define NR_LONG_LIVED	2
#define NR_SHORT_LIVED	2
#define PROCESSES	(NR_LONG_LIVED + NR_SHORT_LIVED)
#define WORKERS		6
#define HOT_VARIANTS	3
/* The first workers are nobody's helpers, so outside their locks they have their own priority. */
#define NON_HELPERS	3

/* Everything in the statistics and the round is shared between processes. */
#define LOAD(x)		__atomic_load_n(&(x), __ATOMIC_SEQ_CST)
#define STORE(x, value)	__atomic_store_n(&(x), (value), __ATOMIC_SEQ_CST)
#define ADD(x, amount)	__atomic_fetch_add(&(x), (amount), __ATOMIC_SEQ_CST)

#define EVENTS(X) \
	X(ROUND, "rounds") \
	X(KILLED_HOLDER, "killed lock holders") \
	X(KILL, "killed processes") \
	X(EXIT, "exits with locks held") \
	X(EXEC, "execs with locks held") \
	X(UNMAP, "unmappings under running threads") \
	X(ZAP, "lock pages dropped") \
	X(DEATH_REPORTED, "deaths reported to the next owner") \
	X(FORK, "forks with locks held") \
	X(TIMEOUT, "timeouts") \
	X(SIGNAL, "signals") \
	X(STOP, "stops") \
	X(MOVE, "changes of affinity") \
	X(REPRIORITISE, "changes of priority") \
	X(REVOKED, "revocations") \
	X(RENEWED, "renewals") \
	X(WAKEE, "wake-ups beside a computing worker") \
	X(HOTPLUG, "CPUs unplugged") \
	X(NO_MEMORY, "failed allocations")

enum event {
#define X(constant, name) EVENT_##constant,
	EVENTS(X)
#undef X
	NR_EVENTS
};

struct counts {
	uint64_t sections;
	/* From the counts that the kernel keeps in each thread's page. */
	uint64_t entries, waits;
	/* The entries that had a deadline long past. They are left out of the waits. */
	uint64_t expired;
};

struct stats {
	struct counts variants[VARIANT_NUMBERS];
	uint64_t events[NR_EVENTS];
	bool failed;
};

/* What the kernel and the library work on. Its pages may vanish at any time. */
struct lock_memory {
	rtf_mutex_t mutex;
	union {
		rtf_uprio_cond_t uprio;
		rtf_detfutex_cond_t detfutex;
		rtf_fucond_t fusyn;
		rtf_picv_cond_t picv;
	} cond;
};

struct lock {
	struct lock_memory *memory;
	enum rtf_variant variant;
	int ceiling;
	/* The mutex guards these. */
	uint32_t holder;
	uint32_t broadcasts;
	uint64_t last_broadcast;
};

/* A variant for one CPU has a lock on each. The others use the first. */
struct lock_set {
	struct lock locks[VARIANT_NUMBERS][MOST_CPUS];
	struct lock_memory *memory;
	size_t used;
};

/* The supervisor asks a worker to compute, and sets it back to WORKING. */
enum activity { WORKING, ASKED, COMPUTING };

struct worker {
	struct process *process;
	uint64_t seed;
	/* Never repeated within a round: the process's serial number and the worker's place. */
	uint32_t name;
	pid_t tid;
	int holding;
	bool at_rest;
	enum activity activity;
	uint32_t steps;		/* of its computing */
	/* For the report of a hang. */
	const char *doing;
	enum rtf_variant variant;
};

struct process {
	pid_t pid;
	bool short_lived;
	uint32_t serial;
	/* The serial number of the last process in this place that may be dead. */
	uint32_t dying;
	/* How many workers hold a lock and wait to be killed, and the latest time for that. */
	int awaiting_kill;
	uint64_t kill_at;
	struct worker workers[WORKERS];
};

struct round {
	struct lock_set shared;
	struct process processes[PROCESSES];
	/* Most workers go for these, so that they meet. */
	enum rtf_variant hot[HOT_VARIANTS];
	bool halted, may_exit;
};

static inline bool has_trait(enum rtf_variant variant, unsigned int trait)
{
	return rtf_variant_traits(variant) & trait;
}

/* main.c */
extern struct stats *stats;
extern enum rtf_variant variants[];
extern int nr_variants;
/* Every time is stretched by this, or a debug kernel would do little but set up rounds. */
extern unsigned int pace;

static inline uint64_t paced(uint64_t ns)
{
	return pace * ns;
}

static inline uint64_t up_to(uint32_t ns)
{
	return paced(fl_below(ns));
}

/* Only the first is reported. Its process ends with locks held, which looks like further ones. */
#define VIOLATION(...) \
	(__atomic_exchange_n(&stats->failed, true, __ATOMIC_SEQ_CST) ? _exit(1) : fl_fail(__VA_ARGS__))

static inline void note(enum event event)
{
	ADD(stats->events[event], 1);
}

/* The fewest slow-path entries of any variant that has a kernel half. */
uint64_t fewest_entries(void);

/* round.c */
extern struct round *this_round;
void run_round(uint64_t length);

/* balance.c */
void start_wakee(void);
void check_balance(void);
/* For a worker that holds nothing. */
void compute_if_asked(struct worker *me);

/* disturb.c */
void disturb_somebody(void);
void *cycle_last_cpu(void *unused);

/* process.c */
void process_start(struct process *process);
/* Returns when all workers of the caller's process have called it. */
void process_barrier(void);
void process_mark_dying(struct process *process);
bool may_be_dead(uint32_t worker_name);
_Noreturn void die_holding_lock(struct worker *me);
/* Does not return if @me's process is dying, since any call may fail then. */
void stop_if_dying(struct worker *me);

/* locks.c */
void lock_set_init(struct lock_set *set, bool shared);
void lock_set_unmap(struct lock_set *set);
void lock_drop_page(struct lock *lock);

/* worker.c. @own is the process's set of private locks, or NULL. */
void work(struct worker *me, struct lock_set *own);

/* section.c */
enum attempt { TAKEN, MISSED, REVOKED };
enum attempt take(struct worker *me, struct lock *lock, bool must_take);
void release(struct worker *me, struct lock *lock);
void use_cond(struct worker *me, struct lock *lock, bool holds_it);
void fork_inside(struct worker *me, struct lock *lock);

/* conds.c. Each returns an error number. */
bool has_cond(enum rtf_variant variant);
int cond_init(struct lock *lock, uint32_t flags);
int cond_wait(struct lock *lock, const struct timespec *deadline);
int cond_wake(struct lock *lock, bool all);

#endif /* FL_TORTURE_H */
