// SPDX-License-Identifier: MIT
/*
 * What each CPU went through in a job: the devices' interrupts, and the rate of
 * its counter. Firmware may slow a CPU down without telling Linux, as a
 * Raspberry Pi's does, and then only the counter shows it.
 */
#include "runner.h"

#include <errno.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/clock.h"

/* About 0.1 ms. A counter stops while its CPU idles, so the job itself cannot be timed. */
#define SPINS 200000
#define TRIES 3

/* The numbers of the interrupts that are no device's, each between two spaces. */
static const char *timers;
static uint64_t interrupts[CPU_SETSIZE];

/* Adds @sign times what /proc/interrupts has. Its columns are the CPUs that are online. */
static void count_interrupts(int sign)
{
	FILE *table = fopen("/proc/interrupts", "re");
	int cpus[CPU_SETSIZE], columns = 0;
	char *line = NULL;
	size_t size = 0;

	if (!table || getline(&line, &size, table) < 0)
		give_up("cannot read /proc/interrupts: %s", strerror(errno));
	for (char *at = line; columns < CPU_SETSIZE && (at = strstr(at, "CPU"));)
		cpus[columns++] = strtoul(at + strlen("CPU"), &at, 10) % CPU_SETSIZE;
	while (getline(&line, &size, table) > 0) {
		char number[32], *at;

		snprintf(number, sizeof(number), " %lu ", strtoul(line, &at, 10));
		/* Interrupts between CPUs have names instead of numbers. */
		if (*at++ != ':' || strstr(timers, number))
			continue;
		for (int i = 0; i < columns; i++)
			interrupts[cpus[i]] += sign * (int64_t)strtoul(at, &at, 10);
	}
	free(line);
	fclose(table);
}

void cpus_before_job(void)
{
	timers = getenv("FUTEXLAB_TIMER_IRQS");
	memset(interrupts, 0, sizeof(interrupts));
	if (timers)
		count_interrupts(-1);
}

struct instant {
	uint64_t ns;
	uint32_t counter;
};

/* Of several tries, the one that no interrupt or cache miss came into. */
static struct instant read_both(void)
{
	uint64_t narrowest = UINT64_MAX;
	struct instant best = { 0 };

	for (int i = 0; i < TRIES; i++) {
		uint64_t before = fl_clock_ns(CLOCK_MONOTONIC_RAW);
		uint32_t counter = fl_counter();
		uint64_t width = fl_clock_ns(CLOCK_MONOTONIC_RAW) - before;

		if (width < narrowest) {
			narrowest = width;
			best = (struct instant){ before + width / 2, counter };
		}
	}
	return best;
}

static sigjmp_buf closed;

static void on_closed_counter(int signal)
{
	siglongjmp(closed, signal);
}

/* The kernel may keep the counter from programs. Those that need it then fail by themselves. */
static bool counter_is_open(void)
{
	void (*usual)(int) = signal(SIGILL, on_closed_counter);
	volatile bool open = false;

	if (!sigsetjmp(closed, true)) {
		fl_counter();
		open = true;
	}
	signal(SIGILL, usual);
	return open;
}

static void add_counter_rate(struct fl_header *header, struct job *job, int cpu)
{
	struct instant first = read_both(), last;
	uint64_t counted;

	for (int i = 0; i < SPINS; i++)
		__asm__ volatile("");
	last = read_both();
	counted = (uint32_t)(last.counter - first.counter);
	if (last.ns > first.ns)
		fl_header_number(header, "counter_khz", counted * FL_MS / (last.ns - first.ns));
	if (!counted && job->status == JOB_OK)
		job_conclude(job, JOB_FAILED, "the cycle counter of CPU %d does not advance", cpu);
}

static void add_nominal_rate(struct fl_header *header, int cpu)
{
	unsigned long khz;
	char path[80];
	FILE *file;

	if (!FL_COUNTS_CPU_CLOCK) {
		fl_header_number(header, "constant_rate", 1);
		return;
	}
	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%d/cpufreq/scaling_cur_freq", cpu);
	file = fopen(path, "re");
	if (!file)
		return;
	if (fscanf(file, "%lu", &khz) == 1)
		fl_header_number(header, "nominal_khz", khz);
	fclose(file);
}

static cpu_set_t home;

bool cpus_visit(int cpu)
{
	cpu_set_t one;

	if (!CPU_COUNT(&home) && sched_getaffinity(0, sizeof(home), &home))
		give_up("cannot list the CPUs: %s", strerror(errno));
	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	if (!sched_setaffinity(0, sizeof(one), &one))
		return true;
	if (errno != EINVAL)
		give_up("cannot move to CPU %d: %s", cpu, strerror(errno));
	return false;
}

void cpus_return(void)
{
	if (CPU_COUNT(&home) && sched_setaffinity(0, sizeof(home), &home))
		give_up("cannot return to its CPUs: %s", strerror(errno));
	CPU_ZERO(&home);
}

void cpus_after_job(struct job *job)
{
	bool has_counter = counter_is_open();
	cpu_set_t usable;

	if (timers)
		count_interrupts(1);
	if (sched_getaffinity(0, sizeof(usable), &usable))
		give_up("cannot list the CPUs: %s", strerror(errno));
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		struct fl_header header;

		if (!CPU_ISSET(cpu, &usable))
			continue;
		if (!cpus_visit(cpu))
			give_up("CPU %d has gone", cpu);
		fl_header_begin(&header, "cpu");
		fl_header_number(&header, "number", cpu);
		if (has_counter)
			add_counter_rate(&header, job, cpu);
		add_nominal_rate(&header, cpu);
		if (timers)
			fl_header_number(&header, "interrupts", interrupts[cpu]);
		put(&header);
	}
	cpus_return();
}
