/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * Deterministic futexes, after Zuepke and Kaiser.
 *
 * A futex is an aligned 32-bit word. With FUTEX_PRIVATE_FLAG it belongs to the
 * calling process. Without it the futex is shared, across domains too; the word
 * must then be writable, and the caller must have had CAP_IPC_LOCK or no
 * limit on locked memory when it registered (else EPERM).
 *
 * Every command may fail with EAGAIN if a word keeps changing or its page keeps
 * going away. Nothing has happened then, and the caller tries again.
 */
#ifndef _UAPI_LINUX_RTFUTEX_DETFUTEX_H
#define _UAPI_LINUX_RTFUTEX_DETFUTEX_H

#include <linux/rtfutex.h>
#include <linux/rtfutex_probe.h>

/* A mutex's word is 0, or its owner's thread ID and perhaps this bit. */
#define RTFUTEX_DETFUTEX_WAITERS	0x80000000U
#define RTFUTEX_DETFUTEX_TID_MASK	0x3fffffffU

/* Take the mutex at uaddr, or wait until it is handed over. Has a timeout. */
#define RTFUTEX_DETFUTEX_LOCK		88
/* Hand the mutex at uaddr to its first waiter, or free it. */
#define RTFUTEX_DETFUTEX_UNLOCK		89
/*
 * Wait if the word at uaddr is val, else EAGAIN. Has a timeout. Returns
 * RTFUTEX_DETFUTEX_OWNER if the caller was requeued and then handed that mutex,
 * and 0 after any other wake or requeue. uaddr2 is NULL, or the mutex that the
 * caller expects: the kernel passes it on if the caller is being killed.
 */
#define RTFUTEX_DETFUTEX_WAIT		90
/* These return how many threads they took from the futex at uaddr. */
#define RTFUTEX_DETFUTEX_WAKE_ONE	91
#define RTFUTEX_DETFUTEX_WAKE_ALL	92
/* The threads go on to wait for the mutex at uaddr2. If it is free, the first gets it. */
#define RTFUTEX_DETFUTEX_REQUEUE_ONE	93
#define RTFUTEX_DETFUTEX_REQUEUE_ALL	94

#define RTFUTEX_DETFUTEX_OWNER		1

/* This family's area in the thread page. The kernel writes it and never relies on it. */
struct rtfutex_detfutex_area {
	__u32 tid;
	__u32 may_share;
};

/*
 * For measurements; needs CAP_PERFMON, or the probe running for the same user. The
 * argument is the address of a private futex. Returns a number that two of Linux's
 * own futexes have in common exactly if they are in one hash bucket. That holds across
 * processes, also if they have hash tables of their own.
 */
#define RTFUTEX_DETFUTEX_IOC_BUCKET	RTFUTEX_IO(RTFUTEX_DETFUTEX, 0)
/* The same for a shared futex. */
#define RTFUTEX_DETFUTEX_IOC_SHARED_BUCKET	RTFUTEX_IO(RTFUTEX_DETFUTEX, 1)

/* Each hold of an address tree's lock, and of bucket locks in Linux's wake and requeue. */
#define RTFUTEX_SPAN_TREE_HOLD		RTFUTEX_SPAN(RTFUTEX_DETFUTEX, 0)
#define RTFUTEX_SPAN_BUCKET_HOLD	RTFUTEX_SPAN(RTFUTEX_DETFUTEX, 1)

#endif /* _UAPI_LINUX_RTFUTEX_DETFUTEX_H */
