// SPDX-License-Identifier: MIT

#include "process.h"

#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "bench/record.h"
#include "bench/task.h"

/* Linux has 256 buckets for each CPU, so a search ends long before this. */
#define POOL_WORDS (1 << 19)
/* So many futexes for each CPU would hit every bucket of the global hash many times over. */
#define TRIES_PER_CPU 4096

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

static struct picks find_collisions(uint32_t *pool, uint32_t flags, uint32_t seed,
				    long buckets[BUCKETS])
{
	int missing = 2 * BUCKETS + 1;
	struct picks picks = { 0 };

	for (uint32_t *word = pool + seed % (POOL_WORDS / 2); missing; word++) {
		uint32_t **slot = &picks.home;
		int number;

		if (word == pool + POOL_WORDS)
			fl_fail("found too few hash collisions among %d futexes", POOL_WORDS / 2);
		number = number_of(buckets, fl_hash_bucket(word, flags));
		if (number >= 0)
			slot = &picks.in_bucket[number][!!picks.in_bucket[number][0]];
		if (!*slot) {
			*slot = word;
			missing--;
		}
	}
	return picks;
}

/* Whether any private futex of this process is in one of another's @buckets. */
static bool can_reach(uint32_t *pool, long buckets[BUCKETS])
{
	long tries = MIN(TRIES_PER_CPU * sysconf(_SC_NPROCESSORS_CONF), POOL_WORDS), hits = 0;

	for (long i = 0; i < tries; i++)
		hits += number_of(buckets, fl_hash_bucket(&pool[i], 0)) >= 0;
	fl_record_count("search", "futexes tried", tries);
	fl_record_count("search", "in the other's buckets", hits);
	return hits;
}

void process_start(struct process *self, struct fl_futexes kind, int cpu, uint32_t threads,
		   uint32_t seed, struct buckets *buckets)
{
	long own[BUCKETS], *wanted = buckets->private;

	*self = (struct process){ .pool = fl_alloc_shared(POOL_WORDS * sizeof(*self->pool)) };
	fl_pool_init(&self->waiters, kind, cpu);
	/* The threads come first, since the size of a private hash follows their number. */
	fl_pool_place(&self->waiters, threads, 0, self->pool, 0);

	memset(own, -1, sizeof(own));
	if (kind.private_hash && wanted[0] >= 0 && !can_reach(self->pool, wanted))
		wanted = own;
	self->private = find_collisions(self->pool, 0, seed, wanted);
	/* To detfutex, Linux's buckets make no difference. */
	self->shared = self->private;
	if (process_tries_shared(self))
		self->shared = find_collisions(self->pool, RTF_SHARED, seed, buckets->shared);
	self->home = self->private.home;
	fl_pool_place(&self->waiters, threads, 0, self->home, 0);
}

void process_buckets(const struct process *self, int64_t found[2])
{
	uint32_t flags = process_tries_shared(self) ? self->waiters.kind.flags : 0;

	found[0] = fl_hash_bucket(self->source, flags);
	found[1] = fl_hash_bucket(self->destination, flags);
}

void process_requeue_all(struct process *self, uint32_t *from, uint32_t *to)
{
	fl_expect_taken(fl_futex_requeue(self->waiters.kind, from, to, FL_ALL), self->waiters.size);
}

void process_enter_case(struct process *self, uint32_t flags, const int buckets[2])
{
	const struct picks *picks = flags & RTF_SHARED ? &self->shared : &self->private;

	self->home = picks->home;
	/* The other kind of futex may have had this word as a source or destination. */
	*self->home = 0;
	if (flags != self->waiters.kind.flags)
		fl_pool_place(&self->waiters, self->waiters.size, flags, self->home, 0);
	self->source = picks->in_bucket[buckets[0]][0];
	self->destination = picks->in_bucket[buckets[1]][1];
	*self->source = FL_HELD;
	*self->destination = FL_HELD;
	process_requeue_all(self, self->home, self->source);
}

void process_leave_case(struct process *self, uint32_t *where)
{
	*self->home = FL_HELD;
	process_requeue_all(self, where, self->home);
	*self->home = 0;
	fl_hash_confirm(&self->waiters.hash);
}
