// SPDX-License-Identifier: MIT

#include "tests/uprio/helper.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define MAX_EVENTS 16

struct sleeper {
	rtf_mutex_t *mutex;
	void *(*run)(void *);
	void *arg;
	volatile pid_t tid;
};

static const char *events[MAX_EVENTS];
static int nr_events;

static void *open_and_run(void *arg)
{
	struct sleeper *sleeper = arg;

	if (sleeper->mutex)
		FL_MUST(rtf_mutex_open(sleeper->mutex));
	sleeper->tid = gettid();
	return sleeper->run(sleeper->arg);
}

pthread_t uprio_start_sleeper(int prio, int cpu, rtf_mutex_t *mutex, void *(*run)(void *), void *arg)
{
	struct sleeper *sleeper = fl_alloc(1, sizeof(*sleeper));
	pthread_t thread;

	*sleeper = (struct sleeper){ mutex, run, arg, 0 };
	thread = fl_spawn(prio, cpu, open_and_run, sleeper);
	EXPECT_SOON(sleeper->tid && check_asleep(sleeper->tid), "a thread never began to wait");
	return thread;
}

void uprio_expect_end(pthread_t thread, const char *complaint)
{
	const struct timespec give_up = fl_timespec(fl_now() + check_timeout());

	EXPECT(!pthread_clockjoin_np(thread, NULL, CLOCK_MONOTONIC, &give_up), "%s", complaint);
}

void uprio_spin_until(uint64_t ns)
{
	while (fl_now() < ns)
		fl_relax();
}

void uprio_log(const char *event)
{
	events[__atomic_fetch_add(&nr_events, 1, __ATOMIC_SEQ_CST) % MAX_EVENTS] = event;
}

int uprio_log_length(void)
{
	return __atomic_load_n(&nr_events, __ATOMIC_SEQ_CST);
}

void uprio_expect_log(const char *expected)
{
	char log[256] = "";
	size_t used = 0;

	for (int i = 0; i < nr_events && i < MAX_EVENTS && used < sizeof(log); i++)
		used += snprintf(log + used, sizeof(log) - used, "%s%s", i ? " " : "", events[i]);
	EXPECT(!strcmp(log, expected), "saw \"%s\", not \"%s\"", log, expected);
	nr_events = 0;
}
