// SPDX-License-Identifier: MIT
/* The subjects that need no further package: librtfutex's variants, and a bare lock word. */

#include <string.h>

#include "bench/args.h"
#include "bench/record.h"
#include "bench/task.h"
#include "cas.h"
#include "subject.h"

/* For glibc's variants "inline" is a direct call of pthread_mutex_lock() in libc.so. */
#define INLINE(number, constant, prefix, name, traits) \
	DEFINE_WAY(inline_##constant, "", rtf_##prefix##_lock(lock), rtf_##prefix##_unlock(lock))
RTF_VARIANTS(INLINE)

static const struct way *const inline_ways[] = {
#define ENTRY(number, constant, prefix, name, traits) [number] = &inline_##constant,
	RTF_VARIANTS(ENTRY)
};

DEFINE_WAY(shared, "-shared", rtf_mutex_lock(lock), rtf_mutex_unlock(lock))

static int open_mutex(void *lock)
{
	return rtf_mutex_open(lock);
}

static uint32_t counted_waits(void)
{
	return rtf_thread_counts()->waits + rtf_thread_contention();
}

static struct subject variant_subject(enum rtf_variant variant)
{
	const struct rtf_mutex_attr attr = { .variant = variant, .ceiling = CEILING };
	bool is_glibc = rtf_variant_traits(variant) & RTF_LIBC_MUTEX;
	static rtf_mutex_t mutex;

	fl_need_variant(variant);
	FL_MUST(rtf_mutex_init(&mutex, &attr));
	return (struct subject){
		.lock = &mutex, .size = sizeof(mutex),
		.ways = { inline_ways[variant], is_glibc ? NULL : &shared },
		.open = open_mutex, .waits = counted_waits,
	};
}

DEFINE_WAY(bare, "", cas_lock(lock), cas_unlock(lock))

struct subject choose_subject(void)
{
	const char *name = fl_arg_text("variant");
	enum rtf_variant variant = rtf_variant_by_name(name);
	static uint32_t word;

	if (variant)
		return variant_subject(variant);
	if (strcmp(name, "cas"))
		fl_fail("unknown variant \"%s\"", name);
	return (struct subject){
		.lock = &word, .size = sizeof(word), .ways = { &bare }, .only_spins = true,
	};
}
