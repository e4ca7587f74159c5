// SPDX-License-Identifier: MIT
/* An uncontended pair makes no system call. The kernel is the judge: seccomp kills at one. */

#include <linux/seccomp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/check.h"

/* Above the interrupt threads: an unlock must call the kernel if it has held one back. */
#define PRIO	80
#define PAIRS	1000

struct progress {
	int pairs, refusal;
};

static _Noreturn void lock_under_seccomp(rtf_mutex_t *mutex, struct progress *progress)
{
	fl_become(PRIO, 0);
	FL_MUST(rtf_mutex_open(mutex));

	/* Only read, write and exit are left. */
	if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT))
		progress->refusal = errno;
	while (progress->pairs < PAIRS && !rtf_mutex_lock(mutex) && !rtf_mutex_unlock(mutex))
		progress->pairs++;
	for (;;)
		syscall(SYS_exit, 0);
}

static void expect_no_system_call(enum rtf_variant variant, uint32_t flags)
{
	struct progress *progress = fl_alloc_shared(sizeof(*progress));
	rtf_mutex_t *mutex = check_mutex(variant, flags, PRIO + 1);
	pid_t child = check_fork();
	int status;

	if (!child)
		lock_under_seccomp(mutex, progress);
	/* Stay away meanwhile: waking up here would be a reason to enter the kernel. */
	waitpid(child, &status, 0);

	if (progress->refusal)
		check_skip("strict seccomp is not available here");
	EXPECT(!WIFSIGNALED(status) || WTERMSIG(status) != SIGKILL,
	       "made a system call after %d pairs", progress->pairs);
	FL_MUST(status || progress->pairs < PAIRS ? ECHILD : 0);
}

CHECK(no_system_call_when_uncontended, .traits = RTF_FAST_PATH,
      .controls = "prio-protect pcp mpcp-new fmlp-new")
{
	expect_no_system_call(variant, RTF_SHARED);
	expect_no_system_call(variant, 0);
}
