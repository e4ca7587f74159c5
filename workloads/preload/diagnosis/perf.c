// SPDX-License-Identifier: MIT
/* The schedule from perf events, which leave nothing behind however this process ends. */

#include <errno.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <time.h>
#include <unistd.h>

#include "schedule.h"

#define MOST_BYTES	(4 << 20)
/* What a user may lock for each CPU by default. */
#define USERS_BYTES	(512 << 10)
#define LEAST_BYTES	(64 << 10)
#define RECORD_BYTES	256

struct ring {
	struct perf_event_mmap_page *page;
	int cpu;
	uint64_t latest;
};

static LIST(struct ring) rings;
static LIST(int) descriptors;

static uint64_t unread(const struct ring *ring)
{
	return __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE) - ring->page->data_tail;
}

static bool is_filling(void)
{
	EACH(ring, rings)
		if (unread(ring) > ring->page->data_size / 3)
			return true;
	return false;
}

static void copy_out(const struct ring *ring, uint64_t position, void *to, size_t size)
{
	const char *data = (char *)ring->page + ring->page->data_offset;
	size_t start = position % ring->page->data_size, room = ring->page->data_size - start;
	size_t first = size < room ? size : room;

	memcpy(to, data + start, first);
	memcpy((char *)to + first, data, size - first);
}

/* With the sample_type of attributes(). A switch has nothing after the time. */
struct record {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t time;
	uint32_t raw_size;
	char raw[RECORD_BYTES];
};

static void take(changes_t *changes, struct ring *ring, const struct record *record)
{
	uint16_t misc = record->header.misc;

	if (record->header.type == PERF_RECORD_SAMPLE)
		tracepoint_decode(changes, record->time, ring->cpu, record->raw, record->raw_size);
	else if (record->header.type != PERF_RECORD_SWITCH)
		return;
	else if ((int32_t)record->tid > 0)
		*APPEND(*changes) = (struct change){
			.time = record->time, .tid = record->tid, .cpu = ring->cpu, .priority = UNTOLD,
			.type = !(misc & PERF_RECORD_MISC_SWITCH_OUT) ? RUNS :
				misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? IS_PREEMPTED : FALLS_ASLEEP,
		};
	ring->latest = record->time;
}

static void drain(changes_t *changes)
{
	EACH(ring, rings) {
		uint64_t at = ring->page->data_tail, end = at + unread(ring);
		struct record record;

		for (; at < end; at += record.header.size) {
			copy_out(ring, at, &record.header, sizeof(record.header));
			if (record.header.size > sizeof(record))
				continue;
			copy_out(ring, at, &record, record.header.size);
			take(changes, ring, &record);
		}
		/* The kernel tells of a loss only with the next record, which may never come. */
		if (unread(ring) + sizeof(record) > ring->page->data_size)
			*APPEND(*changes) = (struct change){ ring->latest + 1, .cpu = ring->cpu,
							     .type = GOES_BLIND };
		__atomic_store_n(&ring->page->data_tail, end, __ATOMIC_RELEASE);
	}
}

static void close_all(void)
{
	int saved = errno;

	EACH(ring, rings)
		munmap(ring->page, ring->page->data_offset + ring->page->data_size);
	EACH(fd, descriptors)
		close(*fd);
	rings.count = descriptors.count = 0;
	errno = saved;
}

static struct perf_event_attr attributes(uint32_t type, uint64_t config)
{
	return (struct perf_event_attr){
		.type = type, .size = sizeof(struct perf_event_attr), .config = config,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_RAW,
		.sample_id_all = 1, .use_clockid = 1, .clockid = CLOCK_MONOTONIC,
		/* Nobody polls, so nobody need be woken. */
		.watermark = 1, .wakeup_watermark = MOST_BYTES,
	};
}

static int open_event(struct perf_event_attr *attr, pid_t pid, int cpu)
{
	int fd = syscall(SYS_perf_event_open, attr, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd >= 0)
		*APPEND(descriptors) = fd;
	return fd;
}

static bool map_ring(int fd, int cpu, size_t bytes)
{
	void *page = mmap(NULL, getpagesize() + bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (page != MAP_FAILED)
		*APPEND(rings) = (struct ring){ page, cpu, 0 };
	return page != MAP_FAILED;
}

static bool watch_all_on(int cpu, size_t bytes)
{
	unsigned int id;
	int first = -1;

	for (int i = 0; tracepoint(i, &id); i++) {
		struct perf_event_attr attr = attributes(PERF_TYPE_TRACEPOINT, id);
		int fd = open_event(&attr, -1, cpu);

		if (fd < 0 || (i ? ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, first) : !map_ring(fd, cpu, bytes)))
			return false;
		first = i ? first : fd;
	}
	return true;
}

static bool watch_own_on(int cpu, size_t bytes)
{
	struct perf_event_attr attr = attributes(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
	int fd;

	attr.context_switch = attr.inherit = attr.exclude_kernel = attr.exclude_hv = 1;
	fd = open_event(&attr, 0, cpu);
	return fd >= 0 && map_ring(fd, cpu, bytes);
}

static bool watch_each_cpu(bool (*watch)(int cpu, size_t bytes), size_t bytes)
{
	/* One that is offline has no events. */
	for (int cpu = 0; cpu < get_nprocs_conf(); cpu++)
		if (!watch(cpu, bytes) && errno != ENODEV)
			return false;
	return rings.count;
}

/* Many CPUs take many descriptors, but the program must find its own limit unchanged. */
static bool open_rings(bool (*watch)(int cpu, size_t bytes))
{
	static const size_t sizes[] = { MOST_BYTES, USERS_BYTES, LEAST_BYTES };
	struct rlimit files;
	bool done = false;

	getrlimit(RLIMIT_NOFILE, &files);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	for (size_t i = 0; !done && i < sizeof(sizes) / sizeof(*sizes); i++) {
		done = watch_each_cpu(watch, sizes[i]);
		if (!done)
			close_all();
	}
	setrlimit(RLIMIT_NOFILE, &files);
	return done;
}

const struct source *perf_open_all(void)
{
	static const struct source source = { is_filling, drain, close_all, SEES_ALL };

	return open_rings(watch_all_on) ? &source : NULL;
}

const struct source *perf_open_own(void)
{
	static const struct source source = { is_filling, drain, close_all, SEES_OWN_SWITCHES };

	return open_rings(watch_own_on) ? &source : NULL;
}
