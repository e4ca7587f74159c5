// SPDX-License-Identifier: MIT
/* The futex system call, with a 64-bit time on every architecture. */

#include <linux/futex.h>
#include <linux/time_types.h>

#include "arch.h"

__thread bool rtf_realtime __attribute__((tls_model("initial-exec")));

long rtf_futex(void *uaddr, int op, uint32_t val, uint32_t val2, void *uaddr2, uint32_t val3)
{
	return futex(uaddr, op, val, val2, uaddr2, val3);
}

long rtf_futex_timed(void *uaddr, int op, uint32_t val, const struct timespec *deadline,
		     void *uaddr2, uint32_t val3)
{
	struct __kernel_timespec wide;

	if (!deadline)
		return futex(uaddr, op, val, 0, uaddr2, val3);

	/* The kernel calls a time before its epoch invalid. To a caller it has just passed. */
	wide.tv_sec = deadline->tv_sec < 0 ? 0 : deadline->tv_sec;
	wide.tv_nsec = deadline->tv_nsec;
	/* FUTEX_WAIT's time is relative, and has no clock. */
	if (rtf_realtime && op != FUTEX_WAIT_PRIVATE)
		op |= FUTEX_CLOCK_REALTIME;
	return futex(uaddr, op, val, (uintptr_t)&wide, uaddr2, val3);
}

int rtf_preempt(void)
{
	futex(NULL, RTFUTEX_PREEMPT, 0, 0, NULL, 0);
	return 0;
}
