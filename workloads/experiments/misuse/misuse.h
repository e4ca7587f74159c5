/* SPDX-License-Identifier: MIT */
/*
 * fl-misuse calls the kernel's interface wrongly, as an unprivileged user and
 * without the library. Each part runs in a process of its own and ends the job
 * if the kernel gives way.
 */
#ifndef FL_MISUSE_H
#define FL_MISUSE_H

#include <linux/futex.h>
#include <linux/time_types.h>
#include <rtfutex.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "bench/record.h"
#include "bench/stress.h"
#include "bench/task.h"

/* The caller's RLIMIT_RTPRIO. It is above interrupt threads, whose priority it could inherit. */
#define ALLOWED_PRIO	60
#define LAST_CMD	(RTFUTEX_FIRST_CMD + RTFUTEX_NR_CMDS - 1)
#define NR_IOCTLS	(16 * RTFUTEX_FAMILIES)

/* What command() takes, whichever size the C library's time_t has. */
typedef struct __kernel_old_timespec deadline_t;

/* calls.c. Calls return their result or a negated error number. */
void become_nobody(int rtprio_limit);
int open_domain(void);
/* Not every series of Linux has every family. */
bool has_family(int fd, unsigned int family);
long control(int fd, unsigned long request, uintptr_t arg);
/* @fourth is the deadline for commands that take one, and val2 for the others. */
long command(int op, uintptr_t uaddr, uint32_t val, uintptr_t fourth, uintptr_t uaddr2,
	     uint32_t val3);
bool takes_deadline(int cmd);
/* The full request for the ioctl with @number. */
unsigned long request_of(unsigned int number);
/* @family's mapping, at the size that it has, or NULL. */
size_t mapping_size(int family);
void *map_family(int fd, int family);
bool has_ended(pid_t child, int *status);
/* Run @part in a child, and wait until it is gone. */
void run_apart(const char *name, void (*part)(void));

/* refusals.c */
void wrong_arguments(void);
void missing_rights(void);

/* limits.c */
void exhaustion(void);
void failing_allocations(void);

/* bystanders.c. Other users' threads that hold, and wait for, a lock of each variant. */
struct bystanders {
	int count;
	struct bystander {
		enum rtf_variant variant;
		pid_t pid, waiter;
		uint32_t cookie;
		int holder_prio, waiter_prio;
		bool released, waiter_got_it;
	} each[RTF_NUMBERS];
};

/* Every bystander has its lock at this private address, and so have the fuzzers. */
extern rtf_mutex_t *common_address;

struct bystanders *bystanders_start(void);
void bystanders_check(const struct bystanders *all);
void bystanders_finish(struct bystanders *all);

/* fuzz.c */
#define FUZZERS 4

struct fuzz {
	const struct bystanders *bystanders;
	/* Of the fuzzers. */
	int rtprio_limit;
	pid_t tids[FUZZERS];
	uint32_t calls, accepted[RTFUTEX_NR_CMDS], writes;
};

_Noreturn void run_fuzzers(struct fuzz *fuzz);

/* watch.c */
void random_calls(uint64_t length);

#endif /* FL_MISUSE_H */
