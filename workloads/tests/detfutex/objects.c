// SPDX-License-Identifier: MIT
/* The library's condition variable, semaphore and barrier. */

#include <string.h>
#include <unistd.h>

#include "tests/detfutex/fixture.h"

#define WORKERS 4

struct objects {
	rtf_mutex_t *mutex;
	rtf_detfutex_cond_t cond;
	rtf_detfutex_sem_t sem;
	rtf_detfutex_barrier_t barrier;
	int rounds, started, done, turn, serials;
	int order[WORKERS], round_of[WORKERS];
};

static struct objects *make_objects(enum rtf_variant variant, uint32_t flags, int rounds)
{
	struct objects *all = fl_alloc_shared(sizeof(*all));

	all->mutex = check_mutex(variant, flags, 40);
	all->rounds = rounds;
	FL_MUST(rtf_detfutex_cond_init(&all->cond, flags));
	FL_MUST(rtf_detfutex_sem_init(&all->sem, flags, 0));
	FL_MUST(rtf_detfutex_barrier_init(&all->barrier, flags, WORKERS));
	return all;
}

static int wait_for_signal(struct objects *all)
{
	int number = all->started++;
	uint32_t waits;

	FL_MUST(rtf_mutex_open(all->mutex) ?: rtf_mutex_lock(all->mutex));
	waits = rtf_thread_counts()->waits;
	EXPECT_ERROR(0, rtf_detfutex_cond_wait(&all->cond, all->mutex, NULL));
	EXPECT(rtf_thread_counts()->waits == waits + 1, "a waiter woke only to wait for the mutex");
	all->order[all->done++] = number;
	EXPECT_ERROR(0, rtf_mutex_unlock(all->mutex));
	return 0;
}

/* The control names no mutex, so its waiters are woken instead. */
CHECK(detfutex_cond_requeues_to_the_mutex, .variants = "detfutex", .controls = "none")
{
	static const int prios[WORKERS] = { 10, 20, 30, 20 }, order[WORKERS] = { 2, 1, 3, 0 };
	struct objects *all;

	if (rtf_variant_available(RTF_DETFUTEX))
		check_skip("the running kernel does not have detfutex");
	all = make_objects(RTF_DETFUTEX, 0, 0);
	for (int i = 0; i < WORKERS; i++)
		start_waiter(prios[i], wait_for_signal, all);
	EXPECT_ERROR(0, rtf_detfutex_cond_signal(&all->cond, all->mutex));
	run_those_above(1);
	EXPECT(all->done == 1, "a signal woke %d waiters", all->done);

	FL_MUST(rtf_mutex_lock(all->mutex));
	EXPECT_ERROR(0, rtf_detfutex_cond_broadcast(&all->cond, variant ? all->mutex : NULL));
	EXPECT_ERROR(0, rtf_detfutex_cond_destroy(&all->cond));
	memset(&all->cond, 0xff, sizeof(all->cond));
	run_those_above(1);
	FL_MUST(rtf_mutex_unlock(all->mutex));

	EXPECT_SOON(RTF_READ(all->done) == WORKERS, "the broadcast missed a waiter");
	EXPECT(!memcmp(all->order, order, sizeof(order)), "waiters returned out of order");
	EXPECT(all->cond.waiters == UINT32_MAX, "a waiter touched the destroyed object");
}

CHECK(detfutex_objects_report_errors, .variants = "detfutex")
{
	const struct timespec soon = fl_timespec(fl_now() + FL_MS), invalid = { .tv_nsec = -1 };
	struct objects *all = make_objects(variant, 0, 0);
	uint32_t calls = rtf_thread_counts()->calls;

	EXPECT_ERROR(0, rtf_detfutex_cond_broadcast(&all->cond, all->mutex));
	EXPECT_ERROR(0, rtf_detfutex_sem_post(&all->sem));
	EXPECT_RESULT(1, rtf_detfutex_sem_value(&all->sem));
	EXPECT_ERROR(0, rtf_detfutex_sem_wait(&all->sem, NULL));
	EXPECT(rtf_thread_counts()->calls == calls, "entered the kernel with nobody waiting");

	EXPECT_ERROR(EPERM, rtf_detfutex_cond_wait(&all->cond, all->mutex, NULL));
	FL_MUST(rtf_mutex_lock(all->mutex));
	EXPECT_ERROR(EINVAL, rtf_detfutex_cond_wait(&all->cond, all->mutex, &invalid));
	EXPECT_ERROR(ETIMEDOUT, rtf_detfutex_cond_wait(&all->cond, all->mutex, &soon));
	EXPECT_ERROR(0, rtf_mutex_unlock(all->mutex));
	EXPECT_ERROR(EINVAL, rtf_detfutex_cond_wait(&all->cond, check_mutex(RTF_FUTEX, 0, 0), NULL));
	EXPECT_ERROR(0, rtf_detfutex_cond_destroy(&all->cond));
	EXPECT_ERROR(EINVAL, rtf_detfutex_cond_init(&all->cond, 2));

	EXPECT_ERROR(EAGAIN, rtf_detfutex_sem_trywait(&all->sem));
	EXPECT_ERROR(ETIMEDOUT, rtf_detfutex_sem_wait(&all->sem, &soon));
	EXPECT_ERROR(0, rtf_detfutex_sem_destroy(&all->sem));
	EXPECT_ERROR(EINVAL, rtf_detfutex_sem_init(&all->sem, 0, RTF_DETFUTEX_SEM_MAX + 1));
	FL_MUST(rtf_detfutex_sem_init(&all->sem, 0, RTF_DETFUTEX_SEM_MAX));
	EXPECT_ERROR(EOVERFLOW, rtf_detfutex_sem_post(&all->sem));
	EXPECT_ERROR(EINVAL, rtf_detfutex_barrier_init(&all->barrier, 0, 0));
}

/* The odd workers keep timing out, so that timeouts race with requeues. */
static void take_turn(struct objects *all, int number)
{
	EXPECT_ERROR(0, rtf_mutex_lock(all->mutex));
	while (all->turn % WORKERS != number) {
		const struct timespec soon = fl_timespec(fl_now() + 30 * FL_US);
		int err = rtf_detfutex_cond_wait(&all->cond, all->mutex, number % 2 ? &soon : NULL);

		EXPECT(!err || err == ETIMEDOUT, "a wait failed with %s", strerror(err));
	}
	all->turn++;
	if (number < WORKERS / 2)
		EXPECT_ERROR(0, rtf_detfutex_cond_broadcast(&all->cond, all->mutex));
	EXPECT_ERROR(0, rtf_mutex_unlock(all->mutex));
	if (number >= WORKERS / 2)
		EXPECT_ERROR(0, rtf_detfutex_cond_broadcast(&all->cond, all->mutex));
}

static void meet(struct objects *all, int number, int round)
{
	int result;

	RTF_WRITE(all->round_of[number], round);
	result = rtf_detfutex_barrier_wait(&all->barrier);
	EXPECT(result <= 0, "the barrier failed with %s", strerror(result));
	if (result == RTF_DETFUTEX_BARRIER_SERIAL)
		__atomic_fetch_add(&all->serials, 1, __ATOMIC_RELAXED);
	for (int other = 0; other < WORKERS; other++)
		EXPECT(RTF_READ(all->round_of[other]) >= round, "the barrier opened early");
}

static void *work(void *arg)
{
	struct objects *all = arg;
	int number = __atomic_fetch_add(&all->started, 1, __ATOMIC_RELAXED);

	fl_become(10 + number, number % fl_cpus());
	FL_MUST(rtf_mutex_open(all->mutex));
	for (int round = 1; round <= all->rounds; round++) {
		take_turn(all, number);
		if ((number + round) % 2)
			EXPECT_ERROR(0, rtf_detfutex_sem_wait(&all->sem, NULL));
		else
			EXPECT_ERROR(0, rtf_detfutex_sem_post(&all->sem));
		meet(all, number, round);
	}
	__atomic_fetch_add(&all->done, 1, __ATOMIC_RELEASE);
	return NULL;
}

/* A lost wake-up stops all the workers for good. */
static void work_together(enum rtf_variant variant, uint32_t flags, int rounds)
{
	struct objects *all = make_objects(variant, flags, rounds);

	for (int i = 0; i < WORKERS; i++) {
		if (!flags) {
			fl_spawn(10, 0, work, all);
		} else if (!check_fork()) {
			work(all);
			_exit(0);
		}
	}
	for (int round = 1; round <= rounds; round++)
		EXPECT_SOON(RTF_READ(all->serials) >= round, "stuck in round %d", round);
	EXPECT_SOON(RTF_READ(all->done) == WORKERS, "a worker never left the barrier");

	EXPECT_RESULT(rounds, all->serials);
	EXPECT_RESULT(0, rtf_detfutex_sem_value(&all->sem));
	EXPECT_RESULT(0, all->cond.waiters);
	EXPECT_ERROR(0, rtf_detfutex_sem_destroy(&all->sem));
	EXPECT_ERROR(0, rtf_detfutex_barrier_destroy(&all->barrier));
}

CHECK(detfutex_objects_work_together, .variants = "detfutex detfutex-pp", .extended = true)
{
	work_together(variant, 0, 200);
	work_together(variant, RTF_SHARED, 200);
}

static int arrive(struct objects *all)
{
	EXPECT_ERROR(0, rtf_detfutex_barrier_wait(&all->barrier));
	return 0;
}

CHECK(detfutex_barrier_destroy_awaits_leavers, .variants = "detfutex", .extended = true)
{
	struct objects *all = make_objects(variant, 0, 0);

	for (int i = 1; i < WORKERS; i++)
		start_waiter(10, arrive, all);
	EXPECT_ERROR(EBUSY, rtf_detfutex_barrier_destroy(&all->barrier));
	EXPECT_RESULT(RTF_DETFUTEX_BARRIER_SERIAL, rtf_detfutex_barrier_wait(&all->barrier));
	EXPECT_ERROR(0, rtf_detfutex_barrier_destroy(&all->barrier));

	memset(&all->barrier, 0, sizeof(all->barrier));
	run_those_above(1);
	EXPECT(!all->barrier.inside && !fl_futex_wake((struct fl_futexes){ 0 },
						      &all->barrier.rounds, FL_ALL),
	       "a thread used the barrier after it was destroyed");
}
