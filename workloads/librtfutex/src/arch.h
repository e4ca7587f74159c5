/* SPDX-License-Identifier: MIT */
/*
 * What differs by architecture. Each file in arch/ has:
 *
 *   futex()    the system call, which gives -errno. On 64 bits it is made directly, as glibc
 *              does for its own mutexes
 *   RTF_RELAX  the instruction for spin loops
 */
#ifndef RTF_ARCH_H
#define RTF_ARCH_H

#include <sys/syscall.h>

#include "private.h"

#ifdef SYS_futex_time64
#define FUTEX_CALL SYS_futex_time64
#else
#define FUTEX_CALL SYS_futex
#endif

#if defined(__aarch64__)
#include "arch/arm64.h"
#elif defined(__x86_64__)
#include "arch/x86_64.h"
#else
#include "arch/other.h"
#endif

#endif /* RTF_ARCH_H */
