/* SPDX-License-Identifier: MIT */
/*
 * fl-preemption: an interrupt at every instruction boundary of lock and unlock.
 * docs/preemption.md is the manual.
 *
 * In a trial the victim sets timers for one instant, and waits until a chosen number
 * of instructions before it. Then it calls the operation. The interrupt wakes the
 * preemptors of a scene and sends the victim a signal, whose context says where it
 * landed. Every thread logs its steps, and rules.c judges the log.
 */
#ifndef PREEMPTION_H
#define PREEMPTION_H

#include <rtfutex.h>
#include <stddef.h>

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof(*(array)))
#define BIT(n)			(1U << (n))

typedef int call_t(rtf_mutex_t *mutex);

/* machine.c */

/* log2 of an instruction's nanoseconds. Ends the job unless a timer can tell them apart. */
unsigned int instruction_shift(void);

/*
 * Call @call after @delay instructions and a constant number more. *@began is set just
 * before, and *@ns to how long it took.
 */
int call_after(unsigned long delay, call_t *call, rtf_mutex_t *mutex, volatile bool *began,
	       uint32_t *ns);
/* Where such a call returns to, and the instructions of one that took @ns. */
uintptr_t return_address(void);
unsigned int instructions_in(uint32_t ns);

uintptr_t first_address(call_t *call);
uintptr_t interrupted_address(const void *context);
/* The address after the system call instruction at @address, or 0 if there is none. */
uintptr_t after_system_call(uintptr_t address);

/* forms.c */

/* One way of calling a variant. */
struct form {
	call_t *lock, *unlock;
};

struct form form_by_name(const char *name, enum rtf_variant variant);

/* scenes.c */

enum role {
	VICTIM, PEER, WITNESS, BYSTANDER, URGENT_BYSTANDER, LESSER, COMPETITOR, REMOTE_LESSER,
	REMOTE_COMPETITOR, ROLES
};

#define CEILING 30

extern const struct thread_kind {
	const char *name;
	int prio, cpu;
	bool locks;
} roles[ROLES];

/* The sets are masks of roles. */
struct scene {
	const char *name;
	unsigned int woken;		/* by the interrupt */
	unsigned int by_bystander;	/* once that runs */
	unsigned int by_victim;		/* once it is back on its CPU, at the same boundary */
	bool sleeps;			/* a competitor does, inside its section */
	bool other_lock;		/* a competitor takes a second one, of the same ceiling */
	bool frees;			/* one that follows the victim's section frees the lock */
};

extern const struct scene scenes[], empty_scene;
extern const size_t nr_scenes;

unsigned int preemptors_of(const struct scene *scene);
bool is_remote(unsigned int set);

/* trial.c */

/* What is interrupted. */
struct operation {
	struct form form;
	bool is_unlock;
	/* The scheduler ran in the latest section: this one for an unlock, else the one before. */
	bool sampled;
};

static inline call_t *call_of(const struct operation *operation)
{
	return operation->is_unlock ? operation->form.unlock : operation->form.lock;
}

enum step { STARTS, ENTERS, LEAVES, ENDS, RESUMES };

#define MAX_EVENTS (ROLES * (RESUMES + 1))

struct trial {
	const struct operation *operation;
	const struct scene *scene;
	/* The interrupt is due this many instructions after the victim's wait. */
	long aim;
	bool uninterrupted;

	uint64_t due;		/* the timers, on CLOCK_MONOTONIC */
	uintptr_t landed;	/* 0 if the victim had not got to the operation */
	uint32_t ns;		/* of the operation */
	unsigned int nr_events;
	struct event {
		enum role role;
		enum step step;
		uint64_t ns;
	} events[MAX_EVENTS];
	int error;		/* of any lock or unlock */
	bool stuck;		/* then no further trial can run */
	bool witness_late;
	bool freed, touched;	/* the lock, during the victim's unlock; and then by the victim */
	int prio_after_unlock;	/* the victim's, by the kernel's books */
	unsigned int raised;	/* the threads that came to rest above their base priority */
};

/* How often an aim is tried, since a tick can displace the interrupt. */
#define ATTEMPTS 32

void start_threads(enum rtf_variant variant);
void run_trial(struct trial *trial);

/* survey.c */

#define MAX_BOUNDARIES 1024

struct path {
	/* The aim that lands before the first instruction. */
	long origin;
	/* By the counter, with those in the kernel. */
	unsigned int instructions;
	/* In order, up to the return address or to the first system call. */
	unsigned int nr_boundaries;
	uintptr_t boundaries[MAX_BOUNDARIES];
	/* Where that system call returns to, or 0. */
	uintptr_t after_kernel;
};

void survey(const struct operation *operation, struct path *path);

/* rules.c */

enum rule { EXCLUSION, ORDER, BOUND, BASE_PRIORITY, PROGRESS, LIFETIME, RULES };

extern const char *const rule_names[RULES];

/*
 * In instructions. Sections are empty, so a wait is the interrupt and a few context
 * switches. This is over twice that, and half of what a monitor spins before it naps.
 */
#define LONGEST_WAIT 60000

struct verdict {
	unsigned int broken;	/* a mask of rules */
	uint64_t wait;		/* the longest of any preemptor on the victim's CPU, in instructions */
	bool at_once;		/* a preemptor got its way before the victim went on */
	bool queued;		/* two competitors waited for the lock together */
	bool inverted;		/* a bystander finished while the competitor waited */
};

struct verdict judge(const struct trial *trial, unsigned int traits);
void describe(const struct trial *trial, char *text, size_t size);

/* sweep.c */

struct sweep {
	enum rtf_variant variant;
	const char *case_name;
	const struct operation *operation;
	const struct path *path;
	bool into_kernel;
};

/* Records a row for each point. Returns how many of them broke a rule. */
unsigned int sweep_scene(const struct sweep *sweep, const struct scene *scene);

#endif /* PREEMPTION_H */
