// SPDX-License-Identifier: MIT
/* What the supervisor does to workers behind their backs. */

#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "bench/proc.h"
#include "torture.h"

static void move(pid_t tid)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	do
		CPU_SET(fl_below(fl_cpus()), &cpus);
	while (fl_one_in(3));
	if (!sched_setaffinity(tid, sizeof(cpus), &cpus))
		note(EVENT_MOVE);
}

static void reprioritise(pid_t tid)
{
	struct sched_param param = { .sched_priority = fl_one_in(6) ? 0 : 1 + fl_below(TOP_PRIO) };
	int policy = !param.sched_priority ? SCHED_OTHER : fl_one_in(4) ? SCHED_RR : SCHED_FIFO;

	if (!sched_setscheduler(tid, policy, &param))
		note(EVENT_REPRIORITISE);
}

static void stop_briefly(pid_t pid)
{
	kill(pid, SIGSTOP);
	fl_sleep(up_to(4 * FL_MS));
	kill(pid, SIGCONT);
	note(EVENT_STOP);
}

void disturb_somebody(void)
{
	struct process *process = &this_round->processes[fl_below(PROCESSES)];
	pid_t tid = LOAD(process->workers[fl_below(WORKERS)].tid);
	unsigned int choice = fl_below(64);

	if (!process->pid || !tid)
		return;
	if (choice < 5) {
		move(tid);
	} else if (choice < 12) {
		reprioritise(tid);
	} else if (process == this_round->processes) {
		/* A signal would rescue a thread whose wake-up was lost, so this one gets none. */
	} else if (choice < 14) {
		stop_briefly(process->pid);
	} else if (!tgkill(process->pid, tid, SIGUSR1)) {
		note(EVENT_SIGNAL);
	}
}

static void pass_time(uint64_t length)
{
	for (uint64_t end = fl_now() + length; fl_now() < end && !LOAD(this_round->halted);)
		fl_sleep(paced(FL_S / 20));
}

void *cycle_last_cpu(void *unused)
{
	char path[64];

	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%d/online", fl_cpus() - 1);
	do {
		pass_time(paced(FL_S / 2));
		FL_MUST(fl_write_file(path, "0"));
		note(EVENT_HOTPLUG);
		pass_time(paced(FL_S / 20));
		FL_MUST(fl_write_file(path, "1"));
	} while (!LOAD(this_round->halted));
	return unused;
}
