/* SPDX-License-Identifier: MIT */

#define RTF_RELAX "pause"

RTF_INLINE long futex(void *uaddr, int op, uint32_t val, uintptr_t val2, void *uaddr2,
		      uint32_t val3)
{
	register long r10 __asm__("r10") = (long)val2;
	register long r8 __asm__("r8") = (long)uaddr2;
	register long r9 __asm__("r9") = val3;
	long result = FUTEX_CALL;

	__asm__ volatile("syscall" : "+a"(result)
			 : "D"(uaddr), "S"((long)op), "d"((long)val), "r"(r10), "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	return result;
}
