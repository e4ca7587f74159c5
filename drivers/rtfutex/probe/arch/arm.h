/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _RTFUTEX_PROBE_ARM_H
#define _RTFUTEX_PROBE_ARM_H

#include <asm/barrier.h>
#include <asm/cputype.h>

#define RTFUTEX_COUNTER_HAS_GATE

#define PMCR_ENABLE		BIT(0)
#define PMCR_DIVIDE_BY_64	BIT(3)
#define PMCNTEN_CYCLES		BIT(31)

#define DFR0_PERFMON_SHIFT	24
#define PERFMON_NONE		0x0
#define PERFMON_NOT_ARMS	0xf

static inline bool rtfutex_has_counter(void)
{
	unsigned int version = (read_cpuid_ext(CPUID_EXT_DFR0) >> DFR0_PERFMON_SHIFT) & 0xf;
	unsigned int part = read_cpuid_part();

	/* These two have the counter but do not announce it. */
	if (part == ARM_CPU_PART_CORTEX_A8 || part == ARM_CPU_PART_CORTEX_A9)
		return true;
	return version != PERFMON_NONE && version != PERFMON_NOT_ARMS;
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
