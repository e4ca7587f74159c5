// SPDX-License-Identifier: MIT

#include "bench/task.h"

#include <malloc.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "bench/futex_hash.h"
#include "bench/record.h"
#include "bench/trace.h"

#define STACK_SIZE (128 * 1024)

static cpu_set_t usable;

__attribute__((constructor)) static void find_usable_cpus(void)
{
	sched_getaffinity(0, sizeof(usable), &usable);
}

void fl_must(int err, const char *call, const char *file, int line)
{
	if (err)
		fl_fail("%s:%d: %s: %s", file, line, call, strerror(err));
}

int fl_cpus(void)
{
	return CPU_COUNT(&usable);
}

void fl_need_cpus(int cpus)
{
	if (fl_cpus() < cpus)
		fl_unsupported("needs %d CPUs, and there are %d", cpus, fl_cpus());
}

void fl_need_variant(enum rtf_variant variant)
{
	int err = rtf_variant_available(variant);

	if (err == ENOTSUP)
		fl_unsupported("the running kernel does not have %s", rtf_variant_name(variant));
	if (err)
		fl_fail("cannot open /dev/rtfutex: %s", strerror(err));
}

static cpu_set_t cpu_set_of(int cpu)
{
	cpu_set_t set;

	if (cpu == FL_ANY_CPU)
		return usable;

	fl_need_cpus(cpu + 1);
	CPU_ZERO(&set);
	for (int id = 0, seen = 0; !CPU_COUNT(&set); id++)
		if (CPU_ISSET(id, &usable) && seen++ == cpu)
			CPU_SET(id, &set);
	return set;
}

static int policy_of(int prio)
{
	return prio ? SCHED_FIFO : SCHED_OTHER;
}

static void check_permitted(int err, int prio)
{
	if (err == EPERM)
		fl_fail("no permission for SCHED_FIFO priority %d: run as root, or with "
			"CAP_SYS_NICE or a real-time priority limit of 99 (ulimit -r)", prio);
	FL_MUST(err);
}

/* Asks the kernel: pthread_getschedparam() would answer from a cache. */
static void read_back(int prio, int cpu)
{
	cpu_set_t wanted = cpu_set_of(cpu), cpus;
	struct sched_param param;

	if (sched_getparam(0, &param) || sched_getaffinity(0, sizeof(cpus), &cpus))
		fl_fail("cannot read back a thread's settings: %s", strerror(errno));
	if (sched_getscheduler(0) != policy_of(prio) || param.sched_priority != prio)
		fl_fail("a thread asked for priority %d and has %d", prio, param.sched_priority);
	if (cpu != FL_ANY_CPU && !CPU_EQUAL(&cpus, &wanted))
		fl_fail("a thread asked for CPU %d and is not pinned to it", cpu);
}

void fl_become(int prio, int cpu)
{
	const struct sched_param param = { .sched_priority = prio };
	cpu_set_t cpus = cpu_set_of(cpu);

	FL_MUST(pthread_setaffinity_np(pthread_self(), sizeof(cpus), &cpus));
	check_permitted(pthread_setschedparam(pthread_self(), policy_of(prio), &param), prio);
	read_back(prio, cpu);
}

struct start {
	void *(*run)(void *);
	void *arg;
	int prio, cpu;
};

static void *start_thread(void *arg)
{
	struct start start = *(struct start *)arg;

	free(arg);
	read_back(start.prio, start.cpu);
	return start.run(start.arg);
}

pthread_t fl_spawn(int prio, int cpu, void *(*run)(void *), void *arg)
{
	const struct sched_param param = { .sched_priority = prio };
	struct start *start = fl_alloc(1, sizeof(*start));
	cpu_set_t cpus = cpu_set_of(cpu);
	pthread_attr_t attr;
	pthread_t thread;

	*start = (struct start){ run, arg, prio, cpu };
	FL_MUST(pthread_attr_init(&attr));
	FL_MUST(pthread_attr_setstacksize(&attr, STACK_SIZE));
	FL_MUST(pthread_attr_setinheritsched(&attr, PTHREAD_EXPLICIT_SCHED));
	FL_MUST(pthread_attr_setschedpolicy(&attr, policy_of(prio)));
	FL_MUST(pthread_attr_setschedparam(&attr, &param));
	FL_MUST(pthread_attr_setaffinity_np(&attr, sizeof(cpus), &cpus));
	check_permitted(pthread_create(&thread, &attr, start_thread, start), prio);
	pthread_attr_destroy(&attr);
	return thread;
}

void fl_record_thread(const char *name)
{
	struct sched_param param;
	cpu_set_t cpus;
	char fact[64];

	if (sched_getparam(0, &param) || sched_getaffinity(0, sizeof(cpus), &cpus))
		fl_fail("cannot read back a thread's settings: %s", strerror(errno));
	fl_trace_name(name);
	snprintf(fact, sizeof(fact), "thread %s", name);
	fl_record_fact(fact, "%s %d, %s CPU %d",
		       sched_getscheduler(0) == SCHED_FIFO ? "SCHED_FIFO" : "SCHED_OTHER",
		       param.sched_priority,
		       CPU_COUNT(&cpus) == 1 ? "pinned to" : "not pinned, on", sched_getcpu());
}

static long locked_kib(void)
{
	FILE *status = fopen("/proc/self/status", "r");
	char line[128];
	long kib = 0;

	while (status && fgets(line, sizeof(line), status))
		if (sscanf(line, "VmLck: %ld", &kib) == 1)
			break;
	if (status)
		fclose(status);
	return kib;
}

static pid_t measuring_process;

/* At the end, since a table comes and grows with the threads. Children inherit the handler. */
static void record_hash(void)
{
	int slots = fl_hash_slots();

	if (slots >= 0 && getpid() == measuring_process)
		fl_record_hash(slots);
}

void fl_lock_memory(void)
{
	if (!measuring_process)
		atexit(record_hash);
	measuring_process = getpid();
	/* A heap for each thread would be locked too. */
	mallopt(M_ARENA_MAX, 1);
	if (mlockall(MCL_CURRENT | MCL_FUTURE))
		fl_fail("cannot lock memory (%s): run as root, or with CAP_IPC_LOCK or no limit "
			"on locked memory (ulimit -l)", strerror(errno));
	if (!locked_kib())
		fl_fail("memory was locked, but the kernel reports none as locked");
	fl_record_fact("locked memory", "present and future");
}

void *fl_alloc(size_t count, size_t size)
{
	void *memory = reallocarray(NULL, count ?: 1, size);

	if (!memory)
		fl_fail("cannot allocate %zu items of %zu bytes: out of memory, or over the limit "
			"on locked memory (ulimit -l)", count, size);
	explicit_bzero(memory, count * size);
	return memory;
}

void *fl_alloc_shared(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		fl_fail("cannot map %zu shared bytes: %s", size, strerror(errno));
	explicit_bzero(memory, size);
	return memory;
}
