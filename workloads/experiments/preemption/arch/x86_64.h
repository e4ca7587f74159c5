/* SPDX-License-Identifier: MIT */

#define POINTER_FLAGS 0

__asm__(".pushsection .text; .type only_return, @function\n"
	"only_return: ret; .popsection");

#define SPEND(count) \
	__asm__ volatile("shr $1, %0; jnc 1f; nop; 1: sub $1, %0; jns 1b" \
			 : "+r"(count) : : "cc", "memory")

uintptr_t interrupted_address(const void *context)
{
	return ((const ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
}

uintptr_t after_system_call(uintptr_t address)
{
	const uint8_t *code = (const uint8_t *)address;

	return code[0] == 0x0f && code[1] == 0x05 ? address + 2 : 0;
}
