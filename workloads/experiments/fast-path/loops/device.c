// SPDX-License-Identifier: MIT
/*
 * A stand-in for /dev/rtfutex, for one thread with one lock. These definitions take the place
 * of the C library's in librtfutex.so and the preloadable library, which run unchanged.
 *
 * It gives ordinary memory for each mapping, and writes into the thread's page what the kernel
 * would for a thread that has opened the lock and is never preempted. It has no slow path.
 */

#include <fcntl.h>
#include <rtfutex.h>
#include <stdarg.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define COOKIE		1
#define DOMAIN_ID	1
#define LOCK_ID		0
#define SLOT		1
#define BASE_PRIO	1

static int device = -1;
static void *thread_page;

static void *area_of(unsigned int family)
{
	return RTFUTEX_AREA(thread_page, family);
}

static int register_thread(void)
{
	struct rtfutex_detfutex_area *detfutex;
	struct rtfutex_core_area *core;

	if (thread_page) {
		errno = EBUSY;
		return -1;
	}
	thread_page = mmap(NULL, getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED, device,
			   RTFUTEX_MMAP_OFFSET(RTFUTEX_CORE));
	if (thread_page == MAP_FAILED)
		return -1;
	core = area_of(RTFUTEX_CORE);
	core->cookie = COOKIE;
	detfutex = area_of(RTFUTEX_DETFUTEX);
	detfutex->tid = gettid();
	return COOKIE;
}

static int open_pcp(void)
{
	struct rtfutex_pcp_area *area = area_of(RTFUTEX_PCP);

	area->held[RTFUTEX_PCP_WORD(LOCK_ID)] |= RTFUTEX_PCP_ADMITTED;
	area->fast[RTFUTEX_PCP_WORD(LOCK_ID)] |= RTFUTEX_PCP_MASK(LOCK_ID);
	return 0;
}

static int open_mp(void)
{
	struct rtfutex_mp_area *area = area_of(RTFUTEX_MP);

	area->fast[LOCK_ID / 32] |= 1U << LOCK_ID % 32;
	return 0;
}

static int enter_uprio(void)
{
	struct rtfutex_uprio_area *area = area_of(RTFUTEX_UPRIO);

	area->slot = SLOT;
	area->base_prio = BASE_PRIO;
	area->max_prio = RTFUTEX_PRIO_APP_MAX;
	return 0;
}

static int answer(unsigned long request)
{
	switch (request) {
	case RTFUTEX_IOC_VERSION:
		return RTFUTEX_ABI_VERSION;
	case RTFUTEX_IOC_FAMILIES:
		return (1 << RTFUTEX_MAX_FAMILIES) - 1;
	case RTFUTEX_IOC_DOMAIN_ID:
		return DOMAIN_ID;
	case RTFUTEX_IOC_REGISTER:
		return register_thread();
	case RTFUTEX_PCP_IOC_CREATE:
	case RTFUTEX_MP_IOC_CREATE:
		return LOCK_ID;
	case RTFUTEX_PCP_IOC_OPEN:
		return open_pcp();
	case RTFUTEX_MP_IOC_OPEN:
		return open_mp();
	case RTFUTEX_UPRIO_IOC_ENTER:
		return enter_uprio();
	default:
		/* Such as those of a user's own family, whose area stays blank. */
		return 0;
	}
}

int ioctl(int fd, unsigned long request, ...)
{
	va_list args;
	void *arg;

	va_start(args, request);
	arg = va_arg(args, void *);
	va_end(args);
	return fd == device ? answer(request) : syscall(SYS_ioctl, fd, request, arg);
}

/* A sparse file in memory has room at every family's offset, so mmap() needs no stand-in. */
static int open_device(void)
{
	device = memfd_create("rtfutex", MFD_CLOEXEC);
	if (device < 0 || ftruncate(device, RTFUTEX_MMAP_OFFSET(RTFUTEX_MAX_FAMILIES)))
		return -1;
	return device;
}

int open(const char *path, int flags, ...)
{
	va_list args;
	mode_t mode;

	if (!strcmp(path, "/dev/rtfutex"))
		return open_device();
	va_start(args, flags);
	mode = va_arg(args, mode_t);
	va_end(args);
	return openat(AT_FDCWD, path, flags, mode);
}
