// SPDX-License-Identifier: GPL-2.0
/* fusyn's place in the core: its commands, and a thread's arrival and death. */

#include "fusyn/private.h"

/* Nesting this many KCO fulocks never calls the allocator. */
#define KCO_RESERVED	3

static int fusyn_domain_init(struct rtfutex_domain *domain)
{
	struct fusyn_domain *state = domain->state[RTFUTEX_FUSYN];

	INIT_LIST_HEAD(&state->spares);
	return 0;
}

static void fusyn_thread_init(struct rtfutex_thread *self)
{
	INIT_LIST_HEAD(&fusyn_thread(self)->owned);
	INIT_LIST_HEAD(&fusyn_thread(self)->marked);
	fusyn_reserve(self, KCO_RESERVED);
}

/* Returns whether there was a fulock to pass on. */
static int bequeath_step(struct fusyn_op *op)
{
	op->lock = list_first_entry_or_null(&fusyn_thread(op->self)->owned, struct fulock, owned);
	if (!op->lock)
		return false;
	fulock_orphan(op);
	if (op->lock->user)
		fusyn_retire_if_idle(op->lock);
	return true;
}

/* Nobody can find @self by its cookie any more, so its list only shrinks. */
static void fusyn_thread_exit(struct rtfutex_thread *self)
{
	struct fusyn_op op = { .domain = self->domain, .self = self };

	while (fusyn_run(&op, bequeath_step))
		;
}

static const struct rtfutex_command fusyn_commands[] = {
	{ RTFUTEX_FULOCK_LOCK, true, ufulock_lock },
	{ RTFUTEX_FULOCK_TRYLOCK, false, ufulock_trylock },
	{ RTFUTEX_FULOCK_UNLOCK, false, ufulock_unlock },
	{ RTFUTEX_FULOCK_HEAL, false, ufulock_heal },
	{ RTFUTEX_FULOCK_ABANDON, false, ufulock_abandon },
	{ RTFUTEX_FULOCK_QUERY, false, ufulock_query },
	{ RTFUTEX_FULOCK_NEW_CEILING, false, ufulock_new_ceiling },
	{ RTFUTEX_FULOCK_STORED, false, ufulock_stored },
	{ RTFUTEX_FUQUEUE_WAIT, true, ufuqueue_wait },
	{ RTFUTEX_FUQUEUE_WAKE, false, ufuqueue_wake },
};

static const struct rtfutex_family fusyn_family = {
	.id = RTFUTEX_FUSYN,
	.domain_size = sizeof(struct fusyn_domain),
	.thread_size = sizeof(struct fusyn_thread),
	.commands = fusyn_commands,
	.nr_commands = ARRAY_SIZE(fusyn_commands),
	.domain_init = fusyn_domain_init,
	.thread_init = fusyn_thread_init,
	.thread_exit = fusyn_thread_exit,
	.thread_free = fusyn_unreserve,
};

static int __init fusyn_init(void)
{
	return fusyn_locator_init() ?: rtfutex_add_family(&fusyn_family);
}
subsys_initcall(fusyn_init);
