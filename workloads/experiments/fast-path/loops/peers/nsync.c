// SPDX-License-Identifier: MIT
/* nsync's mutex, from libnsync.so. Its calls cannot fail. */

#include <nsync_mu.h>

#include "../loops.h"

DEFINE_LOOPS(nsync, (nsync_mu_lock(lock), 0), (nsync_mu_unlock(lock), 0))

const struct loops *choose_loops(const char *case_name, void *lock, char **argv)
{
	(void)case_name;
	(void)argv;
	nsync_mu_init(lock);
	return &nsync;
}
