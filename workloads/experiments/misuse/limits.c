// SPDX-License-Identifier: MIT
/* Running the kernel out of things: it must stop at the stated limits, and survive ENOMEM. */

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "bench/proc.h"
#include "misuse.h"

#define PCP_LOCKS (RTFUTEX_PCP_IDS - RTFUTEX_PCP_WORDS)

static const struct rtfutex_pcp_create pcp_attributes = { .form = RTFUTEX_PCP_BY_FAULT };
static const struct rtfutex_mp_create mp_attributes = { .form = RTFUTEX_MP_DU };

static long make_pcp_lock(int fd)
{
	return control(fd, RTFUTEX_PCP_IOC_CREATE, (uintptr_t)&pcp_attributes);
}

static long make_mp_lock(int fd)
{
	return control(fd, RTFUTEX_MP_IOC_CREATE, (uintptr_t)&mp_attributes);
}

static long make_mutex(int fd)
{
	return control(fd, RTFUTEX_UPRIO_IOC_MUTEX_CREATE, 0);
}

static long make_helper(int fd)
{
	static uint32_t conditions[2 * RTFUTEX_PICV_MAX_DOMAIN_HELPERS], used;

	(void)fd;
	return command(RTFUTEX_PICV_ADD_HELPER | FUTEX_PRIVATE_FLAG,
		       (uintptr_t)&conditions[used++], gettid(), 0, 0, 0);
}

static long hold_kco_lock(int fd)
{
	static struct rtfutex_fulock locks[2 * RTFUTEX_FULOCK_MAX_KCO_HELD];
	static int used;

	(void)fd;
	return command(RTFUTEX_FULOCK_LOCK | FUTEX_PRIVATE_FLAG, (uintptr_t)&locks[used++],
		       RTFUTEX_FULOCK_KCO, 0, 0, 0);
}

/* A mapping keeps each of these alive, where no limit on files or threads would count it. */
static long pin_domain(int unused)
{
	int fd = open_domain();

	(void)unused;
	if (fd < 0 || !has_family(fd, RTFUTEX_MP))
		return fd;
	map_family(fd, RTFUTEX_MP);
	return close(fd);
}

static long pin_thread(int fd)
{
	long cookie = control(fd, RTFUTEX_IOC_REGISTER, 0);

	if (cookie < 0)
		return cookie;
	map_family(fd, RTFUTEX_PCP);
	return control(fd, RTFUTEX_IOC_UNREGISTER, 0);
}

static void runs_out(const char *what, long (*make)(int fd), int fd, int limit, int error)
{
	long result = 0;
	int made = 0;

	while (made <= limit && (result = make(fd)) >= 0)
		made++;
	if (made != limit || result != -error)
		fl_fail("%s: the limit is %d, but after %d the result was %ld", what, limit, made,
			result);
}

static bool all_domains_are_freed(void)
{
	char count[32];

	return !strcmp(fl_read_file("/sys/kernel/debug/rtfutex/domains", count, sizeof(count)), "0\n");
}

void exhaustion(void)
{
	int fd, other;

	if (!FL_EVENTUALLY(all_domains_are_freed()))
		fl_fail("leak: the domains of earlier callers were never freed");
	become_nobody(0);
	fd = open_domain();
	other = open_domain();
	if (has_family(fd, RTFUTEX_PCP))
		runs_out("PCP locks", make_pcp_lock, fd, PCP_LOCKS, EAGAIN);
	if (has_family(fd, RTFUTEX_MP))
		runs_out("MPCP and FMLP+ locks", make_mp_lock, fd, RTFUTEX_MP_IDS, EAGAIN);
	if (has_family(fd, RTFUTEX_UPRIO)) {
		runs_out("in-kernel mutexes", make_mutex, fd, RTFUTEX_UPRIO_MAX_OBJECTS, EAGAIN);
		runs_out("a user's in-kernel mutexes", make_mutex, other,
			 RTFUTEX_MAX_USER_OBJECTS - RTFUTEX_UPRIO_MAX_OBJECTS, EAGAIN);
	}
	runs_out("a user's domains", pin_domain, fd, RTFUTEX_MAX_USER_DOMAINS - 2, EAGAIN);

	control(fd, RTFUTEX_IOC_REGISTER, 0);
	if (has_family(fd, RTFUTEX_PICV))
		runs_out("helpers", make_helper, fd, RTFUTEX_PICV_MAX_DOMAIN_HELPERS, ENOSPC);
	if (has_family(fd, RTFUTEX_FUSYN))
		runs_out("KCO fulocks", hold_kco_lock, fd, RTFUTEX_FULOCK_MAX_KCO_HELD, EAGAIN);
	/* No other family's mapping keeps a thread. */
	if (!has_family(fd, RTFUTEX_PCP))
		return;
	map_family(fd, RTFUTEX_PCP);
	control(fd, RTFUTEX_IOC_UNREGISTER, 0);
	runs_out("a user's threads", pin_thread, fd, RTFUTEX_MAX_USER_THREADS - 1, EAGAIN);
}

static long error_of_mapping(int fd, int family, void **at)
{
	at[family] = map_family(fd, family);
	return at[family] ? 0 : -errno;
}

static long error_of(long result)
{
	return result < 0 ? result : 0;
}

static long allocate_for(int family, int fd, void **maps)
{
	static uint32_t condition;
	long mutex;

	if (!has_family(fd, family))
		return 0;
	switch (family) {
	case RTFUTEX_CORE:
	case RTFUTEX_PCP:
		return error_of_mapping(fd, family, maps);
	case RTFUTEX_MP:
		return error_of_mapping(fd, family, maps) ?: error_of(make_mp_lock(fd));
	case RTFUTEX_UPRIO:
		return control(fd, RTFUTEX_UPRIO_IOC_ENTER, 0) ?: error_of_mapping(fd, family, maps) ?:
		       error_of(mutex = make_mutex(fd)) ?:
		       error_of(control(fd, RTFUTEX_UPRIO_IOC_COND_CREATE, mutex));
	case RTFUTEX_PICV:
		return command(RTFUTEX_PICV_ADD_HELPER | FUTEX_PRIVATE_FLAG, (uintptr_t)&condition,
			       gettid(), 0, 0, 0);
	}
	return 0;
}

/* Every call that allocates. Returns the first error. */
static long allocate_everything(int fd, void **maps)
{
	long err = error_of(fd) ?: error_of(control(fd, RTFUTEX_IOC_REGISTER, 0));

	for (int family = 0; !err && family < RTFUTEX_FAMILIES; family++)
		err = allocate_for(family, fd, maps);
	return err;
}

/* The first allocation fails, then the second, and so on until there are no more. */
void failing_allocations(void)
{
	unsigned int failures = 0;
	bool injected = true;

	become_nobody(ALLOWED_PRIO);
	fl_become(10, 1);
	for (unsigned int nth = 1; injected; nth++) {
		void *maps[RTFUTEX_FAMILIES] = { 0 };
		int faults = fl_faults_arm_nth(nth), fd = open_domain();
		long result = allocate_everything(fd, maps);

		injected = fl_faults_disarm(faults);
		if (result && (result != -ENOMEM || !injected))
			fl_fail("with allocation %u failing, a call gave \"%s\"", nth, strerror(-result));
		failures += !!result;

		control(fd, RTFUTEX_IOC_UNREGISTER, 0);
		for (int family = 0; family < RTFUTEX_FAMILIES; family++)
			if (maps[family])
				munmap(maps[family], mapping_size(family));
		close(fd);
		/* Lets the kernel free the domain, which counts against us until then. */
		fl_sleep(20 * FL_MS);
	}
	if (!failures)
		fl_fail("no allocation could be made to fail");
	fl_record_count("misuse", "set-ups that ran out of memory", failures);
}
