// SPDX-License-Identifier: MIT

#include "bench/probe.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "bench/clock.h"
#include "bench/record.h"

#define DEVICE "/dev/rtfutex-probe"

#ifdef FL_COUNTER_PMU
#define SAME_COUNTER true
#else
#define SAME_COUNTER false	/* the kernel's timestamps would be in another unit */
#endif

static struct rtfutex_probe_header stand_in;
struct rtfutex_probe_header *fl_probe = &stand_in;

static uint32_t order;
static bool marking;

bool fl_probe_try_start(uint32_t flags, uint64_t events)
{
	struct rtfutex_probe_start start = { .flags = flags, .order = 6 };
	int fd, rings;
	void *buffer;

	if (!SAME_COUNTER)
		return false;
	fd = open(DEVICE, O_RDWR | O_CLOEXEC);
	if (fd < 0 && errno == ENOENT && !fl_takes_turns())
		return false;
	if (fd < 0)
		fl_fail("cannot open " DEVICE ": %s", strerror(errno));

	if (fl_takes_turns())
		start.flags |= RTFUTEX_PROBE_TURNS;
	while (1ULL << start.order < events && start.order < RTFUTEX_PROBE_MAX_ORDER)
		start.order++;
	rings = ioctl(fd, RTFUTEX_PROBE_IOC_START, &start);
	if (rings < 0 && errno == EOPNOTSUPP)
		fl_unsupported("needs the probe's hooks, which this series or flavour of Linux lacks");
	if (rings < 0 && errno == ERANGE && !fl_takes_turns())
		fl_unsupported("the probe has rings for %d CPUs, and this kernel allows for more: "
			       "boot it with nr_cpus=%d", RTFUTEX_PROBE_MAX_CPUS, RTFUTEX_PROBE_MAX_CPUS);
	if (rings < 0)
		fl_fail("cannot start the kernel's probe: %s", strerror(errno));

	buffer = mmap(NULL,
		      RTFUTEX_PROBE_RINGS_OFFSET + (rings * sizeof(struct rtfutex_event) << start.order),
		      PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (buffer == MAP_FAILED)
		fl_fail("cannot map the kernel's probe: %s", strerror(errno));
	close(fd);

	fl_probe = buffer;
	order = start.order;
	marking = fl_takes_turns();
	/* Take the fault of the first store now. */
	*(volatile __u8 *)fl_probe->pad = 0;
	return true;
}

void fl_probe_start(uint32_t flags, uint64_t events)
{
	if (!fl_probe_try_start(flags, events))
		fl_unsupported("needs the kernel's probe, " DEVICE);
}

uint32_t fl_probe_size(void)
{
	return 1U << order;
}

const struct rtfutex_event *fl_probe_event(int cpu, uint32_t index)
{
	const struct rtfutex_event *rings = (void *)((char *)fl_probe + RTFUTEX_PROBE_RINGS_OFFSET);

	return &rings[((size_t)cpu << order) + (index & (fl_probe_size() - 1))];
}

void fl_mark_turn(int cpu)
{
	/* A plain increment, if interrupted, would undo the marks that were made meanwhile. */
	if (marking)
		__atomic_fetch_add(&fl_probe->marks.of_cpu[cpu], 1, __ATOMIC_RELAXED);
}

void fl_bound_turns(uint32_t ns)
{
	int fd;

	if (!fl_takes_turns())
		return;
	/* The bound lasts as long as the file, which stays open. */
	fd = open(DEVICE, O_RDWR | O_CLOEXEC);
	if (fd < 0)
		fl_fail("cannot open " DEVICE " to bound the CPUs' turns: %s", strerror(errno));
	if (ioctl(fd, RTFUTEX_PROBE_IOC_BOUND_TURNS, &ns) >= 0)
		return;
	if (errno == ENOTTY)
		fl_unsupported("this kernel's probe cannot bound the CPUs' turns: rebuild the image");
	fl_fail("cannot bound the CPUs' turns to %u ns: %s", ns, strerror(errno));
}
