// SPDX-License-Identifier: MIT
/*
 * Telling the CPUs apart. While they take turns, QEMU 10.0 passes a callback the
 * CPU that translated the block, which need not be the one that runs it. There we
 * go by the register in which Linux keeps the offset of a CPU's own variables.
 */

#include "cpu.h"

#include <string.h>

#include "qemu.h"

#if API_VERSION == 1

uint16_t running_cpu(unsigned int told)
{
	return told;
}

#else

/* Those variables take whole pages. */
#define PAGE_BITS 12

/* Those that a CPU has are added up. x86-64 swaps its two as it enters and leaves the kernel. */
static const char *const names[] = { "TPIDR_EL1", "TPIDR_EL2", "TPIDRPRW", "gs_base", "k_gs_base" };
static struct cpu_register *registers[sizeof(names) / sizeof(*names)];
static unsigned int count;
static struct array *value;

/* The board's CPUs are alike, so what one has found holds for all. */
static void find_registers(void)
{
	const struct array *all = qemu_plugin_get_registers();
	const struct named_register *each = all->items;

	for (size_t name = 0; name < sizeof(names) / sizeof(*names); name++) {
		unsigned int i = 0;

		while (i < all->count && strcmp(each[i].name, names[name]))
			i++;
		if (i < all->count)
			registers[count++] = each[i].handle;
	}
	value = g_byte_array_new();
}

uint16_t running_cpu(unsigned int told)
{
	uint32_t sum = 0;

	if (!value)
		find_registers();
	for (unsigned int i = 0; i < count; i++) {
		uint32_t low_bits;

		g_byte_array_set_size(value, 0);
		if (qemu_plugin_read_register(registers[i], value) < (int)sizeof(low_bits))
			return told;
		memcpy(&low_bits, value->items, sizeof(low_bits));
		sum += low_bits;
	}
	return count ? sum >> PAGE_BITS : told;
}

#endif
