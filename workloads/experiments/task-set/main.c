// SPDX-License-Identifier: MIT
/*
 * fl-task-set --variant V --mode MODE --rounds N [--label TEXT --until NS --locks N
 *	       (--name TEXT --task PRIORITY,CPU,PERIOD,OFFSET,STEP,...)...]
 *
 * A step is wNS, lLOCK or uLOCK. A task whose offset is not below --until has no jobs,
 * and only counts for the ceilings. The modes record:
 *
 *	times	each job's LABELresponse and LABELblocking, under the task's name
 *	costs	what each job lost to the kernel and the lock, under LABEL and the task's name
 *	ticks	what a busy CPU loses in a period of the tick. It takes no tasks
 */

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/args.h"
#include "bench/clock.h"
#include "bench/record.h"
#include "bench/task.h"
#include "experiments/task-set/tasks.h"

#define MOST_TICKING_CPUS 4

static const char *const cost_names[COSTS] = {
	[COST_START] = "start", [COST_SLEEP] = "sleep", [COST_STOLEN] = "stolen",
	[COST_LOCK] = "lock", [COST_UNLOCK] = "unlock", [COST_HANDOVER] = "handover",
};

static uint64_t next_number(char **text)
{
	char *end;
	uint64_t number = strtoull(*text, &end, 10);

	if (end == *text || (*end && *end != ','))
		fl_fail("a task needs a number at \"%.20s\"", *text);
	*text = end + !!*end;
	return number;
}

static void parse_task(struct set *set, struct task *task, char *text)
{
	task->priority = next_number(&text);
	task->cpu = next_number(&text);
	task->period = next_number(&text);
	task->offset = next_number(&text);
	if (!task->period || task->priority < 1 || task->cpu < 0)
		fl_fail("%s needs a period, a priority and a CPU", task->name);
	fl_need_cpus(task->cpu + 1);
	task->steps = fl_alloc(strlen(text) / 2 + 1, sizeof(*task->steps));
	while (*text) {
		struct step *step = &task->steps[task->step_count++];

		step->kind = *text++;
		step->value = next_number(&text);
		if (step->kind == WORK)
			continue;
		if ((step->kind != LOCK && step->kind != UNLOCK) ||
		    step->value >= (uint64_t)set->lock_count)
			fl_fail("step %zu of %s is neither work nor a lock's", task->step_count, task->name);
		if (set->locks[step->value].ceiling < task->priority)
			set->locks[step->value].ceiling = task->priority;
	}
}

static void parse_set(struct set *set, int most_tasks)
{
	const char *name;

	set->until = fl_arg_number("until", 1, INT64_MAX);
	set->lock_count = fl_arg_number("locks", 0, UINT16_MAX);
	set->locks = fl_alloc(set->lock_count + 1, sizeof(*set->locks));
	set->tasks = fl_alloc(most_tasks, sizeof(*set->tasks));
	while ((name = fl_arg_next("name"))) {
		struct task *task = &set->tasks[set->task_count++];

		task->name = name;
		parse_task(set, task, strdup(fl_arg_text("task")));
	}
	if (!set->task_count)
		fl_fail("there is no task");
}

static uint64_t response_of(const struct set *set __attribute__((unused)),
			    const struct task *task __attribute__((unused)), const struct job *job)
{
	return job->end - job->release;
}

/* The time in which no task of its CPU with at least its priority worked. */
static uint64_t blocking_of(const struct set *set, const struct task *task, const struct job *job)
{
	int64_t left = job->end - job->release;

	for (struct task *other = set->tasks; other < set->tasks + set->task_count; other++)
		if (other->cpu == task->cpu && other->priority >= task->priority)
			left -= work_before(&other->worker, job->end) -
				work_before(&other->worker, job->release);
	return left > 0 ? left : 0;
}

static void record_times(const struct set *set, const struct task *task, const char *label,
			 const char *what, typeof(response_of) time_of)
{
	uint32_t *samples = fl_alloc(task->job_count, sizeof(*samples));
	uint64_t step = 1;
	char metric[64];
	struct fl_series series = { .case_name = task->name, .metric = metric, .unit = "ms" };

	for (size_t i = 0; i < task->job_count; i++)
		if (response_of(set, task, &task->jobs[i]) > UINT32_MAX)
			step = FL_US;
	for (size_t i = 0; i < task->job_count; i++) {
		uint64_t steps = (time_of(set, task, &task->jobs[i]) + step - 1) / step;

		if (steps > UINT32_MAX)
			fl_fail("a job of %s took more than an hour", task->name);
		samples[i] = steps;
	}
	snprintf(metric, sizeof(metric), "%s%s", label, what);
	series.divisor = FL_MS / step;
	fl_record_samples(&series, samples, task->job_count);
}

static void record_costs(const struct task *task, const char *label)
{
	uint32_t *samples = fl_alloc(task->job_count, sizeof(*samples));
	char name[128];

	snprintf(name, sizeof(name), "%s%s", label, task->name);
	for (int cost = 0; cost < COSTS; cost++) {
		const struct fl_series series = {
			.case_name = name, .metric = cost_names[cost], .unit = "ns",
		};
		size_t count = 0;

		for (size_t i = 0; i < task->job_count; i++)
			if (task->costs[i][cost])
				samples[count++] = task->costs[i][cost];
		if (count)
			fl_record_samples(&series, samples, count);
	}
}

static void record_ticks(int rounds)
{
	struct fl_series series = { .case_name = "costs: tick", .metric = "stolen", .unit = "ns" };
	uint32_t *lost = fl_alloc(rounds, sizeof(*lost)), period = tick_period();

	for (int cpu = 0; cpu < fl_cpus() && cpu < MOST_TICKING_CPUS; cpu++) {
		fl_become(1, cpu);
		for (int round = 0; round < rounds; round++) {
			int64_t more;

			/* Linux would throttle a thread that never sleeps. */
			fl_sleep(period / 3);
			more = time_work(period) - period;
			lost[round] = more > 0 ? more : 0;
		}
		fl_record_samples(&series, lost, rounds);
	}
	series.metric = "period";
	fl_record_samples(&series, &period, 1);
}

int main(int argc, char **argv)
{
	static struct set set;
	const char *mode, *label;

	fl_args_init(argc, argv);
	fl_need_side_by_side();
	set.variant = fl_arg_variant();
	set.rounds = fl_arg_number("rounds", 1, 1000000);
	mode = fl_arg_text("mode");
	label = fl_arg_next("label") ?: "";
	set.accounts = !strcmp(mode, "costs");
	if (set.accounts || !strcmp(mode, "times"))
		parse_set(&set, argc);
	else if (strcmp(mode, "ticks"))
		fl_fail("--mode is times, costs or ticks");
	fl_args_done();

	fl_lock_memory();
	fl_become(1, 0);
	calibrate_work();
	if (!set.task_count) {
		record_ticks(set.rounds);
		return 0;
	}
	run_set(&set);
	for (struct task *task = set.tasks; task < set.tasks + set.task_count; task++) {
		if (set.accounts) {
			record_costs(task, label);
		} else if (task->job_count) {
			record_times(&set, task, label, "response", response_of);
			record_times(&set, task, label, "blocking", blocking_of);
		}
	}
	return 0;
}
