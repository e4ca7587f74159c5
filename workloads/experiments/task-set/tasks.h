/* SPDX-License-Identifier: MIT */
/* Periodic tasks whose jobs work, lock and unlock. Times are in ns. */
#ifndef TASK_SET_TASKS_H
#define TASK_SET_TASKS_H

#include <pthread.h>
#include <rtfutex.h>
#include <semaphore.h>
#include <stdbool.h>

#include "experiments/task-set/work.h"

struct step {
	enum { WORK = 'w', LOCK = 'l', UNLOCK = 'u' } kind;
	/* A time, or a lock's number. */
	uint64_t value;
};

struct lock {
	rtf_mutex_t mutex;
	int ceiling;
	uint64_t unlocked_at;
};

struct job {
	uint64_t release, end;
};

/* The most that one job lost to each. Only a set with `accounts` has them. */
enum cost {
	COST_START,	/* from its release to its first step */
	COST_SLEEP,	/* its CPU time since the job before */
	COST_STOLEN,	/* of its CPU time in one step of work */
	COST_LOCK,
	COST_UNLOCK,
	COST_HANDOVER,
	COSTS
};

struct task {
	const char *name;
	int priority, cpu;
	uint64_t period, offset;
	struct step *steps;
	size_t step_count;

	struct set *set;
	pthread_t thread;
	sem_t go;
	struct worker worker;
	struct job *jobs;
	uint32_t (*costs)[COSTS];
	size_t job_count;
};

struct set {
	enum rtf_variant variant;
	struct task *tasks;
	struct lock *locks;
	int task_count, lock_count;
	/* In each round, jobs are released before this. The next begins once all have ended. */
	uint64_t until;
	int rounds;
	/* Then each round keeps clear of the kernel's ticks. Otherwise they meet it at any phase. */
	bool accounts;

	uint64_t start;
	int unfinished;
	sem_t finished;
};

void run_set(struct set *set);

uint64_t tick_period(void);

#endif /* TASK_SET_TASKS_H */
