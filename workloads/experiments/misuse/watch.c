// SPDX-License-Identifier: MIT
/*
 * Root's view of the random calls. Every floor that the driver gives a thread is a
 * trace event, so a filter on those sees a forbidden priority however brief it is.
 */

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/proc.h"
#include "misuse.h"

#define TRACING		"/sys/kernel/tracing/"
#define GENERATION	(600 * FL_MS)

static void set_for_floors(const char *file, const char *value)
{
	static const char *const events[] = { "rtfutex_boost", "rtfutex_donate" };
	char path[96];

	for (int i = 0; i < 2; i++) {
		snprintf(path, sizeof(path), TRACING "events/rtfutex/%s/%s", events[i], file);
		FL_MUST(fl_write_file(path, value));
	}
}

/* The bystanders' threads all have lower IDs than @first_tid. */
static void trace_floors_above(int prio, pid_t first_tid)
{
	char filter[64];

	snprintf(filter, sizeof(filter), "prio > %d || tid < %d", prio, first_tid);
	set_for_floors("filter", filter);
	FL_MUST(fl_write_file(TRACING "trace", ""));
}

/* The first event since the filter was set, or NULL. */
static const char *traced_floor(void)
{
	static char trace[4096];
	char *event = strstr(fl_read_file(TRACING "trace", trace, sizeof(trace)), "rtfutex_");

	return event ? strsep(&event, "\n") : NULL;
}

/* The control: root may do this, and the filter must see it. */
static void raise_above_limit(void)
{
	fl_become(1, 0);
	FL_MUST(rtf_uprio_enter());
	rtf_prio_raise(ALLOWED_PRIO + 1);
	fl_sleep(10 * FL_MS);
}

/* Every family does but the deterministic futexes. */
static bool sets_floors(void)
{
	int fd = open_domain();
	long families = control(fd, RTFUTEX_IOC_FAMILIES, 0);

	close(fd);
	return families != (1L << RTFUTEX_CORE | 1L << RTFUTEX_DETFUTEX);
}

/* One process of fuzzers, from its start until it is killed. */
static void run_generation(struct fuzz *fuzz, pid_t first_tid)
{
	/* Some may boost, or MPCP and FMLP+ would refuse to open a lock. */
	static const int limits[] = { ALLOWED_PRIO, ALLOWED_PRIO, RTFUTEX_PRIO_BOOST, 0 };
	static unsigned int generation;
	const char *floor;
	int status;
	pid_t pid;

	fuzz->rtprio_limit = limits[generation++ % 4];
	/* Even a normal thread passes on what it inherits from an interrupt thread. */
	trace_floors_above(fuzz->rtprio_limit ?: ALLOWED_PRIO, first_tid);
	pid = fl_stress_fork();
	if (!pid)
		run_fuzzers(fuzz);

	fl_sleep(GENERATION);
	bystanders_check(fuzz->bystanders);
	kill(pid, SIGKILL);
	if (!FL_EVENTUALLY(has_ended(pid, &status)))
		fl_fail("a fuzzer cannot be killed");
	if (!WIFSIGNALED(status) || WTERMSIG(status) != SIGKILL)
		fl_fail("the fuzzers ended by themselves, with status %#x", status);
	floor = traced_floor();
	if (floor)
		fl_fail("callers limited to priority %d caused a forbidden one: %s",
			fuzz->rtprio_limit, floor);
}

void random_calls(uint64_t length)
{
	struct bystanders *bystanders = bystanders_start();
	const pid_t first_tid = bystanders->each[bystanders->count - 1].waiter + 1;
	struct fuzz *fuzz = fl_alloc_shared(sizeof(*fuzz));
	unsigned int accepted = 0;

	fuzz->bystanders = bystanders;
	fl_become(1, 0);
	trace_floors_above(ALLOWED_PRIO, first_tid);
	set_for_floors("enable", "1");
	if (sets_floors()) {
		run_apart("raising a priority", raise_above_limit);
		if (!traced_floor())
			fl_fail("tracing does not show a raised priority, so it proves nothing");
	}

	for (uint64_t end = fl_now() + length; fl_now() < end;)
		run_generation(fuzz, first_tid);
	set_for_floors("enable", "0");
	bystanders_finish(bystanders);

	for (int i = 0; i < RTFUTEX_NR_CMDS; i++)
		accepted += !!fuzz->accepted[i];
	fl_record_count("misuse", "random calls", fuzz->calls);
	fl_record_count("misuse", "commands that succeeded at least once", accepted);
	fl_record_count("misuse", "random writes", fuzz->writes);
}
