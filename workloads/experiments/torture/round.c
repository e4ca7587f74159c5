// SPDX-License-Identifier: MIT
/* The supervisor of one round. */

#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/proc.h"
#include "torture.h"

#define TICK		(8 * FL_MS)
#define TICKS_PER_FOCUS	16
#define TICKS_PER_WAKEE 4
/* Deaths are expensive. This share of them leaves most of the time to the locks. */
#define ENTRIES_PER_KILL 28

struct round *this_round;

#define for_each_process(process) \
	for (struct process *process = this_round->processes; \
	     process < this_round->processes + PROCESSES; process++)

#define for_each_worker(worker, process) \
	for (struct worker *worker = (process)->workers; \
	     worker < (process)->workers + WORKERS; worker++)

static uint64_t entries_of(enum rtf_variant variant)
{
	return has_trait(variant, RTF_STOCK) ? UINT64_MAX : LOAD(stats->variants[variant].entries);
}

/* Each hot variant is the one furthest behind in a random sample. */
static void choose_hot_variants(void)
{
	for (int i = 0; i < HOT_VARIANTS; i++) {
		enum rtf_variant best = variants[fl_below(nr_variants)];

		for (int tries = 0; tries < 8; tries++) {
			enum rtf_variant other = variants[fl_below(nr_variants)];

			best = entries_of(other) < entries_of(best) ? other : best;
		}
		STORE(this_round->hot[i], best);
	}
}

static void describe(const struct worker *worker)
{
	char path[64], stack[1024];

	snprintf(path, sizeof(path), "/proc/%d/stack", worker->tid);
	dprintf(STDERR_FILENO, "worker %#x, thread %d, priority %d, %s, holds %d, %s %s\n%s",
		worker->name, worker->tid, fl_effective_prio(worker->tid),
		fl_asleep(worker->tid) ? "asleep" : "awake", worker->holding, worker->doing,
		rtf_variant_name(worker->variant), fl_read_file(path, stack, sizeof(stack)));
}

static void report_hang(const char *what)
{
	for_each_process(process)
		for_each_worker(worker, process)
			if (process->pid && worker->tid && !worker->at_rest)
				describe(worker);
	VIOLATION("no progress: %s", what);
}

static void count_death(struct process *process, int status)
{
	bool killed = WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;

	if (LOAD(process->dying) != process->serial && (process->short_lived || status))
		VIOLATION("a process ended by itself with status %#x", status);
	if (!killed)
		return;
	note(EVENT_KILL);
	for_each_worker(worker, process)
		if (worker->holding)
			note(EVENT_KILLED_HOLDER);
}

static bool is_gone(struct process *process)
{
	int status;

	if (LOAD(stats->failed))
		_exit(1);
	if (process->pid && waitpid(process->pid, &status, WNOHANG) == process->pid) {
		process->pid = 0;
		count_death(process, status);
	}
	return !process->pid;
}

static void kill_process(struct process *process)
{
	process_mark_dying(process);
	kill(process->pid, SIGKILL);
}

static void kill_or_restart(struct process *process)
{
	uint64_t kills = LOAD(stats->events[EVENT_KILLED_HOLDER]), kill_at = LOAD(process->kill_at);

	if (is_gone(process)) {
		if (kills * ENTRIES_PER_KILL <= fewest_entries() || fl_one_in(128))
			process_start(process);
	} else if (LOAD(process->awaiting_kill) == WORKERS || (kill_at && fl_now() >= kill_at)) {
		kill_process(process);
	}
}

static void supervise(uint64_t length, bool hotplug)
{
	uint64_t end = fl_now() + length;

	for (unsigned int tick = 1; fl_now() < end; tick++) {
		fl_sleep(paced(TICK / 2) + up_to(TICK));
		if (tick % TICKS_PER_FOCUS == 0)
			choose_hot_variants();
		if (tick % TICKS_PER_WAKEE == 0 && !hotplug)
			check_balance();
		for (unsigned int i = 0; i <= pace / 8; i++)
			disturb_somebody();
		for (int i = NR_LONG_LIVED; i < PROCESSES; i++)
			kill_or_restart(&this_round->processes[i]);
	}
}

static bool is_at_rest(struct process *process)
{
	if (is_gone(process))
		VIOLATION("a long-lived process has left early");
	for_each_worker(worker, process)
		if (!LOAD(worker->at_rest))
			return false;
	return true;
}

static int base_prio(pid_t tid)
{
	struct sched_param param;

	FL_MUST(sched_getparam(tid, &param) ? errno : 0);
	return param.sched_priority;
}

/* Nobody holds or waits for anything now, and all are still registered. */
static void check_priorities(struct process *process)
{
	for_each_worker(worker, process)
		if (!FL_EVENTUALLY(fl_effective_prio(worker->tid) == base_prio(worker->tid)))
			VIOLATION("a thread ended at priority %d, but its base is %d",
				  fl_effective_prio(worker->tid), base_prio(worker->tid));
}

/* No signal is sent from here on, so nothing covers up a lost wake-up. */
static void wind_down(void)
{
	STORE(this_round->halted, true);
	for_each_process(process)
		if (process->short_lived && process->pid)
			kill_process(process);
	for_each_process(process)
		if (!FL_EVENTUALLY(process->short_lived ? is_gone(process) : is_at_rest(process)))
			report_hang(process->short_lived ? "a killed process lives on" :
							   "a worker is stuck");
	for (int i = 0; i < NR_LONG_LIVED; i++)
		check_priorities(&this_round->processes[i]);

	STORE(this_round->may_exit, true);
	for_each_process(process)
		if (!FL_EVENTUALLY(is_gone(process)))
			report_hang("a process cannot exit");
}

void run_round(uint64_t length)
{
	bool hotplug = stats->events[EVENT_ROUND] % 3 == 0;
	pthread_t hotplug_thread;

	this_round = fl_alloc_shared(sizeof(*this_round));
	lock_set_init(&this_round->shared, true);
	choose_hot_variants();

	fl_become(SUPERVISOR_PRIO, FL_ANY_CPU);
	for (int i = 0; i < PROCESSES; i++)
		this_round->processes[i].short_lived = i >= NR_LONG_LIVED;
	for_each_process(process)
		process_start(process);
	if (hotplug)
		hotplug_thread = fl_spawn(SUPERVISOR_PRIO, 0, cycle_last_cpu, NULL);
	else
		start_wakee();

	supervise(length, hotplug);
	wind_down();
	if (hotplug)
		pthread_join(hotplug_thread, NULL);
}
