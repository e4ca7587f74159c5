/* SPDX-License-Identifier: MIT */
/*
 * How a program on the board talks to the plugin: with hint instructions that no
 * ARM CPU gives a meaning, and that therefore do nothing. The numbers are the
 * hints' own, and futexlab/targets/plugin/instruction_sets.py has them too.
 */
#ifndef FL_MARKS_H
#define FL_MARKS_H

/* A job begins. Its trace goes to a new file. */
#define FL_MARK_JOB	0x7d
/* The plugin traces while more of the first have been executed than of the second. */
#define FL_MARK_ON	0x7e
#define FL_MARK_OFF	0x7f

/* As four bytes in memory. A Thumb-2 instruction has its first half in the low bits. */
#define FL_HINT_A64(number)	(0xd503201fu | (number) << 5)
#define FL_HINT_A32(number)	(0xe320f000u | (number))
#define FL_HINT_T32(number)	(0x8000f3afu | (number) << 16)

#if defined(__aarch64__)
#define fl_mark(number) __asm__ volatile("hint %0" : : "n"(number) : "memory")
#elif defined(__thumb2__)
#define fl_mark(number) __asm__ volatile(".inst.w 0xf3af8000 + %c0" : : "n"(number) : "memory")
#elif defined(__arm__)
#define fl_mark(number) __asm__ volatile(".inst 0xe320f000 + %c0" : : "n"(number) : "memory")
#else
#define fl_mark(number) ((void)0)
#endif

#endif /* FL_MARKS_H */
