// SPDX-License-Identifier: MIT

#include "process.h"

#include <string.h>

#include "bench/record.h"
#include "bench/task.h"

/* Linux has 256 buckets for each CPU, so a search ends long before this. */
#define POOL_WORDS (1 << 19)

static long bucket_of(uint32_t *word)
{
	long bucket = rtf_ioctl(RTFUTEX_DETFUTEX_IOC_BUCKET, (uintptr_t)word);

	if (bucket < 0)
		fl_fail("the kernel does not tell a futex's hash bucket: %s", strerror(-bucket));
	return bucket;
}

/* Which of @buckets is @bucket? One that is not chosen yet becomes it. -1 if none. */
static int number_of(long buckets[BUCKETS], long bucket)
{
	for (int i = 0; i < BUCKETS; i++) {
		if (buckets[i] < 0)
			buckets[i] = bucket;
		if (buckets[i] == bucket)
			return i;
	}
	return -1;
}

static void find_collisions(struct process *self, uint32_t seed, long buckets[BUCKETS])
{
	int missing = 2 * BUCKETS + 1;

	for (uint32_t *word = self->pool + seed % (POOL_WORDS / 2); missing; word++) {
		uint32_t **slot = &self->home;
		int number;

		if (word == self->pool + POOL_WORDS)
			fl_fail("found too few hash collisions among %d futexes", POOL_WORDS / 2);
		number = number_of(buckets, bucket_of(word));
		if (number >= 0)
			slot = &self->in_bucket[number][!!self->in_bucket[number][0]];
		if (!*slot) {
			*slot = word;
			missing--;
		}
	}
}

void process_start(struct process *self, struct fl_futexes kind, int cpu, uint32_t threads,
		   uint32_t seed, long buckets[BUCKETS])
{
	*self = (struct process){ .pool = fl_alloc_shared(POOL_WORDS * sizeof(*self->pool)) };
	fl_pool_init(&self->waiters, kind, cpu);
	find_collisions(self, seed, buckets);
	fl_pool_place(&self->waiters, threads, 0, self->home, 0);
}

void process_buckets(const struct process *self, int64_t found[2])
{
	found[0] = bucket_of(self->source);
	found[1] = bucket_of(self->destination);
}

void process_requeue_all(struct process *self, uint32_t *from, uint32_t *to)
{
	fl_expect_taken(fl_futex_requeue(self->waiters.kind, from, to, FL_ALL), self->waiters.size);
}

void process_enter_case(struct process *self, uint32_t flags, const int buckets[2])
{
	if (flags != self->waiters.kind.flags)
		fl_pool_place(&self->waiters, self->waiters.size, flags, self->home, 0);
	self->source = self->in_bucket[buckets[0]][0];
	self->destination = self->in_bucket[buckets[1]][1];
	*self->source = FL_HELD;
	*self->destination = FL_HELD;
	process_requeue_all(self, self->home, self->source);
}

void process_leave_case(struct process *self, uint32_t *where)
{
	*self->home = FL_HELD;
	process_requeue_all(self, where, self->home);
	*self->home = 0;
}
