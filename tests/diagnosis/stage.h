/* SPDX-License-Identifier: MIT */
/* Threads that enter at set times and work for set times, so that every wait's parts are known. */

#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define MS 1000000LL
#define MOST_ACTORS 8

struct actor {
	const char *name;
	int priority, enters_ms;
	void (*act)(void);
	int cpu;
};

static long long curtain;

static inline long long now(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * 1000 * MS + time.tv_nsec;
}

static inline struct timespec at(double ms)
{
	long long ns = curtain + ms * MS;

	return (struct timespec){ (time_t)(ns / (1000 * MS)), (long)(ns % (1000 * MS)) };
}

static inline void until(double ms)
{
	struct timespec time = at(ms);

	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
}

static inline void work(double ms)
{
	long long end = now(CLOCK_THREAD_CPUTIME_ID) + ms * MS;

	while (now(CLOCK_THREAD_CPUTIME_ID) < end)
		for (volatile int i = 0; i < 200; i++)
			;
}

static inline int pin(pid_t tid, int cpu)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	return sched_setaffinity(tid, sizeof(cpus), &cpus);
}

static void *enter(void *arg)
{
	const struct actor *actor = (struct actor *)arg;
	struct sched_param param = { actor->priority };

	pthread_setname_np(pthread_self(), actor->name);
	if (pin(0, actor->cpu) ||
	    (actor->priority && pthread_setschedparam(pthread_self(), SCHED_FIFO, &param)))
		exit(2);
	until(actor->enters_ms);
	actor->act();
	return NULL;
}

static inline void raise_curtain(void)
{
	curtain = now(CLOCK_MONOTONIC) + 30 * MS;
}

static inline void perform(const struct actor *actors, int count)
{
	pthread_t threads[MOST_ACTORS];

	for (int i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, enter, (void *)&actors[i]);
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

#define CAST(...) perform((struct actor[]){ __VA_ARGS__ }, \
			  sizeof((struct actor[]){ __VA_ARGS__ }) / sizeof(struct actor))
#define PLAY(...) (raise_curtain(), CAST(__VA_ARGS__))
