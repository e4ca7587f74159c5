// SPDX-License-Identifier: MIT
/* Holders that sleep, which PCP assumes that none does. */

#include <sys/resource.h>
#include <sys/time.h>

#include "scenario.h"

static pthread_mutex_t other = PTHREAD_MUTEX_INITIALIZER;
static volatile int stop;

static void *lock_other(void *unused)
{
	OK(pthread_mutex_lock(&other));
	OK(pthread_mutex_unlock(&other));
	stop = 1;
	return unused;
}

static pthread_t hold_and_spawn(void *(*run)(void *), void *arg)
{
	stop = 0;
	OK(pthread_mutex_lock(&plain));
	return spawn(run, arg);
}

static void holder_joins(void)
{
	join(hold_and_spawn(lock_other, NULL));
	OK(pthread_mutex_unlock(&plain));
}

static void poll_and_unlock(pthread_t thread, useconds_t period)
{
	while (!stop)
		usleep(period);
	OK(pthread_mutex_unlock(&plain));
	OK(join(thread));
}

static void holder_polls(void)
{
	poll_and_unlock(hold_and_spawn(lock_other, NULL), 10000);
}

static void holder_polls_slowly(void)
{
	poll_and_unlock(hold_and_spawn(lock_other, NULL), 3000000);
}

static void on_signal(int number)
{
	(void)number;
}

/* Only the blocked thread takes the signals. */
static void holder_joins_amid_signals(void)
{
	const struct timeval period = { 0, 100000 };
	pthread_t thread = hold_and_spawn(lock_other, NULL);
	sigset_t all;

	sigfillset(&all);
	OK(pthread_sigmask(SIG_BLOCK, &all, NULL));
	signal(SIGALRM, on_signal);
	OK(setitimer(ITIMER_REAL, &(struct itimerval){ period, period }, NULL));
	join(thread);
	OK(setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL));
	OK(pthread_mutex_unlock(&plain));
}

static void *keep_trying(void *timed)
{
	struct timespec time;

	do {
		usleep(20000);
		time = in_ms(CLOCK_REALTIME, 50);
	} while (timed ? pthread_mutex_timedlock(&other, &time) : pthread_mutex_trylock(&other));
	stop = 1;
	return unlock_it(&other);
}

static void hold_and_join_trier(void *timed)
{
	OK(join(hold_and_spawn(keep_trying, timed)));
	OK(pthread_mutex_unlock(&plain));
}

static void holder_joins_trier(void)
{
	hold_and_join_trier(NULL);
}

static void holder_joins_timed_trier(void)
{
	hold_and_join_trier(&other);
}

static void holder_polls_trier(void)
{
	poll_and_unlock(hold_and_spawn(keep_trying, NULL), 5000);
}

/* Longer than the library lets a PCP holder block others. */
static void holder_naps(void)
{
	pthread_t thread = hold_and_spawn(lock_other, NULL);

	sleep(3);
	OK(pthread_mutex_unlock(&plain));
	join(thread);
}

static void holder_naps_through_a_stop(void)
{
	pid_t child = fork();

	if (!child) {
		pthread_t thread = hold_and_spawn(lock_other, NULL);

		sleep(8);
		OK(pthread_mutex_unlock(&plain));
		_exit(join(thread));
	}
	usleep(700000);
	OK(kill(child, SIGSTOP));
	sleep(3);
	OK(kill(child, SIGCONT));
	reap(child);
}

/* Such a process may not read all its own files in /proc. */
static void holder_naps_as_nobody(void)
{
	OK(try_it(&plain));
	OK(setrlimit(RLIMIT_RTPRIO, &(struct rlimit){ 99, 99 }));
	OK(setuid(NOBODY));
	holder_naps();
}

static void *change_priority(void *thread)
{
	for (int turn = 0; !stop; turn++) {
		pthread_setschedparam(*(pthread_t *)thread, SCHED_FIFO,
				      &(struct sched_param){ 11 + turn % 7 });
		usleep(500000);
	}
	return NULL;
}

static void waiter_changes_priority(void)
{
	pthread_t thread, changer;

	stop = 0;
	OK(pthread_mutex_lock(&other));
	thread = spawn(lock_other, NULL);
	changer = spawn(change_priority, &thread);
	sleep(11);
	OK(pthread_mutex_unlock(&other));
	join(changer);
	join(thread);
}

static const struct scenario scenarios[] = {
	SCENARIO(holder_joins), SCENARIO(holder_polls), SCENARIO(holder_naps),
	SCENARIO(holder_joins_amid_signals), SCENARIO(holder_joins_trier),
	SCENARIO(holder_joins_timed_trier), SCENARIO(waiter_changes_priority),
	SCENARIO(holder_polls_trier), SCENARIO(holder_naps_as_nobody),
	SCENARIO(holder_polls_slowly), SCENARIO(holder_naps_through_a_stop), { 0 },
};

int main(int argc, char **argv)
{
	return argc < 2 || play(scenarios, argv + 1);
}
