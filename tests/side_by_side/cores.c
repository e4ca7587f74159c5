// SPDX-License-Identifier: MIT
/* An ordinary program that prints what time looks like while four CPUs are busy. */

#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define CPUS		4
#define US		1000LL
#define MS		1000000LL
#define READINGS	5000
#define SHORT_NS	1000

/* Two on each CPU. The first preempts the second. */
static struct task {
	int64_t period, work, worst;
} tasks[2 * CPUS] = {
	{ 2 * MS, 900 * US }, { 10 * MS, 3000 * US },
	{ 5 * MS, 2000 * US }, { 20 * MS, 7000 * US },
	{ 4 * MS, 3000 * US }, { 20 * MS, 1500 * US },
	{ 10 * MS, 6000 * US }, { 20 * MS, 5000 * US },
};
static double steps_per_ns;
static int64_t start, latest, backwards, shortest = INT64_MAX;

static int64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000 * MS + time.tv_nsec;
}

static void sleep_until(int64_t ns)
{
	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
			&(struct timespec){ ns / (1000 * MS), ns % (1000 * MS) }, NULL);
}

static __attribute__((noinline)) void take_steps(long steps)
{
	while (steps--)
		__asm__ volatile(".rept 8; nop; .endr");
}

static void become(int priority, int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (pthread_setaffinity_np(pthread_self(), sizeof(set), &set) ||
	    pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){ priority }))
		exit(2);
}

static void *periodic(void *arg)
{
	struct task *task = arg;

	become(20 - (task - tasks) % 2, (task - tasks) / 2);
	for (int64_t release = start; release < start + 40 * MS; release += task->period) {
		int64_t response;

		sleep_until(release);
		take_steps(task->work * steps_per_ns);
		response = now() - release;
		task->worst = response > task->worst ? response : task->worst;
	}
	return NULL;
}

static void *reading(void *arg)
{
	int cpu = (struct task *)arg - tasks;

	become(20, cpu);
	sleep_until(start);
	for (int i = 0; i < READINGS; i++) {
		int64_t seen = __atomic_load_n(&latest, __ATOMIC_ACQUIRE), before = now(), taken;

		__atomic_store_n(&latest, before, __ATOMIC_RELEASE);
		if (before < seen)
			backwards++;
		take_steps(SHORT_NS * steps_per_ns);
		taken = now() - before;
		if (taken < shortest)
			shortest = taken;
		take_steps(i % (7 + cpu));
	}
	return NULL;
}

static void run(void *(*thread)(void *), int count)
{
	pthread_t threads[2 * CPUS];

	start = now() + 10 * MS;
	for (int i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, thread, &tasks[i]);
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

int main(void)
{
	for (int i = 0; i < 8; i++) {
		int64_t before = now();
		double rate;

		take_steps(20000);
		rate = 20000.0 / (now() - before);
		steps_per_ns = rate > steps_per_ns ? rate : steps_per_ns;
	}
	run(periodic, 2 * CPUS);
	for (struct task *task = tasks; task < tasks + 2 * CPUS; task++)
		printf("task %lld %lld %lld\n", (long long)task->period, (long long)task->work,
		       (long long)task->worst);
	run(reading, CPUS);
	printf("backwards %lld shortest %lld\n", (long long)backwards, (long long)shortest);
	return 0;
}
