// SPDX-License-Identifier: MIT
/*
 * Running one job. Its records collect in a file in memory and are passed on
 * when it has ended, so nothing of ours wakes up or does I/O while it measures.
 */
#include "runner.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "qemu-plugin/marks.h"

#define DYING_SECONDS 10

static sigset_t awaited;

void job_conclude(struct job *job, enum status status, const char *format, ...)
{
	va_list args;

	job->status = status;
	va_start(args, format);
	vsnprintf(job->reason, sizeof(job->reason), format, args);
	va_end(args);
}

void jobs_prepare(void)
{
	struct sched_param highest = { .sched_priority = sched_get_priority_max(SCHED_FIFO) };

	sigemptyset(&awaited);
	sigaddset(&awaited, SIGCHLD);
	sigaddset(&awaited, SIGINT);
	sigaddset(&awaited, SIGTERM);
	sigprocmask(SIG_BLOCK, &awaited, NULL);
	/* A job's orphans become ours, so that we can wait until they are gone. */
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	/* To stop a job that spins. Without the right to it, jobs cannot outrank us either. */
	sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &highest);
}

static bool is_elf(const char *path)
{
	char magic[SELFMAG];
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	return read(fd, magic, SELFMAG) == SELFMAG && !memcmp(magic, ELFMAG, SELFMAG);
}

static _Noreturn void become(const struct job *job, int records)
{
	int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);

	setpgid(0, 0);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	sigprocmask(SIG_UNBLOCK, &awaited, NULL);
	dup2(nothing, STDIN_FILENO);
	direct_records_to(records);
	/* execvp() would hand a binary that the kernel refuses to the shell, as a script. */
	if (strchr(job->argv[0], '/') && is_elf(job->argv[0]))
		execv(job->argv[0], job->argv);
	else
		execvp(job->argv[0], job->argv);
	fl_fail("cannot start %s: %s", job->argv[0], strerror(errno));
}

static struct timespec after(unsigned long seconds)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	time.tv_sec += seconds;
	return time;
}

/* Sleep until a child may have ended. Returns false once @deadline has passed. */
static bool await_child(pid_t group, struct timespec deadline)
{
	struct timespec now = after(0);
	struct timespec left = { deadline.tv_sec - now.tv_sec, deadline.tv_nsec - now.tv_nsec };
	int signal;

	if (left.tv_nsec < 0) {
		left.tv_nsec += 1000000000;
		left.tv_sec--;
	}
	if (left.tv_sec < 0)
		return false;
	signal = sigtimedwait(&awaited, NULL, &left);
	if (signal == SIGINT || signal == SIGTERM) {
		kill_descendants(group);
		give_up("told to stop");
	}
	return true;
}

/* Returns whether the job's first process ended in time. */
static bool await_exit(pid_t child, unsigned long seconds, int *status)
{
	struct timespec deadline = after(seconds);

	do {
		pid_t ended;

		while ((ended = waitpid(-1, status, WNOHANG)) > 0)
			if (ended == child)
				return true;
	} while (await_child(child, deadline));
	return false;
}

static void end_group(const struct job *job, pid_t group)
{
	struct timespec deadline = after(DYING_SECONDS);
	pid_t ended;

	kill(-group, SIGKILL);
	while ((ended = waitpid(-group, NULL, WNOHANG)) >= 0)
		if (!ended && !await_child(group, deadline))
			give_up("%s is stuck in the kernel and cannot be killed", job->argv[0]);
}

static void copy_out(int records, off_t from, off_t to, int output)
{
	static char buffer[32768];

	while (from < to) {
		size_t wanted = to - from < (off_t)sizeof(buffer) ? (size_t)(to - from) : sizeof(buffer);
		ssize_t size = pread(records, buffer, wanted, from);

		if (size > 0)
			size = write(output, buffer, size);
		if (size <= 0)
			give_up("cannot write the results: %s", strerror(errno));
		from += size;
	}
}

/* Keep the job's first reason, and pass on its other records. Returns false if one is torn. */
static bool hand_over(struct job *job, int records, int output)
{
	static const char reason[] = "{\"kind\":\"" FL_FRAME_REASON "\"";
	off_t end = lseek(records, 0, SEEK_END), next;

	for (off_t at = 0; at < end; at = next) {
		char start[FL_FRAME_PREFIX_BYTES + sizeof(reason)] = "";
		unsigned int crc, header, payload;

		if (pread(records, start, sizeof(start) - 1, at) < FL_FRAME_PREFIX_BYTES ||
		    sscanf(start, FL_FRAME_PREFIX_FORMAT, &crc, &header, &payload) != 3)
			return false;
		next = at + FL_FRAME_PREFIX_BYTES + header + payload;
		if (next > end || next <= at)
			return false;
		if (strcmp(start + FL_FRAME_PREFIX_BYTES, reason))
			copy_out(records, at, next, output);
		else if (!job->reason[0] && payload < sizeof(job->reason) &&
			 pread(records, job->reason, payload, next - payload) < 0)
			return false;
	}
	return true;
}

static void judge(struct job *job, int status)
{
	const char *program = job->argv[0];

	if (WIFSIGNALED(status)) {
		job_conclude(job, JOB_FAILED, "%s was killed by signal %d (%s)", program,
			     WTERMSIG(status), strsignal(WTERMSIG(status)));
	} else if (!WEXITSTATUS(status)) {
		/* Any reason came from a child whose failure the job expected. */
		job_conclude(job, JOB_OK, "%s", "");
	} else {
		job->status = WEXITSTATUS(status) == FL_EXIT_UNSUPPORTED ? JOB_UNSUPPORTED : JOB_FAILED;
		if (!job->reason[0])
			job_conclude(job, job->status, "%s exited with status %d", program,
				     WEXITSTATUS(status));
	}
}

void job_run(struct job *job, int output)
{
	int records = memfd_create("records", 0), status = 0;
	bool in_time, whole;
	pid_t child;

	if (records < 0 || fcntl(records, F_SETFL, O_APPEND))
		give_up("cannot make room for records: %s", strerror(errno));
	if (job->measures)
		fl_mark(FL_MARK_START);
	child = fork();
	if (child < 0)
		give_up("cannot start %s: %s", job->argv[0], strerror(errno));
	if (!child)
		become(job, records);
	/* In both processes, since either may run first. */
	setpgid(child, child);

	in_time = await_exit(child, job->limit_seconds, &status);
	if (job->measures)
		fl_mark(FL_MARK_END);
	if (!in_time)
		kill_descendants(child);
	end_group(job, child);
	whole = hand_over(job, records, output);
	close(records);

	if (in_time)
		judge(job, status);
	else
		job_conclude(job, JOB_FAILED, "%s did not finish within its limit of %lu s",
			     job->argv[0], job->limit_seconds);
	if (job->status == JOB_OK && !whole)
		job_conclude(job, JOB_FAILED, "%s left a truncated record", job->argv[0]);
}
