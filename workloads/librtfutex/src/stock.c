// SPDX-License-Identifier: MIT
/* What a variant on a stock kernel has in place of a cookie and the kernel's counts. */

#include <unistd.h>

#include "private.h"

__thread uint32_t rtf_tid;
__thread uint32_t rtf_contention __attribute__((tls_model("initial-exec")));

static pthread_once_t handler_once = PTHREAD_ONCE_INIT;
static int handler_error;

static void forget_tid(void)
{
	rtf_tid = 0;
}

static void install_handler(void)
{
	handler_error = pthread_atfork(NULL, NULL, forget_tid);
}

/* Early, so that no fork handler of the program's passes for the parent. */
__attribute__((constructor(102))) static void install_handler_once(void)
{
	pthread_once(&handler_once, install_handler);
}

int rtf_learn_tid(void)
{
	if (rtf_tid)
		return 0;
	install_handler_once();
	if (!handler_error)
		rtf_tid = gettid();
	return handler_error;
}

uint32_t rtf_thread_contention(void)
{
	return rtf_contention;
}
