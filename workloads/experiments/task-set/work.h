/* SPDX-License-Identifier: MIT */
/*
 * Busy work that remembers when it was done. Neither preemption nor an interrupt shortens it.
 * An emulated CPU counts instructions. A real one's speed varies, so it adds up the
 * gaps between readings of the clock, less those that are too long to be its own.
 */
#ifndef TASK_SET_WORK_H
#define TASK_SET_WORK_H

#include <stddef.h>
#include <stdint.h>

/* Work that no other worker of the CPU came between. Times are in ns. */
struct stretch {
	uint64_t start, work_before;
	const struct stretch *previous;
};

/* Shared by the workers of one CPU. */
struct work_log {
	struct worker *volatile last;
	struct stretch *stretches;
	size_t used, room;
};

struct worker {
	struct work_log *log;
	uint64_t work;
	size_t count;
	const struct stretch *latest, **in_order;
};

/* Once, from a real-time thread. */
void calibrate_work(void);

void work_for(struct worker *worker, uint64_t ns);

/* How long @ns of work take now, for a thread that is no worker. */
uint64_t time_work(uint64_t ns);

/* How much of its work lies before @time. It must have finished. */
uint64_t work_before(struct worker *worker, uint64_t time);

#endif /* TASK_SET_WORK_H */
