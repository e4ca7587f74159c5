/* SPDX-License-Identifier: MIT */
/*
 * How a program on the board talks to the plugin: with instructions that do nothing.
 * On ARM they are hints that no CPU gives a meaning, and the numbers are the hints' own.
 * On x86-64 they are long NOPs whose displacement is the number and "FL".
 * futexlab/targets/plugin/architecture.py has the last two numbers too.
 */
#ifndef FL_MARKS_H
#define FL_MARKS_H

/* The runner's, for functions/: a job that measures is next, it starts, and it has ended. */
#define FL_MARK_NEXT	0x7a
#define FL_MARK_START	0x7b
#define FL_MARK_END	0x7c

/* A job begins. Its trace goes to a new file. */
#define FL_MARK_JOB	0x7d
/* The plugin traces while more of the first have been executed than of the second. */
#define FL_MARK_ON	0x7e
#define FL_MARK_OFF	0x7f

/* As four bytes in memory. A Thumb-2 instruction has its first half in the low bits. */
#define FL_HINT_A64(number)	(0xd503201fu | (number) << 5)
#define FL_HINT_A32(number)	(0xe320f000u | (number))
#define FL_HINT_T32(number)	(0x8000f3afu | (number) << 16)

/* As seven bytes in memory. */
#define FL_NOP_DISPLACEMENT(number)	(0x4c460000 | (number))
#define FL_NOP_X86(number)		(0x801f0f | (uint64_t)FL_NOP_DISPLACEMENT(number) << 24)

#if defined(__aarch64__)
#define fl_mark(number) __asm__ volatile("hint %0" : : "n"(number) : "memory")
#elif defined(__thumb2__)
#define fl_mark(number) __asm__ volatile(".inst.w 0xf3af8000 + %c0" : : "n"(number) : "memory")
#elif defined(__arm__)
#define fl_mark(number) __asm__ volatile(".inst 0xe320f000 + %c0" : : "n"(number) : "memory")
#elif defined(__x86_64__)
#define fl_mark(number) \
	__asm__ volatile("nopl %c0(%%rax)" : : "n"(FL_NOP_DISPLACEMENT(number)) : "memory")
#else
#define fl_mark(number) ((void)0)
#endif

#endif /* FL_MARKS_H */
