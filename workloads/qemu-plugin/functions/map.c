// SPDX-License-Identifier: MIT
/*
 * The map is a file of 64-bit numbers: how many functions and rules there are,
 * each function in the order of their addresses, and each rule.
 */

#include "map.h"

#include <stdio.h>
#include <stdlib.h>

struct range {
	uint64_t start, end;
};

/* An instruction in the range has the role if its bits under the mask are these. */
struct rule {
	struct range range;
	uint64_t mask, bits, role;
};

struct counts *counts;
uint64_t function_count;

static struct range *functions;
static struct rule *rules;
static uint64_t rule_count;

static void *read_array(FILE *file, uint64_t count, size_t size)
{
	void *array = calloc(count, size);

	if (array && fread(array, size, count, file) == count)
		return array;
	free(array);
	return NULL;
}

bool map_read(const char *path)
{
	FILE *file = fopen(path, "re");

	if (!file)
		return false;
	if (fread(&function_count, sizeof(function_count), 1, file) &&
	    fread(&rule_count, sizeof(rule_count), 1, file)) {
		functions = read_array(file, function_count, sizeof(*functions));
		rules = read_array(file, rule_count, sizeof(*rules));
		counts = calloc(function_count, sizeof(*counts));
	}
	fclose(file);
	return functions && rules && counts;
}

static int against_range(const void *key, const void *item)
{
	const uint64_t address = *(const uint64_t *)key;
	const struct range *range = item;

	return address < range->start ? -1 : address >= range->end;
}

struct counts *counts_at(uint64_t address, bool *is_first)
{
	const struct range *function =
		bsearch(&address, functions, function_count, sizeof(*functions), against_range);

	*is_first = function && function->start == address;
	return function ? &counts[function - functions] : NULL;
}

/* The first rule that matches decides. */
enum role role_of(uint64_t address, uint64_t opcode)
{
	for (const struct rule *rule = rules; rule < rules + rule_count; rule++)
		if (!against_range(&address, &rule->range) && (opcode & rule->mask) == rule->bits)
			return rule->role;
	return PLAIN;
}
