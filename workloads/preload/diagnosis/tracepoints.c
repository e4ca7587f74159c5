// SPDX-License-Identifier: MIT
/* The scheduler's tracepoints. Their layouts differ between kernels, and tracefs tells them. */

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <unistd.h>

#include "schedule.h"

#define TEXT_BYTES	4096
#define KERNEL_RT_LEVELS 100
#define STATES		0xff
#define DEAD_STATES	0x30

enum field { TID, PRIO, CPU, NAME, STATE, NEXT_TID, NEXT_PRIO, NEXT_NAME, FIELDS };

static struct tracepoint {
	const char *name;
	enum change_type type;
	const char *fields[FIELDS];
	unsigned int id, offsets[FIELDS], size;
} tracepoints[] = {
	{ .name = "sched/sched_switch", IS_PREEMPTED,
	  { "prev_pid;", "prev_prio;", NULL, "prev_comm[", "prev_state;",
	    "next_pid;", "next_prio;", "next_comm[" } },
	{ .name = "sched/sched_wakeup", IS_WOKEN, { "pid;", "prio;", "target_cpu;" } },
	{ .name = "sched/sched_wakeup_new", IS_WOKEN, { "pid;", "prio;", "target_cpu;" } },
	{ .name = "sched/sched_migrate_task", MIGRATES, { "pid;", NULL, "dest_cpu;" } },
	{ .name = "sched/sched_pi_setprio", INHERITS, { "pid;", "newprio;" } },
	{ .name = "rtfutex/rtfutex_donate", IS_DONATED, { "tid;", "prio;" } },
	{ .name = "rtfutex/rtfutex_boost", IS_BOOSTED, { "tid;", "prio;" } },
};

#define TRACEPOINTS ((int)(sizeof(tracepoints) / sizeof(*tracepoints)))

static bool read_text(int folder, const char *path, char text[TEXT_BYTES])
{
	int fd = openat(folder, path, O_RDONLY | O_CLOEXEC);
	ssize_t size = fd < 0 ? -1 : read(fd, text, TEXT_BYTES - 1);

	if (fd >= 0)
		close(fd);
	text[size > 0 ? size : 0] = '\0';
	return size > 0;
}

static unsigned long number_after(const char *text, const char *key)
{
	const char *found = text ? strstr(text, key) : NULL;

	return found ? strtoul(found + strlen(key), NULL, 10) : 0;
}

unsigned long tracefs_number(int folder, const char *path, const char *key)
{
	char text[TEXT_BYTES];

	read_text(folder, path, text);
	return number_after(text, key);
}

static bool learn(int tracefs, struct tracepoint *point)
{
	char text[TEXT_BYTES], word[64];

	snprintf(word, sizeof(word), "events/%s/format", point->name);
	if (!read_text(tracefs, word, text))
		return false;
	for (int field = 0; field < FIELDS; field++) {
		unsigned int end;

		if (!point->fields[field])
			continue;
		snprintf(word, sizeof(word), " %s", point->fields[field]);
		point->offsets[field] = number_after(strstr(text, word), "offset:");
		end = point->offsets[field] + number_after(strstr(text, word), "size:");
		point->size = end > point->size ? end : point->size;
		if (!point->offsets[field]) {
			errno = EPROTO;
			return false;
		}
	}
	point->id = number_after(text, "ID:");
	return true;
}

/* Where it is not mounted, a mount that is attached nowhere ends with this process. */
static int open_tracefs(void)
{
	int folder = open("/sys/kernel/tracing", O_PATH | O_CLOEXEC), context;

	if (folder >= 0 && !faccessat(folder, "events", X_OK, 0))
		return folder;
	context = fsopen("tracefs", FSOPEN_CLOEXEC);
	if (context < 0 || fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		return -1;
	return fsmount(context, FSMOUNT_CLOEXEC, 0);
}

int tracepoints_open(void)
{
	int tracefs = open_tracefs();

	for (int i = 0; tracefs >= 0 && i < TRACEPOINTS; i++)
		if (!learn(tracefs, &tracepoints[i]) && tracepoints[i].type < IS_DONATED)
			return -1;
	return tracefs;
}

const char *tracepoint(int index, unsigned int *id)
{
	if (index >= TRACEPOINTS || !tracepoints[index].id)
		return NULL;
	*id = tracepoints[index].id;
	return tracepoints[index].name;
}

/* All architectures here are little-endian, so this reads the low half of a long too. */
static int32_t number(const struct tracepoint *point, const char *record, enum field field)
{
	int32_t value;

	memcpy(&value, record + point->offsets[field], sizeof(value));
	return value;
}

static int8_t level(int prio)
{
	return prio < 0 ? DEADLINE_PRIORITY : prio < KERNEL_RT_LEVELS ? KERNEL_RT_LEVELS - 1 - prio : 0;
}

static void decode(changes_t *changes, struct change change, const struct tracepoint *point,
		   const char *record)
{
	change.type = point->type;
	change.tid = number(point, record, TID);
	change.priority = point->fields[PRIO] ? number(point, record, PRIO) : UNTOLD;
	if (point->fields[PRIO] && point->type < IS_DONATED)
		change.priority = level(number(point, record, PRIO));
	if (point->fields[CPU])
		change.cpu = number(point, record, CPU);
	if (point->type == IS_PREEMPTED) {
		int state = number(point, record, STATE) & STATES;

		change.type = !state ? IS_PREEMPTED : state & DEAD_STATES ? DIES : FALLS_ASLEEP;
		memcpy(change.name, record + point->offsets[NAME], NAME_BYTES - 1);
		*APPEND(*changes) = change;
		change.type = RUNS;
		change.tid = number(point, record, NEXT_TID);
		change.priority = level(number(point, record, NEXT_PRIO));
		memcpy(change.name, record + point->offsets[NEXT_NAME], NAME_BYTES - 1);
	}
	*APPEND(*changes) = change;
}

void tracepoint_decode(changes_t *changes, uint64_t time, int cpu, const void *record, size_t size)
{
	uint16_t id;

	memcpy(&id, record, sizeof(id));
	for (const struct tracepoint *point = tracepoints; point < tracepoints + TRACEPOINTS; point++)
		if (point->id && point->id == id && size >= point->size)
			decode(changes, (struct change){ .time = time, .cpu = cpu }, point, record);
}
