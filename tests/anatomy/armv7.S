/* SPDX-License-Identifier: MIT */
/*
 * A system of two threads for QEMU's virt machine, with no Linux. What follows "user" is
 * Thumb-2 code if THUMB is defined. It makes the rounds that test_armv7.py lists.
 */
#include "qemu-plugin/marks.h"

	.syntax unified
	.arch armv7ve
	.arm

	.macro function name
	.type \name, %function
\name:
	.endm

	.globl _start
	function _start
	ldr r0, =vectors
	mcr p15, 0, r0, c12, c0, 0
	mov r0, #1
	mcr p15, 0, r0, c9, c12, 0	/* Start the counters, */
	mcr p15, 0, r0, c9, c14, 0	/* let user space read them, */
	mov r0, #1 << 31
	mcr p15, 0, r0, c9, c12, 1	/* and count cycles. */
	ldr r8, =threads
	ldr r9, =data
	.inst FL_HINT_A32(FL_MARK_JOB)
	b 1f
1:	ldr lr, =first
	mov r0, #USER_STATE
	msr spsr_cxsf, r0
	movs pc, lr
	.ltorg

	.balign 32
	function vectors
	b .
	b skip
	b call
	.rept 5
	b .
	.endr

	function skip
	movs pc, lr

	/* r7 is 0 to return, 1 to run the other thread, and 2 to power off. */
	function call
	cmp r7, #1
	movslo pc, lr
	beq __switch_to
	ldr r0, =0x84000008
	hvc 0

	function __switch_to
	str lr, [r8]
	eor r8, r8, #64
	ldr lr, [r8]
	movs pc, lr
	.ltorg

#ifdef THUMB
	.thumb
	.equ USER_STATE, 0x30
#define mark(number) .inst.w 0xf3af8000 + number
#else
	.equ USER_STATE, 0x10
#define mark(number) .inst FL_HINT_A32(number)
#endif

	.macro reading register
	isb
	mrc p15, 0, \register, c9, c13, 0
	.endm

	.macro begin
	mark(FL_MARK_ON)
	reading r10
	.endm

	.macro end
	reading r11
	mark(FL_MARK_OFF)
	.endm

	.globl user
user:
	function first
	begin
	ldrex r0, [r9]
	strex r1, r0, [r9]
	ldrexb r0, [r9]
	strexb r1, r0, [r9]
	ldrexh r0, [r9]
	clrex
	ldrexd r0, r1, [r9]
	strexd r2, r0, r1, [r9]
	cmp r0, r0
	ldrexne r0, [r9]	/* Not carried out. In Thumb-2 an "it" comes before it. */
	dmb ish
	dsb sy
	isb
	ldrd r0, r1, [r9, #64]
	end

	begin
	mov r7, #0
	svc 0
	udf 0
	end

	begin
	mov r7, #1
	svc 0
	nop
	end
	mov r7, #2
	svc 0

	function second
second_address:
	dmb ish			/* Before its own operation, and within the first's. */
	begin
	ldr r0, [r9, #128]
	end
	svc 0
	.globl user_end
user_end:

	.data
	.balign 128
threads:
	.space 64
	.word second_address
	.balign 128
data:	.space 256
