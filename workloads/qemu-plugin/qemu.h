/* SPDX-License-Identifier: MIT */
/*
 * The part of QEMU's plugin interface that we use. Debian ships no header for it.
 * API_VERSION is 1 for QEMU 7.2, or 4 for QEMU 10.0. QEMU refuses to load a
 * plugin whose version it does not serve.
 */
#ifndef FL_QEMU_H
#define FL_QEMU_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* QEMU's own objects. A block and its instructions last only while it is being translated. */
struct block;
struct instruction;
struct location;
struct cpu_register;

#define USES_NO_REGISTERS	0
#define READS_REGISTERS		1
#define LOADS_AND_STORES	3

/* What QEMU looks for. @arguments are like "name=value", and anything but 0 is a refusal. */
#pragma GCC visibility push(default)
extern const int qemu_plugin_version;
int qemu_plugin_install(uint64_t plugin, const void *machine, int count, char **arguments);
#pragma GCC visibility pop

/* Soon, while no CPU runs: drops all translated code and all our callbacks, then calls @then. */
void qemu_plugin_reset(uint64_t plugin, void (*then)(uint64_t plugin));

void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t plugin,
					   void (*translating)(uint64_t plugin, struct block *));
size_t qemu_plugin_tb_n_insns(const struct block *block);
struct instruction *qemu_plugin_tb_get_insn(const struct block *block, size_t index);

uint64_t qemu_plugin_insn_vaddr(const struct instruction *instruction);
size_t qemu_plugin_insn_size(const struct instruction *instruction);
#if API_VERSION == 1
const void *qemu_plugin_insn_data(const struct instruction *instruction);
#elif API_VERSION == 4
size_t qemu_plugin_insn_data(const struct instruction *instruction, void *into, size_t room);
#else
#error "API_VERSION must be 1 or 4"
#endif

/* @before is called even if the instruction then faults, and @after only for a finished access. */
void qemu_plugin_register_vcpu_insn_exec_cb(struct instruction *instruction,
					    void (*before)(unsigned int cpu, void *data),
					    int registers, void *data);
void qemu_plugin_register_vcpu_mem_cb(struct instruction *instruction,
				      void (*after)(unsigned int cpu, uint32_t access,
						    uint64_t address, void *data),
				      int registers, int kinds, void *data);

/* These are valid only within @after. The first gives the logarithm of the size. */
unsigned int qemu_plugin_mem_size_shift(uint32_t access);
bool qemu_plugin_mem_is_store(uint32_t access);
struct location *qemu_plugin_get_hwaddr(uint32_t access, uint64_t address);
bool qemu_plugin_hwaddr_is_io(const struct location *location);
uint64_t qemu_plugin_hwaddr_phys_addr(const struct location *location);

#if API_VERSION == 4
/* What GLib's arrays begin with. QEMU has that library loaded. */
struct array {
	void *items;
	unsigned int count;
};

struct array *g_byte_array_new(void);
struct array *g_byte_array_set_size(struct array *bytes, unsigned int count);

struct named_register {
	struct cpu_register *handle;
	const char *name, *group;
};

/* Of the running CPU. The second appends the value to @bytes, and returns its size. */
struct array *qemu_plugin_get_registers(void);
int qemu_plugin_read_register(struct cpu_register *handle, struct array *bytes);
#endif

#endif /* FL_QEMU_H */
