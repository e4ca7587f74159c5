/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Timing a section of kernel code for the probe:
 *
 *	struct rtfutex_span span;
 *
 *	rtfutex_span_begin(&span);
 *	...
 *	rtfutex_span_end(&span, RTFUTEX_SPAN(family, n));
 *
 * Both are no-ops until somebody asks for spans, and may be used in any context.
 * Without CONFIG_RTFUTEX all of this compiles to nothing, so that such a kernel
 * is a true control.
 */
#ifndef _LINUX_RTFUTEX_PROBE_H
#define _LINUX_RTFUTEX_PROBE_H

#include <linux/jump_label.h>
#include <uapi/linux/rtfutex_probe.h>

struct task_struct;

struct rtfutex_span {
	u64 marks;
	unsigned long switches;
	u32 start;
	bool begun;
};

DECLARE_STATIC_KEY_FALSE(rtfutex_probe_span_key);
DECLARE_STATIC_KEY_FALSE(rtfutex_probe_prio_key);
DECLARE_STATIC_KEY_FALSE(rtfutex_probe_call_key);

#if defined(CONFIG_RTFUTEX_PROBE) && defined(CONFIG_RTFUTEX)
#define rtfutex_probe_on(what)	static_branch_unlikely(&rtfutex_probe_##what##_key)
#else
#define rtfutex_probe_on(what)	false
#endif

void __rtfutex_span_begin(struct rtfutex_span *span);
void __rtfutex_span_end(struct rtfutex_span *span, unsigned int id);
void __rtfutex_probe_prio(struct task_struct *p, int prio);
void __rtfutex_probe_call(u8 kind, u32 op);
bool __rtfutex_probe_is_callers(void);

/* Whether the current user has the probe running, and so has been granted it. May sleep. */
static inline bool rtfutex_probe_is_callers(void)
{
	return IS_ENABLED(CONFIG_RTFUTEX_PROBE) && __rtfutex_probe_is_callers();
}

static __always_inline void rtfutex_span_begin(struct rtfutex_span *span)
{
	span->begun = false;
	if (rtfutex_probe_on(span))
		__rtfutex_span_begin(span);
}

static __always_inline void rtfutex_span_end(struct rtfutex_span *span, unsigned int id)
{
	if (rtfutex_probe_on(span))
		__rtfutex_span_end(span, id);
}

/* Evaluate @work, a futex() call for @op. It may sleep or migrate, so it is no span. */
#define rtfutex_probe_call(op, work) ({					\
	long __result;							\
									\
	if (rtfutex_probe_on(call)) {					\
		__rtfutex_probe_call(RTFUTEX_EVENT_CALL, op);		\
		__result = (work);					\
		__rtfutex_probe_call(RTFUTEX_EVENT_RETURN, 0);		\
	} else {							\
		__result = (work);					\
	}								\
	__result;							\
})

#endif /* _LINUX_RTFUTEX_PROBE_H */
