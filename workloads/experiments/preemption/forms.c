// SPDX-License-Identifier: MIT
/* The ways into a variant's fast paths. Each has machine code of its own. */

#include <string.h>

#include "bench/record.h"
#include "preemption.h"

#define DEFINE_INLINE(number, constant, prefix, name, traits) \
	static int lock_##constant(rtf_mutex_t *mutex) \
	{ \
		return rtf_mutex_lock_as(RTF_##constant, mutex); \
	} \
	static int unlock_##constant(rtf_mutex_t *mutex) \
	{ \
		return rtf_mutex_unlock_as(RTF_##constant, mutex); \
	}
RTF_VARIANTS(DEFINE_INLINE)

#define LIST_INLINE(number, constant, prefix, name, traits) \
	[number] = { lock_##constant, unlock_##constant },
static const struct form inline_forms[] = { RTF_VARIANTS(LIST_INLINE) };

static int lock_by_trying(rtf_mutex_t *mutex)
{
	int err = rtf_mutex_trylock(mutex);

	return err == EBUSY ? rtf_mutex_lock(mutex) : err;
}

static int lock_with_deadline(rtf_mutex_t *mutex)
{
	static const struct timespec never = { .tv_sec = INT32_MAX };

	return rtf_mutex_timedlock(mutex, &never);
}

struct form form_by_name(const char *name, enum rtf_variant variant)
{
	if (!strcmp(name, "library"))
		return (struct form){ rtf_mutex_lock, rtf_mutex_unlock };
	if (!strcmp(name, "shared"))
		return (struct form){ rtf_lock_directly, rtf_unlock_directly };
	if (!strcmp(name, "inline"))
		return inline_forms[variant];
	if (!strcmp(name, "try"))
		return (struct form){ lock_by_trying, rtf_mutex_unlock };
	if (!strcmp(name, "timed"))
		return (struct form){ lock_with_deadline, rtf_mutex_unlock };
	fl_fail("--form takes library, shared, inline, try or timed, not \"%s\"", name);
}
