/* SPDX-License-Identifier: MIT */
/*
 * Operations for fl-anatomy whose counts can be read off. Each gets in rdi a page of its
 * own, which is mapped a second time 4096 bytes on, and is followed by an unlocked page.
 */
#include <asm/unistd.h>

	.macro reading register
	lfence
	rdtsc
	mov %eax, \register
	lfence
	.endm

	.macro begin name
	.globl \name
	.type \name, @function
\name:	push %rbx
	mov %rdi, %r9
	reading %ebx
	.endm

	/* Returns a struct timing. */
	.macro end name, lie=0
	reading %ecx
	add $\lie, %ecx
	shl $32, %rcx
	lea (%rbx, %rcx), %rax
	xor %edx, %edx
	pop %rbx
	ret
	.size \name, . - \name
	.endm

	begin nothing
	end nothing

	begin locked
	mov $3, %ecx
1:	lock xadd %eax, (%r9)
	loop 1b
	lock cmpxchg16b (%r9)
	xchg %ax, (%r9)
	cmpxchg %ecx, (%r9)	/* Without the prefix it is not atomic. */
	xchg %eax, %ecx
	end locked

	begin barriers
	mfence
	lfence
	sfence
	lock addl $0, -4(%rsp)
	nop
	end barriers

	begin lines
	mov (%r9), %rax
	mov %rax, 56(%r9)	/* The same line. */
	mov 64(%r9), %rax
	mov 188(%r9), %rax	/* Half in the third line, and half in the fourth. */
	movups 376(%r9), %xmm0	/* The sixth and the seventh. */
	mov 4096(%r9), %rax	/* The first again, at its other address. */
	end lines

	/* Each repetition counts, and so does finding that none is left. */
	begin string
	mov $100, %ecx
	rep stosb
	end string

	begin calls
	.rept 3
	mov $__NR_getppid, %eax
	syscall
	.endr
	end calls

	begin fault
	lea 8192(%r9), %rdi
	mov $4096, %esi
	mov $4, %edx		/* MADV_DONTNEED */
	mov $__NR_madvise, %eax
	syscall
	mov %rax, 8192(%r9)
	end fault

	/* The vDSO reads the counter too. */
	begin vdso
	mov $1, %edi		/* CLOCK_MONOTONIC */
	mov %r9, %rsi
	call *clock_gettime@GOTPCREL(%rip)
	end vdso

	begin nap
	movq $20000, 8(%r9)
	xor %esi, %esi
	mov $__NR_nanosleep, %eax
	syscall
	end nap

	begin turn
	nop
	pause
	nop
	end turn

	begin endless
	mov $1 << 25, %ecx
1:	loop 1b
	end endless

	begin liar
	nop
	end liar, 1

	/* A lock for one waiter. Its word counts the threads that hold it or wait. */
	begin take
	mov (%r9), %edx
	inc %edx
	mov %edx, (%r9)
	cmp $1, %edx
	je 1f
	mov $128, %esi		/* FUTEX_WAIT_PRIVATE */
	xor %r10d, %r10d
	mov $__NR_futex, %eax
	syscall
1:	end take

	begin give
	mov (%r9), %edx
	dec %edx
	mov %edx, (%r9)
	jz 1f
	mov $129, %esi		/* FUTEX_WAKE_PRIVATE */
	mov $__NR_futex, %eax
	syscall
1:	end give

	.section .note.GNU-stack, ""
