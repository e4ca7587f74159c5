/* SPDX-License-Identifier: MIT */
/* Keeping a thread out of the kernel. The kernel itself is the judge, through seccomp. */
#ifndef FAST_PATH_CONFINE_H
#define FAST_PATH_CONFINE_H

#include <stdint.h>

#define NO_SYSTEM_CALL (-1)

/* Before any other call here. */
void confinement_prepare(void);

/* From here on the calling thread ends at its first system call, other than these two. */
void confine(void);
uint64_t confined_cpu_ns(void);
_Noreturn void confined_exit(void);

/* For another thread: wait for that end. Gives the call's number, or NO_SYSTEM_CALL. */
int confinement_await(void);

#endif /* FAST_PATH_CONFINE_H */
