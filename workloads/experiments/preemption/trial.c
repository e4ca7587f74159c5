// SPDX-License-Identifier: MIT
/*
 * One trial: what each thread does. A thread waits for a signal, which comes from its
 * timer or from another thread. The victim sets all timers, so they are on its CPU
 * and expire in one interrupt.
 */

#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "bench/clock.h"
#include "bench/proc.h"
#include "bench/record.h"
#include "bench/task.h"
#include "preemption.h"

#define GO_SIGNAL	SIGUSR1
#define LANDING_SIGNAL	SIGUSR2

/* The main thread runs only while all others of its CPU are at rest. */
#define MAIN_PRIO	5

/* These are in instructions. */
#define LEAD		30000		/* to set the timers, get ready and run the operation */
#define MOST_DITHER	8192		/* so that trials do not keep step with the tick */
#define DITHER_STEP	3163
#define NAP		20000		/* for other threads to block or finish */
#define TIME_LIMIT	20000000

static struct thread {
	pid_t tid;
	timer_t timer;
} threads[ROLES];

/* The first has a page to itself. */
static rtf_mutex_t *mutex, other_mutex;
static struct trial *trial;
static sem_t done;
static pid_t process;
static volatile bool began, landed, witnessed, unlocking;

static uint64_t ns_of(uint64_t instructions)
{
	return instructions << instruction_shift();
}

static void must(int result)
{
	FL_MUST(result < 0 ? errno : 0);
}

static void note(enum role role, enum step step)
{
	trial->events[__atomic_fetch_add(&trial->nr_events, 1, __ATOMIC_SEQ_CST)] =
		(struct event){ role, step, fl_now() };
}

static void note_result(int err)
{
	if (err)
		trial->error = err;
}

static void wake(unsigned int set)
{
	for (enum role role = 0; role < ROLES; role++)
		if (set & BIT(role))
			must(tgkill(process, threads[role].tid, GO_SIGNAL));
}

static void set_timers(unsigned int set, uint64_t due)
{
	const struct itimerspec setting = { .it_value = fl_timespec(due) };

	for (enum role role = 0; role < ROLES; role++)
		if (set & BIT(role))
			must(timer_settime(threads[role].timer, TIMER_ABSTIME, &setting, NULL));
}

/* Runs when the victim next has the CPU, before the instruction that was interrupted. */
static void on_landing(int number, siginfo_t *info, void *context)
{
	const unsigned int second = trial->scene->by_victim;

	(void)number;
	(void)info;
	trial->landed = began ? interrupted_address(context) : 0;
	if (is_remote(second))
		fl_sleep(ns_of(NAP));
	wake(second);
	if (is_remote(second))
		fl_sleep(ns_of(NAP));
	note(VICTIM, RESUMES);
	landed = true;
}

/* Stands for freeing it, and for making a new one in its place. */
static void set_accessible(bool accessible)
{
	must(mprotect(mutex, sizeof(*mutex), accessible ? PROT_READ | PROT_WRITE : PROT_NONE));
}

static void on_fault(int number, siginfo_t *info, void *context)
{
	(void)context;
	if (trial && trial->freed && (uintptr_t)info->si_addr - (uintptr_t)mutex < sizeof(*mutex)) {
		trial->touched = true;
		set_accessible(true);
	} else {
		signal(number, SIG_DFL);
	}
}

/* Reading the clock takes a few more instructions from each full second until the next tick. */
static void call_on_time(call_t *call)
{
	const uint32_t start = fl_counter();
	const int64_t left = trial->due - fl_now();
	const uint32_t reading = fl_counter() - start;
	const long delay = ((left - reading) >> instruction_shift()) - trial->aim;

	note_result(call_after(delay > 0 ? delay : 0, call, mutex, &began, &trial->ns));
}

static void play_victim(void)
{
	const struct operation *operation = trial->operation;
	static unsigned int dither;

	dither = (dither + DITHER_STEP) % MOST_DITHER;
	trial->due = fl_now() + ns_of(LEAD + dither);
	if (!trial->uninterrupted)
		set_timers(BIT(VICTIM) | trial->scene->woken, trial->due);

	if (operation->is_unlock) {
		note_result(operation->form.lock(mutex));
		note(VICTIM, ENTERS);
		if (operation->sampled)
			sched_yield();
		note(VICTIM, LEAVES);
		unlocking = true;
		call_on_time(operation->form.unlock);
		unlocking = false;
	} else {
		if (operation->sampled) {
			note_result(operation->form.lock(mutex));
			sched_yield();
			note_result(operation->form.unlock(mutex));
		}
		call_on_time(operation->form.lock);
		note(VICTIM, ENTERS);
		note(VICTIM, LEAVES);
		note_result(operation->form.unlock(mutex));
	}
	note(VICTIM, ENDS);

	while (!trial->uninterrupted && !landed)
		;
	if (!preemptors_of(trial->scene))
		return;
	trial->prio_after_unlock = fl_effective_prio(threads[VICTIM].tid);
	wake(BIT(WITNESS));
	trial->witness_late = !witnessed;
}

static void play_competitor(enum role role)
{
	rtf_mutex_t *wanted = trial->scene->other_lock ? &other_mutex : mutex;

	note(role, STARTS);
	note_result(trial->operation->form.lock(wanted));
	note(role, ENTERS);
	if (trial->scene->sleeps)
		fl_sleep(ns_of(NAP));
	note(role, LEAVES);
	note_result(trial->operation->form.unlock(wanted));
	note(role, ENDS);
	/* The last user may, although the victim's unlock has yet to return. */
	if (trial->scene->frees && unlocking) {
		trial->freed = true;
		set_accessible(false);
	}
}

static void play_bystander(enum role role)
{
	note(role, STARTS);
	wake(trial->scene->by_bystander);
	note(role, ENDS);
}

static sigset_t go_signal(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, GO_SIGNAL);
	return set;
}

static void set_up(enum role role)
{
	struct sigevent event = {
		.sigev_notify = SIGEV_THREAD_ID,
		.sigev_signo = role == VICTIM ? LANDING_SIGNAL : GO_SIGNAL,
		._sigev_un._tid = gettid(),
	};

	threads[role].tid = gettid();
	must(timer_create(CLOCK_MONOTONIC, &event, &threads[role].timer));
	if (roles[role].locks) {
		FL_MUST(rtf_mutex_open(mutex));
		FL_MUST(rtf_mutex_open(&other_mutex));
	}
	fl_record_thread(roles[role].name);
}

static void *run_thread(void *arg)
{
	const enum role role = (uintptr_t)arg;
	const sigset_t go = go_signal();

	set_up(role);
	for (;;) {
		sem_post(&done);
		must(sigwaitinfo(&go, NULL));
		if (role == VICTIM)
			play_victim();
		else if (role == WITNESS)
			witnessed = true;
		else if (roles[role].locks)
			play_competitor(role);
		else
			play_bystander(role);
	}
	return NULL;
}

void start_threads(enum rtf_variant variant)
{
	const struct sigaction action = { .sa_sigaction = on_landing, .sa_flags = SA_SIGINFO };
	const struct sigaction fault = { .sa_sigaction = on_fault, .sa_flags = SA_SIGINFO };
	const struct rtf_mutex_attr attr = { .variant = variant, .ceiling = CEILING };
	const sigset_t go = go_signal();

	process = getpid();
	fl_become(MAIN_PRIO, roles[VICTIM].cpu);
	mutex = mmap(NULL, sizeof(*mutex), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	FL_MUST(mutex == MAP_FAILED ? errno : rtf_mutex_init(mutex, &attr));
	FL_MUST(rtf_mutex_init(&other_mutex, &attr));
	must(sem_init(&done, 0, 0));
	must(sigaction(LANDING_SIGNAL, &action, NULL));
	must(sigaction(SIGSEGV, &fault, NULL));
	FL_MUST(pthread_sigmask(SIG_BLOCK, &go, NULL));

	for (enum role role = 0; role < ROLES; role++) {
		if (rtf_variant_traits(variant) & RTF_ONE_CPU && is_remote(BIT(role)))
			continue;
		fl_spawn(roles[role].prio, roles[role].cpu, run_thread, (void *)(uintptr_t)role);
		must(sem_wait(&done));
	}
}

void run_trial(struct trial *next)
{
	const struct timespec deadline = fl_timespec(fl_now() + ns_of(TIME_LIMIT));
	const unsigned int preemptors = preemptors_of(next->scene);
	const unsigned int playing = BIT(VICTIM) | (preemptors ? preemptors | BIT(WITNESS) : 0);

	trial = next;
	began = landed = witnessed = false;
	wake(BIT(VICTIM));
	for (int left = __builtin_popcount(playing); left && !trial->stuck; left--)
		trial->stuck = sem_clockwait(&done, CLOCK_MONOTONIC, &deadline);
	if (trial->freed)
		set_accessible(true);
	if (!preemptors || trial->stuck)
		return;

	/* A thread of the other CPU may not have got from its report to its rest yet. */
	if (is_remote(preemptors))
		fl_sleep(ns_of(NAP));
	for (enum role role = 0; role < ROLES; role++)
		if (playing & BIT(role) && roles[role].locks &&
		    fl_effective_prio(threads[role].tid) != roles[role].prio)
			trial->raised |= BIT(role);
}
