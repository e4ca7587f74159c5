// SPDX-License-Identifier: MIT
/* The example queue: its order, the inversion that it avoids, and many threads at once. */

#include <unistd.h>

#include "librtfutex/examples/picv_queue.h"
#include "tests/picv/fixture.h"

#define BOTH "picv condvar"

static struct picv_queue queue;

static void open_queue(enum rtf_variant variant, size_t capacity)
{
	FL_MUST(picv_queue_init(&queue, variant, capacity));
	FL_MUST(picv_queue_open(&queue));
}

static int join_queue(const bool *produces)
{
	int err;

	FL_MUST(picv_queue_open(&queue));
	err = (*produces ? picv_queue_add_producer : picv_queue_add_consumer)(&queue, gettid());
	return err == ENOTSUP && queue.has_items.is_stock ? 0 : err;
}

static uintptr_t pop(void)
{
	void *item;

	EXPECT_ERROR(0, picv_queue_pop(&queue, &item));
	return (uintptr_t)item;
}

CHECK(picv_queue_order, .variants = BOTH)
{
	static const int prios[] = { 2, 3, 1, 3, 2 };
	static const uintptr_t order[] = { 1, 3, 0, 4, 2 };

	open_queue(variant, 5);
	for (uintptr_t i = 0; i < 5; i++)
		EXPECT_ERROR(0, picv_queue_push(&queue, (void *)i, prios[i]));
	for (int i = 0; i < 5; i++)
		EXPECT(pop() == order[i], "item %d left out of order", i);
	EXPECT_ERROR(0, picv_queue_destroy(&queue));
}

static int annoy(bool *ran)
{
	RTF_WRITE(*ran, true);
	return 0;
}

static bool annoyed;

static int produce(struct actor *annoyer)
{
	actor_post(annoyer, annoy, &annoyed);
	EXPECT_ERROR(0, picv_queue_push(&queue, NULL, 0));
	return 0;
}

/* The annoyer becomes ready while the producer works for us, and must not run before we do. */
PICV_CHECK(no_inversion_behind_a_producer, .controls = "condvar")
{
	struct actor *annoyer = actor_thread(20, 0), *producer = actor_thread(10, 0);
	bool produces = true;

	open_queue(variant, 1);
	FL_MUST(actor_call(producer, join_queue, &produces));
	actor_post(producer, produce, annoyer);
	pop();
	EXPECT(!RTF_READ(annoyed), "a middle priority ran while the consumer waited");
}

#define PAIRS 3

static struct {
	pthread_barrier_t joined, finished;
	uintptr_t items, sum;
	int loans;
} workers;

static int prio_of(uintptr_t member)
{
	return 10 + 5 * member;
}

static void *take_part(void *arg)
{
	uintptr_t member = (uintptr_t)arg;
	bool produces = member % 2;

	FL_MUST(join_queue(&produces));
	pthread_barrier_wait(&workers.joined);
	for (uintptr_t i = 1; i <= workers.items; i++) {
		if (i % 8 == 1 && check_effective_prio(gettid()) > prio_of(member))
			__atomic_fetch_add(&workers.loans, 1, __ATOMIC_RELAXED);
		if (produces)
			EXPECT_ERROR(0, picv_queue_push(&queue, (void *)i, i % 3));
		else
			__atomic_fetch_add(&workers.sum, pop(), __ATOMIC_RELAXED);
	}
	pthread_barrier_wait(&workers.finished);
	EXPECT_SOON(check_effective_prio(gettid()) == prio_of(member),
		    "a thread of priority %d was left at %d", prio_of(member),
		    check_effective_prio(gettid()));
	return NULL;
}

static void run_workers(enum rtf_variant variant, uintptr_t items)
{
	pthread_t threads[2 * PAIRS];

	open_queue(variant, 1);
	workers.items = items;
	pthread_barrier_init(&workers.joined, NULL, 2 * PAIRS);
	pthread_barrier_init(&workers.finished, NULL, 2 * PAIRS);
	for (uintptr_t i = 0; i < 2 * PAIRS; i++)
		threads[i] = fl_spawn(prio_of(i), i % 3 % fl_cpus(), take_part, (void *)i);
	for (int i = 0; i < 2 * PAIRS; i++)
		pthread_join(threads[i], NULL);

	EXPECT(workers.sum == PAIRS * items * (items + 1) / 2, "items were lost or repeated");
	EXPECT(workers.loans, "nobody was ever lent a priority");
}

PICV_CHECK(mutual_helpers_leave_no_priority, .controls = "condvar")
{
	run_workers(variant, 40);
}

PICV_CHECK(mutual_helpers_at_length, .extended = true)
{
	run_workers(variant, 200);
}
