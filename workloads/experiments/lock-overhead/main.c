// SPDX-License-Identifier: MIT
/*
 * fl-lock-overhead --variant NAME --measure locks|scheduler --ms DURATION
 *                  --task PRIO,CPU,PERIOD,OUTSIDE,INSIDE ...
 *
 * Runs one task set. Times are in nanoseconds.
 */

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "bench/args.h"
#include "bench/clock.h"
#include "bench/probe.h"
#include "bench/task.h"
#include "workload.h"

#define CONTROL_PRIO	90
/* Five tasks together go through more than the 1 MiB of the paper's last cache level. */
#define POLLUTER_BYTES	(512 * 1024)
/* Far more context switches than one CPU sees while a task waits for the lock. */
#define SWITCH_EVENTS	4096

static void wait_for(sem_t *semaphore)
{
	while (sem_wait(semaphore))
		;
}

static void run_job(struct task *task)
{
	struct workload *workload = task->workload;

	fl_work_for(&task->work, task->outside / 2);
	lock_and_time(task);
	if (workload->inside++)
		fl_fail("two tasks were inside the critical section at once");
	fl_work_for(&task->work, task->inside);
	workload->inside--;
	unlock_and_time(task);
	fl_work_for(&task->work, task->outside - task->outside / 2);
}

static void *run_task(void *arg)
{
	struct task *task = arg;
	struct workload *workload = task->workload;

	FL_MUST(rtf_mutex_open(&workload->mutex));
	fl_work_init(&task->work, POLLUTER_BYTES, workload->several_cpus);
	fl_meter_init(&task->meter, workload->probed);
	prepare_samples(task);
	/* The first use sets things up in the C library. */
	FL_MUST(rtf_mutex_lock(&workload->mutex));
	FL_MUST(rtf_mutex_unlock(&workload->mutex));
	fl_record_thread(task->name);
	sem_post(&workload->ready);
	wait_for(&workload->go);

	for (uint64_t job = 0; job < jobs_of(task); job++) {
		uint64_t release = workload->start + job * task->period;

		fl_sleep_until(release);
		run_job(task);
		task->late += fl_now() > release + task->period;
	}

	/* Exiting is heavy work, and would disturb those that still measure. */
	sem_post(&workload->done);
	wait_for(&workload->leave);
	return NULL;
}

static void parse_task(struct workload *workload, const char *text)
{
	struct task *task = &workload->tasks[workload->nr_tasks];
	int end = 0;

	if (workload->nr_tasks == MAX_TASKS)
		fl_fail("more than %d tasks", MAX_TASKS);
	if (sscanf(text, "%d,%d,%" SCNu64 ",%" SCNu64 ",%" SCNu64 "%n", &task->prio, &task->cpu,
		   &task->period, &task->outside, &task->inside, &end) != 5 || text[end] ||
	    task->prio < 1 || task->prio >= CONTROL_PRIO || task->cpu < 0 || !task->period)
		fl_fail("--task takes PRIO,CPU,PERIOD,OUTSIDE,INSIDE, not \"%s\"", text);

	fl_need_cpus(task->cpu + 1);
	snprintf(task->name, sizeof(task->name), "t%d", ++workload->nr_tasks);
	task->workload = workload;
	workload->several_cpus |= task->cpu != workload->tasks[0].cpu;
}

static void parse(struct workload *workload, int argc, char **argv)
{
	const char *text;

	fl_args_init(argc, argv);
	workload->variant = fl_arg_variant();
	workload->traits = rtf_variant_traits(workload->variant);
	workload->duration = fl_arg_number("ms", 1, 3600000) * FL_MS;
	text = fl_arg_text("measure");
	workload->times_locks = !strcmp(text, "locks");
	if (!workload->times_locks && strcmp(text, "scheduler"))
		fl_fail("--measure takes locks or scheduler, not \"%s\"", text);

	parse_task(workload, fl_arg_text("task"));
	while ((text = fl_arg_next("task")))
		parse_task(workload, text);
	fl_args_done();

	/* A waiter for a PI futex spins while the owner runs, and would pass for uncontended. */
	if (workload->times_locks && workload->several_cpus && is_glibc(workload))
		fl_fail("contention of glibc's mutexes can be told on one CPU only");
}

static void create_mutex(struct workload *workload)
{
	struct rtf_mutex_attr attr = { .variant = workload->variant };

	for (int i = 0; i < workload->nr_tasks; i++)
		if (has_trait(workload, RTF_NEEDS_CEILING) &&
		    (uint32_t)workload->tasks[i].prio > attr.ceiling)
			attr.ceiling = workload->tasks[i].prio;
	FL_MUST(rtf_mutex_init(&workload->mutex, &attr));
}

static void run(struct workload *workload)
{
	const int tasks = workload->nr_tasks;

	sem_init(&workload->ready, 0, 0);
	sem_init(&workload->go, 0, 0);
	sem_init(&workload->done, 0, 0);
	sem_init(&workload->leave, 0, 0);

	/* One at a time, since each calibrates its work on an otherwise idle board. */
	for (struct task *task = workload->tasks; task < workload->tasks + tasks; task++) {
		task->thread = fl_spawn(task->prio, task->cpu, run_task, task);
		wait_for(&workload->ready);
	}

	workload->start = fl_now() + 5 * FL_MS;
	for (int i = 0; i < tasks; i++)
		sem_post(&workload->go);
	if (!workload->times_locks) {
		fl_sleep_until(workload->start - FL_MS);
		note_scheduler_start(workload);
	}
	for (int i = 0; i < tasks; i++)
		wait_for(&workload->done);
	if (!workload->times_locks)
		record_scheduler(workload, workload->several_cpus ? "three-cores" : "one-core");

	for (int i = 0; i < tasks; i++)
		sem_post(&workload->leave);
	for (int i = 0; i < tasks; i++)
		pthread_join(workload->tasks[i].thread, NULL);
}

int main(int argc, char **argv)
{
	static struct workload workload;

	parse(&workload, argc, argv);
	fl_become(CONTROL_PRIO, 0);
	fl_lock_memory();
	create_mutex(&workload);

	if (workload.times_locks) {
		workload.probed = fl_probe_try_start(RTFUTEX_PROBE_SWITCHES, SWITCH_EVENTS);
		fl_record_fact("suspended time taken out by", "%s",
			       workload.probed ? "context switch timestamps" : "thread CPU time");
		fl_record_probe_cost();
	} else {
		watch_scheduler(&workload);
	}

	run(&workload);
	for (int i = 0; i < workload.nr_tasks; i++)
		record_samples(&workload.tasks[i]);
	return 0;
}
