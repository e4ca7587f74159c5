// SPDX-License-Identifier: MIT
/* Waits that may never end. POSIX lets a program hang, but it should hear why. */

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "preload.h"

/* Unlike a sleep, a wait for a mutex is no cancellation point. */
int wait_in_vain(const struct deadline *deadline)
{
	pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER;

	glibc.mutex_lock(&held);
	if (!deadline)
		return glibc.mutex_lock(&held);
	return glibc.mutex_clocklock(&held, deadline->clock, &deadline->time);
}

void pause_briefly(void)
{
	struct deadline soon = deadline_in_ms(CLOCK_MONOTONIC, 1);

	wait_in_vain(&soon);
}

int wait_for_gone_holder(struct lock *lock, const struct deadline *deadline)
{
	if (deadline == &no_waiting)
		return EBUSY;
	if (!deadline)
		warn("thread %d waits for ever for %s, whose holder has ended or did not survive fork()",
		     gettid(), name_of_lock(lock).text);
	return wait_in_vain(deadline);
}

int wait_for_forker(struct lock *lock, const struct deadline *deadline)
{
	while (RTF_READ(lock->holder) == HOLDER_FORKER) {
		if (deadline == &no_waiting)
			return EBUSY;
		if (deadline && deadline_has_passed(deadline))
			return ETIMEDOUT;
		pause_briefly();
	}
	return 0;
}

void wait_in_cycle(struct lock *lock, unsigned int *pauses)
{
	if (++*pauses == STUCK_AFTER_MS)
		warn("deadlock: thread %d waits for %s, whose holder waits for that thread", gettid(),
		     name_of_lock(lock).text);
	pause_briefly();
}

/* Empty if it cannot be read. */
static struct name name_of_thread(pid_t tid)
{
	struct name line = { "" };
	char path[64];
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/comm", tid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd >= 0 && read(fd, line.text, sizeof(line.text) - 1) > 0)
		line.text[strcspn(line.text, "\n")] = 0;
	if (fd >= 0)
		close(fd);
	return line;
}

static bool goes_on_by_itself(int call)
{
#ifdef SYS_clock_nanosleep_time64
	if (call == SYS_clock_nanosleep_time64)
		return true;
#endif
	/* After a stop, a sleep goes on under another number. */
	return call == -1 || call == SYS_clock_nanosleep || call == SYS_restart_syscall;
}

static bool has_pcp_id(struct shadow *shadow, uint32_t id)
{
	return !shadow->is_cond && shadow->built &&
	       ((struct rtf_pcp *)&shadow->lock.mutex.state)->id == id;
}

/*
 * PCP assumes that holders do not sleep. One that waits for the very thread that its
 * ceiling blocks cannot be told from one that waits for anything else, except by time. A
 * period counts against it if it has gone to sleep anew, or sleeps until something happens.
 */
void judge_pcp_holder(struct lock *wanted)
{
	static __thread struct {
		uint32_t thread, section, periods;
	} suspect __attribute__((tls_model("initial-exec")));
	const struct rtfutex_pcp_area *area = rtf_pcp_area();
	struct shadow *held;

	if (suspect.thread != area->blocker || suspect.section != area->blocker_section)
		suspect = (typeof(suspect)){ area->blocker, area->blocker_section, 0 };
	suspect.periods += area->blocker_sleeps || !goes_on_by_itself(area->blocker_call);
	if (suspect.periods < STUCK_AFTER_MS / PCP_PERIOD_MS)
		return;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
	shadows_lock();
	held = shadows_find(has_pcp_id, area->blocker_lock);
	refuse("thread %u (%s) sleeps while it holds %s, and for %d s PCP has kept thread %d (%s) from %s, which is free",
	       area->blocker, name_of_thread(area->blocker).text,
	       held ? name_of_lock(&held->lock).text : "a mutex of another process",
	       STUCK_AFTER_MS / 1000, gettid(), name_of_thread(gettid()).text,
	       name_of_lock(wanted).text);
}
