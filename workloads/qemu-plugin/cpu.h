/* SPDX-License-Identifier: MIT */
#ifndef FL_CPU_H
#define FL_CPU_H

#include <stdint.h>

/* A number that differs from CPU to CPU. @told is the one that QEMU has passed to the callback. */
uint16_t running_cpu(unsigned int told);

#endif /* FL_CPU_H */
