/* SPDX-License-Identifier: MIT */
/* What the kernel's scheduler does, from the best source that the user may open. */
#ifndef PRELOAD_SCHEDULE_H
#define PRELOAD_SCHEDULE_H

#include <stdbool.h>

#include "list.h"
#include "preload/journal.h"

/* The order is that of Sight in futexlab/results/diagnoses.py. */
enum sight {
	SEES_NOTHING,
	/* When the program's own threads come onto a CPU and leave it. */
	SEES_OWN_SWITCHES,
	/* All threads' switches and wake-ups, and the priorities that they run at. */
	SEES_ALL,
};

/* Of two at one time, the earlier in this list comes first. */
enum change_type {
	/* @tid leaves @cpu. */
	FALLS_ASLEEP, IS_PREEMPTED, DIES,
	IS_WOKEN, MIGRATES, RUNS,
	/* Three sources of a raised priority, each of which is 0 again afterwards. */
	INHERITS, IS_DONATED, IS_BOOSTED,
	/* From the journal. */
	IS_DESCRIBED,
	/* What happened on @cpu from here on was lost. */
	GOES_BLIND,
};

#define UNTOLD (-1)

struct change {
	uint64_t time;
	int32_t tid;
	uint16_t cpu;
	uint8_t type;
	int8_t priority;
	uint16_t start;
	bool chosen;
	char name[NAME_BYTES];
};

typedef LIST(struct change) changes_t;

struct source {
	bool (*is_filling)(void);
	/* Appends what has happened since the last call. */
	void (*drain)(changes_t *changes);
	void (*close)(void);
	enum sight sight;
};

/* tracepoints.c. Returns the folder of tracefs, or -1 with errno. */
int tracepoints_open(void);
/* Those that this kernel has. Returns NULL after the last. */
const char *tracepoint(int index, unsigned int *id);
void tracepoint_decode(changes_t *changes, uint64_t time, int cpu, const void *record, size_t size);
/* The number after @key in a file of tracefs, or 0. */
unsigned long tracefs_number(int folder, const char *path, const char *key);

/* Each returns NULL, with errno, if it cannot be had. */
const struct source *perf_open_all(void);
const struct source *perf_open_own(void);
const struct source *ftrace_open(int tracefs);

#endif /* PRELOAD_SCHEDULE_H */
