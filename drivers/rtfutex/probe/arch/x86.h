/* SPDX-License-Identifier: GPL-2.0 */
/* The counter is the TSC. It always runs, and Linux lets every user read it. */
#ifndef _RTFUTEX_PROBE_X86_H
#define _RTFUTEX_PROBE_X86_H

#include <asm/cpufeature.h>
#include <asm/msr.h>
#include <asm/trace/irq_vectors.h>

static inline bool rtfutex_has_counter(void)
{
	return boot_cpu_has(X86_FEATURE_TSC);
}

static inline void rtfutex_start_counter(bool for_users)
{
}

static __always_inline u32 rtfutex_cycles(void)
{
	u32 cycles;

	asm volatile("lfence; rdtsc; lfence" : "=a" (cycles) : : "edx", "memory");
	return cycles;
}

#define rtfutex_for_each_vector_event(action) do {				\
	action(local_timer_entry);		action(local_timer_exit);	\
	action(reschedule_entry);		action(reschedule_exit);	\
	action(call_function_entry);		action(call_function_exit);	\
	action(call_function_single_entry);	action(call_function_single_exit); \
	action(irq_work_entry);			action(irq_work_exit);		\
} while (0)

#endif /* _RTFUTEX_PROBE_X86_H */
