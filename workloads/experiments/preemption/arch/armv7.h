/* SPDX-License-Identifier: MIT */

/* The lowest bit says that a function is Thumb code. */
#define POINTER_FLAGS 1

__asm__(".pushsection .text; .balign 4; .type only_return, %function\n"
	"only_return: bx lr; .popsection");

#define SPEND(count) \
	__asm__ volatile("lsrs %0, %0, #1; bcc 1f; nop; 1: subs %0, %0, #1; bpl 1b" \
			 : "+r"(count) : : "cc", "memory")

uintptr_t interrupted_address(const void *context)
{
	return ((const ucontext_t *)context)->uc_mcontext.arm_pc;
}

uintptr_t after_system_call(uintptr_t address)
{
#ifdef __thumb__
	return *(const uint16_t *)address == 0xdf00 ? address + 2 : 0;
#else
	return *(const uint32_t *)address == 0xef000000 ? address + 4 : 0;
#endif
}
