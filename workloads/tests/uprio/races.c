// SPDX-License-Identifier: MIT
/*
 * Timeouts that race with a hand-over or a notification. An untimed waiter always
 * queues behind the timed one, and is stuck if the race loses anything.
 */

#include "tests/uprio/fixture.h"

#define MAIN_PRIO	30
#define TIMED_PRIO	20
#define UNTIMED_PRIO	10
#define MAX_TRIES	50
#define MAX_STRETCH	64

struct race {
	rtf_mutex_t *mutex;
	rtf_uprio_cond_t cond;
	bool on_cond;
	struct actor *timed, *untimed;
	uint64_t deadline;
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

static int wait_timed(struct race *race)
{
	const struct timespec deadline = fl_timespec(race->deadline);

	return take_part(race, &deadline);
}

static int wait_untimed(struct race *race)
{
	return take_part(race, NULL);
}

static struct race *start_race(enum rtf_variant variant, bool on_cond, int cpu)
{
	struct race *race = fl_alloc(1, sizeof(*race));

	race->mutex = check_mutex(variant, 0, 0);
	race->on_cond = on_cond;
	fl_become(MAIN_PRIO, 0);
	FL_MUST(rtf_mutex_open(race->mutex) ?: rtf_uprio_cond_init(&race->cond, race->mutex));
	race->timed = actor_open(actor_thread(TIMED_PRIO, cpu), race->mutex);
	race->untimed = actor_open(actor_thread(UNTIMED_PRIO, cpu), race->mutex);
	return race;
}

static void notify(struct race *race)
{
	FL_MUST(rtf_mutex_lock(race->mutex) ?: rtf_uprio_cond_notify(&race->cond, race->mutex) ?:
		rtf_mutex_unlock(race->mutex));
}

/* Let go @offset after the deadline. Returns whether the timed waiter timed out. */
static bool run_round(struct race *race, uint64_t lead, int64_t offset)
{
	int err;

	race->arrived = 0;
	race->deadline = fl_now() + lead;
	if (!race->on_cond)
		FL_MUST(rtf_mutex_lock(race->mutex));
	actor_post(race->timed, wait_timed, race);
	actor_post(race->untimed, wait_untimed, race);
	fl_sleep(lead / 2);
	EXPECT_SOON(!race->on_cond || race->arrived == 2, "the waiters never came");
	while (fl_now() < race->deadline + offset)
		fl_relax();

	if (race->on_cond)
		notify(race);
	else
		EXPECT_ERROR(0, rtf_mutex_unlock(race->mutex));
	/* A timed waiter that reports a timeout must have left the notification to the other. */
	err = actor_result(race->timed);
	if (race->on_cond && !err)
		notify(race);
	EXPECT_SOON(!actor_pending(race->untimed), "the race lost %s",
		    race->on_cond ? "a notification" : "the mutex or a wake-up");
	EXPECT_ERROR(0, actor_result(race->untimed));

	EXPECT(!err || err == ETIMEDOUT, "a wait failed");
	EXPECT_ERROR(0, rtf_mutex_trylock(race->mutex));
	EXPECT_ERROR(0, rtf_mutex_unlock(race->mutex));
	return err;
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

/* Start the timed waiter alone, and return some way before its deadline. */
static void start_timed(struct race *race, int tries)
{
	race->deadline = fl_now() + tries * FL_MS;
	actor_post(race->timed, wait_timed, race);
	fl_sleep(tries * FL_MS / 2);
}

/* The deadline passes while the notified waiter sleeps in the mutex's queue. */
CHECK(uprio_notified_waiter_outlives_its_deadline, .variants = "monitor syscall")
{
	struct race *race = start_race(variant, true, 0);

	for (int tries = 1; tries == 1 || actor_result(race->timed); tries++) {
		EXPECT(tries < MAX_TRIES, "a waiter that was notified in time reported a timeout");
		start_timed(race, tries);
		FL_MUST(rtf_mutex_lock(race->mutex) ?: rtf_uprio_cond_notify(&race->cond, race->mutex));
		fl_sleep_until(race->deadline + FL_MS);
		FL_MUST(rtf_mutex_unlock(race->mutex));
	}
}

/*
 * The narrowest window: the kernel has reported the timeout, and the waiter is on its
 * way back into the monitor. We hold it there, and hand over once it has drawn its ticket.
 */
static bool hand_over_on_reentry(struct race *race, int tries)
{
	struct rtf_monitor_mutex *state = rtf_monitor_mutex_of(race->mutex);
	uint64_t give_up = fl_now() + check_timeout();
	uint32_t old_prio;
	bool queued;

	FL_MUST(rtf_mutex_lock(race->mutex));
	start_timed(race, tries);
	old_prio = rtf_monitor_seize(&state->monitor);
	queued = state->waiters.first;
	while (queued && RTF_READ(state->monitor.spin.next) == state->monitor.spin.serving + 1) {
		EXPECT(fl_now() < give_up, "the waiter never timed out");
		fl_relax();
	}
	rtf_monitor_mutex_hand_over(state, old_prio);
	actor_result(race->timed);
	return queued;
}

CHECK(uprio_hand_over_beats_a_reported_timeout, .variants = "monitor", .cpus = 2, .extended = true)
{
	struct race *race = start_race(variant, false, 1);

	for (int tries = 1; !hand_over_on_reentry(race, tries); tries++)
		FL_MUST(tries < MAX_TRIES ? 0 : ETIME);
	EXPECT_ERROR(0, actor_result(race->timed));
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
