// SPDX-License-Identifier: MIT
/* The bare system calls. */

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "misuse.h"

#define NOBODY 65534

void become_nobody(int rtprio_limit)
{
	const struct rlimit limit = { rtprio_limit, rtprio_limit };

	fl_become(0, FL_ANY_CPU);
	if (setrlimit(RLIMIT_RTPRIO, &limit) || setgid(NOBODY) || setuid(NOBODY))
		fl_fail("cannot drop privileges");
	/* Or its own files in /proc would be root's. */
	prctl(PR_SET_DUMPABLE, 1);
}

int open_domain(void)
{
	int fd = open("/dev/rtfutex", O_RDWR);

	return fd < 0 ? -errno : fd;
}

long control(int fd, unsigned long request, uintptr_t arg)
{
	long result = ioctl(fd, request, arg);

	return result < 0 ? -errno : result;
}

bool has_family(int fd, unsigned int family)
{
	long families = control(fd, RTFUTEX_IOC_FAMILIES, 0);

	FL_MUST(families < 0 ? -families : 0);
	return families & 1L << family;
}

long command(int op, uintptr_t uaddr, uint32_t val, uintptr_t fourth, uintptr_t uaddr2,
	     uint32_t val3)
{
	long result = syscall(SYS_futex, uaddr, op, val, fourth, uaddr2, val3);

	return result < 0 ? -errno : result;
}

/* Asks the kernel, which reads a deadline first. For a thread that is not registered. */
bool takes_deadline(int cmd)
{
	return command(cmd, 0, 0, 1, 0, 0) == -EFAULT;
}

unsigned long request_of(unsigned int number)
{
	if (number == _IOC_NR(RTFUTEX_PCP_IOC_CREATE))
		return RTFUTEX_PCP_IOC_CREATE;
	if (number == _IOC_NR(RTFUTEX_MP_IOC_CREATE))
		return RTFUTEX_MP_IOC_CREATE;
	return _IO(RTFUTEX_IOC_TYPE, number);
}

size_t mapping_size(int family)
{
	return family == RTFUTEX_UPRIO ? RTFUTEX_UPRIO_TABLE_SIZE : (size_t)getpagesize();
}

void *map_family(int fd, int family)
{
	void *at = mmap(NULL, mapping_size(family), PROT_READ | PROT_WRITE, MAP_SHARED, fd,
			RTFUTEX_MMAP_OFFSET(family));

	return at == MAP_FAILED ? NULL : at;
}

bool has_ended(pid_t child, int *status)
{
	return waitpid(child, status, WNOHANG) == child;
}

void run_apart(const char *name, void (*part)(void))
{
	pid_t child = fl_stress_fork();
	int status;

	if (!child) {
		part();
		_exit(0);
	}
	waitpid(child, &status, 0);
	if (status)
		fl_fail("%s: ended with status %#x", name, status);
}
