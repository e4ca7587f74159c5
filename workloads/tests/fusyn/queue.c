// SPDX-License-Identifier: MIT
/* Fuqueues and the condition variable. */

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/fusyn/puppet.h"

#define ITEMS 300

/* In shared memory. Each check is a process of its own, and so has its own. */
static struct {
	uint32_t word;
	rtf_fucond_t cond;
	int wakeups, items;
} *shared;

static rtf_mutex_t *set_up(enum rtf_variant variant)
{
	shared = fl_alloc_shared(sizeof(*shared));
	if (!(rtf_variant_traits(variant) & RTF_STOCK))
		FL_MUST(rtf_fucond_init(&shared->cond, RTF_SHARED));
	return check_mutex(variant, RTF_SHARED, CHECK_PRIO);
}

/* Beside a stock mutex these use a stock futex, as the control. */
static int queue_wait(rtf_mutex_t *mutex)
{
	if (mutex->variant == RTF_GLIBC_NORMAL)
		return syscall(SYS_futex, &shared->word, FUTEX_WAIT, 0, NULL) ? errno : 0;
	return rtf_fuqueue_wait(&shared->word, 0, RTF_SHARED, NULL);
}

static uint32_t queue_wake(rtf_mutex_t *mutex, uint32_t count)
{
	uint32_t woken;

	if (mutex->variant == RTF_GLIBC_NORMAL)
		return syscall(SYS_futex, &shared->word, FUTEX_WAKE, count);
	EXPECT_ERROR(0, rtf_fuqueue_wake(&shared->word, count, RTF_SHARED, &woken));
	return woken;
}

CHECK(fusyn_queue_wakes_by_present_priority, .variants = "fulock", .controls = "glibc-normal")
{
	rtf_mutex_t *mutex = set_up(variant);
	struct puppet *raised = puppet_begin(puppet_process(5), queue_wait, mutex);
	struct puppet *normal = puppet_begin(puppet_thread(0), queue_wait, mutex);
	struct puppet *early = puppet_begin(puppet_thread(20), queue_wait, mutex);
	struct puppet *late = puppet_begin(puppet_thread(20), queue_wait, mutex);
	struct puppet *urgent = puppet_begin(puppet_thread(30), queue_wait, mutex);

	puppet_set_prio(raised, 40);
	EXPECT(queue_wake(mutex, 1) == 1, "it did not wake one");
	EXPECT_ERROR(0, puppet_result(raised));
	EXPECT(queue_wake(mutex, 2) == 2, "it did not wake two");
	EXPECT_ERROR(0, puppet_result(urgent) ?: puppet_result(early));
	EXPECT(queue_wake(mutex, 9) == 2, "it did not wake the last two");
	EXPECT_ERROR(0, puppet_result(late) ?: puppet_result(normal));
	EXPECT_ERROR(EAGAIN, rtf_fuqueue_wait(&shared->word, 1, RTF_SHARED, NULL));
}

static int keep_coming_back(rtf_mutex_t *mutex)
{
	while (!queue_wait(mutex))
		shared->wakeups++;
	return 0;
}

static int wake_all(rtf_mutex_t *mutex)
{
	return queue_wake(mutex, UINT32_MAX);
}

CHECK(fusyn_wake_all_wakes_each_once, .variants = "fulock", .extended = true)
{
	rtf_mutex_t *mutex = set_up(variant);
	struct puppet *waker = puppet_thread(5);

	for (int prio = 10; prio < 14; prio++)
		puppet_begin(puppet_thread(prio), keep_coming_back, mutex);
	EXPECT(puppet_do(waker, wake_all, mutex) == 4 && shared->wakeups == 4,
	       "four waiters woke %d times", shared->wakeups);
	puppet_expect_prio(waker, 5);
}

static sem_t middle_may_run;

static int wait_then_release_middle(rtf_mutex_t *mutex)
{
	int err = queue_wait(mutex);

	shared->wakeups++;
	sem_post(&middle_may_run);
	return err;
}

static int count_wakeups_so_far(rtf_mutex_t *mutex)
{
	(void)mutex;
	sem_wait(&middle_may_run);
	return shared->wakeups;
}

/* The first waiter preempts the waker, and releases a thread that ranks between the other two. */
CHECK(fusyn_wake_all_inherits_from_those_left, .variants = "fulock", .extended = true)
{
	rtf_mutex_t *mutex = set_up(variant);
	struct puppet *middle;

	sem_init(&middle_may_run, 0, 0);
	middle = puppet_begin(puppet_thread(20), count_wakeups_so_far, mutex);
	puppet_begin(puppet_thread(40), wait_then_release_middle, mutex);
	puppet_begin(puppet_thread(30), wait_then_release_middle, mutex);
	puppet_do(puppet_thread(5), wake_all, mutex);
	EXPECT(puppet_result(middle) == 2, "a middle thread held up the wake-up of a higher one");
}

static uint64_t deadline;
static bool woken_in_time;
static int laggard_result;

static void *lag(void *unused)
{
	const struct timespec until = fl_timespec(deadline);

	RTF_WRITE(laggard_result, rtf_fuqueue_wait(&shared->word, 0, RTF_SHARED, &until));
	pause();
	return unused;
}

static int wait_then_hold_up_the_waker(rtf_mutex_t *mutex)
{
	int err = queue_wait(mutex);

	woken_in_time = fl_now() < deadline;
	while (RTF_READ(laggard_result) == EINPROGRESS)
		fl_relax();
	return err;
}

/* A second broadcast would find the queue empty, and return before the laggard's deadline. */
CHECK(fusyn_wake_all_beats_a_later_timeout, .variants = "fulock", .cpus = 2, .extended = true)
{
	rtf_mutex_t *mutex = set_up(variant);
	struct puppet *first = puppet_thread(30), *waker = puppet_thread(5);
	int woken = 0;

	for (uint64_t patience = 10 * FL_MS; !woken_in_time; patience *= 2) {
		EXPECT(patience < check_timeout(), "the wake-up never began before the deadline");
		puppet_begin(first, wait_then_hold_up_the_waker, mutex);
		laggard_result = EINPROGRESS;
		deadline = fl_now() + patience;
		check_spawn_sleeper(20, 1, lag, NULL);
		woken = puppet_do(waker, wake_all, mutex);
		EXPECT_ERROR(0, puppet_result(first));
	}
	EXPECT(!laggard_result, "a waiter timed out in a queue that was being woken");
	EXPECT(woken == 2, "two waiters were woken, but the waker counted %d", woken);
}

static int cond_wait(rtf_mutex_t *mutex)
{
	return rtf_mutex_lock(mutex) ?: rtf_fucond_wait(&shared->cond, mutex) ?:
	       rtf_mutex_unlock(mutex);
}

CHECK(fusyn_cond_signals_in_priority_order, .variants = FULOCKS, .extended = true)
{
	rtf_mutex_t *mutex = set_up(variant);
	struct puppet *low = puppet_begin(puppet_process(10), cond_wait, mutex);
	struct puppet *high = puppet_begin(puppet_thread(30), cond_wait, mutex);
	struct puppet *middle = puppet_begin(puppet_thread(20), cond_wait, mutex);
	uint32_t calls;

	EXPECT_ERROR(0, rtf_fucond_signal(&shared->cond));
	EXPECT_ERROR(0, puppet_result(high));
	EXPECT(check_asleep(low->tid) && !puppet_is_done(low) && !puppet_is_done(middle),
	       "a signal woke more than one");
	EXPECT_ERROR(0, rtf_fucond_broadcast(&shared->cond));
	EXPECT_ERROR(0, puppet_result(middle) ?: puppet_result(low));

	calls = rtf_thread_counts()->calls;
	EXPECT_ERROR(0, rtf_fucond_signal(&shared->cond));
	EXPECT(rtf_thread_counts()->calls == calls, "a signal without waiters entered the kernel");
}

CHECK(fusyn_cond_wait_ends_with_the_mutex, .variants = FULOCKS, .extended = true)
{
	rtf_mutex_t *mutex = set_up(variant);
	struct puppet *doomed = puppet_process(10);
	struct puppet *waiter = puppet_begin(puppet_thread(20), cond_wait, mutex);
	const struct timespec soon = fl_timespec(fl_now() + FL_MS);

	EXPECT_ERROR(EPERM, rtf_fucond_wait(&shared->cond, mutex));
	EXPECT_ERROR(0, rtf_mutex_lock(mutex));
	EXPECT_ERROR(ETIMEDOUT, rtf_fucond_clockwait(&shared->cond, mutex, CLOCK_MONOTONIC, &soon));
	EXPECT_ERROR(0, rtf_mutex_unlock(mutex));

	EXPECT_ERROR(0, puppet_do(doomed, rtf_mutex_lock, mutex));
	EXPECT_ERROR(0, rtf_fucond_signal(&shared->cond));
	puppet_kill(doomed);
	EXPECT_ERROR(EOWNERDEAD, puppet_result(waiter));
}

/* Two threads take turns. One lost signal stops both. */
static void take_turns(rtf_mutex_t *mutex, int parity)
{
	for (int i = 0; i < ITEMS; i++) {
		const struct timespec stuck = fl_timespec(fl_now() + check_timeout());

		EXPECT_ERROR(0, rtf_mutex_lock(mutex));
		while (shared->items % 2 != parity)
			EXPECT_ERROR(0, rtf_fucond_clockwait(&shared->cond, mutex, CLOCK_MONOTONIC,
							     &stuck));
		shared->items++;
		EXPECT_ERROR(0, rtf_mutex_unlock(mutex));
		EXPECT_ERROR(0, rtf_fucond_broadcast(&shared->cond));
	}
}

static void *take_odd_turns(void *mutex)
{
	take_turns(mutex, 1);
	return NULL;
}

CHECK(fusyn_cond_loses_no_signal, .variants = FULOCKS, .extended = true)
{
	rtf_mutex_t *mutex = set_up(variant);
	pthread_t other = fl_spawn(10, 1 % fl_cpus(), take_odd_turns, mutex);

	take_turns(mutex, 0);
	pthread_join(other, NULL);
}
