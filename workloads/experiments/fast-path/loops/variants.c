// SPDX-License-Identifier: MIT
/* The loops that need no further package: librtfutex's variants, and a bare lock word. */

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../cas.h"
#include "bench/args.h"
#include "bench/record.h"
#include "bench/task.h"
#include "loops.h"

/* The loader expands it, so the folder's name may have spaces and colons. */
#define PRELOAD "$ORIGIN/librtfutex-preload.so"

#define INLINE(number, constant, prefix, name, traits) \
	DEFINE_LOOPS(inline_##constant, rtf_##prefix##_lock(lock), rtf_##prefix##_unlock(lock))
RTF_VARIANTS(INLINE)

static const struct loops *const inline_loops[] = {
#define ENTRY(number, constant, prefix, name, traits) [number] = &inline_##constant,
	RTF_VARIANTS(ENTRY)
};

DEFINE_LOOPS(shared, rtf_mutex_lock(lock), rtf_mutex_unlock(lock))
DEFINE_LOOPS(pthreads, pthread_mutex_lock(lock), pthread_mutex_unlock(lock))
DEFINE_LOOPS(bare, cas_lock(lock), cas_unlock(lock))

/* NULL without the preloadable library. */
static const char *preloaded_variant(void)
{
	const char *(*ask)(void) = dlsym(RTLD_DEFAULT, "pthread_variant_np");

	return ask ? ask() : NULL;
}

/* The program starts again under the library, and then uses nothing but pthreads. */
static const struct loops *under_preload(const char *name, void *lock, char **argv)
{
	if (strcmp(getenv("LD_PRELOAD") ?: "", PRELOAD)) {
		setenv("LD_PRELOAD", PRELOAD, 1);
		setenv("RTFUTEX_VARIANT", name, 1);
		unsetenv("RTFUTEX_SESSION");
		unsetenv("RTFUTEX_PRIORITY");
		execv("/proc/self/exe", argv);
		fl_fail("cannot start again with %s: %m", PRELOAD);
	}
	if (strcmp(preloaded_variant() ?: "", name))
		fl_fail("%s did not take over the mutexes for %s", PRELOAD, name);
	FL_MUST(pthread_mutex_init(lock, NULL));
	return &pthreads;
}

static const struct loops *in_library(enum rtf_variant variant, bool is_inline, void *lock)
{
	const struct rtf_mutex_attr attr = { .variant = variant, .ceiling = CEILING };

	if (preloaded_variant())
		fl_fail("LD_PRELOAD has replaced the C library's mutexes");
	FL_MUST(rtf_mutex_init(lock, &attr));
	FL_MUST(rtf_mutex_open(lock));
	/* The "inline" code of glibc's variants is a direct call into libc.so. */
	return is_inline || rtf_variant_traits(variant) & RTF_LIBC_MUTEX ? inline_loops[variant] :
									  &shared;
}

const struct loops *choose_loops(const char *case_name, void *lock, char **argv)
{
	const char *name = fl_arg_text("variant");
	enum rtf_variant variant = rtf_variant_by_name(name);
	bool is_inline = !strcmp(case_name, "loop");

	_Static_assert(sizeof(rtf_mutex_t) <= MAX_LOCK_BYTES, "the mutex does not fit");
	if (!strcmp(name, "cas") && is_inline)
		return &bare;
	if (variant && (is_inline || !strcmp(case_name, "loop-shared")))
		return in_library(variant, is_inline, lock);
	if (variant && !strcmp(case_name, "loop-preload"))
		return under_preload(name, lock, argv);
	fl_fail("there is no case \"%s\" of a variant \"%s\"", case_name, name);
}
