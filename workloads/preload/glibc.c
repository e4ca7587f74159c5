// SPDX-License-Identifier: MIT
/*
 * The way to the C library's own functions. librtfutex calls them by name for the
 * stock variants, and the linker's --wrap sends those calls here and not back to us.
 */

#include <dlfcn.h>

#include "preload.h"

struct glibc glibc;

#if !__GLIBC_PREREQ(2, 36)
#error "before glibc 2.36, RTLD_NEXT finds a function's oldest version"
#endif

static void *find(const char *name)
{
	void *function = dlsym(RTLD_NEXT, name);

	if (!function)
		fail("the C library lacks %s()", name);
	return function;
}

void find_glibc(void)
{
#define FIND(name) glibc.name = find("pthread_" #name);
	GLIBC_FUNCTIONS(FIND)
#define FIND_UNPREFIXED(name) glibc.name = find(#name);
	GLIBC_UNPREFIXED(FIND_UNPREFIXED)
	glibc.register_atfork = find("__register_atfork");
}

#define WRAPPER(name, parameters) \
	__attribute__((visibility("hidden"))) int __wrap_pthread_##name parameters; \
	int __wrap_pthread_##name parameters
#define WRAP(name, parameters, ...) WRAPPER(name, parameters) { return glibc.name(__VA_ARGS__); }

WRAP(mutex_init, (pthread_mutex_t *m, const pthread_mutexattr_t *attr), m, attr)
WRAP(mutex_destroy, (pthread_mutex_t *m), m)
WRAP(mutex_unlock, (pthread_mutex_t *m), m)
WRAP(cond_init, (pthread_cond_t *c, const pthread_condattr_t *attr), c, attr)
WRAP(cond_destroy, (pthread_cond_t *c), c)
WRAP(cond_wait, (pthread_cond_t *c, pthread_mutex_t *m), c, m)
WRAP(cond_clockwait,
     (pthread_cond_t *c, pthread_mutex_t *m, clockid_t id, const struct timespec *t), c, m, id, t)
WRAP(cond_signal, (pthread_cond_t *c), c)
WRAP(cond_broadcast, (pthread_cond_t *c), c)

WRAPPER(mutex_trylock, (pthread_mutex_t *m))
{
	return variant_is_native_inheriting() ? inheriting_try(m) : glibc.mutex_trylock(m);
}

WRAPPER(mutex_lock, (pthread_mutex_t *m))
{
	return variant_is_native_inheriting() ? inheriting_lock(m, NULL) : glibc.mutex_lock(m);
}

WRAPPER(mutex_clocklock, (pthread_mutex_t *m, clockid_t id, const struct timespec *t))
{
	if (variant_is_native_inheriting())
		return inheriting_lock(m, &(struct deadline){ id, *t });
	if (settings.variant == RTF_PRIO_PROTECT)
		return protected_lock_until(m, &(struct deadline){ id, *t });
	return glibc.mutex_clocklock(m, id, t);
}
