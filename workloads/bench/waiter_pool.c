// SPDX-License-Identifier: MIT

#include "bench/waiter_pool.h"

#include <string.h>
#include <sys/mman.h>

#include "bench/args.h"
#include "bench/clock.h"
#include "bench/probe.h"
#include "bench/record.h"
#include "bench/task.h"

#define YIELDING_PRIO	10
#define WAITER_PRIO	20
#define LEADER_PRIO	30

struct member {
	struct fl_waiter_pool *pool;
	uint32_t number;
};

struct fl_futexes fl_arg_futexes(void)
{
	enum rtf_variant variant = fl_arg_variant();
	const char *hash = fl_arg_next("hash") ?: "global";
	bool private_hash = !strcmp(hash, "private");

	if (variant != RTF_FUTEX && variant != RTF_DETFUTEX)
		fl_fail("--variant must be futex or detfutex");
	if (!private_hash && strcmp(hash, "global"))
		fl_fail("--hash must be global or private");
	if (private_hash && variant != RTF_FUTEX)
		fl_fail("--hash private needs --variant futex");
	return (struct fl_futexes){ .stock = variant == RTF_FUTEX, .private_hash = private_hash };
}

void fl_expect_taken(long result, uint32_t expected)
{
	if (result < 0)
		fl_fail("a futex operation failed: %s", strerror(-result));
	if (result != (long)expected)
		fl_fail("a futex operation took %ld threads instead of %u", result, expected);
}

void fl_pool_init(struct fl_waiter_pool *pool, struct fl_futexes kind, int cpu)
{
	*pool = (struct fl_waiter_pool){
		.kind = kind, .hash = fl_hash_choose(kind.private_hash), .cpu = cpu,
	};
	fl_become(LEADER_PRIO, cpu);
	fl_lock_memory();
	/* Whole stacks would take half a gigabyte. Lock only the pages that get used. */
	FL_MUST(mlockall(MCL_FUTURE | MCL_ONFAULT) ? errno : 0);
	fl_record_fact("locked memory of waiters", "as it is touched");
	if (!kind.stock)
		FL_MUST(rtf_thread_register());
}

static void *keep_waiting(void *arg)
{
	const struct member *self = arg;
	struct fl_waiter_pool *pool = self->pool;

	if (!pool->kind.stock)
		FL_MUST(rtf_thread_register());
	for (;;) {
		long result;

		__atomic_fetch_add(&pool->asleep, 1, __ATOMIC_SEQ_CST);
		result = fl_futex_wait(pool->kind, &pool->words[self->number * pool->stride],
				       NULL, NULL);
		__atomic_fetch_sub(&pool->asleep, 1, __ATOMIC_SEQ_CST);
		FL_MUST(result < 0 && result != -EINTR ? -result : 0);
	}
	return NULL;
}

/* Only a thread that is still starting can sleep anywhere but on its futex. */
void fl_pool_settle(struct fl_waiter_pool *pool)
{
	fl_become(YIELDING_PRIO, pool->cpu);
	while (RTF_READ(pool->asleep) != pool->size)
		fl_sleep(100 * FL_US);
	fl_become(LEADER_PRIO, pool->cpu);
}

void fl_pool_place(struct fl_waiter_pool *pool, uint32_t size, uint32_t flags, uint32_t *words,
		   uint32_t stride)
{
	uint32_t each = pool->stride ? 1 : pool->size;
	bool grows = pool->size < size;

	for (uint32_t i = 0; i < pool->size; i += each)
		fl_expect_taken(fl_futex_wake(pool->kind, &pool->words[i * pool->stride], FL_ALL),
				each);
	pool->kind.flags = flags;
	pool->words = words;
	pool->stride = stride;

	for (; pool->size < size; pool->size++) {
		struct member *member = fl_alloc(1, sizeof(*member));

		*member = (struct member){ pool, pool->size };
		fl_spawn(WAITER_PRIO, pool->cpu, keep_waiting, member);
	}
	fl_pool_settle(pool);
	if (grows)
		fl_hash_settle(&pool->hash);
}

bool fl_is_hold(struct fl_futexes kind, const struct rtfutex_event *event)
{
	uint32_t span = kind.stock ? RTFUTEX_SPAN_BUCKET_HOLD : RTFUTEX_SPAN_TREE_HOLD;

	return event->kind == RTFUTEX_EVENT_SPAN && event->a == span;
}

struct fl_reading fl_longest_hold(struct fl_futexes kind, int cpu, uint32_t since)
{
	uint32_t head = fl_probe_head(cpu), holds = 0;
	struct fl_reading longest = { .lost = head - since >= fl_probe_size() };

	for (uint32_t index = since; index != head && !longest.lost; index++) {
		const struct rtfutex_event *event = fl_probe_event(cpu, index);

		if (!fl_is_hold(kind, event))
			continue;
		holds++;
		if (event->b > longest.cost)
			longest.cost = event->b;
		longest.foreign |= event->flags & RTFUTEX_EVENT_FOREIGN;
	}
	if (!holds && !longest.lost)
		fl_fail("the kernel's probe timed no hold of a futex lock");
	return longest;
}
