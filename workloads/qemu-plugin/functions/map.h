/* SPDX-License-Identifier: MIT */
/* What futexlab/targets/plugin/functions.py tells us about the kernel, and where we count. */
#ifndef FL_MAP_H
#define FL_MAP_H

#include <stdbool.h>
#include <stdint.h>

enum role {
	PLAIN,
	/* The first instruction of a system call or a fault, and that of an interrupt. */
	ENTERS,
	INTERRUPTS,
	/* It returns from any of these. */
	RETURNS,
	/* The first of the function that swaps threads, and the others in it. */
	BEGINS_SWITCH,
	SWITCHES,
	/* The first that a new thread runs. */
	STARTS_THREAD,
};

struct counts {
	uint64_t instructions, calls;
};

/* One for each function, in the order of the map. */
extern struct counts *counts;
extern uint64_t function_count;

bool map_read(const char *path);
/* NULL outside the kernel's functions. @is_first says whether the function begins there. */
struct counts *counts_at(uint64_t address, bool *is_first);
enum role role_of(uint64_t address, uint64_t opcode);

#endif /* FL_MAP_H */
