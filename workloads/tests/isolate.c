// SPDX-License-Identifier: MIT

#include "tests/isolate.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* Shared with the check's processes. The first of them to report wins. */
static struct {
	bool claimed;
	pid_t check;
	struct result result;
} *verdict;

static _Noreturn void conclude(enum outcome outcome, const char *detail)
{
	if (__atomic_test_and_set(&verdict->claimed, __ATOMIC_SEQ_CST))
		for (;;)
			pause();

	snprintf(verdict->result.detail, sizeof(verdict->result.detail), "%s", detail);
	verdict->result.outcome = outcome;
	kill(verdict->check, SIGKILL);
	_exit(1);
}

void check_violated(const char *format, ...)
{
	char detail[sizeof(verdict->result.detail)];
	va_list args;

	va_start(args, format);
	vsnprintf(detail, sizeof(detail), format, args);
	va_end(args);
	conclude(VIOLATED, detail);
}

void check_skip(const char *reason)
{
	conclude(SKIPPED, reason);
}

pid_t check_fork(void)
{
	pid_t parent = getpid(), child = fork();

	FL_MUST(child < 0 ? errno : 0);
	if (!child && (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent))
		_exit(1);
	return child;
}

uint64_t check_timeout(void)
{
	/* Counted time does not pass while the emulator waits for the host. Other time does. */
	return fl_takes_turns() ? 1 * FL_S : 10 * FL_S;
}

/* Returns false if @child had to be killed. */
static bool wait_for(pid_t child, uint64_t limit, int *status)
{
	uint64_t give_up = fl_now() + limit;
	bool in_time = true;
	sigset_t exits;

	sigemptyset(&exits);
	sigaddset(&exits, SIGCHLD);
	sigprocmask(SIG_BLOCK, &exits, NULL);

	while (waitpid(child, status, WNOHANG) != child) {
		uint64_t now = fl_now();
		struct timespec left = fl_timespec(give_up - now);

		if (now >= give_up) {
			in_time = false;
			kill(child, SIGKILL);
			waitpid(child, status, 0);
			break;
		}
		sigtimedwait(&exits, NULL, &left);
	}
	sigprocmask(SIG_UNBLOCK, &exits, NULL);
	return in_time;
}

void run_isolated(const struct check *check, enum rtf_variant variant, struct result *result)
{
	uint64_t limit = (check->extended ? 30 : 6) * check_timeout();
	int status;
	pid_t child;

	*result = (struct result){ .outcome = BROKEN };
	if (check->cpus > fl_cpus()) {
		result->outcome = SKIPPED;
		snprintf(result->detail, sizeof(result->detail), "needs %d CPUs", check->cpus);
		return;
	}
	verdict = verdict ?: fl_alloc_shared(sizeof(*verdict));
	memset(verdict, 0, sizeof(*verdict));

	child = check_fork();
	if (!child) {
		verdict->check = getpid();
		fl_become(CHECK_PRIO, 0);
		check->run(variant);
		_exit(0);
	}

	if (!wait_for(child, limit, &status))
		snprintf(result->detail, sizeof(result->detail), "hung for %d s", (int)(limit / FL_S));
	else if (verdict->result.outcome != HELD)
		*result = verdict->result;
	else if (WIFSIGNALED(status))
		snprintf(result->detail, sizeof(result->detail), "%s", strsignal(WTERMSIG(status)));
	else if (WEXITSTATUS(status) || verdict->claimed)
		strcpy(result->detail, "its set-up failed");
	else
		result->outcome = HELD;
}

bool variant_is_available(enum rtf_variant variant)
{
	pid_t child = check_fork();
	int status;

	if (!child)
		_exit(rtf_variant_available(variant));
	waitpid(child, &status, 0);
	if (!WIFEXITED(status))
		fl_fail("asking for %s crashed", rtf_variant_name(variant));
	if (WEXITSTATUS(status) && WEXITSTATUS(status) != ENOTSUP)
		fl_fail("cannot open /dev/rtfutex: %s", strerror(WEXITSTATUS(status)));
	return !WEXITSTATUS(status);
}
