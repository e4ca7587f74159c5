/* SPDX-License-Identifier: MIT */
/*
 * Measures single operations of one pinned thread, without the time that the
 * thread spent off its CPU:
 *
 *	fl_meter_arm(&meter);
 *	start = fl_counter();
 *	operation();
 *	reading = fl_meter_read(&meter, start, fl_counter());
 *
 * With the probe started for RTFUTEX_PROBE_SWITCHES, that time comes from the
 * kernel's timestamps of each switch. A stock kernel offers only the thread's CPU
 * time, which is coarser. An operation must end within 2^31 counts.
 */
#ifndef FL_METER_H
#define FL_METER_H

#include <stdbool.h>
#include <stdint.h>

#include "bench/trace.h"

struct fl_reading {
	uint32_t cost;
	bool switched;	/* the thread left its CPU */
	bool slept;	/* and did so to wait */
	bool foreign;	/* the cost includes another emulated CPU's turn */
	bool lost;	/* the kernel's timestamps were overwritten: there is no cost */
	struct fl_window window;	/* only in a traced job */
};

/* Two operations as one sample. */
static inline struct fl_reading fl_reading_sum(struct fl_reading first, struct fl_reading second)
{
	return (struct fl_reading){
		.cost = first.cost + second.cost,
		.foreign = first.foreign || second.foreign,
		.lost = first.lost || second.lost,
		.window = { first.window.began, second.window.ended },
	};
}

struct fl_meter {
	int cpu;
	uint32_t tid;
	bool probed;
	/* As they were when it was armed. */
	uint64_t trace_time;
	uint32_t head;
	uint64_t marks;
	long sleeps, preemptions;
	uint64_t cpu_time;
	/* What reading the CPU time twice costs. */
	uint64_t cpu_time_cost;
};

/* For the calling thread. @probed says whether the probe is recording switches. */
void fl_meter_init(struct fl_meter *meter, bool probed);
void fl_meter_arm(struct fl_meter *meter);
struct fl_reading fl_meter_read(struct fl_meter *meter, uint32_t start, uint32_t end);

#endif /* FL_METER_H */
