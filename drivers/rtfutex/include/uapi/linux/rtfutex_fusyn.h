/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * Fulocks and fuqueues, after Perez-Gonzalez's fusyn.
 *
 * Both are named by the address of a word, like futexes, but within one domain.
 * A fulock's word is
 *
 *	0			free: lock it by swapping in your cookie
 *	a cookie		held: its owner unlocks it by swapping in 0
 *	... | KERNEL		there may be waiters, so ask the kernel
 *	... | DEAD		an owner died, and nobody has healed it
 *	NOT_RECOVERABLE		given up for good
 *
 * While the kernel tracks a fulock's owner it only writes the word, and only
 * RTFUTEX_FULOCK_QUERY tells the truth.
 *
 * With RTFUTEX_FULOCK_ASYM an owner that has read its bare cookie in the word may
 * unlock by storing 0 there. It must then read "marked" in its own page, in that
 * order but with no barrier, and call RTFUTEX_FULOCK_STORED if it is set. So the
 * kernel does read the word of such a fulock, and takes any change for an unlock.
 */
#ifndef _UAPI_LINUX_RTFUTEX_FUSYN_H
#define _UAPI_LINUX_RTFUTEX_FUSYN_H

#include <linux/types.h>

#define RTFUTEX_FULOCK_WORD_KERNEL		0x80000000U
#define RTFUTEX_FULOCK_WORD_DEAD		0x40000000U
#define RTFUTEX_FULOCK_WORD_NOT_RECOVERABLE	0xffffffffU

struct rtfutex_fulock {
	__u32 word;
	__u32 ceiling;		/* a SCHED_FIFO level; read only with RTFUTEX_FULOCK_PP */
} __attribute__((aligned(8)));

/* A fulock's kind. Every command takes it as val, and all users must agree on it. */
#define RTFUTEX_FULOCK_PI	0x1	/* the owner inherits from the waiters */
#define RTFUTEX_FULOCK_PP	0x2	/* the owner runs at the ceiling; needs KCO, excludes PI */
#define RTFUTEX_FULOCK_KCO	0x4	/* kernel-controlled ownership: no fast path */
#define RTFUTEX_FULOCK_ASYM	0x8	/* a plain store may unlock it; goes with PI alone */

/* fusyn's area of the thread page. The kernel only writes it. */
struct rtfutex_fusyn_area {
	/* Set while a waiter depends on a KERNEL bit that a plain store of this thread could erase. */
	__u32 marked;
};

/* LOCK takes a deadline. With EOWNERDEAD from either, the caller is the owner. */
#define RTFUTEX_FULOCK_LOCK		98
#define RTFUTEX_FULOCK_TRYLOCK		99
/* val3 is an unlock mode. */
#define RTFUTEX_FULOCK_UNLOCK		100
/* For the owner: declare it healthy again, or give it up and fail every waiter. */
#define RTFUTEX_FULOCK_HEAL		101
#define RTFUTEX_FULOCK_ABANDON		102
/* Fills in the struct rtfutex_fulock_state at uaddr2. */
#define RTFUTEX_FULOCK_QUERY		103
/* The ceiling in user memory has changed: apply it to the present owner too. */
#define RTFUTEX_FULOCK_NEW_CEILING	104
/*
 * The caller found "marked" set after such a store. val is RTFUTEX_FULOCK_ASYM. It takes no
 * address, since the fulock may have been freed, and it cannot fail.
 */
#define RTFUTEX_FULOCK_STORED		107

/* Sleeps if the word is val, else fails with EAGAIN. Takes a deadline. */
#define RTFUTEX_FUQUEUE_WAIT		105
/* Wakes up to val waiters, most urgent first, and returns how many. val3 holds flags. */
#define RTFUTEX_FUQUEUE_WAKE		106

/* In the same step add 2 to the word, and clear its lowest bit if nobody is left waiting. */
#define RTFUTEX_FUQUEUE_ADVANCE		0x1

#define RTFUTEX_FULOCK_AUTO		0	/* serialized if the first waiter is real-time */
#define RTFUTEX_FULOCK_SERIALIZED	1	/* make the first waiter the owner */
#define RTFUTEX_FULOCK_PARALLEL		2	/* free it, and wake the first waiter to compete */

#define RTFUTEX_FULOCK_HEALTHY		0
#define RTFUTEX_FULOCK_OWNER_DIED	1
#define RTFUTEX_FULOCK_NOT_RECOVERABLE	2

struct rtfutex_fulock_state {
	__u32 health;
	__u32 locked;
	__s32 owner;		/* a thread ID; 0 if none, or outside the caller's PID namespace */
	__u32 waiters;
	__u32 ceiling;
	__u32 reserved[3];
};

/* Waiting behind a longer chain of owners fails with EDEADLK, as it does for an rt_mutex. */
#define RTFUTEX_FULOCK_MAX_CHAIN	1024
/* A thread that holds this many KCO fulocks gets EAGAIN for the next. */
#define RTFUTEX_FULOCK_MAX_KCO_HELD	64

#endif /* _UAPI_LINUX_RTFUTEX_FUSYN_H */
