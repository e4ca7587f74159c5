// SPDX-License-Identifier: MIT
/*
 * No runnable real-time thread waits for long while a CPU that it may use runs something
 * less urgent. The kernel's idea of a worker's priority is what is in question, so this
 * goes by progress: a worker that has just left its locks computes without a system call,
 * and a more urgent wakee is woken on a CPU that the supervisor keeps busy.
 */

#include <sched.h>
#include <semaphore.h>

#include "bench/proc.h"
#include "torture.h"

/* The host may stop either CPU at any time, so a wait is long only if both went on meanwhile. */
#define LONG_STEPS	2000
#define LONG_TIME	(5 * FL_MS)
#define ASKING_TIME	(8 * FL_MS)

static sem_t wake_up;
static pid_t wakee;
static uint32_t wakee_runs;

static void *run_when_woken(void *unused)
{
	STORE(wakee, gettid());
	for (;;)
		if (!sem_wait(&wake_up))
			ADD(wakee_runs, 1);
	return unused;
}

void start_wakee(void)
{
	sem_init(&wake_up, 0, 0);
	fl_spawn(SUPERVISOR_PRIO, 0, run_when_woken, NULL);
	FL_MUST(FL_EVENTUALLY(LOAD(wakee)) ? 0 : ESRCH);
}

void compute_if_asked(struct worker *me)
{
	enum activity asked = ASKED;

	if (LOAD(me->activity) != ASKED ||
	    !__atomic_compare_exchange_n(&me->activity, &asked, COMPUTING, false, __ATOMIC_SEQ_CST,
					 __ATOMIC_SEQ_CST))
		return;
	me->doing = "computing after";
	while (LOAD(me->activity) == COMPUTING) {
		ADD(me->steps, 1);
		fl_relax();
	}
}

/* -1 unless it is pinned. */
static int cpu_of(pid_t tid)
{
	cpu_set_t cpus;

	if (sched_getaffinity(tid, sizeof(cpus), &cpus) || CPU_COUNT(&cpus) != 1)
		return -1;
	for (int cpu = 0; ; cpu++)
		if (CPU_ISSET(cpu, &cpus))
			return cpu;
}

static void place_wakee(int prio, int cpu, int other_cpu)
{
	const struct sched_param param = { .sched_priority = prio };
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	CPU_SET(other_cpu, &cpus);
	FL_MUST(sched_setaffinity(wakee, sizeof(cpus), &cpus) ? errno : 0);
	FL_MUST(sched_setscheduler(wakee, SCHED_FIFO, &param) ? errno : 0);
}

/* A thread wakes where it last ran, unless the balancer knows better. */
static void move_wakee_to(int cpu)
{
	uint32_t before = LOAD(wakee_runs);

	place_wakee(SUPERVISOR_PRIO, cpu, cpu);
	sem_post(&wake_up);
	while (LOAD(wakee_runs) == before || !fl_asleep(wakee))
		fl_sleep(paced(50 * FL_US));
}

static bool starts_computing(struct worker *worker)
{
	STORE(worker->activity, ASKED);
	for (int polls = 0; polls < 8 && LOAD(worker->activity) != COMPUTING; polls++)
		fl_sleep(paced(ASKING_TIME / 8));
	return LOAD(worker->activity) == COMPUTING;
}

static void race_wakee(struct worker *worker, int own_cpu, int its_cpu)
{
	uint32_t before = LOAD(wakee_runs), steps = 0, seen;
	struct sched_param param;
	uint64_t woken;

	if (cpu_of(worker->tid) != its_cpu || sched_getparam(worker->tid, &param))
		return;
	place_wakee(param.sched_priority + 1, own_cpu, its_cpu);
	sem_post(&wake_up);
	woken = fl_now();
	note(EVENT_WAKEE);

	/* If the worker stands still, something more urgent has its CPU. */
	for (seen = LOAD(worker->steps); LOAD(wakee_runs) == before; fl_relax()) {
		uint32_t now = LOAD(worker->steps);

		steps += now != seen;
		seen = now;
		if (fl_now() - woken < paced(LONG_TIME))
			continue;
		if (steps >= LONG_STEPS)
			VIOLATION("inversion: priority %d waited beside a CPU that ran priority %d after %s, and was shown at %d",
				  param.sched_priority + 1, param.sched_priority,
				  rtf_variant_name(worker->variant), fl_effective_prio(worker->tid));
		if (fl_now() - woken > paced(4 * LONG_TIME))
			break;
	}
	/* This run must not be taken for the next. */
	place_wakee(SUPERVISOR_PRIO, own_cpu, own_cpu);
	while (LOAD(wakee_runs) == before)
		fl_sleep(paced(50 * FL_US));
}

void check_balance(void)
{
	struct process *process = &this_round->processes[fl_below(NR_LONG_LIVED)];
	struct worker *worker = &process->workers[fl_below(NON_HELPERS)];
	int its_cpu = LOAD(worker->tid) ? cpu_of(worker->tid) : -1;
	int own_cpu = (its_cpu + 1) % fl_cpus();

	if (its_cpu < 0)
		return;
	fl_become(SUPERVISOR_PRIO, own_cpu);
	move_wakee_to(own_cpu);
	if (starts_computing(worker))
		race_wakee(worker, own_cpu, its_cpu);
	STORE(worker->activity, WORKING);
	fl_become(SUPERVISOR_PRIO, FL_ANY_CPU);
}
