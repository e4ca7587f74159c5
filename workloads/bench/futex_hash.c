// SPDX-License-Identifier: MIT

#include "bench/futex_hash.h"

#include <string.h>

#include "bench/clock.h"
#include "bench/futexes.h"
#include "bench/task.h"

/* A resize waits for two grace periods of RCU, and nothing tells that one is pending. */
#define RESIZE_NS (500 * FL_MS)

static void *do_nothing(void *arg)
{
	return arg;
}

long fl_hash_bucket(uint32_t *word, uint32_t flags)
{
	long bucket = rtf_ioctl(flags & RTF_SHARED ? RTFUTEX_DETFUTEX_IOC_SHARED_BUCKET :
						     RTFUTEX_DETFUTEX_IOC_BUCKET, (uintptr_t)word);

	if (bucket == -ENOTSUP)
		fl_unsupported("needs to know a futex's hash bucket, which this series or flavour of "
			       "Linux does not tell");
	if (bucket < 0)
		fl_fail("the kernel does not tell a futex's hash bucket: %s", strerror(-bucket));
	return bucket;
}

bool fl_hash_take_default(void)
{
	if (fl_hash_slots() < 0)
		return false;
	FL_MUST(pthread_join(fl_spawn(0, FL_ANY_CPU, do_nothing, NULL), NULL));
	return fl_hash_slots() > 0;
}

struct fl_hash fl_hash_choose(bool private)
{
	struct fl_hash hash = { .private = private, .has_choice = true };

	if (private) {
		if (!fl_hash_take_default())
			fl_unsupported("needs a kernel with a private futex hash: Linux 6.17 or later");
	} else if (prctl(PR_FUTEX_HASH, (long)PR_FUTEX_HASH_SET_SLOTS, 0L, 0L, 0L)) {
		if (errno != EINVAL)
			fl_fail("cannot choose the global futex hash: %s", strerror(errno));
		hash.has_choice = false;
	}
	hash.slots = fl_hash_slots();
	return hash;
}

/* It is the next futex call that moves the waiters to a table that is ready. */
static int slots_after_a_call(void)
{
	uint32_t unused = 0;

	fl_futex_wake((struct fl_futexes){ .stock = true }, &unused, FL_ONE);
	return fl_hash_slots();
}

void fl_hash_settle(struct fl_hash *hash)
{
	do {
		hash->slots = fl_hash_slots();
		if ((hash->slots > 0) != hash->private)
			fl_fail("asked for the %s futex hash, and the kernel reports the other",
				hash->private ? "private" : "global");
		/* On either hash, so that all variants start with equally cold caches. */
		if (hash->has_choice)
			fl_sleep(RESIZE_NS);
	} while (slots_after_a_call() != hash->slots);
}

void fl_hash_confirm(const struct fl_hash *hash)
{
	int slots = fl_hash_slots();

	if (slots != hash->slots)
		fl_fail("the futex hash went from %d to %d slots during the measurement",
			hash->slots, slots);
	fl_record_hash(slots);
}
