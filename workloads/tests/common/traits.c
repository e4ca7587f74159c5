// SPDX-License-Identifier: MIT
/* The traits that one holder and one other thread are enough to show. */

#include "tests/actor.h"

#define LOW	10
#define HIGH	30

static struct actor *holder_of(rtf_mutex_t *mutex)
{
	struct actor *holder = actor_open(actor_thread(LOW, 0), mutex);

	EXPECT_ERROR(0, actor_call(holder, rtf_mutex_lock, mutex));
	return holder;
}

CHECK(holder_inherits_from_a_waiter, .traits = RTF_INHERITS, .controls = "glibc-normal fulock-pp")
{
	rtf_mutex_t *mutex = check_mutex(variant, 0, HIGH);
	struct actor *waiter = actor_open(actor_thread(HIGH, 0), mutex), *holder = holder_of(mutex);

	EXPECT_PRIO(holder, LOW);
	actor_block(waiter, rtf_mutex_lock, mutex);
	EXPECT_PRIO(holder, HIGH);
	EXPECT_ERROR(0, actor_call(holder, rtf_mutex_unlock, mutex));
	EXPECT_PRIO(holder, LOW);
}

static int waits_of_lock(rtf_mutex_t *mutex)
{
	uint32_t before = rtf_thread_counts()->waits + rtf_thread_contention();

	EXPECT_ERROR(0, rtf_mutex_lock(mutex));
	return rtf_thread_counts()->waits + rtf_thread_contention() - before;
}

static int wakes_of_unlock(rtf_mutex_t *mutex)
{
	uint32_t before = rtf_thread_counts()->wakes + rtf_thread_contention();

	EXPECT_ERROR(0, rtf_mutex_unlock(mutex));
	return rtf_thread_counts()->wakes + rtf_thread_contention() - before;
}

/* Experiments sort their samples by these counts. */
CHECK(contention_is_counted, .without = RTF_LIBC_MUTEX, .controls = "glibc-normal")
{
	rtf_mutex_t *mutex = check_mutex(variant, 0, HIGH);
	struct actor *waiter = actor_open(actor_thread(HIGH, 0), mutex);
	struct actor *holder = actor_open(actor_thread(LOW, 0), mutex);

	EXPECT(!actor_call(holder, waits_of_lock, mutex), "a wait was counted for a free lock");
	EXPECT(!actor_call(holder, wakes_of_unlock, mutex), "a hand-over was counted to nobody");
	EXPECT_ERROR(0, actor_call(holder, rtf_mutex_lock, mutex));
	actor_block(waiter, waits_of_lock, mutex);
	EXPECT(actor_call(holder, wakes_of_unlock, mutex),
	       "neither the kernel nor rtf_note_contention() counted a hand-over");
	EXPECT(actor_result(waiter), "neither the kernel nor rtf_note_contention() counted a wait");
}

static int is_registered(void *unused)
{
	(void)unused;
	return !!rtf_self.cookie;
}

/* Every futex command of the driver needs a registered thread. */
CHECK(stock_variant_leaves_the_driver_alone, .traits = RTF_STOCK, .controls = "fulock")
{
	rtf_mutex_t *mutex = check_mutex(variant, 0, HIGH);
	struct actor *waiter = actor_open(actor_thread(HIGH, 0), mutex), *holder = holder_of(mutex);

	actor_block(waiter, rtf_mutex_lock, mutex);
	EXPECT_ERROR(0, actor_call(holder, rtf_mutex_unlock, mutex) ?: actor_result(waiter));
	EXPECT(!actor_call(holder, is_registered, NULL) && !actor_call(waiter, is_registered, NULL),
	       "a user registered with /dev/rtfutex");
}

CHECK(any_thread_may_unlock, .traits = RTF_OWNERLESS, .controls = "prio-inherit")
{
	rtf_mutex_t *mutex = check_mutex(variant, 0, HIGH);
	struct actor *other = actor_open(actor_thread(HIGH, 0), mutex);

	holder_of(mutex);
	EXPECT_ERROR(0, actor_call(other, rtf_mutex_unlock, mutex));
	EXPECT_ERROR(0, actor_call(other, rtf_mutex_trylock, mutex));
}

CHECK(copy_names_the_same_lock, .traits = RTF_IN_KERNEL, .controls = "fulock")
{
	rtf_mutex_t *mutex = check_mutex(variant, 0, HIGH), copy = *mutex;
	struct actor *other = actor_open(actor_thread(HIGH, 0), &copy);

	holder_of(mutex);
	EXPECT_ERROR(EBUSY, actor_call(other, rtf_mutex_trylock, &copy));
}

static rtf_mutex_t *with_ceiling(enum rtf_variant variant, int ceiling)
{
	const struct rtf_mutex_attr attr = { .variant = variant, .ceiling = ceiling };
	rtf_mutex_t *mutex = fl_alloc(1, sizeof(*mutex));

	FL_MUST(rtf_mutex_init(mutex, &attr));
	return mutex;
}

/* Either the other thread does not run, or it is kept from its own lock. */
CHECK(ceiling_keeps_other_sections_out, .traits = RTF_HAS_CEILING, .controls = "prio-inherit")
{
	rtf_mutex_t *ours = with_ceiling(variant, HIGH + 1), *theirs = with_ceiling(variant, HIGH);
	struct actor *other = actor_open(actor_thread(HIGH, 0), theirs);

	fl_become(LOW, 0);
	FL_MUST(rtf_mutex_open(ours) ?: rtf_mutex_lock(ours));
	actor_post(other, rtf_mutex_lock, theirs);
	EXPECT(actor_pending(other), "a thread below the ceiling began a section of its own");
	EXPECT_ERROR(0, rtf_mutex_unlock(ours) ?: actor_result(other));
}
