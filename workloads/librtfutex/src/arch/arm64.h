/* SPDX-License-Identifier: MIT */

#define RTF_RELAX "yield"

RTF_INLINE long futex(void *uaddr, int op, uint32_t val, uintptr_t val2, void *uaddr2,
		      uint32_t val3)
{
	register long x0 __asm__("x0") = (long)uaddr;
	register long x1 __asm__("x1") = op;
	register long x2 __asm__("x2") = val;
	register long x3 __asm__("x3") = (long)val2;
	register long x4 __asm__("x4") = (long)uaddr2;
	register long x5 __asm__("x5") = val3;
	register long x8 __asm__("x8") = FUTEX_CALL;

	__asm__ volatile("svc 0" : "+r"(x0)
			 : "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5), "r"(x8) : "memory");
	return x0;
}
