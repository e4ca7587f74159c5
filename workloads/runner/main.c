// SPDX-License-Identifier: MIT
/*
 * fl-runner [--dedicated] PLAN OUTPUT
 *
 * Runs a plan's jobs one after another and writes one stream of records. It
 * sleeps while a job runs. With --dedicated the system exists for this run:
 * the runner tunes it, watches its CPUs, and blames the kernel's warnings on
 * the jobs.
 */
#include "runner.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

#include "qemu-plugin/marks.h"

#define STREAM_FORMAT 1
/* Lets RCU callbacks and other deferred work finish outside the next measurement. */
#define SETTLE_MICROSECONDS 50000
/* The longest period of the kernel's own timers, of those that a job can meet. */
#define PHASE_NANOSECONDS 1000000000

static const char *const status_names[] = {
	[JOB_OK] = "ok",
	[JOB_FAILED] = "failed",
	[JOB_UNSUPPORTED] = "unsupported",
	[JOB_SKIPPED] = "skipped",
};

static int output = -1;

void give_up(const char *format, ...)
{
	char reason[FL_FRAME_TEXT_MAX];
	struct fl_header header;
	va_list args;

	va_start(args, format);
	vsnprintf(reason, sizeof(reason), format, args);
	va_end(args);
	fprintf(stderr, "fl-runner: %s\n", reason);
	fl_header_begin(&header, "error");
	fl_header_text(&header, "reason", reason);
	fl_frame_write(output, &header, NULL, 0);
	exit(EXIT_FAILURE);
}

void put(struct fl_header *header)
{
	if (fl_frame_write(output, header, NULL, 0))
		give_up("cannot write the results: %s", strerror(errno));
}

void direct_records_to(int fd)
{
	char number[16];

	snprintf(number, sizeof(number), "%d", fd);
	setenv(FL_RECORD_FD_ENV, number, 1);
}

static void announce(const struct job *job)
{
	struct fl_header header;

	fprintf(stderr, "fl-runner: start");
	for (char **arg = job->argv; *arg; arg++)
		fprintf(stderr, " %s", *arg);
	fprintf(stderr, "\n");

	fl_header_begin(&header, "job");
	fl_header_text(&header, "experiment", job->experiment);
	fl_header_text(&header, "variant", job->variant);
	fl_header_number(&header, "repetition", job->repetition);
	fl_header_text(&header, "role", job->role);
	fl_header_text(&header, "program", job->argv[0]);
	fl_header_text(&header, "part", job->part);
	put(&header);
}

static void report(const struct job *job)
{
	struct fl_header header;

	fprintf(stderr, "fl-runner: %s %s\n", status_names[job->status], job->reason);
	fl_header_begin(&header, "done");
	fl_header_text(&header, "status", status_names[job->status]);
	fl_header_text(&header, "reason", job->reason);
	put(&header);
}

/* Whether @job may run. If not, it is concluded with the reason. */
static bool passes_gate(struct job *job, const struct job *jobs)
{
	const struct job *check = jobs;

	if (!*job->gate)
		return true;
	while (check != job && (strcmp(check->role, "check") || strcmp(check->variant, job->gate)))
		check = check->next;

	if (check == job)
		job_conclude(job, JOB_FAILED, "the plan has no checks of %s before it", job->gate);
	else if (check->status == JOB_UNSUPPORTED)
		job_conclude(job, JOB_UNSUPPORTED, "%s", check->reason);
	else if (check->status != JOB_OK)
		job_conclude(job, JOB_SKIPPED, "%s did not pass its protocol checks", job->gate);
	return job->status == JOB_PENDING;
}

/* A rack's board reads its temperature here, and waits while its records are collected. */
static void between_jobs(void)
{
	const char *command = getenv("FUTEXLAB_BETWEEN_JOBS");

	if (command && system(command))
		give_up("the command between the jobs failed: %s", command);
}

/* An emulated board would else meet its ticks at the same instructions in every repetition. */
static void draw_phase(void)
{
	static unsigned short state[3];
	static bool seeded;
	const char *seed = getenv("FUTEXLAB_PHASE_SEED");

	if (!seed)
		return;
	if (!seeded) {
		unsigned long number = strtoul(seed, NULL, 10);

		state[1] = number;
		state[2] = number >> 16;
		seeded = true;
	}
	nanosleep(&(struct timespec){ .tv_nsec = erand48(state) * PHASE_NANOSECONDS }, NULL);
}

static void run_all(struct job *jobs, bool dedicated)
{
	/* For jobs that leave the kernel no work, and that a CPU slowed by idling would disturb. */
	bool back_to_back = getenv("FUTEXLAB_BACK_TO_BACK");

	for (struct job *job = jobs; job; job = job->next) {
		announce(job);
		job->measures = !strcmp(job->role, "measure");
		if (job->measures)
			fl_mark(FL_MARK_NEXT);
		if (passes_gate(job, jobs)) {
			const char *complaint;

			/* Or a serial console would interrupt the job with the rest of that line. */
			if (dedicated)
				tcdrain(STDERR_FILENO);
			if (!back_to_back)
				usleep(SETTLE_MICROSECONDS);
			draw_phase();
			if (dedicated)
				cpus_before_job();
			job_run(job, output);
			if (dedicated)
				cpus_after_job(job);
			complaint = dedicated ? kernel_complaint() : NULL;
			if (complaint)
				job_conclude(job, JOB_FAILED, "the kernel reported: %s", complaint);
		}
		report(job);
		between_jobs();
	}
}

static void insist_on_quiet_kernel(const char *when)
{
	const char *complaint = kernel_complaint();

	if (complaint)
		give_up("%s, the kernel reported: %s", when, complaint);
}

int main(int argc, char **argv)
{
	bool dedicated = argc > 1 && !strcmp(argv[1], "--dedicated");
	struct fl_header header;
	struct job *jobs;

	if (argc != 3 + dedicated) {
		fprintf(stderr, "usage: fl-runner [--dedicated] PLAN OUTPUT\n");
		return 2;
	}
	setvbuf(stderr, NULL, _IOLBF, 0);
	/* Appending lets the command between the jobs empty the file. */
	output = open(argv[argc - 1], O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0644);
	if (output < 0)
		give_up("cannot open %s: %s", argv[argc - 1], strerror(errno));
	fl_header_begin(&header, "begin");
	fl_header_number(&header, "format", STREAM_FORMAT);
	put(&header);

	jobs = plan_read(argv[argc - 2]);
	direct_records_to(output);
	system_set_up(dedicated);
	if (dedicated)
		insist_on_quiet_kernel("during boot");
	jobs_prepare();
	run_all(jobs, dedicated);
	if (dedicated) {
		usleep(SETTLE_MICROSECONDS);
		insist_on_quiet_kernel("after the last job");
	}

	fl_header_begin(&header, "end");
	put(&header);
	return 0;
}
