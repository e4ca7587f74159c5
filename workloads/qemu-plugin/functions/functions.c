// SPDX-License-Identifier: MIT
/*
 * qemu-system-ARCH -icount ... -plugin PATH,folder=FOLDER
 *
 * Counts the instructions and calls of each of the kernel's functions, while a job that
 * measures runs. FOLDER/map describes the kernel. The counts of the Nth such job, from 0,
 * go to FOLDER/N. It is a plugin of its own, so that it can be loaded beside the other.
 *
 * Only what threads do in system calls and faults counts. So each thread has a stack of the
 * exceptions that it is in, which the vectors push and the returns pop. It counts while that is
 * not empty and has no interrupt. That of the idle loop or of a kernel's thread is empty.
 *
 * A thread is known by the address of the first load in the function that switches to it.
 * On each of our architectures, that is a fixed place in its task_struct.
 *
 * Until the first such job only its mark is watched. Nothing here is locked: counting CPUs
 * take turns in one thread.
 */

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../marks.h"
#include "../opcodes.h"
#include "../qemu.h"
#include "map.h"

#define MOST_CPUS 256
/* QEMU 10.0 passes callbacks a CPU's number that can be wrong: see cpu.c. This is always right. */
#define RUNNING_CPU "current_cpu"

struct thread {
	uint64_t address;
	unsigned int depth;
	/* A bit for each exception, the innermost lowest. */
	uint64_t interrupts;
};

struct cpu {
	const void *vcpu;
	struct thread *thread;
	/* Whichever it ran when we began. */
	struct thread first;
	bool switching;
	/* 1 or 0 */
	uint64_t counts;
};

/* An instruction that does more than count. */
struct special {
	enum role role;
	struct counts *function;
	bool is_first;
};

const int qemu_plugin_version = API_VERSION;

static uint64_t self;
static const char *folder;
static unsigned int jobs;
static const void *const *running;
static struct cpu cpus[MOST_CPUS], *latest = cpus;
static void *threads;

static _Noreturn void give_up(const char *what)
{
	fprintf(stderr, "futexlab-plugin: cannot %s: %s\n", what, strerror(errno));
	_exit(EXIT_FAILURE);
}

static void *copy_of(const void *data, size_t size)
{
	void *copy = malloc(size);

	if (!copy)
		give_up("count the kernel's functions");
	return memcpy(copy, data, size);
}

static __attribute__((noinline)) struct cpu *find_cpu(void)
{
	struct cpu *cpu = cpus;

	while (cpu->vcpu && cpu->vcpu != *running)
		if (++cpu == cpus + MOST_CPUS) {
			errno = ERANGE;
			give_up("tell so many CPUs apart");
		}
	if (!cpu->vcpu)
		*cpu = (struct cpu){ .vcpu = *running, .thread = &cpu->first };
	return latest = cpu;
}

static struct cpu *this_cpu(void)
{
	return latest->vcpu == *running ? latest : find_cpu();
}

static void decide(struct cpu *cpu)
{
	cpu->counts = cpu->thread->depth && !cpu->thread->interrupts;
}

static int by_address(const void *a, const void *b)
{
	const struct thread *one = a, *other = b;

	return (one->address > other->address) - (one->address < other->address);
}

static struct thread *thread_at(uint64_t address)
{
	const struct thread wanted = { .address = address };
	struct thread **found = tfind(&wanted, &threads, by_address);

	if (!found)
		found = tsearch(copy_of(&wanted, sizeof(wanted)), &threads, by_address);
	if (!found)
		give_up("follow a thread");
	return *found;
}

static void on_access(unsigned int told __attribute__((unused)), uint32_t access, uint64_t address,
		      void *data __attribute__((unused)))
{
	struct cpu *cpu = this_cpu();

	if (!cpu->switching || qemu_plugin_mem_is_store(access))
		return;
	cpu->switching = false;
	cpu->thread = thread_at(address);
	decide(cpu);
}

static void on_plain(unsigned int told __attribute__((unused)), void *data)
{
	struct counts *function = data;

	function->instructions += this_cpu()->counts;
}

static void on_special(unsigned int told __attribute__((unused)), void *data)
{
	const struct special *it = data;
	struct cpu *cpu = this_cpu();
	struct thread *thread = cpu->thread;

	if (it->role == ENTERS || it->role == INTERRUPTS) {
		thread->depth++;
		thread->interrupts = thread->interrupts << 1 | (it->role == INTERRUPTS);
	} else if (it->role == STARTS_THREAD) {
		/* It may have the place of one that has exited. */
		thread->interrupts = thread->depth = 0;
	}
	cpu->switching |= it->role == BEGINS_SWITCH;
	decide(cpu);
	if (it->function) {
		it->function->instructions += cpu->counts;
		it->function->calls += cpu->counts * it->is_first;
	}
	if (it->role == RETURNS && thread->depth) {
		thread->depth--;
		thread->interrupts >>= 1;
		decide(cpu);
	}
}

static void listen(uint64_t plugin);

static void on_next(unsigned int told __attribute__((unused)), void *data __attribute__((unused)))
{
	jobs++;
}

/*
 * Dropping the translated code ends the CPU's turn. Here the runner has slept, so no other
 * CPU wants one, and the boot takes the course that it would without us.
 */
static void begin_to_watch(void)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/map", folder);
	if (!map_read(path))
		give_up("read the map of the kernel");
	/* Each of QEMU's threads has its own, and this is the CPUs'. */
	running = dlsym(RTLD_DEFAULT, RUNNING_CPU);
	qemu_plugin_reset(self, listen);
}

static void on_start(unsigned int told __attribute__((unused)), void *data __attribute__((unused)))
{
	if (!running)
		begin_to_watch();
	memset(counts, 0, function_count * sizeof(*counts));
}

static void on_end(unsigned int told __attribute__((unused)), void *data __attribute__((unused)))
{
	char path[PATH_MAX];
	FILE *file;

	if (!running)
		return;
	snprintf(path, sizeof(path), "%s/%u", folder, jobs - 1);
	file = fopen(path, "we");
	if (!file || fwrite(counts, sizeof(*counts), function_count, file) != function_count ||
	    fclose(file))
		give_up("write the counts of the kernel's functions");
}

static void before(struct instruction *instruction, void (*call)(unsigned int, void *), void *data)
{
	qemu_plugin_register_vcpu_insn_exec_cb(instruction, call, USES_NO_REGISTERS, data);
}

/* QEMU does not say when it drops a block, so its instructions' data stays until the end. */
static void watch(struct instruction *instruction)
{
	const uint64_t address = qemu_plugin_insn_vaddr(instruction);
	struct special it = { .role = role_of(address, opcode_of(instruction)) };

	it.function = counts_at(address, &it.is_first);
	if (it.role != PLAIN || it.is_first)
		before(instruction, on_special, copy_of(&it, sizeof(it)));
	else if (it.function)
		before(instruction, on_plain, it.function);
	if (it.role == BEGINS_SWITCH || it.role == SWITCHES)
		qemu_plugin_register_vcpu_mem_cb(instruction, on_access, USES_NO_REGISTERS,
						 LOADS_AND_STORES, NULL);
}

static void on_block(uint64_t plugin __attribute__((unused)), struct block *block)
{
	for (size_t i = 0; i < qemu_plugin_tb_n_insns(block); i++) {
		struct instruction *instruction = qemu_plugin_tb_get_insn(block, i);

		if (is_mark(instruction, FL_MARK_NEXT))
			before(instruction, on_next, NULL);
		else if (is_mark(instruction, FL_MARK_START))
			before(instruction, on_start, NULL);
		else if (is_mark(instruction, FL_MARK_END))
			before(instruction, on_end, NULL);
		else if (running)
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

	if (count != 1 || strncmp(arguments[0], name, strlen(name))) {
		fprintf(stderr, "futexlab-plugin: its one argument is folder=FOLDER\n");
		return 1;
	}
	if (!dlsym(RTLD_DEFAULT, RUNNING_CPU)) {
		fprintf(stderr, "futexlab-plugin: this QEMU does not export " RUNNING_CPU "\n");
		return 1;
	}
	self = plugin;
	folder = strdup(arguments[0] + strlen(name));
	listen(plugin);
	return !folder;
}
