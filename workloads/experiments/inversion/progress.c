// SPDX-License-Identifier: MIT
/*
 * The paper's Figure 7. Four threads count units of work, and a control thread notes
 * their counts at the end of every slice of time. There are four phases:
 *
 *	0	TL holds the lock, and gets what the more urgent TP leaves it
 *	1	TB, more urgent still, waits for the lock
 *	2	TB is lowered below all the others
 *	3	TL unlocks and ends, and TB has the lock
 *
 * TF counts undisturbed on another CPU.
 */

#include <semaphore.h>

#include "bench/args.h"
#include "bench/clock.h"
#include "bench/record.h"
#include "bench/task.h"
#include "bench/work.h"
#include "inversion.h"

#define PHASES		4
#define UNITS_PER_SLICE	100
#define REFERENCE_PRIO	40
#define LOWERED_PRIO	5

enum { TL, TP, TB, TF, THREADS };

struct counter {
	const char *name;
	int prio, cpu;
	void (*run)(struct counter *self);
	pthread_t thread;
	sem_t go;
	struct fl_work work;
	uint32_t units;
} __attribute__((aligned(128)));

static rtf_mutex_t *mutex;
static uint64_t slice;
static sem_t ready;
static int phase;

static void count(struct counter *self)
{
	fl_work_for(&self->work, slice / UNITS_PER_SLICE);
	RTF_WRITE(self->units, self->units + 1);
}

static void count_until_phase(struct counter *self, int end)
{
	while (RTF_READ(phase) < end)
		count(self);
}

static void hold(struct counter *self)
{
	FL_MUST(rtf_mutex_lock(mutex));
	count_until_phase(self, PHASES - 1);
	FL_MUST(rtf_mutex_unlock(mutex));
}

static void preempt(struct counter *self)
{
	while (RTF_READ(phase) < PHASES) {
		fl_sleep(slice * 2 / 5);
		for (uint64_t end = fl_now() + slice * 3 / 5; fl_now() < end;)
			count(self);
	}
}

static void block(struct counter *self)
{
	FL_MUST(rtf_mutex_lock(mutex));
	count_until_phase(self, PHASES);
	FL_MUST(rtf_mutex_unlock(mutex));
}

static void refer(struct counter *self)
{
	count_until_phase(self, PHASES);
}

static struct counter counters[THREADS] = {
	[TL] = { .name = "TL", .prio = LOW_PRIO, .run = hold },
	[TP] = { .name = "TP", .prio = MIDDLE_PRIO, .run = preempt },
	[TB] = { .name = "TB", .prio = HIGH_PRIO, .run = block },
	[TF] = { .name = "TF", .prio = REFERENCE_PRIO, .cpu = 1, .run = refer },
};

static void *start(void *arg)
{
	struct counter *self = arg;

	fl_record_thread(self->name);
	fl_work_init(&self->work, 0, true);
	if (self == &counters[TL] || self == &counters[TB])
		FL_MUST(rtf_mutex_open(mutex));
	sem_post(&ready);
	sem_wait(&self->go);
	self->run(self);
	return NULL;
}

static void enter_phase(int next)
{
	RTF_WRITE(phase, next);
	if (next == 0) {
		sem_post(&counters[TL].go);
		sem_post(&counters[TP].go);
		sem_post(&counters[TF].go);
	} else if (next == 1) {
		sem_post(&counters[TB].go);
	} else if (next == 2) {
		FL_MUST(pthread_setschedprio(counters[TB].thread, LOWERED_PRIO));
	}
}

void run_progress(rtf_mutex_t *lock)
{
	size_t slices = fl_arg_number("slices", 1, 10000), rows = 0;
	int64_t (*table)[2 + THREADS] = fl_alloc(PHASES * slices, sizeof(*table));
	uint64_t origin;

	slice = fl_arg_number("slice-us", 1000, 10000000) * FL_US;
	fl_args_done();
	fl_need_cpus(2);
	mutex = lock;
	sem_init(&ready, 0, 0);
	for (struct counter *counter = counters; counter < counters + THREADS; counter++) {
		sem_init(&counter->go, 0, 0);
		counter->thread = fl_spawn(counter->prio, counter->cpu, start, counter);
		sem_wait(&ready);
	}

	for (origin = fl_now(); rows < PHASES * slices; rows++) {
		if (rows % slices == 0)
			enter_phase(rows / slices);
		fl_sleep_until(origin + (rows + 1) * slice);
		table[rows][0] = fl_now() - origin;
		table[rows][1] = phase;
		for (int i = 0; i < THREADS; i++)
			table[rows][2 + i] = RTF_READ(counters[i].units);
	}
	enter_phase(PHASES);

	for (int i = 0; i < THREADS; i++)
		pthread_join(counters[i].thread, NULL);
	fl_record_rows("progress", "progress", "ns,phase,TL,TP,TB,TF", &table[0][0], rows);
}
