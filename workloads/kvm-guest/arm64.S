/* SPDX-License-Identifier: MIT */
/*
 * A guest that shows whether KVM runs kernel code at the CPU's own speed. It counts down
 * from ROUNDS, prints DONE and ends. QEMU's virt machine loads it as a flat image.
 */
#define SCTLR_ICACHE	(1 << 12)
#define SERIAL_PORT	0x09000000
#define PSCI_SYSTEM_OFF	0x84000008

	/* Or each instruction would be fetched from memory. */
	mrs	x0, sctlr_el1
	orr	x0, x0, SCTLR_ICACHE
	msr	sctlr_el1, x0
	isb

	ldr	w0, =ROUNDS
1:	subs	w0, w0, 1
	b.ne	1b

	adr	x0, text
	mov	x1, SERIAL_PORT
2:	ldrb	w2, [x0], 1
	cbz	w2, 3f
	str	w2, [x1]
	b	2b

3:	ldr	w0, =PSCI_SYSTEM_OFF
	hvc	0
	b	.

text:
	.asciz	DONE
