/* SPDX-License-Identifier: MIT */

#define FL_ATOMICS "exclusive loads and stores"
#define FL_RELAX "yield"
#define FL_COUNTS_CPU_CLOCK 1
#ifdef __thumb__
#define FL_INSTRUCTION_SET "Thumb-2"
#else
#define FL_INSTRUCTION_SET "ARM"
#endif

static inline __attribute__((always_inline)) uint32_t fl_cycles(void)
{
	uint32_t count;

	__asm__ volatile("isb; mrc p15, 0, %0, c9, c13, 0" : "=r"(count) : : "memory");
	return count;
}
