// SPDX-License-Identifier: MIT

#include "watch.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/record.h"
#include "bench/task.h"
#include "qemu-plugin/marks.h"

/* Each mapping that can be executed is a table, named after its file. */
static void record_code(void)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	char line[512];

	if (!maps)
		fl_fail("cannot read /proc/self/maps");
	while (fgets(line, sizeof(line), maps)) {
		char rights[5], path[sizeof(line)] = "[anonymous]";
		uint64_t start, end, offset;

		if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %*s %[^\n]", &start,
			   &end, rights, &offset, path) < 4)
			fl_fail("cannot understand /proc/self/maps");
		/* These two pages are the kernel's, on ARMv7 and on x86-64. */
		if (rights[2] == 'x' && strcmp(path, "[vectors]") && strcmp(path, "[vsyscall]"))
			fl_record_rows("code", path, "start,end,offset",
				       (int64_t[]){ start, end, offset }, 1);
	}
	fclose(maps);
}

void watch_begin(void)
{
	const char *plugin = getenv("FUTEXLAB_PLUGIN");

	if (!plugin || strcmp(plugin, "1"))
		fl_unsupported("%s", plugin ?: "needs the emulator's plugin, which `futexlab eval` loads");
	record_code();
	fl_mark(FL_MARK_JOB);
}

uint32_t watch(struct timing (*operation)(void *lock), void *lock)
{
	struct timing timing;

	fl_mark(FL_MARK_ON);
	timing = operation(lock);
	fl_mark(FL_MARK_OFF);
	FL_MUST(timing.err);
	return timing.end - timing.start;
}

void watch_record(const char *case_name, const struct round *rounds, size_t count)
{
	fl_record_rows(case_name, "rounds", "kept,ticks", (const int64_t *)rounds, count);
}
