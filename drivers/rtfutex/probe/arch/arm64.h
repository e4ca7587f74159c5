/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _RTFUTEX_PROBE_ARM64_H
#define _RTFUTEX_PROBE_ARM64_H

#include <asm/barrier.h>
#include <asm/sysreg.h>
#include <asm/virt.h>

#define RTFUTEX_COUNTER_HAS_GATE

#define PMCR_ENABLE		BIT(0)
#define PMCR_DIVIDE_BY_64	BIT(3)
#define PMCNTEN_CYCLES		BIT(31)
#define PMCCFILTR_COUNT_EL2	BIT(27)
#define PMUSERENR_READ_CYCLES	BIT(2)

static inline bool rtfutex_has_counter(void)
{
	unsigned int version = (read_sysreg(id_aa64dfr0_el1) >> 8) & 0xf;

	return version != 0 && version != 0xf;
}

static inline void rtfutex_start_counter(bool for_users)
{
	/* Count in user space and in the kernel, which may run at EL2. */
	write_sysreg(is_kernel_in_hyp_mode() ? PMCCFILTR_COUNT_EL2 : 0, pmccfiltr_el0);
	write_sysreg((read_sysreg(pmcr_el0) | PMCR_ENABLE) & ~PMCR_DIVIDE_BY_64, pmcr_el0);
	write_sysreg(PMCNTEN_CYCLES, pmcntenset_el0);
	write_sysreg(for_users ? PMUSERENR_READ_CYCLES : 0, pmuserenr_el0);
	isb();
}

static __always_inline u32 rtfutex_cycles(void)
{
	unsigned long cycles;

	isb();
	asm volatile("mrs %0, pmccntr_el0" : "=r" (cycles) : : "memory");
	return cycles;
}

#define rtfutex_for_each_vector_event(action)

#endif /* _RTFUTEX_PROBE_ARM64_H */
