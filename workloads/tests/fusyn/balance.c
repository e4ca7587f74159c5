// SPDX-License-Identifier: MIT
/*
 * A donation moves a thread between levels by a shorter way than Linux's own
 * inheritance. Threads that may migrate must still be balanced as they are under
 * prio-inherit, which runs these checks too. The check itself keeps CPU 0 busy.
 */

#include <sched.h>
#include <unistd.h>

#include "tests/fusyn/fixture.h"

#define LOW	10
#define MIDDLE	20
#define HIGH	30

#define BALANCED .variants = PI_FULOCKS " prio-inherit", .cpus = 2, .extended = true

static rtf_mutex_t *mutex;
static sem_t wake_up;
static bool spinning, may_lock, may_unlock;
static pid_t owner_tid;
static const char *first_to_run;

/* Unlike EXPECT_SOON, this gives the CPU to nobody. */
#define SPIN_UNTIL(condition, ...) \
	for (uint64_t since = fl_now(); !(condition); fl_relax()) \
		EXPECT(fl_now() - since < check_timeout(), __VA_ARGS__)

static int run_once_woken(const char *name)
{
	const char *nobody = NULL;

	while (sem_wait(&wake_up))
		;
	__atomic_compare_exchange_n(&first_to_run, &nobody, name, false, __ATOMIC_RELAXED,
				    __ATOMIC_RELAXED);
	return 0;
}

/* A new thread reads its settings back, so they must not change until it has started. */
static pthread_t start_middle(void)
{
	return actor_sleeper(MIDDLE, 0, NULL, run_once_woken, "middle")->thread;
}

static void take_mutex(void)
{
	FL_MUST(rtf_mutex_open(mutex));
	FL_MUST(rtf_mutex_lock(mutex));
}

/* Let @thread, which waits for CPU 0, use the CPU of @other as well. */
static void share_cpu_of(pthread_t thread, pthread_t other)
{
	cpu_set_t cpus;

	FL_MUST(pthread_getaffinity_np(other, sizeof(cpus), &cpus));
	CPU_SET(sched_getcpu(), &cpus);
	FL_MUST(pthread_setaffinity_np(thread, sizeof(cpus), &cpus));
}

static void *hold_until_woken(void *name)
{
	take_mutex();
	RTF_WRITE(owner_tid, gettid());
	run_once_woken(name);
	FL_MUST(rtf_mutex_unlock(mutex));
	return NULL;
}

static void *spin_and_lock(void *unused)
{
	FL_MUST(rtf_mutex_open(mutex));
	RTF_WRITE(spinning, true);
	SPIN_UNTIL(RTF_READ(may_lock), "was never told to lock");
	FL_MUST(rtf_mutex_lock(mutex));
	FL_MUST(rtf_mutex_unlock(mutex));
	return unused;
}

CHECK(fusyn_raised_owner_is_pushed_first, BALANCED, .controls = "fulock")
{
	pthread_t owner, middle, waiter;

	mutex = check_mutex(variant, 0, 0);
	sem_init(&wake_up, 0, 0);
	middle = start_middle();
	owner = fl_spawn(LOW, 0, hold_until_woken, "owner");
	waiter = fl_spawn(HIGH, 1, spin_and_lock, NULL);
	EXPECT_SOON(RTF_READ(owner_tid) && RTF_READ(spinning), "the threads never started");
	/* On PREEMPT_RT it could not migrate if it had been preempted under a spinlock. */
	EXPECT_SOON(check_asleep(owner_tid), "the owner never slept");

	sem_post(&wake_up);
	sem_post(&wake_up);
	share_cpu_of(owner, waiter);
	share_cpu_of(middle, waiter);
	RTF_WRITE(may_lock, true);
	SPIN_UNTIL(RTF_READ(first_to_run), "nobody was moved to the free CPU");
	EXPECT(*first_to_run == 'o', "the free CPU went to the middle thread, not to the owner");
}

static void *hold_and_spin(void *unused)
{
	take_mutex();
	RTF_WRITE(owner_tid, gettid());
	SPIN_UNTIL(RTF_READ(may_unlock), "was never told to unlock");
	FL_MUST(rtf_mutex_unlock(mutex));
	SPIN_UNTIL(RTF_READ(first_to_run), "the lowered owner kept a more urgent thread waiting");
	return unused;
}

CHECK(fusyn_lowered_owner_pulls_a_waiting_thread, BALANCED)
{
	pthread_t owner, middle;

	mutex = check_mutex(variant, 0, 0);
	sem_init(&wake_up, 0, 0);
	middle = start_middle();
	owner = fl_spawn(LOW, 1, hold_and_spin, NULL);
	EXPECT_SOON(RTF_READ(owner_tid), "the owner never locked");
	RTF_WRITE(may_lock, true);
	fl_spawn(HIGH, 0, spin_and_lock, NULL);
	EXPECT_SOON(check_effective_prio(owner_tid) == HIGH, "the owner did not inherit");

	sem_post(&wake_up);
	share_cpu_of(middle, owner);
	RTF_WRITE(may_unlock, true);
	SPIN_UNTIL(RTF_READ(first_to_run), "the lowered owner kept a more urgent thread waiting");
}
