/* SPDX-License-Identifier: MIT */
#ifndef FL_RUNNER_H
#define FL_RUNNER_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "bench/frame.h"
#include "bench/record.h"

enum status { JOB_PENDING, JOB_OK, JOB_FAILED, JOB_UNSUPPORTED, JOB_SKIPPED };

struct job {
	struct job *next;
	const char *role, *experiment, *variant, *part;
	/* The variant whose checks must have passed first, or "". */
	const char *gate;
	unsigned long repetition, limit_seconds;
	char **argv;
	/* Whether its role is that, and not to check. */
	bool measures;

	enum status status;
	char reason[FL_FRAME_TEXT_MAX];
};

/* main.c */
_Noreturn void give_up(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Write a record without a payload. */
void put(struct fl_header *header);
/* Where fl_record_*() writes, in this process and those that it starts. */
void direct_records_to(int fd);

/* plan.c: returns the jobs, and puts the plan's variables into the environment. */
struct job *plan_read(const char *path);

/* system.c: report the set-up, after applying it if the system is @dedicated to us. */
void system_set_up(bool dedicated);

/* cpus.c: record what each CPU went through. A counter that stands still fails the job. */
void cpus_before_job(void);
void cpus_after_job(struct job *job);
/* Move to @cpu alone, unless it is off or not ours. cpus_return() undoes any number of moves. */
bool cpus_visit(int cpu);
void cpus_return(void);

/* kmsg.c: the first warning, BUG or oops since the last call, or NULL. */
const char *kernel_complaint(void);

/* descendants.c: kill a running job's processes, also those that have left its group. */
void kill_descendants(pid_t first);

/* job.c */
void jobs_prepare(void);
/* Sets the job's status, and copies its records to @output. */
void job_run(struct job *job, int output);
void job_conclude(struct job *job, enum status status, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

#endif /* FL_RUNNER_H */
