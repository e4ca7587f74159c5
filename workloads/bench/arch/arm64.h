/* SPDX-License-Identifier: MIT */

#ifdef __ARM_FEATURE_ATOMICS
#define FL_ATOMICS "LSE"
#else
#define FL_ATOMICS "exclusive loads and stores"
#endif

#define FL_RELAX "yield"
#define FL_COUNTS_CPU_CLOCK 1

static inline __attribute__((always_inline)) uint32_t fl_cycles(void)
{
	uint64_t count;

	__asm__ volatile("isb; mrs %0, pmccntr_el0" : "=r"(count) : : "memory");
	return count;
}
