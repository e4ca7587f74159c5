// SPDX-License-Identifier: MIT
/*
 * System calls per operation, in the best and worst cases of the paper's section 7.
 *
 * The main thread directs. It outranks the actors on CPU 0, so they run only in
 * settle(), which lasts until all are asleep again. Only the subject's calls count.
 *
 * The worst cases need a preemption to be deferred within a section of a few
 * instructions. A thread on CPU 1 makes that certain: it holds the monitor's
 * spinlock until the subject has drawn a ticket and a rival has been woken.
 */

#include <semaphore.h>

#include "bench/clock.h"
#include "bench/samples.h"
#include "bench/task.h"
#include "cases.h"

#define TIMEOUT_NS	(20 * FL_MS)
#define STUCK_AFTER_NS	(5 * FL_S)

enum { IDLER_PRIO = 1, OTHER_PRIO = 10, SUBJECT_PRIO = 20, RIVAL_PRIO = 30, CONTROL_PRIO = 40 };
enum step { END, LOCK, UNLOCK, WAIT, WAIT_IN_VAIN, NOTIFY_ALL };

struct actor {
	sem_t go;
	const enum step *steps;
	uint32_t calls;
	struct rtfutex_uprio_area *area;
};

static rtf_mutex_t *mutex;
static rtf_uprio_cond_t cond;
static struct actor subject, other, third, rival;
static sem_t idler_go, all_asleep, trap_go, trap_set;

static uint32_t calls_so_far(void)
{
	return mutex->variant == RTF_FUTEX ? rtf_stock_futex_calls() : rtf_thread_counts()->calls;
}

static int take(enum step step)
{
	const struct timespec deadline = fl_timespec(fl_now() + TIMEOUT_NS);

	switch (step) {
	case LOCK:
		return rtf_mutex_lock(mutex);
	case UNLOCK:
		return rtf_mutex_unlock(mutex);
	case WAIT:
		return rtf_uprio_cond_wait(&cond, mutex, NULL);
	case WAIT_IN_VAIN:
		return rtf_uprio_cond_wait(&cond, mutex, &deadline) == ETIMEDOUT ? 0 : EPROTO;
	default:
		return rtf_uprio_cond_notify_all(&cond, mutex);
	}
}

static void *act(void *arg)
{
	struct actor *actor = arg;

	FL_MUST(rtf_mutex_open(mutex));
	actor->area = rtf_uprio_self();
	while (!sem_wait(&actor->go)) {
		uint32_t before = calls_so_far();

		for (const enum step *step = actor->steps; step && *step; step++)
			FL_MUST(take(*step));
		actor->calls += calls_so_far() - before;
	}
	return NULL;
}

static void *idle(void *unused)
{
	while (!sem_wait(&idler_go))
		sem_post(&all_asleep);
	return unused;
}

static void settle(void)
{
	sem_post(&idler_go);
	sem_wait(&all_asleep);
}

#define PLAY(actor, ...) \
	do { \
		static const enum step steps_[] = { __VA_ARGS__, END }; \
		(actor).steps = steps_; \
		sem_post(&(actor).go); \
		settle(); \
	} while (0)

static void await_change(const uint32_t *word, uint32_t old)
{
	uint64_t give_up = fl_now() + STUCK_AFTER_NS;

	while (RTF_READ(*word) == old) {
		if (fl_now() > give_up)
			fl_fail("could not interrupt a thread inside its monitor");
		fl_relax();
	}
}

static void *trap(void *unused)
{
	struct rtf_spin *spin = &rtf_monitor_mutex_of(mutex)->monitor.spin;

	while (!sem_wait(&trap_go)) {
		uint32_t next;

		rtf_spin_lock(spin);
		next = RTF_READ(spin->next);
		sem_post(&trap_set);
		await_change(&spin->next, next);
		sem_post(&rival.go);
		await_change(&subject.area->nprio, 0);
		rtf_spin_unlock(spin);
	}
	return unused;
}

/* Wake the rival during the subject's next section. The baselines have none in user space. */
static void interrupt_if(bool wanted)
{
	if (!wanted || mutex->variant != RTF_MONITOR)
		return;
	sem_post(&trap_go);
	/* Sleeping would let the subject run. */
	while (sem_trywait(&trap_set))
		fl_relax();
}

static void release_to_subject(bool interrupted)
{
	FL_MUST(take(UNLOCK));
	interrupt_if(interrupted);
	settle();
}

static void lock_contended(bool interrupted)
{
	FL_MUST(take(LOCK));
	PLAY(subject, LOCK);
	release_to_subject(interrupted);
}

/* Scenarios. Each leaves the mutex free, and returns the calls of the part that it is about. */

enum interruption { NEVER, AT_THE_END, EVERYWHERE };

static uint32_t unlock_uncounted(void)
{
	uint32_t calls = subject.calls;

	PLAY(subject, UNLOCK);
	return calls;
}

static uint32_t play_free_pair(enum interruption when)
{
	(void)when;
	PLAY(subject, LOCK, UNLOCK);
	return subject.calls;
}

static uint32_t play_lock(enum interruption when)
{
	lock_contended(when);
	return unlock_uncounted();
}

static uint32_t play_unlock(enum interruption when)
{
	PLAY(subject, LOCK);
	PLAY(other, LOCK, UNLOCK);
	subject.calls = 0;
	interrupt_if(when);
	PLAY(subject, UNLOCK);
	return subject.calls;
}

static uint32_t play_wait(enum interruption when)
{
	if (!when) {
		PLAY(subject, LOCK, WAIT, UNLOCK);
		FL_MUST(take(LOCK) ?: rtf_uprio_cond_notify(&cond, mutex) ?: take(UNLOCK));
		settle();
		return subject.calls;
	}
	/* Block on the mutex, hand it on, wait, time out and block on it again. */
	lock_contended(when == EVERYWHERE);
	PLAY(other, LOCK, UNLOCK);
	PLAY(subject, WAIT_IN_VAIN);
	FL_MUST(take(LOCK));
	fl_sleep(2 * TIMEOUT_NS);
	settle();
	release_to_subject(when == EVERYWHERE);
	interrupt_if(true);
	PLAY(subject, UNLOCK);
	return subject.calls;
}

static uint32_t play_notify(enum interruption when)
{
	PLAY(other, LOCK, WAIT, UNLOCK);
	PLAY(third, LOCK, WAIT, UNLOCK);
	if (!when) {
		PLAY(subject, LOCK, NOTIFY_ALL, UNLOCK);
		return subject.calls;
	}
	lock_contended(when == EVERYWHERE);
	/* The paper's notifier keeps its CPU. Pausing it is only our way to set the monitor's trap. */
	if (when == AT_THE_END && mutex->variant != RTF_MONITOR) {
		PLAY(subject, NOTIFY_ALL, UNLOCK);
		return subject.calls;
	}
	interrupt_if(when == EVERYWHERE);
	PLAY(subject, NOTIFY_ALL);
	interrupt_if(true);
	PLAY(subject, UNLOCK);
	return subject.calls;
}

static const struct scenario {
	const char *name;
	uint32_t (*play)(enum interruption when);
	enum interruption when;
} scenarios[] = {
	{ "free-pair", play_free_pair, NEVER },
	{ "lock-best", play_lock, NEVER },
	{ "lock-worst", play_lock, AT_THE_END },
	{ "unlock-best", play_unlock, NEVER },
	{ "unlock-worst", play_unlock, AT_THE_END },
	{ "wait-best", play_wait, NEVER },
	{ "wait-worst", play_wait, AT_THE_END },
	{ "wait-harried", play_wait, EVERYWHERE },
	{ "notify-best", play_notify, NEVER },
	{ "notify-worst", play_notify, AT_THE_END },
	{ "notify-harried", play_notify, EVERYWHERE },
};

static void start(struct actor *actor, int prio)
{
	sem_init(&actor->go, 0, 0);
	fl_spawn(prio, 0, act, actor);
}

static void set_stage(void)
{
	fl_need_cpus(2);
	fl_become(CONTROL_PRIO, 0);
	FL_MUST(rtf_mutex_open(mutex));
	sem_init(&idler_go, 0, 0);
	sem_init(&all_asleep, 0, 0);
	sem_init(&trap_go, 0, 0);
	sem_init(&trap_set, 0, 0);
	start(&subject, SUBJECT_PRIO);
	start(&other, OTHER_PRIO);
	start(&third, OTHER_PRIO);
	start(&rival, RIVAL_PRIO);
	fl_spawn(IDLER_PRIO, 0, idle, NULL);
	fl_spawn(CONTROL_PRIO, 1, trap, NULL);
	/* Opening may sleep in the kernel, which settle() would take for being done. */
	while (!RTF_READ(subject.area) || !RTF_READ(other.area) || !RTF_READ(third.area) ||
	       !RTF_READ(rival.area))
		fl_sleep(FL_MS);
	settle();
}

void count_calls(rtf_mutex_t *the_mutex, size_t rounds)
{
	mutex = the_mutex;
	set_stage();

	for (size_t i = 0; i < sizeof(scenarios) / sizeof(*scenarios); i++) {
		struct fl_samples samples;

		fl_samples_init(&samples, scenarios[i].name, "system-calls", rounds);
		samples.series.unit = "calls";
		for (size_t round = 0; round < rounds; round++) {
			FL_MUST(rtf_uprio_cond_init(&cond, mutex));
			subject.calls = 0;
			fl_samples_add(&samples, scenarios[i].play(scenarios[i].when), false);
			FL_MUST(rtf_uprio_cond_destroy(&cond));
		}
		fl_samples_record(&samples);
	}
}
