// SPDX-License-Identifier: MIT
/* The query, clocks, mappings, limits and bad arguments. */

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/fusyn/fixture.h"

static void expect_state(rtf_mutex_t *mutex, pid_t owner, unsigned int waiters)
{
	struct rtfutex_fulock_state state = fulock_state(mutex);

	EXPECT(state.owner == owner && state.locked == !!owner && state.waiters == waiters,
	       "the query gave owner %d and %u waiters, not %d and %u",
	       state.owner, state.waiters, owner, waiters);
}

CHECK(fusyn_query_follows_the_lock, .variants = FULOCKS)
{
	rtf_mutex_t *mutex = check_mutex(variant, 0, CEILING);
	struct actor *owner, *next;

	expect_state(mutex, 0, 0);
	owner = new_holder(10, mutex);
	expect_state(mutex, owner->tid, 0);
	EXPECT_ERROR(EBUSY, rtf_mutex_destroy(mutex));
	EXPECT_ERROR(EPERM, rtf_mutex_unlock(mutex));

	new_waiter(20, mutex);
	next = new_waiter(30, mutex);
	expect_state(mutex, owner->tid, 2);
	EXPECT_ERROR(0, actor_call(owner, rtf_mutex_unlock, mutex));
	expect_state(mutex, next->tid, 1);
}

CHECK(fusyn_deadline_on_the_real_time_clock, .variants = FULOCKS, .extended = true)
{
	rtf_mutex_t *mutex = check_mutex(variant, 0, CHECK_PRIO);
	uint64_t end;
	struct timespec deadline;

	new_holder(10, mutex);
	end = fl_clock_ns(CLOCK_REALTIME) + 2 * FL_MS;
	deadline = fl_timespec(end);
	EXPECT_ERROR(ETIMEDOUT, rtf_fulock_clocklock(mutex, CLOCK_REALTIME, &deadline));
	EXPECT(fl_clock_ns(CLOCK_REALTIME) >= end, "the timeout came early");
	EXPECT_ERROR(EINVAL, rtf_fulock_clocklock(mutex, CLOCK_BOOTTIME, &deadline));
}

/* The same shared page at a second address. */
static rtf_mutex_t *alias_of(rtf_mutex_t *mutex)
{
	void *alias = mremap(mutex, 0, getpagesize(), MREMAP_MAYMOVE);

	FL_MUST(alias == MAP_FAILED ? errno : 0);
	return alias;
}

CHECK(fusyn_shared_lock_at_two_addresses, .variants = FULOCKS, .extended = true)
{
	rtf_mutex_t *mutex = check_mutex(variant, RTF_SHARED, CEILING);
	struct actor *owner = new_holder(10, mutex);
	struct actor *waiter = new_waiter(20, alias_of(mutex));

	EXPECT_ERROR(0, actor_call(owner, rtf_mutex_unlock, mutex));
	EXPECT_ERROR(0, actor_result(waiter));
}

/* After a parallel unlock or a death, the first waiter must write the word itself. */
CHECK(fusyn_unmapped_waiter_passes_the_lock_on, .variants = FULOCKS, .extended = true)
{
	for (int dies = 0; dies <= 1; dies++) {
		rtf_mutex_t *mutex = fulock_with_mode(variant, RTF_SHARED, RTF_FULOCK_PARALLEL);
		rtf_mutex_t *alias = alias_of(mutex);
		struct actor *owner = new_process(10, mutex), *lost, *next;

		EXPECT_ERROR(0, actor_call(owner, rtf_mutex_lock, mutex));
		lost = new_waiter(30, alias);
		next = new_waiter(20, mutex);
		FL_MUST(munmap(alias, getpagesize()) ? errno : 0);
		if (dies)
			actor_kill(owner);
		else
			EXPECT_ERROR(0, actor_call(owner, rtf_mutex_unlock, mutex));
		EXPECT_ERROR(EFAULT, actor_result(lost));
		EXPECT_ERROR(dies ? EOWNERDEAD : 0, actor_result(next));
	}
}

CHECK(fusyn_kernel_controls_ownership, .variants = "fulock-pp fulock-kco", .controls = "fulock-pi")
{
	rtf_mutex_t *mutex = check_mutex(variant, 0, CHECK_PRIO);
	struct actor *owner = new_holder(10, mutex);

	rtf_fulock_of(mutex)->shared.word = 0;
	EXPECT_ERROR(EBUSY, rtf_mutex_trylock(mutex));
	EXPECT_ERROR(0, actor_call(owner, rtf_mutex_unlock, mutex));
}

CHECK(fusyn_held_locks_are_limited, .variants = "fulock-pp fulock-kco", .extended = true)
{
	rtf_mutex_t *mutex = NULL, *contended = check_mutex(RTF_FULOCK_PI, 0, 0);

	for (int i = 0; i < RTFUTEX_FULOCK_MAX_KCO_HELD; i++) {
		mutex = check_mutex(variant, 0, CHECK_PRIO);
		EXPECT_ERROR(0, rtf_mutex_lock(mutex));
	}
	EXPECT_ERROR(EAGAIN, rtf_mutex_lock(check_mutex(variant, 0, CHECK_PRIO)));
	new_holder(10, contended);
	EXPECT_ERROR(ETIMEDOUT, lock_briefly(contended));
	EXPECT_ERROR(0, rtf_mutex_unlock(mutex) ?: rtf_mutex_lock(mutex));
}

static int raw(void *word, int command, uint32_t val, void *result, uint32_t val3)
{
	return syscall(SYS_futex, word, command | FUTEX_PRIVATE_FLAG, val, NULL, result, val3) < 0 ?
	       errno : 0;
}

CHECK(fusyn_bad_arguments_are_refused, .variants = "fulock", .extended = true)
{
	const uint32_t pp = RTFUTEX_FULOCK_PP | RTFUTEX_FULOCK_KCO;
	void *hole = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	void *read_only = mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct rtf_mutex_attr attr = { .variant = variant, .mode = RTF_FULOCK_PARALLEL + 1 };
	struct rtfutex_fulock lock = { 0 };
	rtf_mutex_t mutex;

	EXPECT_ERROR(EINVAL, rtf_mutex_init(&mutex, &attr));
	EXPECT_ERROR(EINVAL, rtf_fulock_heal(check_mutex(RTF_GLIBC_NORMAL, 0, 0)));
	EXPECT_ERROR(ENXIO, raw(&lock, RTFUTEX_FULOCK_LOCK, 0, NULL, 0));
	FL_MUST(rtf_thread_register());

	for (int command = RTFUTEX_FULOCK_LOCK; command <= RTFUTEX_FULOCK_NEW_CEILING; command++) {
		EXPECT_ERROR(EFAULT, raw(NULL, command, pp, NULL, 0));
		EXPECT_ERROR(EFAULT, raw(hole, command, pp, NULL, 0));
		EXPECT_ERROR(EINVAL, raw(&lock.ceiling, command, pp, NULL, 0));
		EXPECT_ERROR(EINVAL, raw(&lock, command, pp | RTFUTEX_FULOCK_PI, NULL, 0));
	}
	EXPECT_ERROR(EFAULT, raw(read_only, RTFUTEX_FULOCK_LOCK, 0, NULL, 0));
	EXPECT_ERROR(EFAULT, raw(&lock, RTFUTEX_FULOCK_QUERY, 0, hole, 0));
	EXPECT_ERROR(EFAULT, raw(hole, RTFUTEX_FUQUEUE_WAIT, 0, NULL, 0));
	EXPECT_ERROR(EINVAL, raw(&lock, RTFUTEX_FUQUEUE_WAKE, 1, NULL, 2));
	EXPECT_ERROR(EINVAL, raw(&lock, RTFUTEX_FULOCK_LOCK, pp, NULL, 0));

	EXPECT_ERROR(0, raw(&lock, RTFUTEX_FULOCK_LOCK, RTFUTEX_FULOCK_KCO, NULL, 0));
	EXPECT_ERROR(EINVAL, raw(&lock, RTFUTEX_FULOCK_UNLOCK, 0, NULL, 0));
	EXPECT_ERROR(EINVAL, raw(&lock, RTFUTEX_FUQUEUE_WAKE, 1, NULL, 0));
	EXPECT_ERROR(EINVAL, raw(&lock, RTFUTEX_FULOCK_UNLOCK, RTFUTEX_FULOCK_KCO, NULL, 3));
	EXPECT_ERROR(0, raw(&lock, RTFUTEX_FULOCK_UNLOCK, RTFUTEX_FULOCK_KCO, NULL, 0));
}
