// SPDX-License-Identifier: MIT

#include "internals.h"

#include <dlfcn.h>
#include <malloc.h>
#include <stdio.h>
#include <string.h>

#define BY_VERSION(in_7_2, in_10_0) (API_VERSION == 1 ? in_7_2 : in_10_0)

struct internals qemu;

static void **operations;
static size_t operation_count;
static void *accelerator;
static bool complete = true;

static void *find(const char *name)
{
	void *found = dlsym(RTLD_DEFAULT, name) ?: accelerator ? dlsym(accelerator, name) : NULL;

	if (!found) {
		fprintf(stderr, "futexlab-plugin: this QEMU does not export %s\n", name);
		complete = false;
	}
	return found;
}

/* For some architectures the accelerator is a module, whose symbols are not global. */
static void find_accelerator(void)
{
	void **(*table)(void) = find("cpus_get_accel");
	Dl_info place;

	operations = table ? table() : NULL;
	operation_count = malloc_usable_size(operations) / sizeof(*operations);
	for (size_t i = 0; i < operation_count; i++)
		if (dladdr(operations[i], &place) && place.dli_sname &&
		    !strcmp(place.dli_sname, "icount_handle_interrupt"))
			accelerator = dlopen(place.dli_fname, RTLD_NOW | RTLD_NOLOAD);
}

bool find_internals(void)
{
	find_accelerator();
	qemu = (struct internals){
		.get_cpu = find("qemu_get_cpu"),
		.can_run = find("cpu_can_run"),
		.is_idle = find("cpu_thread_is_idle"),
		.has_no_requests = find("cpu_work_list_empty"),
		.serve_requests = find("qemu_wait_io_event_common"),
		.request = find("async_run_on_cpu"),
		.give_budget = find("icount_prepare_for_run"),
		.execute = find(BY_VERSION("tcg_cpus_exec", "tcg_cpu_exec")),
		.settle_budget = find("icount_process_data"),
		.leave = find("cpu_exit"),
		.interrupt = find("icount_handle_interrupt"),
		.shared_clock = find("icount_get"),
		.instructions = find("icount_get_raw"),
		.to_ns = find("icount_to_ns"),
		.until_next_timer = find("qemu_clock_deadline_ns_all"),
		.run_timers = find("qemu_clock_run_timers"),
		.lock = find(BY_VERSION("qemu_mutex_lock_iothread_impl", "bql_lock_impl")),
		.unlock = find(BY_VERSION("qemu_mutex_unlock_iothread", "bql_unlock")),
		.main_loop = find("qemu_get_aio_context"),
		.call_from = find("aio_bh_schedule_oneshot_full"),
	};
	return complete;
}

bool replace_operation(void *theirs, void *ours)
{
	bool found = false;

	for (size_t i = 0; i < operation_count; i++) {
		if (operations[i] == theirs) {
			__atomic_store_n(&operations[i], ours, __ATOMIC_RELEASE);
			found = true;
		}
	}
	return found;
}
