/* SPDX-License-Identifier: MIT */
/*
 * A guest that shows whether KVM runs kernel code at the CPU's own speed. It counts down
 * from ROUNDS, prints DONE and ends. QEMU loads it as a flat Multiboot image.
 */
#define MAGIC		0x1badb002
#define HAS_ADDRESSES	(1 << 16)
#define BASE		0x100000
#define AT(label)	(BASE + label - header)
#define SERIAL_PORT	0x3f8

	.code32
header:
	.long	MAGIC, HAS_ADDRESSES, -(MAGIC + HAS_ADDRESSES)
	.long	BASE, BASE, 0, 0, AT(start)

start:
	mov	$ROUNDS, %ecx
1:	dec	%ecx
	jnz	1b

	mov	$AT(text), %esi
	mov	$no_handlers - text, %ecx
	mov	$SERIAL_PORT, %dx
	cld
	rep outsb

	/* A fault without a handler resets the machine. */
	lidt	AT(no_handlers)
	ud2

text:
	.ascii	DONE
no_handlers:
	.fill	6
