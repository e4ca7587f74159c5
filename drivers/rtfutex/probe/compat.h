/* SPDX-License-Identifier: GPL-2.0 */
/* The probe builds in every Linux from 6.1 on. This is what they do not have in common. */
#ifndef _RTFUTEX_PROBE_COMPAT_H
#define _RTFUTEX_PROBE_COMPAT_H

#include <linux/hrtimer.h>
#include <linux/irqflags.h>
#include <linux/mutex.h>

static inline void rtfutex_drop_mutex(struct mutex **held)
{
	mutex_unlock(*held);
}

static inline void rtfutex_drop_irqsave(unsigned long *flags)
{
	local_irq_restore(*flags);
}

/* Linux's guard() came with 6.5, and in parts to the stable series before it. */
#define rtfutex_guard_mutex(lock)							\
	struct mutex *__held __maybe_unused __attribute__((cleanup(rtfutex_drop_mutex))) =	\
		({ struct mutex *__lock = (lock); mutex_lock(__lock); __lock; })
#define rtfutex_guard_irqsave()								\
	unsigned long __saved __maybe_unused __attribute__((cleanup(rtfutex_drop_irqsave))) =	\
		({ unsigned long __flags; local_irq_save(__flags); __flags; })

/* hrtimer_setup() came with 6.13, and hrtimer_init() went with 6.15. */
static inline void rtfutex_timer_setup(struct hrtimer *timer,
				       enum hrtimer_restart (*function)(struct hrtimer *timer),
				       clockid_t clock, enum hrtimer_mode mode)
{
#ifdef RTFUTEX_NO_HRTIMER_INIT
	hrtimer_setup(timer, function, clock, mode);
#else
	hrtimer_init(timer, clock, mode);
	timer->function = function;
#endif
}

#endif /* _RTFUTEX_PROBE_COMPAT_H */
