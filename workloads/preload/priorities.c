// SPDX-License-Identifier: MIT
/*
 * The priorities and names that the program gives its threads, for the journal. The C library's
 * own calls do not come by here, so its ceilings never pass for a thread's own priority.
 */

#include <unistd.h>

#include "preload.h"

int priority_of(pid_t tid)
{
	struct sched_param param = { 0 };

	sched_getparam(tid, &param);
	if (!param.sched_priority && (sched_getscheduler(tid) & ~SCHED_RESET_ON_FORK) == SCHED_DEADLINE)
		return DEADLINE_PRIORITY;
	return param.sched_priority;
}

/* The kernel names a thread's CPU clock after its ID. */
static pid_t tid_of(pthread_t thread)
{
	clockid_t clock;

	return pthread_getcpuclockid(thread, &clock) ? 0 : ~(clock >> 3);
}

/*
 * Before the change, since a thread that lowers itself may not run again for long. If the
 * change fails, the priority that the thread still has follows.
 */
#define ANNOUNCED(thread, priority, change) ({ \
	pid_t tid = (start(), INSPECTING ? (thread) : 0); \
	int result, saved; \
	\
	if (tid) \
		journal_thread(tid, priority, ""); \
	result = (change); \
	saved = errno; \
	if (tid && result) \
		journal_thread(tid, priority_of(tid), ""); \
	errno = saved; \
	result; \
})

/* The C library answers NULL with an error, although its header forbids it. */
static int level_in(const struct sched_param *param)
{
	return RTF_READ(param) ? param->sched_priority : -1;
}

int pthread_setschedparam(pthread_t thread, int policy, const struct sched_param *param)
{
	return ANNOUNCED(tid_of(thread), level_in(param), glibc.setschedparam(thread, policy, param));
}

int pthread_setschedprio(pthread_t thread, int priority)
{
	return ANNOUNCED(tid_of(thread), priority, glibc.setschedprio(thread, priority));
}

int sched_setscheduler(pid_t pid, int policy, const struct sched_param *param)
{
	return ANNOUNCED(pid ?: gettid(), level_in(param),
			 glibc.sched_setscheduler(pid, policy, param));
}

int sched_setparam(pid_t pid, const struct sched_param *param)
{
	return ANNOUNCED(pid ?: gettid(), level_in(param), glibc.sched_setparam(pid, param));
}

int pthread_setname_np(pthread_t thread, const char *name)
{
	int err;

	start();
	err = glibc.setname_np(thread, name);
	if (!err && INSPECTING && tid_of(thread))
		journal_thread(tid_of(thread), -1, name);
	return err;
}
