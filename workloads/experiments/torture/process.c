// SPDX-License-Identifier: MIT
/* A process of workers: how it starts, and the ways in which a short-lived one ends. */

#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "torture.h"

#define NAME_OF(place, serial, index)	((serial) << 8 | (place) << 4 | (index))
#define PLACE_IN(name)			((name) >> 4 & 0xf)
#define SERIAL_IN(name)			((name) >> 8)

/* How long the first worker that is ready to die waits for the others. */
#define GRACE (40 * FL_MS)

static struct lock_set *own_locks;
static pthread_barrier_t all_started;

static void on_signal(int signal)
{
	(void)signal;
}

static void *worker_thread(void *worker)
{
	work(worker, own_locks);
	return NULL;
}

static _Noreturn void run_process(struct process *process)
{
	/* Mapping a stack for each thread would be much of what a death costs. */
	static char stacks[WORKERS][256 << 10] __attribute__((aligned(4096)));
	static struct lock_set private;
	pthread_t threads[WORKERS];
	pthread_attr_t attr;

	if (process->short_lived) {
		own_locks = &private;
		lock_set_init(own_locks, false);
	}
	pthread_barrier_init(&all_started, NULL, WORKERS);
	pthread_attr_init(&attr);
	for (int i = 1; i < WORKERS; i++) {
		FL_MUST(pthread_attr_setstack(&attr, stacks[i], sizeof(stacks[i])));
		FL_MUST(pthread_create(&threads[i], &attr, worker_thread, &process->workers[i]));
	}
	worker_thread(&process->workers[0]);
	for (int i = 1; i < WORKERS; i++)
		pthread_join(threads[i], NULL);
	_exit(0);
}

void process_start(struct process *process)
{
	const struct sigaction action = { .sa_handler = on_signal };
	pid_t pid;

	process->serial++;
	process->awaiting_kill = 0;
	/* Some are killed without warning, wherever their threads happen to be. */
	process->kill_at = fl_one_in(8) ? fl_now() + up_to(100 * FL_MS) : 0;
	for (int i = 0; i < WORKERS; i++)
		process->workers[i] = (struct worker){
			.process = process,
			.seed = fl_random(),
			.name = NAME_OF(process - this_round->processes, process->serial, i),
			.doing = "starting",
		};

	sigaction(SIGUSR1, &action, NULL);
	pid = fl_stress_fork();
	if (!pid)
		run_process(process);
	process->pid = pid;
}

void process_barrier(void)
{
	pthread_barrier_wait(&all_started);
}

void process_mark_dying(struct process *process)
{
	STORE(process->dying, process->serial);
}

bool may_be_dead(uint32_t name)
{
	return SERIAL_IN(name) <= LOAD(this_round->processes[PLACE_IN(name)].dying);
}

static _Noreturn void await_death(struct process *process)
{
	uint64_t none = 0;

	__atomic_compare_exchange_n(&process->kill_at, &none, fl_now() + paced(GRACE), false,
				    __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
	for (;;)
		pause();
}

void stop_if_dying(struct worker *me)
{
	if (may_be_dead(me->name))
		await_death(me->process);
}

/* The pages become inaccessible, so that no later mapping takes their place. */
static void unmap_everything(void)
{
	for (int family = 0; family < RTFUTEX_MAX_FAMILIES; family++)
		if ((uintptr_t)rtf_self.map[family] % getpagesize() == 0)
			mmap(rtf_self.map[family], getpagesize(), PROT_NONE,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
	lock_set_unmap(own_locks);
	lock_set_unmap(&this_round->shared);
}

/* @me holds a lock. */
void die_holding_lock(struct worker *me)
{
	static const enum event deaths[] = { EVENT_EXIT, EVENT_EXEC, EVENT_UNMAP };
	enum event death = deaths[fl_below(sizeof(deaths) / sizeof(*deaths))];

	me->doing = "waiting to die with";
	if (!fl_one_in(64)) {
		ADD(me->process->awaiting_kill, 1);
		await_death(me->process);
	}

	process_mark_dying(me->process);
	note(death);
	if (death == EVENT_EXIT)
		_exit(0);
	if (death == EVENT_EXEC)
		execlp("true", "true", NULL);
	else
		unmap_everything();
	await_death(me->process);
}
