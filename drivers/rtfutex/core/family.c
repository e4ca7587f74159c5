// SPDX-License-Identifier: GPL-2.0
/* The table of families, and the routing of futex commands to them. */

#include <linux/slab.h>
#include <uapi/linux/futex.h>

#include "core/private.h"

#define CREATE_TRACE_POINTS
#include <trace/events/rtfutex.h>

const struct rtfutex_family *rtfutex_families[RTFUTEX_MAX_FAMILIES] __ro_after_init;
static struct rtfutex_command commands[RTFUTEX_NR_CMDS] __ro_after_init;

int __init rtfutex_add_family(const struct rtfutex_family *family)
{
	unsigned int i;

	if (WARN_ON(family->id >= RTFUTEX_MAX_FAMILIES || rtfutex_families[family->id]))
		return -EINVAL;

	for (i = 0; i < family->nr_commands; i++) {
		unsigned int slot = family->commands[i].cmd - RTFUTEX_FIRST_CMD;

		if (WARN_ON(slot >= RTFUTEX_NR_CMDS || commands[slot].run))
			return -EINVAL;
		commands[slot] = family->commands[i];
	}
	rtfutex_families[family->id] = family;
	return 0;
}

static size_t state_size(unsigned int id, bool per_thread)
{
	const struct rtfutex_family *family = rtfutex_families[id];

	if (!family)
		return 0;
	return ALIGN(per_thread ? family->thread_size : family->domain_size, 16);
}

/*
 * Allocate a zeroed thread or domain of @size with every family's state behind
 * it, and fill in the array of pointers at @state_offset.
 */
void *rtfutex_alloc_with_state(size_t size, size_t state_offset, bool per_thread)
{
	size_t offset = ALIGN(size, 16), total = offset;
	void *object, **state;
	unsigned int id;

	for (id = 0; id < RTFUTEX_MAX_FAMILIES; id++)
		total += state_size(id, per_thread);

	object = kvzalloc(total, GFP_KERNEL_ACCOUNT);
	if (!object)
		return NULL;

	state = object + state_offset;
	for (id = 0; id < RTFUTEX_MAX_FAMILIES; id++) {
		state[id] = object + offset;
		offset += state_size(id, per_thread);
	}
	return object;
}

static const struct rtfutex_command *command_of(u32 cmd)
{
	return &commands[cmd % RTFUTEX_NR_CMDS];
}

bool __rtfutex_cmd_has_timeout(u32 cmd)
{
	return command_of(cmd)->has_timeout;
}

long rtfutex_do_futex(u32 __user *uaddr, int op, u32 val, ktime_t *timeout,
		      u32 __user *uaddr2, u32 val2, u32 val3)
{
	const struct rtfutex_command *command = command_of(op);
	struct rtfutex_thread *self = current->rtfutex;
	const struct rtfutex_call call = {
		.uaddr = uaddr,
		.uaddr2 = uaddr2,
		.val = val,
		.val2 = val2,
		.val3 = val3,
		.deadline = timeout,
		.realtime = op & FUTEX_CLOCK_REALTIME,
		.shared = !(op & FUTEX_PRIVATE_FLAG),
	};

	if (unlikely(!command->run))
		return -ENOSYS;
	if (unlikely(!self))
		return -ENXIO;

	self->page->calls++;
	return command->run(self, &call);
}
