// SPDX-License-Identifier: MIT
/*
 * fl-ipi --rounds N
 *
 * What a virtual machine's first boot finds out: whether every CPU has a counter that
 * runs, and what an inter-processor interrupt costs.
 *
 * membarrier()'s private expedited command interrupts each CPU that runs another thread
 * of the process, and waits for its handler. CPU 0 times that call while a thread spins
 * on CPU N (case "N", metric "spinning") and while it sleeps ("asleep"). The samples are
 * in ns, since an arm64 guest's counter stands still while the host works for it.
 */

#include <errno.h>
#include <linux/membarrier.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "bench/args.h"
#include "bench/clock.h"
#include "bench/proc.h"
#include "bench/record.h"
#include "bench/task.h"

#define PRIO		10
#define MOST_ROUNDS	1000000
#define RATE_NS		(20 * FL_MS)
#define READINGS	100

struct partner {
	sem_t wake;
	pid_t tid;
	bool spins, dismissed;
};

static void refuse_counter(int signal)
{
	(void)signal;
	fl_fail("the guest has no cycle counter that programs may read");
}

static void record_ns(const char *case_name, const char *metric, uint32_t loop,
		      const uint32_t *samples, size_t count)
{
	const struct fl_series series = {
		.case_name = case_name, .metric = metric, .unit = "ns", .loop = loop,
	};

	fl_record_samples(&series, samples, count);
}

static uint64_t counter_khz(int cpu)
{
	uint64_t began, elapsed;
	uint32_t ticks;

	fl_become(PRIO, cpu);
	began = fl_now();
	ticks = fl_counter();
	while (fl_now() - began < RATE_NS)
		fl_relax();
	ticks = fl_counter() - ticks;
	elapsed = fl_now() - began;
	if (!ticks)
		fl_fail("the cycle counter of the guest's CPU %d does not run", cpu);
	return ticks * FL_MS / elapsed;
}

static void time_readings(uint32_t *samples, size_t rounds)
{
	for (size_t round = 0; round < rounds; round++) {
		uint64_t began = fl_now();

		for (int i = 0; i < READINGS; i++)
			fl_counter();
		samples[round] = fl_now() - began;
	}
	record_ns("counter", "reading", READINGS, samples, rounds);
}

/* How many interrupts of the kind that membarrier() sends @cpu has had. */
static uint64_t interrupts_of(int cpu)
{
	static char text[1 << 16];
	char *at = strstr(fl_read_file("/proc/interrupts", text, sizeof(text)), "Function call");
	uint64_t count = 0;

	if (!at)
		fl_fail("/proc/interrupts does not count function calls");
	while (at > text && *at != ':')
		at--;
	for (int column = 0; column <= cpu; column++)
		count = strtoull(at + 1, &at, 10);
	return count;
}

static void barrier(int command)
{
	if (syscall(SYS_membarrier, command, 0, 0))
		fl_fail("membarrier() failed: %s", strerror(errno));
}

static void time_barriers(int cpu, bool spinning, uint32_t *samples, size_t rounds)
{
	uint64_t arrived = interrupts_of(cpu);
	char case_name[16];

	for (size_t round = 0; round < rounds; round++) {
		uint64_t began = fl_now();

		barrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED);
		samples[round] = fl_now() - began;
	}
	arrived = interrupts_of(cpu) - arrived;
	/* Both the median with an interrupt and the one without must be just that. */
	if (spinning ? arrived < rounds - rounds / 10 : arrived > rounds / 10)
		fl_fail("%zu calls interrupted CPU %d %llu times while its thread %s", rounds, cpu,
			(unsigned long long)arrived, spinning ? "spun" : "slept");
	snprintf(case_name, sizeof(case_name), "%d", cpu);
	record_ns(case_name, spinning ? "spinning" : "asleep", 0, samples, rounds);
}

static void *sleep_then_spin(void *arg)
{
	struct partner *partner = arg;

	__atomic_store_n(&partner->tid, gettid(), __ATOMIC_RELEASE);
	while (sem_wait(&partner->wake))
		;
	__atomic_store_n(&partner->spins, true, __ATOMIC_RELEASE);
	while (!__atomic_load_n(&partner->dismissed, __ATOMIC_ACQUIRE))
		fl_relax();
	return NULL;
}

static void time_interrupts(int cpu, uint32_t *samples, size_t rounds)
{
	struct partner partner = { 0 };
	pthread_t thread;

	sem_init(&partner.wake, 0, 0);
	thread = fl_spawn(PRIO, cpu, sleep_then_spin, &partner);
	while (!__atomic_load_n(&partner.tid, __ATOMIC_ACQUIRE) || !fl_asleep(partner.tid))
		fl_sleep(FL_MS);
	time_barriers(cpu, false, samples, rounds);

	sem_post(&partner.wake);
	while (!__atomic_load_n(&partner.spins, __ATOMIC_ACQUIRE))
		fl_relax();
	time_barriers(cpu, true, samples, rounds);
	__atomic_store_n(&partner.dismissed, true, __ATOMIC_RELEASE);
	pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
	uint32_t *samples;
	size_t rounds;

	fl_args_init(argc, argv);
	rounds = fl_arg_number("rounds", 10, MOST_ROUNDS);
	fl_args_done();
	if (fl_takes_turns())
		fl_unsupported("needs CPUs that run side by side");
	fl_lock_memory();
	samples = fl_alloc(rounds, sizeof(*samples));

	signal(SIGILL, refuse_counter);
	for (int cpu = 1; cpu < fl_cpus(); cpu++)
		counter_khz(cpu);
	fl_record_count("counter", "khz", counter_khz(0));
	signal(SIGILL, SIG_DFL);
	time_readings(samples, rounds);

	barrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
	for (int cpu = 1; cpu < fl_cpus(); cpu++)
		time_interrupts(cpu, samples, rounds);
	return 0;
}
