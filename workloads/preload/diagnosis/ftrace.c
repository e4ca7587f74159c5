// SPDX-License-Identifier: MIT
/* The schedule from an ftrace instance, for kernels without perf events, as our ARM ones are. */

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "schedule.h"

#define INSTANCE	"instances/futexlab"
#define BUFFER_KIB	4096
#define LARGEST_PAGE	65536

/* As events/header_event describes them. */
#define LONGEST_INLINE	28
#define PADDING		29
#define TIME_EXTEND	30
#define TIME_STAMP	31
#define TYPE_BITS	5
#define DELTA_BITS	27
#define SIZE_MASK	((1 << 30) - 1)

struct buffer {
	int cpu, fd, stats;
	unsigned long dropped;
	uint64_t latest;
};

static LIST(struct buffer) buffers;
static int root, instance, keeper;
static size_t data_offset;

static bool set(const char *path, const char *value)
{
	int fd = openat(instance, path, O_WRONLY | O_CLOEXEC);
	bool done = fd >= 0 && write(fd, value, strlen(value)) > 0;

	if (fd >= 0)
		close(fd);
	return done;
}

static unsigned long statistic(const struct buffer *buffer, const char *key)
{
	return tracefs_number(buffer->stats, "stats", key);
}

/* One CPU at a time, since reading the statistics costs the program time too. */
static bool is_filling(void)
{
	static size_t turn;

	return statistic(&buffers.at[turn++ % buffers.count], "bytes:") > BUFFER_KIB * 1024 / 3;
}

static void decode_page(changes_t *changes, struct buffer *buffer, const uint32_t *page)
{
	const uint32_t *at = page + data_offset / 4, *end = at + (page[2] & SIZE_MASK) / 4;
	uint64_t time = page[0] | (uint64_t)page[1] << 32;

	while (at < end) {
		uint32_t type = *at % (1 << TYPE_BITS), delta = *at >> TYPE_BITS;
		uint32_t words = type && type <= LONGEST_INLINE ? type : at[1] / 4;

		if (type == PADDING && !delta)
			break;
		if (type >= TIME_EXTEND) {
			time = (type == TIME_STAMP ? 0 : time) + ((uint64_t)at[1] << DELTA_BITS) + delta;
			at += 2;
			continue;
		}
		time += delta;
		if (type != PADDING)
			tracepoint_decode(changes, time, buffer->cpu, at + 1 + !type, (words - !type) * 4);
		at += 1 + words;
	}
	buffer->latest = time;
}

static void drain(changes_t *changes)
{
	static uint32_t page[LARGEST_PAGE / 4];

	EACH(buffer, buffers) {
		/* No more than it holds, or our own switches could keep us reading. */
		int pages = BUFFER_KIB * 1024 / getpagesize() * 9 / 8;
		uint64_t before = buffer->latest;
		unsigned long dropped;

		while (pages-- && read(buffer->fd, page, getpagesize()) > 0)
			decode_page(changes, buffer, page);
		dropped = statistic(buffer, "dropped events:");
		/* It does not tell from when on, and room is made while we read. */
		if (dropped != buffer->dropped)
			*APPEND(*changes) = (struct change){ before + 1, .cpu = buffer->cpu,
							     .type = GOES_BLIND };
		buffer->dropped = dropped;
	}
}

static void close_all(void)
{
	int saved = errno;

	EACH(buffer, buffers) {
		close(buffer->fd);
		close(buffer->stats);
	}
	close(keeper);
	close(instance);
	unlinkat(root, INSTANCE, AT_REMOVEDIR);
	errno = saved;
}

static bool set_up(void)
{
	char text[80];
	unsigned int id;

	/* If we are killed, its closing stops the tracing and frees the buffers. */
	keeper = openat(instance, "free_buffer", O_WRONLY | O_CLOEXEC);
	snprintf(text, sizeof(text), "%d", BUFFER_KIB);
	if (keeper < 0 || !set("options/disable_on_free", "1") || !set("options/overwrite", "0") ||
	    !set("trace_clock", "mono") || !set("buffer_size_kb", text))
		return false;
	for (int cpu = 0; cpu < get_nprocs_conf(); cpu++) {
		struct buffer buffer = { .cpu = cpu };

		snprintf(text, sizeof(text), "per_cpu/cpu%d", cpu);
		buffer.stats = openat(instance, text, O_PATH | O_CLOEXEC);
		buffer.fd = openat(buffer.stats, "trace_pipe_raw", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
		if (buffer.fd >= 0)
			*APPEND(buffers) = buffer;
	}
	for (int i = 0; tracepoint(i, &id); i++) {
		snprintf(text, sizeof(text), "events/%s/enable", tracepoint(i, &id));
		if (!set(text, "1"))
			return false;
	}
	data_offset = tracefs_number(root, "events/header_page", "char data;\toffset:");
	return buffers.count && data_offset;
}

const struct source *ftrace_open(int tracefs)
{
	static const struct source source = { is_filling, drain, close_all, SEES_ALL };

	root = tracefs;
	/* A run that was killed has left its folder. One that is in use cannot be removed. */
	unlinkat(root, INSTANCE, AT_REMOVEDIR);
	if (mkdirat(root, INSTANCE, 0700))
		return NULL;
	instance = openat(root, INSTANCE, O_PATH | O_CLOEXEC);
	if (set_up())
		return &source;
	close_all();
	return NULL;
}
