// SPDX-License-Identifier: MIT
/*
 * Timeouts that race with a hand-over or a notification. A patient waiter always
 * queues behind the hasty one, and is stuck if the race loses anything.
 */

#include <semaphore.h>

#include "tests/uprio/helper.h"

#define MAIN_PRIO	30
#define HASTY_PRIO	20
#define PATIENT_PRIO	10
#define MAX_TRIES	50
#define MAX_STRETCH	64

struct race {
	rtf_mutex_t *mutex;
	rtf_uprio_cond_t cond;
	bool on_cond;
	sem_t hasty_go, patient_go, done;
	uint64_t deadline;
	volatile int hasty_result;
	volatile int arrived;
};

/* Returns 0 if it got the mutex, or the notification. */
static int take_part(struct race *race, const struct timespec *deadline)
{
	int err;

	if (race->on_cond) {
		FL_MUST(rtf_mutex_lock(race->mutex));
		race->arrived++;
		err = rtf_uprio_cond_wait(&race->cond, race->mutex, deadline);
		EXPECT_ERROR(0, rtf_mutex_unlock(race->mutex));
		return err;
	}
	err = deadline ? rtf_mutex_timedlock(race->mutex, deadline) : rtf_mutex_lock(race->mutex);
	if (!err)
		EXPECT_ERROR(0, rtf_mutex_unlock(race->mutex));
	return err;
}

static void *be_hasty(void *arg)
{
	struct race *race = arg;

	while (!sem_wait(&race->hasty_go)) {
		const struct timespec deadline = fl_timespec(race->deadline);

		race->hasty_result = take_part(race, &deadline);
		sem_post(&race->done);
	}
	return NULL;
}

static void *be_patient(void *arg)
{
	struct race *race = arg;

	while (!sem_wait(&race->patient_go)) {
		EXPECT_ERROR(0, take_part(race, NULL));
		sem_post(&race->done);
	}
	return NULL;
}

static struct race *start_race(enum rtf_variant variant, bool on_cond, int cpu)
{
	struct race *race = fl_alloc(1, sizeof(*race));

	race->mutex = check_mutex(variant, 0, 0);
	race->on_cond = on_cond;
	fl_become(MAIN_PRIO, 0);
	FL_MUST(rtf_mutex_open(race->mutex) ?: rtf_uprio_cond_init(&race->cond, race->mutex));
	sem_init(&race->hasty_go, 0, 0);
	sem_init(&race->patient_go, 0, 0);
	sem_init(&race->done, 0, 0);
	uprio_start_sleeper(HASTY_PRIO, cpu, race->mutex, be_hasty, race);
	uprio_start_sleeper(PATIENT_PRIO, cpu, race->mutex, be_patient, race);
	return race;
}

static void await_one(struct race *race)
{
	const struct timespec give_up = fl_timespec(fl_now() + check_timeout());

	EXPECT(!sem_clockwait(&race->done, CLOCK_MONOTONIC, &give_up), "the race lost %s",
	       race->on_cond ? "a notification" : "the mutex or a wake-up");
}

static void notify(struct race *race)
{
	FL_MUST(rtf_mutex_lock(race->mutex) ?: rtf_uprio_cond_notify(&race->cond, race->mutex) ?:
		rtf_mutex_unlock(race->mutex));
}

/* Let go @offset after the deadline. Returns whether the hasty waiter timed out. */
static bool run_round(struct race *race, uint64_t lead, int64_t offset)
{
	race->arrived = 0;
	race->hasty_result = -1;
	race->deadline = fl_now() + lead;
	if (!race->on_cond)
		FL_MUST(rtf_mutex_lock(race->mutex));
	sem_post(&race->hasty_go);
	sem_post(&race->patient_go);
	fl_sleep(lead / 2);
	EXPECT_SOON(!race->on_cond || race->arrived == 2, "the waiters never came");
	uprio_spin_until(race->deadline + offset);

	if (race->on_cond)
		notify(race);
	else
		EXPECT_ERROR(0, rtf_mutex_unlock(race->mutex));
	/* A hasty waiter that reports a timeout must have left the notification to the other. */
	EXPECT_SOON(race->hasty_result >= 0, "the hasty waiter never returned");
	if (race->on_cond && !race->hasty_result)
		notify(race);
	await_one(race);
	await_one(race);

	EXPECT(!race->hasty_result || race->hasty_result == ETIMEDOUT, "a wait failed");
	EXPECT_ERROR(0, rtf_mutex_trylock(race->mutex));
	EXPECT_ERROR(0, rtf_mutex_unlock(race->mutex));
	return race->hasty_result;
}

/*
 * On one CPU, the timer has fired but its thread has not run yet when the main thread
 * lets go. The waiter is still queued and so must win, unless it came too late to queue.
 */
static void expect_late_win(enum rtf_variant variant, bool on_cond)
{
	struct race *race = start_race(variant, on_cond, 0);
	/* The waiters must queue in half of the lead, which takes far longer in real time. */
	uint64_t step = fl_takes_turns() ? 200 * FL_US : 4 * FL_MS;

	for (int tries = 1; run_round(race, tries * step, 100 * FL_US); tries++)
		EXPECT(tries < MAX_TRIES, "a waiter that was chosen reported a timeout");
}

CHECK(uprio_hand_over_beats_an_expired_timeout, .variants = "monitor syscall")
{
	expect_late_win(variant, false);
}

CHECK(uprio_notification_beats_an_expired_timeout, .variants = "monitor syscall")
{
	expect_late_win(variant, true);
}

/* Start the hasty waiter alone, and return some way before its deadline. */
static void start_hasty(struct race *race, int tries)
{
	race->hasty_result = -1;
	race->deadline = fl_now() + tries * FL_MS;
	sem_post(&race->hasty_go);
	fl_sleep(tries * FL_MS / 2);
}

/* The deadline passes while the notified waiter sleeps in the mutex's queue. */
CHECK(uprio_notified_waiter_outlives_its_deadline, .variants = "monitor syscall")
{
	struct race *race = start_race(variant, true, 0);

	for (int tries = 1; race->hasty_result || tries == 1; tries++) {
		EXPECT(tries < MAX_TRIES, "a waiter that was notified in time reported a timeout");
		start_hasty(race, tries);
		FL_MUST(rtf_mutex_lock(race->mutex) ?: rtf_uprio_cond_notify(&race->cond, race->mutex));
		fl_sleep_until(race->deadline + FL_MS);
		FL_MUST(rtf_mutex_unlock(race->mutex));
		await_one(race);
	}
}

/*
 * The narrowest window: the kernel has reported the timeout, and the waiter is on its
 * way back into the monitor. We hold it there, and hand over once it has drawn its ticket.
 */
static bool hand_over_at_the_door(struct race *race, int tries)
{
	struct rtf_monitor_mutex *state = rtf_monitor_mutex_of(race->mutex);
	uint64_t give_up = fl_now() + check_timeout();
	uint32_t old_prio;
	bool queued;

	FL_MUST(rtf_mutex_lock(race->mutex));
	start_hasty(race, tries);
	old_prio = rtf_monitor_seize(&state->monitor);
	queued = state->waiters.first;
	while (queued && RTF_READ(state->monitor.spin.next) == state->monitor.spin.serving + 1) {
		EXPECT(fl_now() < give_up, "the waiter never timed out");
		fl_relax();
	}
	rtf_monitor_mutex_hand_over(state, old_prio);
	await_one(race);
	return queued;
}

CHECK(uprio_hand_over_beats_a_reported_timeout, .variants = "monitor", .cpus = 2, .extended = true)
{
	struct race *race = start_race(variant, false, 1);

	for (int tries = 1; !hand_over_at_the_door(race, tries); tries++)
		FL_MUST(tries < MAX_TRIES ? 0 : ETIME);
	EXPECT_ERROR(0, race->hasty_result);
	EXPECT_ERROR(0, rtf_mutex_trylock(race->mutex));
}

/* From another CPU, let go at every moment from well before the timeout to well after. */
static void sweep(enum rtf_variant variant, bool on_cond)
{
	struct race *race = start_race(variant, on_cond, 1);

	/* A debug kernel takes many times as long to wake a thread. */
	for (int stretch = 1;; stretch *= 4) {
		int rounds = 0, timeouts = 0;

		for (int64_t offset = -40000; offset <= 40000; offset += 400, rounds++)
			timeouts += run_round(race, stretch * 160 * FL_US, stretch * offset);
		/* Where time is not counted, the host decides how the rounds end. */
		if (!fl_takes_turns() || (timeouts && timeouts < rounds))
			return;
		EXPECT(stretch < MAX_STRETCH, "%d of %d rounds timed out, so there was no race",
		       timeouts, rounds);
	}
}

CHECK(uprio_timeout_races_hand_over, .variants = UPRIO_FAMILY, .cpus = 2, .extended = true)
{
	sweep(variant, false);
}

CHECK(uprio_timeout_races_notification, .variants = UPRIO_FAMILY, .cpus = 2, .extended = true)
{
	sweep(variant, true);
}
