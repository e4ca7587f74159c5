// SPDX-License-Identifier: MIT

#include "bench/stress.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/proc.h"
#include "bench/record.h"
#include "bench/task.h"

#define DEBUGFS "/sys/kernel/debug/"

/* kmemleak reports only what is this old, and has not changed between two scans. */
#define LEAK_AGE (5 * FL_S)

static __thread uint64_t random_state;

void fl_random_seed(uint64_t seed)
{
	random_state = seed;
}

/* SplitMix64. */
uint64_t fl_random(void)
{
	uint64_t mixed = random_state += 0x9e3779b97f4a7c15ULL;

	mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9ULL;
	mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111ebULL;
	return mixed ^ mixed >> 31;
}

pid_t fl_stress_fork(void)
{
	uint64_t seed = fl_random();
	pid_t child = fork();

	FL_MUST(child < 0 ? errno : 0);
	if (!child)
		fl_random_seed(seed);
	return child;
}

bool fl_stress_can_use(enum rtf_variant variant)
{
	pid_t child = fork();
	int status;

	FL_MUST(child < 0 ? errno : 0);
	if (!child)
		_exit(rtf_variant_available(variant));
	waitpid(child, &status, 0);
	if (!WIFEXITED(status) || (WEXITSTATUS(status) && WEXITSTATUS(status) != ENOTSUP))
		fl_fail("asking for %s ended with status %#x", rtf_variant_name(variant), status);
	return !WEXITSTATUS(status);
}

static void set_fair_server(int cpu, const char *setting, const char *ns)
{
	char path[96];

	snprintf(path, sizeof(path), DEBUGFS "sched/fair_server/cpu%d/%s", cpu, setting);
	FL_MUST(fl_write_fair_server(path, ns));
}

void fl_stress_begin(void)
{
	fl_faults_enable();

	/*
	 * Hotplug, RCU and the freeing of objects all wait for normal kernel threads. The
	 * last CPU, which gets unplugged, keeps its server off: if that had just stopped
	 * by itself, Linux 6.12 would warn as described at fl_write_fair_server().
	 */
	for (int cpu = 0; cpu < fl_cpus() - 1; cpu++) {
		set_fair_server(cpu, "period", "200000000");
		set_fair_server(cpu, "runtime", "40000000");
	}

	/* Only the debug flavour has these. */
	fl_write_file(DEBUGFS "fail_page_alloc/verbose", "0");
	fl_write_file(DEBUGFS "fail_page_alloc/ignore-gfp-wait", "0");
	fl_write_file(DEBUGFS "fail_page_alloc/min-order", "0");
	fl_write_file(DEBUGFS "fail_futex/verbose", "0");
	/* Or a set-up that should run out of memory may get EFAULT for a futex key instead. */
	fl_write_file(DEBUGFS "fail_futex/ignore-private", "Y");
}

static long number_in(const char *path)
{
	char text[32];

	if (!*fl_read_file(path, text, sizeof(text)))
		fl_fail("cannot read %s", path);
	return atol(text);
}

/* Each thread keeps its domain, so no domain means no thread. */
static void insist_on_no_domains(void)
{
	if (!FL_EVENTUALLY(!number_in(DEBUGFS "rtfutex/domains")))
		fl_fail("leak: %ld domains and %ld threads were never freed",
			number_in(DEBUGFS "rtfutex/domains"), number_in(DEBUGFS "rtfutex/threads"));
}

static void insist_on_no_lost_memory(void)
{
	static char report[4096];

	if (access(DEBUGFS "kmemleak", F_OK))
		return;
	/* This fails if kmemleak has had to switch itself off. */
	FL_MUST(fl_write_file(DEBUGFS "kmemleak", "scan"));
	fl_sleep(LEAK_AGE);
	FL_MUST(fl_write_file(DEBUGFS "kmemleak", "scan"));
	if (*fl_read_file(DEBUGFS "kmemleak", report, sizeof(report))) {
		dprintf(STDERR_FILENO, "%s", report);
		fl_fail("leak: kmemleak found unreferenced memory");
	}
	fl_record_fact("kmemleak", "clean");
}

static void insist_on_lockdep(void)
{
	static const char label[] = "debug_locks:";
	static char stats[4096];
	const char *state = strstr(fl_read_file("/proc/lockdep_stats", stats, sizeof(stats)), label);

	if (!*stats)
		return;
	if (!state || !atoi(state + strlen(label)))
		fl_fail("lockdep has switched itself off");
	fl_record_fact("lockdep", "on");
}

void fl_stress_end(void)
{
	long taint = number_in("/proc/sys/kernel/tainted");

	if (taint)
		fl_fail("the kernel is tainted (%ld)", taint);
	insist_on_no_domains();
	insist_on_no_lost_memory();
	insist_on_lockdep();
}
