// SPDX-License-Identifier: MIT

#include "bench/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define STAT_STATE	3
#define STAT_PRIORITY	18

char *fl_read_file(const char *path, char *text, size_t size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	size_t length = 0;
	ssize_t more;

	if (fd >= 0) {
		/* A file in /proc gives about a page at a time. */
		while ((more = read(fd, text + length, size - 1 - length)) > 0)
			length += more;
		close(fd);
	}
	text[length] = '\0';
	return text;
}

int fl_write_file(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_TRUNC | O_CLOEXEC), err;

	if (fd < 0)
		return errno;
	err = write(fd, text, strlen(text)) < 0 ? errno : 0;
	close(fd);
	return err;
}

/*
 * A write stops the server. If it has stopped already, because its CPU was idle for
 * a while, Linux 6.12 takes its bandwidth away twice and warns. So write from that
 * CPU: a normal thread keeps the server going.
 */
int fl_write_fair_server(const char *path, const char *text)
{
	const char *folder = strstr(path, "/cpu");
	cpu_set_t before, its_cpu;
	int cpu, err;

	if (!folder || sscanf(folder, "/cpu%d", &cpu) != 1)
		return EINVAL;
	CPU_ZERO(&its_cpu);
	CPU_SET(cpu, &its_cpu);
	if (sched_getaffinity(0, sizeof(before), &before) ||
	    sched_setaffinity(0, sizeof(its_cpu), &its_cpu))
		return errno;
	err = fl_write_file(path, text);
	return sched_setaffinity(0, sizeof(before), &before) ? errno : err;
}

/* Field @number of the thread's stat file, counted as in proc(5), or "" if it is gone. */
static const char *stat_field(pid_t tid, int number, char *line, size_t size)
{
	char path[64], *field;

	snprintf(path, sizeof(path), "/proc/%d/task/%d/stat", tid, tid);
	/* Field 2 is the name, in brackets. It may hold anything. */
	field = strrchr(fl_read_file(path, line, size), ')');
	for (int i = 2; field && i < number; i++)
		field = strchr(field + 1, ' ');
	return field ? field + 1 : "";
}

bool fl_asleep(pid_t tid)
{
	char line[512];

	return *stat_field(tid, STAT_STATE, line, sizeof(line)) == 'S';
}

int fl_effective_prio(pid_t tid)
{
	char line[512];
	int shown = atoi(stat_field(tid, STAT_PRIORITY, line, sizeof(line)));

	return shown < 0 ? -shown - 1 : 0;
}
