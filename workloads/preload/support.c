// SPDX-License-Identifier: MIT
/* What each variant can give a program, and the words for what it cannot. */

#include <string.h>

#include "preload.h"

bool is_protected(const struct request *request)
{
	return request->protocol == PTHREAD_PRIO_PROTECT && variant_has(RTF_HAS_CEILING);
}

bool grant(bool possible, const char *what, const char *instead)
{
	if (!possible && !settings.ignore_protocols)
		refuse("the program asks for %s, which this variant does not have (%s does)", what,
		       instead);
	return possible;
}

void check_request(struct request *request)
{
	if (request->robust && !variant_has(RTF_LIBC_MUTEX | RTF_REPORTS_DEATH))
		refuse("the program asks for a robust mutex, and this variant does not notice an owner's death");
	if (request->protocol == PTHREAD_PRIO_INHERIT)
		grant(variant_has(RTF_INHERITS), "priority inheritance", "fulock-pi");
	if (request->protocol == PTHREAD_PRIO_PROTECT &&
	    grant(variant_has(RTF_HAS_CEILING), "a priority ceiling", "fulock-pp") &&
	    request->ceiling > RTFUTEX_PRIO_APP_MAX)
		refuse("the program asks for the ceiling %d, and the highest is %d",
		       request->ceiling, RTFUTEX_PRIO_APP_MAX);
	if (request->unlock_mode && !grant(VARIANT_IS_IN(FUSYN), "an unlock mode", "fulock"))
		request->unlock_mode = 0;
	if (request->kco && !grant(VARIANT_IS_IN(FUSYN), "kernel-controlled ownership", "fulock"))
		request->kco = false;
}

static const char *explain(int err)
{
	switch (err) {
	case EINVAL:
		if (variant_has(RTF_ONE_CPU))
			return "all users must be SCHED_FIFO at 1 to 97 and pinned to the same CPU (RTFUTEX_PRIORITY arranges that)";
		if (variant_has(RTF_PINNED))
			return "each user must be SCHED_FIFO at 1 to 97, not above any ceiling, and pinned to one CPU (RTFUTEX_PRIORITY arranges that)";
		if (variant_has(RTF_NEEDS_CEILING))
			return "each user must have a priority that can be raised to the ceiling (see RTFUTEX_PRIORITY and RTFUTEX_CEILING)";
		break;
	case EPERM:
		return "the thread lacks a right that this needs (CAP_SYS_NICE, or CAP_IPC_LOCK to share)";
	case EBUSY:
		return "the thread has changed its priority inside a mutex, and others are inside theirs";
	case EAGAIN:
	case ENOSPC:
		return "the variant's limit on locks or threads is reached";
	case EBADF:
	case ENOTTY:
		return "the program has closed the descriptor of /dev/rtfutex";
	}
	return strerror(err);
}

void refuse_error(const char *action, int err)
{
	if (err == ENOMEM)
		fail("there is no memory to %s", action);
	refuse("cannot %s: %s", action, explain(err));
}
