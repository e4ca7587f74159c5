// SPDX-License-Identifier: GPL-2.0
/* How the family plugs into the core. */

#include "uprio/uprio.h"

static int uprio_domain_init(struct rtfutex_domain *domain)
{
	uprio_domain(domain)->domain = domain;
	idr_init_base(&uprio_domain(domain)->mutexes, 1);
	idr_init_base(&uprio_domain(domain)->conds, 1);
	return 0;
}

static void uprio_domain_free(struct rtfutex_domain *domain)
{
	uprio_objects_free(uprio_domain(domain));
	uprio_slots_free(uprio_domain(domain));
}

static void uprio_thread_init(struct rtfutex_thread *self)
{
	struct uprio_thread *state = uprio_thread(self);

	state->thread = self;
	raw_spin_lock_init(&state->wait_lock);
	INIT_LIST_HEAD(&state->held);
}

static void uprio_thread_exit(struct rtfutex_thread *self)
{
	uprio_slot_release(self);
	uprio_mutexes_abandon(self);
}

static long uprio_ioctl(struct rtfutex_domain *domain, struct rtfutex_thread *self,
			unsigned int cmd, unsigned long arg)
{
	struct uprio_domain *state = uprio_domain(domain);

	if (cmd == RTFUTEX_UPRIO_IOC_ENTER)
		return self ? uprio_enter(self) : -ENXIO;

	guard(mutex)(&domain->mutex);

	switch (cmd) {
	case RTFUTEX_UPRIO_IOC_MUTEX_CREATE:
		rtfutex_cleanups_run(domain);
		return uprio_mutex_create(state, arg == RTFUTEX_UNTIL_EXIT);
	case RTFUTEX_UPRIO_IOC_MUTEX_DESTROY:
		return uprio_mutex_destroy(state, arg);
	case RTFUTEX_UPRIO_IOC_COND_CREATE:
		return uprio_cond_create(state, arg);
	case RTFUTEX_UPRIO_IOC_COND_DESTROY:
		return uprio_cond_destroy(state, arg);
	}
	return -ENOTTY;
}

static const struct rtfutex_command uprio_commands[] = {
	{ RTFUTEX_UPRIO_WAIT_AT_PRIO, true, uprio_wait_at_prio },
	{ RTFUTEX_UPRIO_WAKE_SET_PRIO, false, uprio_wake_set_prio },
	{ RTFUTEX_UPRIO_MUTEX_LOCK, true, uprio_mutex_lock },
	{ RTFUTEX_UPRIO_MUTEX_TRYLOCK, false, uprio_mutex_trylock },
	{ RTFUTEX_UPRIO_MUTEX_UNLOCK, false, uprio_mutex_unlock },
	{ RTFUTEX_UPRIO_COND_WAIT, true, uprio_cond_wait },
	{ RTFUTEX_UPRIO_COND_NOTIFY, false, uprio_cond_notify },
};

static const struct rtfutex_family uprio_family = {
	.id = RTFUTEX_UPRIO,
	.domain_size = sizeof(struct uprio_domain),
	.thread_size = sizeof(struct uprio_thread),
	.commands = uprio_commands,
	.nr_commands = ARRAY_SIZE(uprio_commands),
	.domain_init = uprio_domain_init,
	.domain_free = uprio_domain_free,
	.thread_init = uprio_thread_init,
	.thread_exit = uprio_thread_exit,
	.ioctl = uprio_ioctl,
	.mmap = uprio_slots_mmap,
	.sample = uprio_sample,
	.publish = uprio_publish,
	.renew = uprio_renew,
};
rtfutex_family_initcall(uprio_family);
