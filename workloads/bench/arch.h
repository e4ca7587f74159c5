/* SPDX-License-Identifier: MIT */
/*
 * What differs by architecture. Each file in arch/ has:
 *
 *   fl_cycles()  the counter that the kernel's probe reads, too
 *   FL_COUNTS_CPU_CLOCK  whether that counter slows down with the CPU
 *   FL_RELAX     the instruction for spin loops, which must end an emulated CPU's turn
 *   FL_ATOMICS   how this build's atomic operations work, in words
 *
 * One with several instruction sets names this build's as FL_INSTRUCTION_SET.
 */
#ifndef FL_ARCH_H
#define FL_ARCH_H

#include <stdint.h>

#if defined(__aarch64__)
#include "bench/arch/arm64.h"
#elif defined(__arm__)
#include "bench/arch/armv7.h"
#elif defined(__x86_64__)
#include "bench/arch/x86_64.h"
#else
/* Any other machine can only be the host, which measures with its clock. */
#define FL_ATOMICS "this machine's own"
#define FL_RELAX ""
#define FL_COUNTS_CPU_CLOCK 0
#endif

#endif /* FL_ARCH_H */
