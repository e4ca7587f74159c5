/* SPDX-License-Identifier: MIT */
/* Spliet et al.'s microbenchmark: periodic tasks that each take one shared lock once a period. */
#ifndef FL_LOCK_OVERHEAD_H
#define FL_LOCK_OVERHEAD_H

#include <rtfutex.h>
#include <semaphore.h>

#include "bench/samples.h"
#include "bench/work.h"

#define MAX_TASKS 32

enum sample_class {
	LOCK_UNCONTENDED,
	LOCK_CONTENDED,
	UNLOCK_UNCONTENDED,
	UNLOCK_CONTENDED,
	UNLOCK_DEFERRED,
	NR_CLASSES,
};

struct task {
	struct workload *workload;
	char name[16];
	int prio, cpu;
	/* In nanoseconds. @outside is split evenly before and after the section. */
	uint64_t period, outside, inside;

	pthread_t thread;
	struct fl_work work;
	struct fl_meter meter;
	struct fl_samples samples[NR_CLASSES];
	uint64_t unclassified, lowered, late;
};

struct workload {
	enum rtf_variant variant;
	unsigned int traits;
	rtf_mutex_t mutex;
	struct task tasks[MAX_TASKS];
	int nr_tasks;
	bool several_cpus;
	bool times_locks, probed;
	uint64_t duration, start;
	sem_t ready, go, done, leave;
	/* Guarded by the mutex. */
	volatile int inside;
};

static inline bool has_trait(const struct workload *workload, unsigned int trait)
{
	return workload->traits & trait;
}

static inline bool is_glibc(const struct workload *workload)
{
	return has_trait(workload, RTF_LIBC_MUTEX);
}

static inline uint64_t jobs_of(const struct task *task)
{
	return task->workload->duration / task->period;
}

/* operations.c */
void prepare_samples(struct task *task);
void lock_and_time(struct task *task);
void unlock_and_time(struct task *task);
void record_samples(struct task *task);

/* scheduler.c */
void watch_scheduler(struct workload *workload);
void note_scheduler_start(const struct workload *workload);
void record_scheduler(const struct workload *workload, const char *case_name);

#endif /* FL_LOCK_OVERHEAD_H */
