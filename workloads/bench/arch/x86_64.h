/* SPDX-License-Identifier: MIT */

#define FL_ATOMICS "locked instructions"
#define FL_RELAX "pause"
#define FL_COUNTS_CPU_CLOCK 0

/*
 * The TSC. Without the second fence, what is measured could begin before the reading. The move
 * is in here so that every reading is the same four instructions, which `anatomy` leaves out.
 */
static inline __attribute__((always_inline)) uint32_t fl_cycles(void)
{
	uint32_t count;

	__asm__ volatile("lfence; rdtsc; mov %%eax, %0; lfence"
			 : "=r"(count) : : "eax", "edx", "memory");
	return count;
}
