/* SPDX-License-Identifier: MIT */
#ifndef FL_SIDE_BY_SIDE_H
#define FL_SIDE_BY_SIDE_H

#include <stdint.h>

/* From the first instruction on, each CPU has a time of its own. QEMU exits if it cannot be. */
void run_side_by_side(uint64_t plugin);

#endif /* FL_SIDE_BY_SIDE_H */
