/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * /dev/rtfutex-probe: kernel timestamps for measurements.
 *
 * One user at a time opens it, starts it, and maps a header followed by one
 * ring of events for each possible CPU. Rings overwrite their oldest events.
 * Closing the file and its mapping stops the probe.
 *
 * Events name threads as the initial PID namespace does, so opening it in another gives EXDEV.
 */
#ifndef _UAPI_LINUX_RTFUTEX_PROBE_H
#define _UAPI_LINUX_RTFUTEX_PROBE_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define RTFUTEX_PROBE_SWITCHES	0x01	/* record context switches */
#define RTFUTEX_PROBE_PRIOS	0x02	/* record priority changes of registered threads */
#define RTFUTEX_PROBE_SCHED	0x04	/* time scheduling decisions, as span 0 */
#define RTFUTEX_PROBE_SPANS	0x08	/* time the sections that families mark */
#define RTFUTEX_PROBE_CLOCK	0x10	/* stamp events with CLOCK_MONOTONIC too */
#define RTFUTEX_PROBE_TURNS	0x20	/* keep turn marks */
#define RTFUTEX_PROBE_CALLS	0x40	/* record the start and end of futex() calls */
#define RTFUTEX_PROBE_ALL	0x7f

#define RTFUTEX_PROBE_MAX_CPUS		64
#define RTFUTEX_PROBE_MAX_TURN_CPUS	4
#define RTFUTEX_PROBE_MAX_ORDER		22
#define RTFUTEX_PROBE_RINGS_OFFSET	65536

struct rtfutex_probe_start {
	__u32 flags;
	__u32 order;		/* each ring holds 2^order events */
};

/*
 * Returns the number of rings. PRIOS, SCHED, SPANS and CALLS need CONFIG_RTFUTEX: EOPNOTSUPP.
 * Rings of more than an eighth of the machine's memory need CAP_SYS_RESOURCE: ENOMEM.
 */
#define RTFUTEX_PROBE_IOC_START	_IOW(0xbf, 0xf0, struct rtfutex_probe_start)

#define RTFUTEX_PROBE_MIN_TURN_NS	20000
#define RTFUTEX_PROBE_MAX_TURN_NS	1000000

/*
 * For emulated CPUs that take turns: until this file is closed, those that are not idle
 * run for this many nanoseconds each, in rotation. The others wait with interrupts off,
 * which would cripple parallel CPUs, so it needs CAP_SYS_ADMIN: EPERM. A length outside
 * the limits above gives EINVAL.
 *
 * It is independent of the rings, and several files may ask. Returns the length in force:
 * the shortest that was asked for since none was, but at least 512 readings of the clock.
 */
#define RTFUTEX_PROBE_IOC_BOUND_TURNS	_IOW(0xbf, 0xf1, __u32)

struct rtfutex_probe_header {
	/*
	 * Emulated CPUs take turns on one clock. Each bumps its own mark as it
	 * runs: the kernel at interrupts, context switches and idle, workloads
	 * in their busy loops. If another CPU's mark moved during a measurement,
	 * that CPU's instructions are in it.
	 */
	union {
		__u16 of_cpu[RTFUTEX_PROBE_MAX_TURN_CPUS];
		__u64 all;
	} marks;
	__u8 pad[120];
	struct {
		__u32 head;	/* events ever written; wraps */
		__u8 pad[124];
	} ring[RTFUTEX_PROBE_MAX_CPUS];
};

#define RTFUTEX_EVENT_SWITCH	1	/* a: thread that leaves, b: thread that runs at prio */
#define RTFUTEX_EVENT_PRIO	2	/* a: thread that now has prio */
#define RTFUTEX_EVENT_SPAN	3	/* a: which span, b: its cycles */
#define RTFUTEX_EVENT_CALL	4	/* a: thread that enters do_futex(), b: the operation */
#define RTFUTEX_EVENT_RETURN	5	/* a: thread that leaves it */

/* A call that does nothing. A few are recorded when the probe starts. */
#define RTFUTEX_CALL_EMPTY	0xffffffffU

#define RTFUTEX_EVENT_SLEPT	0x1	/* switch: the leaving thread is not runnable */
#define RTFUTEX_EVENT_FOREIGN	0x2	/* span: another CPU had a turn in it */
#define RTFUTEX_EVENT_SWITCHED	0x4	/* span: the thread was switched out in it */

/* Span 0 is a scheduling decision. A family's spans are numbered from 16 times its number. */
#define RTFUTEX_SPAN_SCHED	0
/* Two back-to-back readings. A few are recorded when the probe starts. */
#define RTFUTEX_SPAN_EMPTY	1
#define RTFUTEX_SPAN(family, n)	((family) * 16 + (n))

struct rtfutex_event {
	__u32 cycles;		/* this CPU's counter; wraps */
	__u8 kind;
	__u8 flags;
	__u8 prio;		/* a SCHED_FIFO level, or 0 */
	__u8 pad;
	__u32 a;
	__u32 b;
	__u64 marks;
	__u64 ns;		/* 0 without RTFUTEX_PROBE_CLOCK */
};

#endif /* _UAPI_LINUX_RTFUTEX_PROBE_H */
