/* SPDX-License-Identifier: MIT */
/*
 * A system of two threads for QEMU's PC, with no Linux but with its names. It makes the
 * rounds that test_x86_64.py lists, and keeps each one's two readings for the debug port.
 */
#include "qemu-plugin/marks.h"

#define mark(number) nopl FL_NOP_DISPLACEMENT(number)(%rax)

	.equ KERNEL_CODE, 8
	.equ USER_DATA, 16 + 3
	.equ USER_CODE, 24 + 3
	.equ TASK, 32
	.equ APIC, 0xfee00000

	.macro function name
	.type \name, @function
\name:
	.endm

	.macro set_msr number, high, low
	mov $\number, %ecx
	mov $\high, %edx
	mov $\low, %eax
	wrmsr
	.endm

	.macro set_gate number, handler
	mov $\handler, %eax
	mov %ax, gates + 16 * \number
	movl $0x8e00 << 16 | KERNEL_CODE, gates + 16 * \number + 2
	shr $16, %eax
	mov %ax, gates + 16 * \number + 6
	.endm

	/* Has QEMU start it in 32-bit mode, as it does Xen's PVH guests. */
	.section .note.Xen, "a", @note
	.long 4, 4, 18
	.asciz "Xen"
	.long _start, 0

	.text
	.code32
	.globl _start
	function _start
	mov $0x20, %eax		/* Long mode needs PAE, */
	mov %eax, %cr4
	mov $top_table, %eax
	mov %eax, %cr3
	set_msr 0xc0000080, 0, 0x101	/* its own bit, which is beside that of syscall, */
	mov $0x80000001, %eax		/* and paging. */
	mov %eax, %cr0
	lgdt segments_at
	ljmp $KERNEL_CODE, $1f

	.code64
1:	mov $first_stack, %esp
	mov $task, %eax
	mov %ax, segments + TASK + 2
	shr $16, %eax
	mov %al, segments + TASK + 4
	mov $TASK, %eax
	ltr %ax
	set_gate 14, asm_exc_page_fault
	set_gate 64, asm_sysvec_apic_timer_interrupt
	lidt gates_at
	set_msr 0xc0000081, KERNEL_CODE<<16|KERNEL_CODE, 0
	set_msr 0xc0000082, 0, entry_SYSCALL_64
	mov $0xff, %al			/* Silence the old interrupt controller. */
	out %al, $0x21
	mov $APIC, %r13d
	movl $0x1ff, 0xf0(%r13)
	mov $threads, %edi
	mov $data, %r9d
	mov $readings, %r12d
	mark(FL_MARK_JOB)
	jmp 1f
1:	mov $first, %ecx
	mov $0x202, %r11d
	sysretq

	/* Maps the page after the first 4 MiB. */
	function asm_exc_page_fault
	orb $1, page_table + 16
	add $8, %rsp
	iretq

	function asm_sysvec_apic_timer_interrupt
	movl $0, 0xb0(%r13)
	iretq

	/* eax is 0 to return, 1 to run the other thread, and 2 to report and power off. */
	function entry_SYSCALL_64
	cmp $1, %eax
	je __switch_to_asm
	ja 1f
	sysretq
1:	mov $readings, %esi
	mov %r12, %rcx
	sub %rsi, %rcx
	mov $0xe9, %edx
	rep outsb
	lidt data
	ud2

	function __switch_to_asm
	push %rcx
	mov %rsp, (%rdi)
	xor $64, %rdi
	mov (%rdi), %rsp
	pop %rcx
	sysretq

	.macro reading register
	lfence
	rdtsc
	mov %eax, \register
	lfence
	.endm

	.macro begin register=%r10d
	mark(FL_MARK_ON)
	reading \register
	.endm

	.macro end register=%r10d
	reading %r8d
	mark(FL_MARK_OFF)
	sub \register, %r8d
	mov %r8d, (%r12)
	add $4, %r12
	.endm

	.globl user
user:
	function first
	begin
	lock incl (%r9)
	xchg %eax, (%r9)
	xchg %eax, %edx
	mfence
	lock addl $0, -4(%rsp)
	movq $0, 60(%r9)	/* Half in the first line, and half in the second. */
	mov $0xd5032f, %esi	/* Its first four bytes are the mark of a job on arm64. */
	jmp 1f
	.balign 4096
	.skip 4090
1:	movabs $1 << 60, %rsi	/* It lies in two pages. */
	end

	begin
	lea 128(%r9), %rsi
	mov $20, %ecx
	rep lodsq
	end

	begin
	xor %eax, %eax
	syscall
	lock incl 4 << 20
	end

	begin
	movl $0x40000 + 64, 0x300(%r13)	/* An interrupt to itself. */
	jmp 1f
1:	end

	begin
	mov $1, %eax
	syscall
	sub $256, %rsp		/* Its next switch is at another depth of its stack. */
	mov $1, %eax
	syscall
	end
	mov $2, %eax
	syscall

	function second
	mfence			/* Before its own operation, and within the first's. */
	begin %r14d
	mov 128(%r9), %eax
	end %r14d
1:	mov $1, %eax
	syscall
	jmp 1b
	.globl user_end
user_end:
	nop

	.data
	/* All is mapped to itself, for user space too. */
	.balign 4096
top_table:
	.quad middle_table + 7
	.balign 4096
middle_table:
	.quad page_table + 7, 0, 0, (3 << 30) + 0x87
	.balign 4096
page_table:
	.quad 0x87, (2 << 20) + 0x87, (4 << 20) + 0x86
	.balign 4096

segments:
	.quad 0, 0x00af9a000000ffff, 0x00cff2000000ffff, 0x00affa000000ffff, 0x0000890000000067, 0
segments_at:
	.word . - segments - 1
	.quad segments
gates:	.space 16 * 65
gates_at:
	.word . - gates - 1
	.quad gates
	.balign 128
task:	.long 0
	.quad kernel_stack
	.balign 128
threads:
	.space 64
	.quad second_stack
	.balign 128
data:	.space 512
readings:
	.space 512
kernel_stack:
	.space 512
first_stack:
	.space 512 - 8
second_stack:
	.quad second
