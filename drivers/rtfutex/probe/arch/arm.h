/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _RTFUTEX_PROBE_ARM_H
#define _RTFUTEX_PROBE_ARM_H

#include <asm/barrier.h>

#define RTFUTEX_COUNTER_HAS_GATE

#define PMCR_ENABLE		BIT(0)
#define PMCR_DIVIDE_BY_64	BIT(3)
#define PMCNTEN_CYCLES		BIT(31)

/* The Cortex-A8 and A9 have the counter but do not announce it. */
static inline bool rtfutex_has_counter(void)
{
	return true;
}

static inline void rtfutex_start_counter(bool for_users)
{
	u32 pmcr;

	asm volatile("mrc p15, 0, %0, c9, c12, 0" : "=r" (pmcr));
	pmcr = (pmcr | PMCR_ENABLE) & ~PMCR_DIVIDE_BY_64;
	asm volatile("mcr p15, 0, %0, c9, c12, 0" : : "r" (pmcr));
	asm volatile("mcr p15, 0, %0, c9, c12, 1" : : "r" (PMCNTEN_CYCLES));
	asm volatile("mcr p15, 0, %0, c9, c14, 0" : : "r" ((u32)for_users));
	isb();
}

static __always_inline u32 rtfutex_cycles(void)
{
	unsigned long cycles;

	isb();
	asm volatile("mrc p15, 0, %0, c9, c13, 0" : "=r" (cycles) : : "memory");
	return cycles;
}

#define rtfutex_for_each_vector_event(action)

#endif /* _RTFUTEX_PROBE_ARM_H */
