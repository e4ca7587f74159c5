/* SPDX-License-Identifier: MIT */
/* The kernel's probe: its event rings and turn marks. See <linux/rtfutex_probe.h>. */
#ifndef FL_PROBE_H
#define FL_PROBE_H

#include <linux/rtfutex_probe.h>
#include <stdbool.h>
#include <stdint.h>

/* Never NULL: without the probe it is a stand-in whose marks stay 0. */
extern struct rtfutex_probe_header *fl_probe;

/*
 * Start the probe with RTFUTEX_PROBE_* @flags and rings of at least @events. Turn
 * marks are added where CPUs take turns. Returns false on a kernel without it.
 * It runs until the process ends; children of fork() share it.
 */
bool fl_probe_try_start(uint32_t flags, uint64_t events);

/* The same, but ends the job as unsupported. */
void fl_probe_start(uint32_t flags, uint64_t events);

/* @cpu is the kernel's number for it, as from sched_getcpu(). */
static inline uint32_t fl_probe_head(int cpu)
{
	return __atomic_load_n(&fl_probe->ring[cpu].head, __ATOMIC_ACQUIRE);
}

/* Event number @index of @cpu. It is overwritten once the head is fl_probe_size() past it. */
const struct rtfutex_event *fl_probe_event(int cpu, uint32_t index);
uint32_t fl_probe_size(void);

/* Show that @cpu is running. Busy loops do this at least once in each turn. */
void fl_mark_turn(int cpu);

/*
 * Where CPUs take turns, none runs for much more than @ns while another has work, until the
 * process ends. Does nothing elsewhere. It covers every process, and leaves the probe free
 * to be started. Children of fork() keep it up too; exec() gives it up, like exit().
 */
void fl_bound_turns(uint32_t ns);

/* The marks in @all of every CPU but @cpu. */
static inline uint64_t fl_foreign_marks(uint64_t all, int cpu)
{
	return all & ~(0xffffULL << 16 * (cpu % RTFUTEX_PROBE_MAX_TURN_CPUS));
}

static inline uint64_t fl_marks(void)
{
	return *(volatile __u64 *)&fl_probe->marks.all;
}

#endif /* FL_PROBE_H */
