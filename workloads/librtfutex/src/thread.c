// SPDX-License-Identifier: MIT
/* Registration of the calling thread, and what becomes of it at fork() and exit. */

#include <sys/mman.h>
#include <unistd.h>

#include "private.h"

/* The stand-in for a thread page stays blank. Fast paths may store to the other. */
static uint64_t blank_page[RTFUTEX_FAMILIES * RTFUTEX_AREA_SIZE / sizeof(uint64_t)];
static uint64_t scratch_page[RTFUTEX_AREA_SIZE / sizeof(uint64_t)];

#define UNREGISTERED { .map = { blank_page, [1 ... RTFUTEX_MAX_FAMILIES - 1] = scratch_page } }

__thread struct rtf_thread rtf_self = UNREGISTERED;

static pthread_once_t handlers_once = PTHREAD_ONCE_INIT;
static int handlers_error;

static bool is_mapped(unsigned int family)
{
	return rtf_self.map[family] != blank_page && rtf_self.map[family] != scratch_page;
}

/* The child of a fork() has neither the registration nor the mappings. */
static void forget(void)
{
	rtf_forget_entries();
	rtf_self = (struct rtf_thread)UNREGISTERED;
}

static void install_handlers(void)
{
	handlers_error = pthread_atfork(NULL, NULL, forget);
}

/*
 * Early, because a child runs its handlers in the order of their installation. One of the
 * program's that came first would take a fast path to a page that the child does not have.
 */
__attribute__((constructor(102))) static void install_handlers_once(void)
{
	pthread_once(&handlers_once, install_handlers);
}

int rtf_thread_map(unsigned int family)
{
	void *page;
	int err;

	if (is_mapped(family))
		return 0;
	err = rtf_map_page(family, &page);
	if (!err)
		rtf_self.map[family] = page;
	return err;
}

int rtf_thread_register(void)
{
	long cookie;
	int err;

	if (rtf_self.cookie)
		return 0;
	install_handlers_once();
	if (handlers_error)
		return handlers_error;

	cookie = rtf_ioctl(RTFUTEX_IOC_REGISTER, 0);
	if (cookie < 0)
		return -cookie;
	rtf_self.cookie = cookie;

	err = rtf_thread_map(RTFUTEX_CORE);
	if (err) {
		rtf_thread_unregister();
		return err;
	}
	/*
	 * A destructor of ours could run before one that still has to unlock. This store
	 * also takes the fault that dirties the page, which a fast path must not.
	 */
	RTF_WRITE(((struct rtfutex_core_area *)rtf_area(RTFUTEX_CORE))->unmap_at_exit, 1);
	return 0;
}

int rtf_thread_renew(void)
{
	return rtf_self.cookie ? -rtf_ioctl(RTFUTEX_IOC_RENEW, 0) : 0;
}

int rtf_thread_unregister(void)
{
	long result;

	if (!rtf_self.cookie)
		return 0;
	result = rtf_ioctl(RTFUTEX_IOC_UNREGISTER, 0);
	for (unsigned int family = 0; family < RTFUTEX_MAX_FAMILIES; family++)
		if (is_mapped(family))
			munmap(rtf_self.map[family], getpagesize());
	forget();
	return -result;
}
