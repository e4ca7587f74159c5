// SPDX-License-Identifier: MIT
/* Fuqueues and the condition variable. */

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/fusyn/fixture.h"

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
	struct actor *raised = actor_start(new_process(5, mutex), queue_wait, mutex);
	struct actor *normal = actor_start(new_user(0, mutex), queue_wait, mutex);
	struct actor *early = actor_start(new_user(20, mutex), queue_wait, mutex);
	struct actor *late = actor_start(new_user(20, mutex), queue_wait, mutex);
	struct actor *urgent = actor_start(new_user(30, mutex), queue_wait, mutex);

	actor_set_prio(raised, 40);
	EXPECT(queue_wake(mutex, 1) == 1, "it did not wake one");
	EXPECT_ERROR(0, actor_result(raised));
	EXPECT(queue_wake(mutex, 2) == 2, "it did not wake two");
	EXPECT_ERROR(0, actor_result(urgent) ?: actor_result(early));
	EXPECT(queue_wake(mutex, 9) == 2, "it did not wake the last two");
	EXPECT_ERROR(0, actor_result(late) ?: actor_result(normal));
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
	struct actor *waker = new_user(5, mutex);

	for (int prio = 10; prio < 14; prio++)
		actor_start(new_user(prio, mutex), keep_coming_back, mutex);
	EXPECT(actor_call(waker, wake_all, mutex) == 4 && shared->wakeups == 4,
	       "four waiters woke %d times", shared->wakeups);
	EXPECT_PRIO(waker, 5);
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
	struct actor *middle;

	sem_init(&middle_may_run, 0, 0);
	middle = actor_start(new_user(20, mutex), count_wakeups_so_far, mutex);
	actor_start(new_user(40, mutex), wait_then_release_middle, mutex);
	actor_start(new_user(30, mutex), wait_then_release_middle, mutex);
	actor_call(new_user(5, mutex), wake_all, mutex);
	EXPECT(actor_result(middle) == 2, "a middle thread held up the wake-up of a higher one");
}

static uint64_t deadline;
static bool woken_in_time;
static struct actor *timed;

static int wait_until_deadline(uint32_t *word)
{
	const struct timespec until = fl_timespec(deadline);

	return rtf_fuqueue_wait(word, 0, RTF_SHARED, &until);
}

static int wait_then_hold_up_the_waker(rtf_mutex_t *mutex)
{
	int err = queue_wait(mutex);

	woken_in_time = fl_now() < deadline;
	while (actor_pending(timed))
		fl_relax();
	return err;
}

/* A second broadcast would find the queue empty, and return before the timed waiter's deadline. */
CHECK(fusyn_wake_all_beats_a_later_timeout, .variants = "fulock", .cpus = 2, .extended = true)
{
	rtf_mutex_t *mutex = set_up(variant);
	struct actor *first = new_user(30, mutex), *waker = new_user(5, mutex);
	int woken = 0;

	timed = actor_open(actor_thread(20, 1), mutex);
	for (uint64_t timeout = 10 * FL_MS; !woken_in_time; timeout *= 2) {
		EXPECT(timeout < check_timeout(), "the wake-up never began before the deadline");
		actor_start(first, wait_then_hold_up_the_waker, mutex);
		deadline = fl_now() + timeout;
		actor_start(timed, wait_until_deadline, &shared->word);
		woken = actor_call(waker, wake_all, mutex);
		EXPECT_ERROR(0, actor_result(first));
	}
	EXPECT(!actor_result(timed), "a waiter timed out in a queue that was being woken");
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
	struct actor *low = actor_start(new_process(10, mutex), cond_wait, mutex);
	struct actor *high = actor_start(new_user(30, mutex), cond_wait, mutex);
	struct actor *middle = actor_start(new_user(20, mutex), cond_wait, mutex);
	uint32_t calls;

	EXPECT_ERROR(0, rtf_fucond_signal(&shared->cond));
	EXPECT_ERROR(0, actor_result(high));
	EXPECT(check_asleep(low->tid) && actor_pending(low) && actor_pending(middle),
	       "a signal woke more than one");
	EXPECT_ERROR(0, rtf_fucond_broadcast(&shared->cond));
	EXPECT_ERROR(0, actor_result(middle) ?: actor_result(low));

	calls = rtf_thread_counts()->calls;
	EXPECT_ERROR(0, rtf_fucond_signal(&shared->cond));
	EXPECT(rtf_thread_counts()->calls == calls, "a signal without waiters entered the kernel");
}

CHECK(fusyn_cond_wait_ends_with_the_mutex, .variants = FULOCKS, .extended = true)
{
	rtf_mutex_t *mutex = set_up(variant);
	struct actor *owner = new_process(10, mutex);
	struct actor *waiter = actor_start(new_user(20, mutex), cond_wait, mutex);
	const struct timespec soon = fl_timespec(fl_now() + FL_MS);

	EXPECT_ERROR(EPERM, rtf_fucond_wait(&shared->cond, mutex));
	EXPECT_ERROR(0, rtf_mutex_lock(mutex));
	EXPECT_ERROR(ETIMEDOUT, rtf_fucond_clockwait(&shared->cond, mutex, CLOCK_MONOTONIC, &soon));
	EXPECT_ERROR(0, rtf_mutex_unlock(mutex));

	EXPECT_ERROR(0, actor_call(owner, rtf_mutex_lock, mutex));
	EXPECT_ERROR(0, rtf_fucond_signal(&shared->cond));
	actor_kill(owner);
	EXPECT_ERROR(EOWNERDEAD, actor_result(waiter));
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
