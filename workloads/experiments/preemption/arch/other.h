/* SPDX-License-Identifier: MIT */

#define POINTER_FLAGS 0

static _Noreturn void refuse(void)
{
	fl_unsupported("needs an emulated ARM or x86-64 board");
}

#define SPEND(count) ((void)(count), refuse())

int only_return(rtf_mutex_t *mutex)
{
	(void)mutex;
	refuse();
}

uintptr_t interrupted_address(const void *context)
{
	(void)context;
	refuse();
}

uintptr_t after_system_call(uintptr_t address)
{
	(void)address;
	refuse();
}
