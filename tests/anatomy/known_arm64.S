/* SPDX-License-Identifier: MIT */
/*
 * Operations for fl-anatomy whose counts can be read off. Each gets in x0 a page of its
 * own, which is mapped a second time 4096 bytes on, and is followed by an unlocked page.
 */
#include <asm/unistd.h>

	.arch armv8.3-a

	.macro begin name
	.globl \name
	.type \name, %function
\name:	mov x9, x0
	isb
	mrs x10, pmccntr_el0
	.endm

	/* Returns a struct timing. */
	.macro end name, lie=0
	isb
	mrs x11, pmccntr_el0
	add w11, w11, \lie
	mov w0, w10
	orr x0, x0, x11, lsl 32
	mov x1, 0
	ret
	.size \name, . - \name
	.endm

	begin nothing
	end nothing

	begin exclusives
	mov x1, 3
1:	ldaxr w2, [x9]
	stlxr w3, w2, [x9]
	sub x1, x1, 1
	cbnz x1, 1b
	ldxp x2, x3, [x9]
	stxp w4, x2, x3, [x9]
	ldxrb w2, [x9]		/* As a comparison that fails: there is no store. */
	clrex
	end exclusives

	begin barriers
	dmb ish
	dmb ishld
	dsb sy
	isb
	ldar w2, [x9]
	stlr w2, [x9]
	nop
	end barriers

	begin lse
	cas w2, w3, [x9]
	casal x2, x3, [x9]
	casp x2, x3, x4, x5, [x9]
	swpa w2, w3, [x9]
	ldaddl w2, w3, [x9]
	stset w2, [x9]
	ldapr w2, [x9]		/* It is encoded among the atomics, and only loads. */
	end lse

	begin lines
	ldr x2, [x9]
	str x2, [x9, 56]	/* The same line. */
	ldr x2, [x9, 64]
	ldur x2, [x9, 188]	/* Half in the third line, and half in the fourth. */
	ldp x2, x3, [x9, 376]	/* The sixth and the seventh. */
	ldr x2, [x9, 4096]	/* The first again, at its other address. */
	end lines

	begin calls
	mov x8, __NR_getppid
	svc 0
	svc 0
	svc 0
	end calls

	begin fault
	add x0, x9, 8192
	mov x1, 4096
	mov x2, 4		/* MADV_DONTNEED */
	mov x8, __NR_madvise
	svc 0
	str x2, [x9, 8192]
	end fault

	begin vdso
	mov x0, 1		/* CLOCK_MONOTONIC */
	mov x1, x9
	stp x10, x30, [sp, -16]!
	bl clock_gettime
	ldp x10, x30, [sp], 16
	end vdso

	begin nap
	mov x2, 20000
	stp xzr, x2, [x9]
	mov x8, __NR_nanosleep
	svc 0
	end nap

	begin turn
	nop
	yield
	nop
	end turn

	begin endless
	mov x1, 1 << 24
1:	sub x1, x1, 1
	cbnz x1, 1b
	end endless

	begin liar
	nop
	end liar, 1

	/* A lock for one waiter. Its word counts the threads that hold it or wait. */
	begin take
	ldr w2, [x9]
	add w2, w2, 1
	str w2, [x9]
	cmp w2, 1
	b.eq 1f
	mov x1, 128		/* FUTEX_WAIT_PRIVATE */
	mov x3, 0
	mov x8, __NR_futex
	svc 0
1:	end take

	begin give
	ldr w2, [x9]
	sub w2, w2, 1
	str w2, [x9]
	cbz w2, 1f
	mov x1, 129		/* FUTEX_WAKE_PRIVATE */
	mov x8, __NR_futex
	svc 0
1:	end give

	.section .note.GNU-stack, ""
