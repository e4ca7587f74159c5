// SPDX-License-Identifier: MIT
/* Trylock, timeouts, signals and a holder's death. */

#include <semaphore.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/check.h"

#define HOLDER_PRIO 10
#define WAITER_PRIO 30

/* A process that sleeps inside its section until it is told to leave. */
struct holder {
	rtf_mutex_t *mutex;
	sem_t inside, leave;
	pid_t pid;
};

static struct holder *start_holder(enum rtf_variant variant)
{
	struct holder *holder = fl_alloc_shared(sizeof(*holder));
	pid_t pid;

	holder->mutex = check_mutex(variant, RTF_SHARED, WAITER_PRIO);
	sem_init(&holder->inside, 1, 0);
	sem_init(&holder->leave, 1, 0);
	fl_become(WAITER_PRIO, 0);
	FL_MUST(rtf_mutex_open(holder->mutex));

	pid = check_fork();
	if (!pid) {
		fl_become(HOLDER_PRIO, 0);
		FL_MUST(rtf_mutex_open(holder->mutex));
		FL_MUST(rtf_mutex_lock(holder->mutex));
		sem_post(&holder->inside);
		sem_wait(&holder->leave);
		EXPECT_ERROR(0, rtf_mutex_unlock(holder->mutex));
		pause();
	}
	holder->pid = pid;
	sem_wait(&holder->inside);
	EXPECT_SOON(check_asleep(pid), "the holder never slept");
	return holder;
}

static int lock_within(rtf_mutex_t *mutex, uint64_t ns)
{
	const struct timespec deadline = fl_timespec(fl_now() + ns);

	return rtf_mutex_timedlock(mutex, &deadline);
}

CHECK(trylock_and_timeout)
{
	struct holder *holder = start_holder(variant);
	int before = check_effective_prio(holder->pid);
	uint64_t start;

	EXPECT_ERROR(EBUSY, rtf_mutex_trylock(holder->mutex));
	start = fl_now();
	EXPECT_ERROR(ETIMEDOUT, lock_within(holder->mutex, 2 * FL_MS));
	EXPECT(fl_now() - start >= 2 * FL_MS, "the timeout came early");
	EXPECT(check_effective_prio(holder->pid) == before,
	       "the holder kept the priority of a waiter that gave up");

	sem_post(&holder->leave);
	EXPECT_ERROR(0, lock_within(holder->mutex, check_timeout()));
	EXPECT_ERROR(0, rtf_mutex_unlock(holder->mutex));
	EXPECT_ERROR(0, rtf_mutex_trylock(holder->mutex));
	EXPECT_ERROR(0, rtf_mutex_unlock(holder->mutex));
	EXPECT_SOON(check_effective_prio(holder->pid) == HOLDER_PRIO, "the holder stayed raised");
}

static volatile sig_atomic_t signals;

static void count_signal(int number)
{
	(void)number;
	signals++;
}

struct interrupter {
	struct holder *holder;
	pid_t waiter;
	bool kills;
};

static void *interrupt_waiter(void *arg)
{
	struct interrupter *interrupter = arg;

	for (int sent = 1; sent <= 3; sent++) {
		EXPECT_SOON(check_asleep(interrupter->waiter), "the waiter never slept");
		tgkill(getpid(), interrupter->waiter, SIGUSR1);
		EXPECT_SOON(signals == sent, "a waiter did not take its signal");
	}
	EXPECT_SOON(check_asleep(interrupter->waiter), "the waiter did not go back to sleep");
	if (interrupter->kills)
		kill(interrupter->holder->pid, SIGKILL);
	else
		sem_post(&interrupter->holder->leave);
	return NULL;
}

static void start_pest(struct holder *holder, bool kills)
{
	const struct sigaction action = { .sa_handler = count_signal };
	struct interrupter *interrupter = fl_alloc(1, sizeof(*interrupter));

	*interrupter = (struct interrupter){ holder, gettid(), kills };
	sigaction(SIGUSR1, &action, NULL);
	fl_spawn(WAITER_PRIO - 1, 0, interrupt_waiter, interrupter);
}

CHECK(signals_do_not_end_a_wait)
{
	struct holder *holder = start_holder(variant);

	start_pest(holder, false);
	EXPECT_ERROR(0, rtf_mutex_lock(holder->mutex));
	EXPECT(signals == 3, "the wait ended after %d of 3 signals", signals);
	EXPECT_ERROR(0, rtf_mutex_unlock(holder->mutex));
}

CHECK(death_is_reported_to_a_waiter, .traits = RTF_REPORTS_DEATH, .controls = "glibc-normal")
{
	struct holder *holder = start_holder(variant);

	start_pest(holder, true);
	EXPECT_ERROR(EOWNERDEAD, lock_within(holder->mutex, check_timeout()));
	EXPECT_ERROR(0, rtf_mutex_unlock(holder->mutex));
}

CHECK(death_is_reported_later, .traits = RTF_REPORTS_DEATH)
{
	struct holder *holder = start_holder(variant);

	kill(holder->pid, SIGKILL);
	waitpid(holder->pid, NULL, 0);
	EXPECT_ERROR(EOWNERDEAD, rtf_mutex_lock(holder->mutex));
	EXPECT_ERROR(0, rtf_mutex_unlock(holder->mutex));
}
