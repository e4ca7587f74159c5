// SPDX-License-Identifier: MIT

#include "confine.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <linux/time_types.h>
#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "bench/clock.h"
#include "bench/record.h"

static int pipe_ends[2];

/* The filter knows our own two calls by these addresses, which no lock would pass. */
static struct __kernel_old_timespec reading;
static int last_call;

static _Noreturn void end_thread(int call)
{
	last_call = call;
	syscall(SYS_write, pipe_ends[1], &last_call, sizeof(last_call));
	for (;;)
		syscall(SYS_exit, 0);
}

static void on_system_call(int signal, siginfo_t *info, void *context)
{
	(void)signal;
	(void)context;
	end_thread(info->si_syscall);
}

void confinement_prepare(void)
{
	const struct sigaction action = { .sa_sigaction = on_system_call, .sa_flags = SA_SIGINFO };

	if (pipe(pipe_ends) || sigaction(SIGSYS, &action, NULL))
		fl_fail("cannot watch for system calls: %s", strerror(errno));
}

#define LOAD(field)		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define IF_EQUAL(value, yes, no) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (uint32_t)(value), yes, no)

void confine(void)
{
	struct sock_filter rules[] = {
		LOAD(nr),
		IF_EQUAL(SYS_exit, 5, 0),
		IF_EQUAL(SYS_clock_gettime, 1, 0),
		IF_EQUAL(SYS_write, 0, 4),
		LOAD(args[1]),
		IF_EQUAL((uintptr_t)&reading, 1, 0),
		IF_EQUAL((uintptr_t)&last_call, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP),
	};
	const struct sock_fprog filter = { sizeof(rules) / sizeof(*rules), rules };

	/* Without the flag some kernels turn off store speculation, which slows every lock. */
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &filter))
		fl_unsupported("without a seccomp filter (%s), a system call would go unnoticed",
			       strerror(errno));
}

uint64_t confined_cpu_ns(void)
{
	syscall(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, &reading);
	return reading.tv_sec * FL_S + reading.tv_nsec;
}

void confined_exit(void)
{
	end_thread(NO_SYSTEM_CALL);
}

int confinement_await(void)
{
	int call;

	if (read(pipe_ends[0], &call, sizeof(call)) != sizeof(call))
		fl_fail("cannot wait for the loop: %s", strerror(errno));
	return call;
}
