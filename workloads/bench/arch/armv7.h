/* SPDX-License-Identifier: MIT */

#define FL_ATOMICS "exclusive loads and stores"
#define FL_RELAX "yield"

static inline __attribute__((always_inline)) uint32_t fl_cycles(void)
{
	uint32_t count;

	__asm__ volatile("isb; mrc p15, 0, %0, c9, c13, 0" : "=r"(count) : : "memory");
	return count;
}
