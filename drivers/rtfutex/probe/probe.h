/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _RTFUTEX_PROBE_PRIVATE_H
#define _RTFUTEX_PROBE_PRIVATE_H

#include <linux/rtfutex.h>
#include <linux/rtfutex_probe.h>

#include "probe/compat.h"

/*
 * What differs by architecture. Each file in arch/ has:
 *
 *   rtfutex_has_counter()            whether there is a cycle counter
 *   rtfutex_start_counter()          sets this CPU's going, open to user space or not
 *   RTFUTEX_COUNTER_HAS_GATE         if it can be closed to user space
 *   rtfutex_cycles()                 reads it
 *   rtfutex_for_each_vector_event()  the tracepoints of interrupts that have no irq_handler_entry
 */
#if defined(CONFIG_ARM64)
#include "probe/arch/arm64.h"
#elif defined(CONFIG_ARM)
#include "probe/arch/arm.h"
#else
#include "probe/arch/x86.h"
#endif

/* counter.c */
extern bool rtfutex_counter_works;

/* events.c. The caller serialises these. */
int rtfutex_events_start(struct rtfutex_probe_header *buffer, u32 flags, u32 order);
void rtfutex_events_stop(void);

/* events.c. With interrupts off, whether or not the probe is running. */
void rtfutex_events_mark_turn(void);

/* turns.c */
struct file;
long rtfutex_turns_bound(struct file *file, u32 ns);
void rtfutex_turns_release(struct file *file);

#endif /* _RTFUTEX_PROBE_PRIVATE_H */
