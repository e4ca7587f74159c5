/* SPDX-License-Identifier: MIT */
#ifndef FL_OPCODES_H
#define FL_OPCODES_H

#include <string.h>

#include "marks.h"
#include "qemu.h"

/* Its first eight bytes, and zeros after a shorter one. */
static inline uint64_t opcode_of(const struct instruction *instruction)
{
	uint64_t opcode = 0;

#if API_VERSION == 1
	size_t size = qemu_plugin_insn_size(instruction);

	memcpy(&opcode, qemu_plugin_insn_data(instruction),
	       size < sizeof(opcode) ? size : sizeof(opcode));
#else
	qemu_plugin_insn_data(instruction, &opcode, sizeof(opcode));
#endif
	return opcode;
}

/* By the size too, since an x86 instruction can be an ARM hint's bytes and a zero. */
static inline bool is_mark(const struct instruction *instruction, uint32_t mark)
{
	const uint64_t opcode = opcode_of(instruction);

	if (qemu_plugin_insn_size(instruction) != 4)
		return opcode == FL_NOP_X86(mark);
	return opcode == FL_HINT_A64(mark) || opcode == FL_HINT_A32(mark) ||
	       opcode == FL_HINT_T32(mark);
}

#endif /* FL_OPCODES_H */
