// SPDX-License-Identifier: MIT
/*
 * The monitor variant: a blocking mutex and its condition variable. An unlock
 * makes the first waiter the owner before waking it. The condition variable is a
 * second queue in the mutex's monitor, so notifying only moves waiters across.
 */

#include "uprio.h"

RTF_ASSERT_FITS(struct rtf_monitor_mutex);
RTF_ASSERT_COND_FITS(struct rtf_waitq);

static int take_or_wait(struct rtf_visit *visit, struct rtf_monitor_mutex *state,
			const struct timespec *deadline)
{
	if (state->owner == rtf_self.cookie)
		return EDEADLK;
	if (state->owner)
		return rtf_monitor_wait(visit, &state->waiters, deadline);
	RTF_WRITE(state->owner, rtf_self.cookie);
	return 0;
}

static void pass_on(struct rtf_visit *visit, struct rtf_monitor_mutex *state)
{
	RTF_WRITE(state->owner, rtf_monitor_notify(visit, &state->waiters));
}

int rtf_monitor_mutex_wait(struct rtf_monitor_mutex *state, uint32_t old_prio,
			   const struct timespec *deadline)
{
	struct rtf_visit visit = { .monitor = &state->monitor, .old_prio = old_prio };
	int err = take_or_wait(&visit, state, deadline);

	rtf_monitor_leave(&visit);
	return err;
}

int rtf_monitor_mutex_hand_over(struct rtf_monitor_mutex *state, uint32_t old_prio)
{
	struct rtf_visit visit = { .monitor = &state->monitor, .old_prio = old_prio };

	pass_on(&visit, state);
	rtf_monitor_leave(&visit);
	return 0;
}

int rtf_monitor_mutex_await_and_take(struct rtf_monitor_mutex *state, uint32_t old_prio,
				     uint32_t ticket)
{
	rtf_spin_await(&state->monitor.spin, ticket);
	return rtf_monitor_mutex_take(state, old_prio, NULL, &rtf_self);
}

int rtf_monitor_mutex_await_and_give(struct rtf_monitor_mutex *state, uint32_t old_prio,
				     uint32_t ticket)
{
	rtf_spin_await(&state->monitor.spin, ticket);
	return rtf_monitor_mutex_give(state, old_prio, &rtf_self);
}

static int open_if_needed(rtf_mutex_t *mutex)
{
	return RTF_READ(rtf_uprio_self()->ready) ? 0 : rtf_mutex_open(mutex);
}

static int monitor_timedlock(rtf_mutex_t *mutex, const struct timespec *deadline)
{
	return open_if_needed(mutex) ?:
	       rtf_monitor_mutex_acquire(rtf_monitor_mutex_of(mutex), deadline);
}

int rtf_monitor_mutex_open_and_lock(rtf_mutex_t *mutex)
{
	return monitor_timedlock(mutex, NULL);
}

static int monitor_trylock(rtf_mutex_t *mutex)
{
	struct rtf_monitor_mutex *state = rtf_monitor_mutex_of(mutex);
	int err = open_if_needed(mutex);
	uint32_t old_prio;

	if (err)
		return err;
	old_prio = rtf_monitor_seize(&state->monitor);
	if (state->owner)
		err = EBUSY;
	else
		RTF_WRITE(state->owner, rtf_self.cookie);
	rtf_monitor_release(&state->monitor, old_prio, &rtf_self);
	return err;
}

static int monitor_init(rtf_mutex_t *mutex, const struct rtf_mutex_attr *attr)
{
	rtf_monitor_mutex_of(mutex)->monitor.flags = mutex->flags;
	return attr->mode ? EINVAL : 0;
}

static int monitor_destroy(rtf_mutex_t *mutex)
{
	return RTF_READ(rtf_monitor_mutex_of(mutex)->owner) ? EBUSY : 0;
}

static int monitor_open(rtf_mutex_t *mutex)
{
	(void)mutex;
	return rtf_uprio_enter();
}

const struct rtf_mutex_ops rtf_monitor_mutex_ops = {
	.family = RTFUTEX_UPRIO,
	.init = monitor_init,
	.destroy = monitor_destroy,
	.open = monitor_open,
	.trylock = monitor_trylock,
	.timedlock = monitor_timedlock,
};

static struct rtf_waitq *queue_of(rtf_uprio_cond_t *cond)
{
	return (struct rtf_waitq *)(void *)&cond->state;
}

static int monitor_cond_destroy(rtf_uprio_cond_t *cond)
{
	return RTF_READ(queue_of(cond)->first) ? EBUSY : 0;
}

static int monitor_cond_wait(rtf_uprio_cond_t *cond, rtf_mutex_t *mutex,
			     const struct timespec *deadline)
{
	struct rtf_monitor_mutex *state = rtf_monitor_mutex_of(mutex);
	struct rtf_visit visit = { .monitor = &state->monitor };
	int err;

	if (!rtf_monitor_mutex_is_mine(state, &rtf_self))
		return EPERM;
	visit.old_prio = rtf_monitor_seize(&state->monitor);
	pass_on(&visit, state);
	/* Only the mutex's queue is ever notified, so success means that we own it. */
	err = rtf_monitor_wait(&visit, queue_of(cond), deadline);
	if (err)
		take_or_wait(&visit, state, NULL);
	rtf_monitor_leave(&visit);
	return err;
}

static int monitor_cond_notify(rtf_uprio_cond_t *cond, rtf_mutex_t *mutex, bool all)
{
	struct rtf_monitor_mutex *state = rtf_monitor_mutex_of(mutex);
	struct rtf_visit visit = { .monitor = &state->monitor };
	/* A revoked thread still has its slot, and must not leave others asleep. */
	int err = rtf_uprio_self()->slot ? 0 : rtf_mutex_open(mutex);

	if (err)
		return err;
	visit.old_prio = rtf_monitor_seize(&state->monitor);
	while (rtf_monitor_requeue(&visit, queue_of(cond), &state->waiters) && all)
		;
	if (!state->owner)
		pass_on(&visit, state);
	rtf_monitor_leave(&visit);
	return 0;
}

const struct rtf_uprio_cond_ops rtf_monitor_mutex_cond_ops = {
	.destroy = monitor_cond_destroy,
	.wait = monitor_cond_wait,
	.notify = monitor_cond_notify,
};
