// SPDX-License-Identifier: MIT
/*
 * qemu-system-ARCH -icount ... -plugin PATH,folder=FOLDER
 *
 * Writes down every instruction and every line of data that any CPU touches
 * between a program's marks. The trace of the Nth job, from 0, is FOLDER/N.
 * futexlab/targets/plugin/ counts what is in it. With clock=side-by-side in place of the
 * folder it traces nothing: see side_by_side.c.
 *
 * Until the first job only that mark is watched, so that booting and the protocol
 * checks run at nearly full speed. Nothing here is locked: counting CPUs take
 * turns in one thread.
 *
 * QEMU shares a block between all mappings of its page, and tells us only the
 * address of the first. So from the first job on, all processes must have a library
 * at one address. Jobs of one program do, on a board without address randomisation.
 */

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cpu.h"
#include "marks.h"
#include "opcodes.h"
#include "qemu.h"
#include "side_by_side.h"

#define LINE_BYTES 64
/* A job's trace is cut off at 640 MiB, so that a lock that spins for long cannot fill the disk. */
#define MOST_EVENTS (1u << 25)

enum kind { EXECUTED, TOUCHED, ENDED, CUT_OFF };

struct event {
	/* An instruction's virtual address, or the number of a physical line. */
	uint64_t address;
	/* Its first eight bytes, and zeros after a shorter one. That tells every kind we count. */
	uint64_t opcode;
	uint16_t kind, cpu;
} __attribute__((packed));

const int qemu_plugin_version = API_VERSION;

static uint64_t self;
static const char *folder;
static FILE *trace;
static unsigned int jobs, depth, events;
/* That of the latest instruction. */
static uint16_t cpu;

static _Noreturn void give_up(const char *what)
{
	fprintf(stderr, "futexlab-plugin: cannot %s: %s\n", what, strerror(errno));
	_exit(EXIT_FAILURE);
}

/* The board hands over a job's records after its last round, so their reader finds that whole. */
static void note(struct event event)
{
	if (events == MOST_EVENTS)
		return;
	if (++events == MOST_EVENTS)
		event.kind = CUT_OFF;
	if (fwrite_unlocked(&event, sizeof(event), 1, trace) != 1 ||
	    (event.kind >= ENDED && fflush(trace)))
		give_up("write the trace");
}

static void on_instruction(unsigned int told, void *data)
{
	const struct event *what = data;

	if (!depth)
		return;
	cpu = running_cpu(told);
	note((struct event){ what->address, what->opcode, EXECUTED, cpu });
}

static void note_line(uint32_t access, uint64_t address)
{
	const struct location *where = qemu_plugin_get_hwaddr(access, address);

	if (where && !qemu_plugin_hwaddr_is_io(where))
		note((struct event){ qemu_plugin_hwaddr_phys_addr(where) / LINE_BYTES, 0, TOUCHED, cpu });
}

static void on_access(unsigned int told __attribute__((unused)), uint32_t access, uint64_t first,
		      void *data __attribute__((unused)))
{
	uint64_t last;

	if (!depth)
		return;
	last = first + (1u << qemu_plugin_mem_size_shift(access)) - 1;
	note_line(access, first);
	if (last / LINE_BYTES != first / LINE_BYTES)
		note_line(access, last);
}

static void on_on(unsigned int told, void *data)
{
	depth++;
	on_instruction(told, data);
}

static void on_off(unsigned int told, void *data)
{
	on_instruction(told, data);
	if (depth && !--depth)
		note((struct event){ .kind = ENDED, .cpu = cpu });
}

static void listen(uint64_t plugin);

static void on_job(unsigned int told __attribute__((unused)), void *data __attribute__((unused)))
{
	char path[PATH_MAX];

	if (trace)
		fclose(trace);
	else
		qemu_plugin_reset(self, listen);
	snprintf(path, sizeof(path), "%s/%u", folder, jobs++);
	trace = fopen(path, "we");
	if (!trace)
		give_up("create the trace");
	depth = events = 0;
}

/* QEMU does not say when it drops a block, so its instructions' data stays until the end. */
static void watch(struct instruction *instruction)
{
	struct event *what = malloc(sizeof(*what));

	if (!what)
		give_up("watch an instruction");
	*what = (struct event){
		.address = qemu_plugin_insn_vaddr(instruction), .opcode = opcode_of(instruction),
	};
	qemu_plugin_register_vcpu_insn_exec_cb(instruction,
					       is_mark(instruction, FL_MARK_ON) ? on_on :
					       is_mark(instruction, FL_MARK_OFF) ? on_off :
					       on_instruction, READS_REGISTERS, what);
	qemu_plugin_register_vcpu_mem_cb(instruction, on_access, USES_NO_REGISTERS,
					 LOADS_AND_STORES, NULL);
}

static void on_block(uint64_t plugin __attribute__((unused)), struct block *block)
{
	for (size_t i = 0; i < qemu_plugin_tb_n_insns(block); i++) {
		struct instruction *instruction = qemu_plugin_tb_get_insn(block, i);

		if (is_mark(instruction, FL_MARK_JOB))
			qemu_plugin_register_vcpu_insn_exec_cb(instruction, on_job,
							       USES_NO_REGISTERS, NULL);
		else if (trace)
			watch(instruction);
	}
}

static void listen(uint64_t plugin)
{
	qemu_plugin_register_vcpu_tb_trans_cb(plugin, on_block);
}

int qemu_plugin_install(uint64_t plugin, const void *machine __attribute__((unused)), int count,
			char **arguments)
{
	static const char name[] = "folder=";

	if (count == 1 && !strcmp(arguments[0], "clock=side-by-side")) {
		run_side_by_side(plugin);
		return 0;
	}
	if (count != 1 || strncmp(arguments[0], name, strlen(name))) {
		fprintf(stderr, "futexlab-plugin: its one argument is folder=FOLDER or clock=side-by-side\n");
		return 1;
	}
	self = plugin;
	folder = strdup(arguments[0] + strlen(name));
	listen(plugin);
	return !folder;
}
