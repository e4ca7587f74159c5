// SPDX-License-Identifier: MIT

#include "experiments/task-set/tasks.h"

#include <sched.h>

#include "bench/clock.h"
#include "bench/task.h"

/* Time for all threads to be asleep before a round. */
#define LEAD		(1 * FL_MS)
#define LEAD_PER_TASK	(100 * FL_US)
/* Linux spreads the CPUs' ticks over the first half of their period at most. In percent. */
#define AFTER_THE_TICKS	55
#define PHASE_STEP	38
/* That a step, a release or a job's end can begin: its own, and of those that resume. */
#define STRETCHES	3

static uint64_t empty_reading;

uint64_t tick_period(void)
{
	struct timespec resolution;

	/* The coarse clock advances once a tick. */
	clock_getres(CLOCK_MONOTONIC_COARSE, &resolution);
	return resolution.tv_sec * FL_S + resolution.tv_nsec;
}

static uint64_t cpu_time(void)
{
	return fl_clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

static void time_empty_reading(void)
{
	empty_reading = UINT64_MAX;
	for (int i = 0; i < 32; i++) {
		uint64_t before = cpu_time(), taken = cpu_time() - before;

		empty_reading = taken < empty_reading ? taken : empty_reading;
	}
}

static void take(struct task *task, const struct step *step)
{
	if (step->kind == WORK)
		work_for(&task->worker, step->value);
	else if (step->kind == LOCK)
		FL_MUST(rtf_mutex_lock(&task->set->locks[step->value].mutex));
	else
		FL_MUST(rtf_mutex_unlock(&task->set->locks[step->value].mutex));
}

static void note(struct task *task, enum cost cost, int64_t ns)
{
	uint32_t *most = &task->costs[task->job_count][cost];

	if (ns > *most)
		*most = ns < UINT32_MAX ? ns : UINT32_MAX;
}

static void take_and_account(struct task *task, const struct step *step, uint64_t release)
{
	uint64_t worked = task->worker.work, before, used;
	struct lock *lock = step->kind == WORK ? NULL : &task->set->locks[step->value];

	if (step->kind == UNLOCK)
		lock->unlocked_at = fl_now();
	before = cpu_time();
	take(task, step);
	used = cpu_time() - before - empty_reading - (task->worker.work - worked);
	note(task, step->kind == WORK ? COST_STOLEN : step->kind == LOCK ? COST_LOCK : COST_UNLOCK,
	     used);
	/* The job had been released when the lock was given up, so it may have waited for that. */
	if (step->kind == LOCK && lock->unlocked_at > release)
		note(task, COST_HANDOVER, fl_now() - lock->unlocked_at - 2 * empty_reading);
}

static void run_job(struct task *task, uint64_t release)
{
	const bool accounts = task->set->accounts;
	uint64_t before = accounts ? cpu_time() : 0;

	fl_sleep_until(release);
	if (accounts) {
		note(task, COST_START, fl_now() - release);
		note(task, COST_SLEEP, cpu_time() - before - empty_reading);
	}
	for (size_t i = 0; i < task->step_count; i++) {
		if (accounts)
			take_and_account(task, &task->steps[i], release);
		else
			take(task, &task->steps[i]);
	}
	task->jobs[task->job_count++] = (struct job){ release, fl_now() };
}

static void wait_for(sem_t *semaphore)
{
	while (sem_wait(semaphore))
		;
}

/* Only the last thread wakes another, so that no job is disturbed. */
static void wait_for_next_round(struct task *task)
{
	if (!__atomic_sub_fetch(&task->set->unfinished, 1, __ATOMIC_SEQ_CST))
		sem_post(&task->set->finished);
	wait_for(&task->go);
}

static void *run_task(void *arg)
{
	struct task *task = arg;
	struct set *set = task->set;

	for (size_t i = 0; i < task->step_count; i++)
		if (task->steps[i].kind == LOCK)
			FL_MUST(rtf_mutex_open(&set->locks[task->steps[i].value].mutex));
	fl_record_thread(task->name);
	wait_for_next_round(task);
	/* Alone, and in the order of a job: first calls fault in pages and bind symbols. */
	for (size_t i = 0; i < task->step_count; i++)
		if (task->steps[i].kind != WORK)
			take(task, &task->steps[i]);
	wait_for_next_round(task);
	for (int round = 0; round < set->rounds; round++) {
		for (uint64_t release = task->offset; release < set->until; release += task->period)
			run_job(task, set->start + release);
		wait_for_next_round(task);
	}
	return NULL;
}

static size_t jobs_of(const struct set *set, const struct task *task)
{
	uint64_t span = set->until > task->offset ? set->until - task->offset : 0;

	return set->rounds * ((span + task->period - 1) / task->period);
}

static void allocate(struct set *set, struct task *task)
{
	static struct work_log logs[CPU_SETSIZE];
	struct work_log *log = &logs[task->cpu];
	size_t jobs = jobs_of(set, task);

	if (!log->stretches) {
		for (struct task *each = set->tasks; each < set->tasks + set->task_count; each++)
			if (each->cpu == task->cpu)
				log->room += jobs_of(set, each) * (each->step_count + 2) * STRETCHES;
		log->stretches = fl_alloc(log->room, sizeof(*log->stretches));
	}
	task->set = set;
	task->jobs = fl_alloc(jobs, sizeof(*task->jobs));
	task->costs = set->accounts ? fl_alloc(jobs, sizeof(*task->costs)) : NULL;
	task->worker.log = log;
	sem_init(&task->go, 0, 0);
}

static void init_locks(struct set *set)
{
	const bool needs_ceiling = rtf_variant_traits(set->variant) & RTF_NEEDS_CEILING;

	for (struct lock *lock = set->locks; lock < set->locks + set->lock_count; lock++) {
		/* The others work it out from the threads that open the lock. */
		const struct rtf_mutex_attr attr = {
			.variant = set->variant, .ceiling = needs_ceiling ? lock->ceiling : 0,
		};

		if (lock->ceiling)
			FL_MUST(rtf_mutex_init(&lock->mutex, &attr));
	}
}

static void let_go(struct set *set, struct task *first, int count)
{
	set->unfinished = count;
	for (int i = 0; i < count; i++)
		sem_post(&first[i].go);
	wait_for(&set->finished);
}

void run_set(struct set *set)
{
	const uint64_t tick = tick_period();

	time_empty_reading();
	init_locks(set);
	sem_init(&set->finished, 0, 0);
	for (int i = 0; i < set->task_count; i++) {
		struct task *task = &set->tasks[i];

		allocate(set, task);
		set->unfinished = 1;
		task->thread = fl_spawn(task->priority, task->cpu, run_task, task);
		wait_for(&set->finished);
	}
	for (int i = 0; i < set->task_count; i++)
		let_go(set, &set->tasks[i], 1);
	for (int round = 0; round < set->rounds; round++) {
		uint64_t earliest = fl_now() + LEAD + set->task_count * LEAD_PER_TASK;
		uint64_t phase = set->accounts ? AFTER_THE_TICKS : round * PHASE_STEP % 100;

		set->start = (earliest / tick + 1) * tick + tick * phase / 100;
		let_go(set, set->tasks, set->task_count);
	}
	for (int i = 0; i < set->task_count; i++) {
		sem_post(&set->tasks[i].go);
		pthread_join(set->tasks[i].thread, NULL);
	}
}
