// SPDX-License-Identifier: MIT
/* musl's plain mutex, which is all zero at first. The whole program runs on musl's libc.so. */

#include <pthread.h>

#include "../loops.h"

#ifdef __GLIBC__
#error "these are glibc's headers, not musl's"
#endif

DEFINE_LOOPS(musl, pthread_mutex_lock(lock), pthread_mutex_unlock(lock))

const struct loops *choose_loops(const char *case_name, void *lock, char **argv)
{
	(void)case_name;
	(void)lock;
	(void)argv;
	return &musl;
}
