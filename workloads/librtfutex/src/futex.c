// SPDX-License-Identifier: MIT
/* The futex system call, with a 64-bit time on every architecture. */

#include <linux/futex.h>
#include <linux/time_types.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "private.h"

#ifdef SYS_futex_time64
#define FUTEX_CALL SYS_futex_time64
#else
#define FUTEX_CALL SYS_futex
#endif

__thread bool rtf_realtime __attribute__((tls_model("initial-exec")));

/* Made directly where we measure, as glibc does for its own mutexes. */
RTF_INLINE long futex(void *uaddr, int op, uint32_t val, uintptr_t val2, void *uaddr2,
		      uint32_t val3)
{
#ifdef __aarch64__
	register long x0 __asm__("x0") = (long)uaddr;
	register long x1 __asm__("x1") = op;
	register long x2 __asm__("x2") = val;
	register long x3 __asm__("x3") = (long)val2;
	register long x4 __asm__("x4") = (long)uaddr2;
	register long x5 __asm__("x5") = val3;
	register long x8 __asm__("x8") = FUTEX_CALL;

	__asm__ volatile("svc 0" : "+r"(x0)
			 : "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5), "r"(x8) : "memory");
	return x0;
#elif defined(__x86_64__)
	register long r10 __asm__("r10") = (long)val2;
	register long r8 __asm__("r8") = (long)uaddr2;
	register long r9 __asm__("r9") = val3;
	long result = FUTEX_CALL;

	__asm__ volatile("syscall" : "+a"(result)
			 : "D"(uaddr), "S"((long)op), "d"((long)val), "r"(r10), "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	return result;
#else
	int saved = errno;
	long result = syscall(FUTEX_CALL, uaddr, op, val, val2, uaddr2, val3);

	if (result < 0) {
		result = -errno;
		errno = saved;
	}
	return result;
#endif
}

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
