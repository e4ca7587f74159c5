// SPDX-License-Identifier: MIT
/*
 * Giving threads the policy and the CPU that a variant needs. That happens only where
 * the settings have a priority, and a CPU or priority that the program chose is kept.
 */

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "preload.h"

#define DELAYED_THREADS	16
#define MOST_DELAY_NS	500000

__thread struct self self;

/* The CPU that we gave the calling thread, plus one. */
static __thread int given_cpu __attribute__((tls_model("initial-exec")));

static bool pins(void)
{
	return settings.priority && variant_has(RTF_PINNED);
}

/* The session's CPUs in turn. */
static int next_cpu(void)
{
	uint32_t turn = __atomic_fetch_add(&session->next_cpu, 1, __ATOMIC_RELAXED);
	int skip = variant_has(RTF_ONE_CPU) ? 0 : turn % CPU_COUNT(&session->cpus), cpu = 0;

	while (!CPU_ISSET(cpu, &session->cpus) || skip--)
		cpu++;
	return cpu;
}

static cpu_set_t only(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	return set;
}

static cpu_set_t allowed(void)
{
	cpu_set_t set;

	if (sched_getaffinity(0, sizeof(set), &set))
		fail("cannot read a thread's affinity: %m");
	return set;
}

static void pin_self(void)
{
	cpu_set_t set = allowed();
	int cpu;

	if (CPU_COUNT(&set) == 1)
		return;
	cpu = next_cpu();
	if (!CPU_ISSET(cpu, &set))
		cpu = sched_getcpu();
	set = only(cpu);
	if (sched_setaffinity(0, sizeof(set), &set))
		refuse("cannot pin a thread: %m");
	given_cpu = cpu + 1;
}

static void make_fifo(void)
{
	int policy = sched_getscheduler(0) & ~SCHED_RESET_ON_FORK, err;
	struct sched_param param = { .sched_priority = settings.priority };

	if (policy == SCHED_FIFO)
		return;
	if (policy == SCHED_RR)
		sched_getparam(0, &param);
	/* Through pthreads, which keeps a copy for its own ceilings. */
	err = glibc.setschedparam(pthread_self(), SCHED_FIFO, &param);
	if (err)
		refuse("cannot make a thread SCHED_FIFO: %s", strerror(err));
}

void settle_thread(void)
{
	if (pins())
		pin_self();
	if (pins() || (settings.priority && settings.variant == RTF_PRIO_PROTECT))
		make_fifo();
}

void place_first_thread(void)
{
	cpu_set_t set;

	settle_thread();
	/* After exec() it is pinned already, and its threads must still be spread. */
	set = allowed();
	if (pins() && CPU_COUNT(&set) == 1)
		given_cpu = sched_getcpu() + 1;
}

static bool program_chose_cpus(const pthread_attr_t *attr)
{
	cpu_set_t set;

	if (attr && (pthread_attr_getaffinity_np(attr, sizeof(set), &set) ||
		     CPU_COUNT(&set) < CPU_SETSIZE))
		return true;
	set = allowed();
	return !given_cpu || CPU_COUNT(&set) != 1 || !CPU_ISSET(given_cpu - 1, &set);
}

/* The program's attributes are constant, may be in use elsewhere, and cannot be assigned. */
static void copy_attributes(pthread_attr_t *to, const pthread_attr_t *from)
{
	struct sched_param param;
	sigset_t mask;
	size_t size;
	void *stack;
	int value;

	pthread_attr_getdetachstate(from, &value);
	pthread_attr_setdetachstate(to, value);
	pthread_attr_getguardsize(from, &size);
	pthread_attr_setguardsize(to, size);
	pthread_attr_getstack(from, &stack, &size);
	if (stack && (uintptr_t)stack + size)
		pthread_attr_setstack(to, stack, size);
	else if (size)
		pthread_attr_setstacksize(to, size);
	if (!pthread_attr_getsigmask_np(from, &mask))
		pthread_attr_setsigmask_np(to, &mask);
	pthread_attr_getinheritsched(from, &value);
	if (value == PTHREAD_EXPLICIT_SCHED) {
		pthread_attr_setinheritsched(to, value);
		pthread_attr_getschedpolicy(from, &value);
		pthread_attr_setschedpolicy(to, value);
		pthread_attr_getschedparam(from, &param);
		pthread_attr_setschedparam(to, &param);
	}
}

struct birth {
	void *(*run)(void *arg);
	void *arg;
	int given_cpu;
	uint32_t number;
	bool has_own_priority;
};

/* An emulator would otherwise replay one schedule in every repetition. */
static void wait_for_phase(uint32_t number)
{
	uint32_t seed[] = { settings.phasing, number };
	struct timespec delay = { .tv_nsec = (record_hash(seed, sizeof(seed)) >> 16) % MOST_DELAY_NS };
	int state;

	/* A thread that is cancelled at once must still reach its own cancellation point. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
	clock_nanosleep(CLOCK_MONOTONIC, 0, &delay, NULL);
	pthread_setcancelstate(state, NULL);
}

static void *begin(void *arg)
{
	struct birth birth = *(struct birth *)arg;

	free(arg);
	given_cpu = birth.given_cpu;
	/* A thread may be named as a helper before it has touched any lock. */
	if (settings.variant == RTF_PICV)
		rtf_thread_register();
	if (INSPECTING) {
		places_note_stack(false);
		journal_join(place_of_function(birth.run));
		if (birth.has_own_priority)
			journal_thread(gettid(), priority_of(0), "");
	}
	if (settings.phasing && birth.number < DELAYED_THREADS)
		wait_for_phase(birth.number);
	return birth.run(birth.arg);
}

/* It gets its CPU before it starts: on its creator's, at the same priority, it might never run. */
static int create_pinned(pthread_t *thread, const pthread_attr_t *attr, struct birth *birth)
{
	int cpu = next_cpu(), err;
	cpu_set_t set = only(cpu);
	pthread_attr_t own;

	birth->given_cpu = cpu + 1;
	pthread_attr_init(&own);
	if (attr)
		copy_attributes(&own, attr);
	err = pthread_attr_setaffinity_np(&own, sizeof(set), &set) ?:
	      glibc.create(thread, &own, begin, birth);
	pthread_attr_destroy(&own);
	return err;
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attr, void *(*run)(void *), void *arg)
{
	struct birth *birth;
	int err, from;
	bool pin;

	start();
	pin = pins() && !program_chose_cpus(attr);
	if (!pin && settings.variant != RTF_PICV && !INSPECTING && !settings.phasing)
		return glibc.create(thread, attr, run, arg);

	birth = malloc(sizeof(*birth));
	if (!birth)
		return EAGAIN;
	*birth = (struct birth){
		run, arg, 0, __atomic_fetch_add(&session->threads_started, 1, __ATOMIC_RELAXED),
		attr && !pthread_attr_getinheritsched(attr, &from) && from == PTHREAD_EXPLICIT_SCHED,
	};
	err = pin ? create_pinned(thread, attr, birth) : glibc.create(thread, attr, begin, birth);
	if (err)
		free(birth);
	return err;
}
