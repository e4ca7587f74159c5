/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * The interface that all families of real-time futexes share.
 *
 * One open file of /dev/rtfutex is a domain: the threads that registered
 * through it, in any number of processes, and their locks. Set-up goes through
 * ioctl() and mmap() on that file. Slow paths are futex() commands 64 to 127;
 * they fail with ENXIO for a thread that has not registered. Timeouts are
 * absolute, on CLOCK_MONOTONIC unless FUTEX_CLOCK_REALTIME is given.
 *
 * Each family has a number. It selects the family's ioctls, its mapping and its
 * area in the thread page.
 */
#ifndef _UAPI_LINUX_RTFUTEX_H
#define _UAPI_LINUX_RTFUTEX_H

#include <linux/ioctl.h>
#include <linux/types.h>

/* Each version has all that the earlier ones had. */
#define RTFUTEX_ABI_VERSION	3

/*					   futex commands */
#define RTFUTEX_CORE		0	/*  64 to  67 */
#define RTFUTEX_PCP		1	/*  68 to  71 */
#define RTFUTEX_MP		2	/*  72 to  75 */
#define RTFUTEX_UPRIO		3	/*  76 to  87 */
#define RTFUTEX_DETFUTEX	4	/*  88 to  97 */
#define RTFUTEX_FUSYN		5	/*  98 to 111 */
#define RTFUTEX_PICV		6	/* 112 to 117 */
#define RTFUTEX_FAMILIES	8

/* For the families in a user's folder, with @n from 0 to 7. Each has one futex command. */
#define RTFUTEX_OWN_FAMILY(n)		(RTFUTEX_FAMILIES + (n))
#define RTFUTEX_OWN_COMMAND(family)	(120 + (family) - RTFUTEX_FAMILIES)
#define RTFUTEX_MAX_FAMILIES		16

#define RTFUTEX_FIRST_CMD	64
#define RTFUTEX_NR_CMDS		64

/* Give up a lazy priority that the scheduler has seen. Keeps the caller's queue position. */
#define RTFUTEX_PREEMPT		64

#define RTFUTEX_IOC_TYPE		0xbf
#define RTFUTEX_IOC_NR(family, n)	((family) * 16 + (n))
#define RTFUTEX_IO(family, n)		_IO(RTFUTEX_IOC_TYPE, RTFUTEX_IOC_NR(family, n))
#define RTFUTEX_IOW(family, n, type)	_IOW(RTFUTEX_IOC_TYPE, RTFUTEX_IOC_NR(family, n), type)
#define RTFUTEX_IOWR(family, n, type)	_IOWR(RTFUTEX_IOC_TYPE, RTFUTEX_IOC_NR(family, n), type)

/* Returns RTFUTEX_ABI_VERSION. */
#define RTFUTEX_IOC_VERSION	RTFUTEX_IO(RTFUTEX_CORE, 0)
/* Returns a mask with one bit for each family in this kernel. */
#define RTFUTEX_IOC_FAMILIES	RTFUTEX_IO(RTFUTEX_CORE, 1)
/* Joins the calling thread to the domain and returns its cookie. EBUSY if it is in one. */
#define RTFUTEX_IOC_REGISTER	RTFUTEX_IO(RTFUTEX_CORE, 2)
/* Leaves the domain, exactly as exit and exec do. */
#define RTFUTEX_IOC_UNREGISTER	RTFUTEX_IO(RTFUTEX_CORE, 3)
/* Returns a positive number that tells this domain from others. */
#define RTFUTEX_IOC_DOMAIN_ID	RTFUTEX_IO(RTFUTEX_CORE, 4)
/*
 * Ends a revocation. The caller keeps its cookie and the locks that it holds, and must open
 * the others again. EINVAL unless it is pinned and SCHED_FIFO, or if it has taken a PCP lock
 * to another CPU. EBUSY inside an MPCP or FMLP+ lock or a PCP unlock, or among several
 * PCP holders.
 */
#define RTFUTEX_IOC_RENEW	RTFUTEX_IO(RTFUTEX_CORE, 5)

/*
 * For a lock that lives in the kernel: a flag in its form, or the argument of its creation.
 * The lock is destroyed once its creator's process has ended or called exec.
 */
#define RTFUTEX_UNTIL_EXIT	0x100

/* The core's mapping is the calling thread's page. It is not inherited by fork(). */
#define RTFUTEX_MMAP_SHIFT		20
#define RTFUTEX_MMAP_OFFSET(family)	((family) << RTFUTEX_MMAP_SHIFT)

#define RTFUTEX_MAX_THREADS	8192

/*
 * For each user without CAP_SYS_RESOURCE, over all domains; beyond them, EAGAIN.
 * A domain or thread counts until it is freed, shortly after its last mapping goes.
 */
#define RTFUTEX_MAX_USER_DOMAINS	128
#define RTFUTEX_MAX_USER_THREADS	8192
#define RTFUTEX_MAX_USER_OBJECTS	65536	/* in-kernel mutexes and condition variables */

/*
 * A cookie names a thread within its domain. It is never 0, and comes round
 * again only after 2^30 registrations. Lock words keep flags in the top bits.
 */
#define RTFUTEX_COOKIE_MASK	0x3fffffffU

/* SCHED_FIFO levels. 99 belongs to the threads that propagate priorities. */
#define RTFUTEX_PRIO_APP_MAX	97
#define RTFUTEX_PRIO_BOOST	98

#define RTFUTEX_AREA_SIZE	512

/* Area 0 of the thread page. The kernel writes all but the last field, and relies on none. */
struct rtfutex_core_area {
	__u32 cookie;
	/* Set once the thread has lost its lazy variants by changing CPU, policy or priority. */
	__u32 revoked;
	/* What the kernel did for this thread. The counts wrap. */
	__u32 calls;		/* futex commands */
	__u32 waits;		/* times it had to wait */
	__u32 wakes;		/* threads that it woke */
	__u32 deferred;		/* deferred preemptions that it let happen */
	/* If set, the thread's exit unmaps its own pages, after the last code that could use them. */
	__u32 unmap_at_exit;
};

/* The area of @family in the thread page at @page. */
#define RTFUTEX_AREA(page, family) ((void *)((char *)(page) + (family) * RTFUTEX_AREA_SIZE))

/* The areas of users' families are smaller, and make up the second half of the core's. */
#define RTFUTEX_OWN_AREA_SIZE	32
#define RTFUTEX_OWN_AREA(page, family) ((void *)((char *)(page) + (family) * RTFUTEX_OWN_AREA_SIZE))

#endif /* _UAPI_LINUX_RTFUTEX_H */
