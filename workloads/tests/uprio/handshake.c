// SPDX-License-Identifier: MIT
/* wait_at_prio and wake_set_prio, and what the family says to misuse. */

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/scenario.h"
#include "tests/uprio/fixture.h"

static struct rtfutex_uprio_slot *slots;
static volatile uint32_t sleeper_slot;

static long command(int cmd, uint32_t val, uint32_t val2, uint32_t val3)
{
	long result = syscall(SYS_futex, NULL, cmd, val, (unsigned long)val2, NULL, val3);

	return result < 0 ? -errno : result;
}

static long wake(uint32_t slot, uint32_t ustate)
{
	return command(RTFUTEX_UPRIO_WAKE_SET_PRIO, ustate, slot, 0);
}

static int wait_for_ustate_one(void *unused __attribute__((unused)))
{
	FL_MUST(rtf_uprio_enter());
	sleeper_slot = rtf_uprio_self()->slot;
	slots[sleeper_slot].ustate = 1;
	EXPECT_ERROR(EAGAIN, -command(RTFUTEX_UPRIO_WAIT_AT_PRIO, 0, 0, 0));
	EXPECT_ERROR(0, -command(RTFUTEX_UPRIO_WAIT_AT_PRIO, 1, 0, 0));
	return 0;
}

CHECK(uprio_late_waits_and_stale_wakeups_do_nothing, .variants = "monitor")
{
	struct actor *thread;
	int fd;

	FL_MUST(rtf_thread_register());
	EXPECT_ERROR(EPERM, -wake(1, 0));
	EXPECT_ERROR(EPERM, -command(RTFUTEX_UPRIO_WAIT_AT_PRIO, 0, 0, 0));

	FL_MUST(rtf_uprio_enter() ?: rtf_domain_fd(&fd));
	slots = mmap(NULL, RTFUTEX_UPRIO_TABLE_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd,
		     RTFUTEX_MMAP_OFFSET(RTFUTEX_UPRIO));
	FL_MUST(slots == MAP_FAILED ? errno : 0);
	thread = actor_sleeper(10, 0, NULL, wait_for_ustate_one, NULL);

	EXPECT(!wake(sleeper_slot, 0), "a wake-up meant for an earlier wait ended this one");
	EXPECT(!wake(0, 0) && !wake(sleeper_slot + 1, 0) && !wake(UINT32_MAX, 0) &&
	       !wake(sleeper_slot + RTFUTEX_UPRIO_SLOTS, 1), "a slot without a thread was woken");
	slots[sleeper_slot].ustate = 2;
	EXPECT(wake(sleeper_slot, 2) == 1, "the right wake-up was refused");
	EXPECT(!wake(sleeper_slot, 2), "one wait was ended twice");
	EXPECT_END(thread, "the woken thread slept on");
}

/* It waits from inside the monitor, at the top priority, but must not wake there. */
CHECK(uprio_waiter_wakes_at_its_own_priority, .variants = "monitor syscall", .controls = "mpcp-du")
{
	EXPECT_ORDER(variant, "holder:goes-on low:enters",
		{ "holder", 20, 0, "lock A, start low, await low, unlock A, note goes-on" },
		{ "low", 10, 0, "lock A, note enters, unlock A" });
}

CHECK(uprio_misuse_gives_errors, .variants = "monitor syscall", .controls = "futex")
{
	rtf_mutex_t *mutex = check_mutex(variant, 0, 0), *foreign = check_mutex(RTF_GLIBC_NORMAL, 0, 0);
	const struct timespec malformed = { .tv_nsec = -1 };
	rtf_uprio_cond_t cond;

	EXPECT(rtf_mutex_unlock(mutex), "a thread that never opened the mutex unlocked it");
	FL_MUST(rtf_mutex_open(mutex));
	EXPECT_ERROR(EINVAL, rtf_uprio_cond_init(&cond, foreign));
	FL_MUST(rtf_uprio_cond_init(&cond, mutex));
	EXPECT_ERROR(EPERM, rtf_mutex_unlock(mutex));
	EXPECT_ERROR(EPERM, rtf_uprio_cond_wait(&cond, mutex, NULL));
	EXPECT_ERROR(EINVAL, rtf_uprio_cond_notify(&cond, foreign));

	FL_MUST(rtf_mutex_lock(mutex));
	EXPECT_ERROR(EDEADLK, rtf_mutex_timedlock(mutex, &(struct timespec){ 0 }));
	EXPECT_ERROR(EINVAL, rtf_uprio_cond_wait(&cond, mutex, &malformed));
	EXPECT_ERROR(0, rtf_uprio_cond_destroy(&cond));
	EXPECT_ERROR(EINVAL, rtf_uprio_cond_wait(&cond, mutex, NULL));
	EXPECT_ERROR(EBUSY, rtf_mutex_destroy(mutex));
	EXPECT_ERROR(0, rtf_mutex_unlock(mutex));
	EXPECT_ERROR(0, rtf_mutex_destroy(mutex));
}

CHECK(uprio_kernel_objects_are_checked, .variants = "syscall")
{
	rtf_mutex_t *mutex = check_mutex(variant, 0, 0), stale = *mutex;
	rtf_uprio_cond_t cond, stale_cond;

	FL_MUST(rtf_mutex_open(mutex) ?: rtf_uprio_cond_init(&cond, mutex));
	stale_cond = cond;
	EXPECT_ERROR(EBUSY, rtf_mutex_destroy(mutex));
	FL_MUST(rtf_uprio_cond_destroy(&cond) ?: rtf_mutex_destroy(mutex));

	mutex = check_mutex(variant, 0, 0);
	FL_MUST(rtf_uprio_cond_init(&cond, mutex));
	EXPECT_ERROR(EINVAL, rtf_mutex_lock(&stale));
	EXPECT_ERROR(EINVAL, rtf_mutex_unlock(&stale));
	EXPECT_ERROR(EINVAL, rtf_mutex_destroy(&stale));
	EXPECT_ERROR(EINVAL, rtf_uprio_cond_notify(&stale_cond, mutex));
	EXPECT_ERROR(EINVAL, rtf_uprio_cond_init(&stale_cond, &stale));
}

CHECK(uprio_monitor_needs_a_steady_fifo_thread, .variants = "monitor", .controls = "syscall")
{
	rtf_mutex_t *mutex = check_mutex(variant, 0, 0);

	fl_become(0, 0);
	EXPECT_ERROR(EINVAL, rtf_mutex_open(mutex));
	EXPECT_ERROR(EINVAL, rtf_mutex_lock(mutex));

	fl_become(20, 0);
	EXPECT_ERROR(0, rtf_mutex_lock(mutex));
	fl_become(10, 0);
	EXPECT_ERROR(0, rtf_mutex_unlock(mutex));
	EXPECT_SOON(check_effective_prio(gettid()) == 10, "it kept its former priority");
	EXPECT_ERROR(ESTALE, rtf_mutex_lock(mutex));
	EXPECT_ERROR(ESTALE, rtf_mutex_trylock(mutex));

	FL_MUST(rtf_thread_unregister());
	EXPECT_ERROR(0, rtf_mutex_lock(mutex));
}
