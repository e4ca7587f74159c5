// SPDX-License-Identifier: MIT
/* One face for the families' condition variables. */

#include "torture.h"

enum kind { NONE, UPRIO, DETFUTEX, FUSYN, PICV };

static enum kind kind_of(enum rtf_variant variant)
{
	if (RTF_LISTED_IN(RTF_UPRIO_VARIANTS, variant))
		return UPRIO;
	if (RTF_LISTED_IN(RTF_DETFUTEX_VARIANTS, variant))
		return DETFUTEX;
	if (RTF_LISTED_IN(RTF_FUSYN_VARIANTS, variant))
		return FUSYN;
	return RTF_LISTED_IN(RTF_PICV_VARIANTS, variant) ? PICV : NONE;
}

bool has_cond(enum rtf_variant variant)
{
	return kind_of(variant) != NONE;
}

int cond_init(struct lock *lock, uint32_t flags)
{
	struct lock_memory *at = lock->memory;

	switch (kind_of(lock->variant)) {
	case UPRIO:
		return rtf_uprio_cond_init(&at->cond.uprio, &at->mutex);
	case DETFUTEX:
		return rtf_detfutex_cond_init(&at->cond.detfutex, flags);
	case FUSYN:
		return rtf_fucond_init(&at->cond.fusyn, flags);
	default:
		return rtf_picv_cond_init(&at->cond.picv, lock->variant, flags);
	}
}

int cond_wait(struct lock *lock, const struct timespec *deadline)
{
	struct lock_memory *at = lock->memory;

	switch (kind_of(lock->variant)) {
	case UPRIO:
		return rtf_uprio_cond_wait(&at->cond.uprio, &at->mutex, deadline);
	case DETFUTEX:
		return rtf_detfutex_cond_wait(&at->cond.detfutex, &at->mutex, deadline);
	case FUSYN:
		return rtf_fucond_clockwait(&at->cond.fusyn, &at->mutex, CLOCK_MONOTONIC, deadline);
	default:
		return rtf_picv_cond_timedwait(&at->cond.picv, &at->mutex, deadline);
	}
}

int cond_wake(struct lock *lock, bool all)
{
	struct lock_memory *at = lock->memory;

	switch (kind_of(lock->variant)) {
	case UPRIO:
		return (all ? rtf_uprio_cond_notify_all : rtf_uprio_cond_notify)
			(&at->cond.uprio, &at->mutex);
	case DETFUTEX:
		/* Without the mutex this wakes instead of requeueing. */
		return (all ? rtf_detfutex_cond_broadcast : rtf_detfutex_cond_signal)
			(&at->cond.detfutex, fl_one_in(3) ? NULL : &at->mutex);
	case FUSYN:
		return (all ? rtf_fucond_broadcast : rtf_fucond_signal)(&at->cond.fusyn);
	default:
		return (all ? rtf_picv_cond_broadcast : rtf_picv_cond_signal)(&at->cond.picv);
	}
}
