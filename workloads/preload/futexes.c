// SPDX-License-Identifier: MIT
/*
 * Futexes that the program calls itself, as C++'s semaphores, latches, futures and atomic
 * waits do. Only their sleeps and wake-ups come by here, so no holder is known.
 */

#include <dlfcn.h>
#include <linux/futex.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "preload.h"

/* ARM's 64-bit arguments can take up a seventh. */
#define ARGUMENTS 7

/* An allocator may call this before start() could run. */
static long pass_on(long number, const long *a)
{
	static long (*next)(long, ...);

	if (!RTF_READ(next))
		RTF_WRITE(next, dlsym(RTLD_NEXT, "syscall"));
	return next(number, a[0], a[1], a[2], a[3], a[4], a[5], a[6]);
}

#define TAKE_ARGUMENTS(arguments, last) do { \
	va_list list; \
	\
	va_start(list, last); \
	for (int i = 0; i < ARGUMENTS; i++) \
		(arguments)[i] = va_arg(list, long); \
	va_end(list); \
} while (0)

static bool is_futex(long number)
{
#ifdef SYS_futex_time64
	if (number == SYS_futex_time64)
		return true;
#endif
	return number == SYS_futex;
}

static long record_futex(long number, const long *arguments, struct call call)
{
	uint64_t key = private_key((void *)arguments[0]);
	int command = arguments[1] & FUTEX_CMD_MASK;
	long result;

	if (command == FUTEX_WAKE || command == FUTEX_WAKE_BITSET)
		journal_signal(key, call, (int)arguments[2] != 1);
	if (command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET)
		return pass_on(number, arguments);
	journal_wait_begins(key, FUTEX, place_of(call, key), NO_RELOCK);
	result = pass_on(number, arguments);
	journal_wait_ends(record_now(), !result);
	return result;
}

long syscall(long number, ...)
{
	long arguments[ARGUMENTS];

	TAKE_ARGUMENTS(arguments, number);
	if (!is_futex(number) || !session)
		return pass_on(number, arguments);
	if (!RTF_READ(session->unreplaced))
		RTF_WRITE(session->unreplaced, 1);
	/* A thread that has no desk yet may be in the allocator, which getting one can call. */
	return self.desk ? record_futex(number, arguments, THIS_CALL) : pass_on(number, arguments);
}

/* The linker sends this library's own calls here. */
__attribute__((visibility("hidden"))) long __wrap_syscall(long number, ...);
long __wrap_syscall(long number, ...)
{
	long arguments[ARGUMENTS];

	TAKE_ARGUMENTS(arguments, number);
	return pass_on(number, arguments);
}
