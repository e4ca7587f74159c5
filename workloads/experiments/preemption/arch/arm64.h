/* SPDX-License-Identifier: MIT */

#define POINTER_FLAGS 0

__asm__(".pushsection .text; .balign 4; .type only_return, %function\n"
	"only_return: ret; .popsection");

#define SPEND(count) \
	__asm__ volatile("tbz %0, #0, 1f; nop; 1: lsr %0, %0, #1; 2: subs %0, %0, #1; b.pl 2b" \
			 : "+r"(count) : : "cc", "memory")

uintptr_t interrupted_address(const void *context)
{
	return ((const ucontext_t *)context)->uc_mcontext.pc;
}

uintptr_t after_system_call(uintptr_t address)
{
	return *(const uint32_t *)address == 0xd4000001 ? address + 4 : 0;
}
