// SPDX-License-Identifier: MIT
/* Wrong addresses, wrong owners and missing rights. */

#include <linux/capability.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/detfutex/fixture.h"

static long call(int command, uint32_t flags, void *word, void *mutex)
{
	return rtf_futex(word, rtf_det_op(command, flags), 0, 0, mutex, 0);
}

static void expect_refused(uint32_t flags, void *bad, int err)
{
	uint32_t word = 0, *good = &word;

	for (int op = RTFUTEX_DETFUTEX_LOCK; op <= RTFUTEX_DETFUTEX_REQUEUE_ALL; op++) {
		long result = call(op, flags, bad, good);

		if (result == -err && op >= RTFUTEX_DETFUTEX_REQUEUE_ONE)
			result = call(op, flags, good, bad);
		EXPECT(result == -err, "command %d at %p gave %ld, not %d", op, bad, result, -err);
	}
}

CHECK(detfutex_refuses_bad_addresses, .variants = "detfutex")
{
	char *page = fl_alloc_shared(2 * getpagesize()), *hole = page + getpagesize();

	FL_MUST(rtf_thread_register());
	FL_MUST(munmap(hole, getpagesize()) ? errno : 0);
	for (uint32_t flags = 0; flags <= RTF_SHARED; flags++) {
		for (int offset = 1; offset < 4; offset++)
			expect_refused(flags, page + offset, EINVAL);
		expect_refused(flags, NULL, EFAULT);
		expect_refused(flags, hole, EFAULT);
		expect_refused(flags, (void *)-4096L, EFAULT);
	}
}

CHECK(detfutex_refuses_misuse, .variants = "detfutex")
{
	rtf_mutex_t *mutex = check_mutex(variant, 0, 0);
	uint32_t *word = &rtf_detfutex_state(mutex)->word;
	const struct timespec past = { 0 };

	EXPECT_RESULT(-ENXIO, call(RTFUTEX_DETFUTEX_LOCK, 0, word, NULL));
	EXPECT_ERROR(EPERM, rtf_mutex_unlock(mutex));
	EXPECT_ERROR(0, rtf_mutex_lock(mutex));
	EXPECT_ERROR(EDEADLK, rtf_mutex_lock(mutex));
	EXPECT_ERROR(EBUSY, rtf_mutex_destroy(mutex));
	EXPECT_RESULT(-EAGAIN, call(RTFUTEX_DETFUTEX_WAIT, 0, word, NULL));
	EXPECT_RESULT(-EINVAL, call(RTFUTEX_DETFUTEX_REQUEUE_ALL, 0, word, word));
	EXPECT_ERROR(0, rtf_mutex_unlock(mutex));
	EXPECT_ERROR(EPERM, rtf_mutex_unlock(mutex));

	*word = FL_HELD;
	EXPECT_ERROR(EPERM, rtf_mutex_unlock(mutex));
	EXPECT_ERROR(ETIMEDOUT, rtf_mutex_timedlock(mutex, &past));
}

/* The first access under the tree's lock faults, and the kernel has to bring the page in. */
CHECK(detfutex_faults_a_word_in, .variants = "detfutex")
{
	uint32_t *word = mmap(NULL, getpagesize(), PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	FL_MUST(word == MAP_FAILED ? errno : rtf_thread_register());
	EXPECT_RESULT(0, call(RTFUTEX_DETFUTEX_LOCK, 0, word, NULL));
	EXPECT_RESULT(gettid(), *word);
}

CHECK(detfutex_unwritable_mutex_strands_nobody, .variants = "detfutex")
{
	struct fixture *fix = new_fixture(variant, 0);
	uint32_t *mutex = fl_alloc_shared(getpagesize());

	add_sleeper(fix, &fix->futex, 10, 0);
	add_sleeper(fix, &fix->futex, 10, 0);
	FL_MUST(mprotect(mutex, getpagesize(), PROT_READ) ? errno : 0);
	expect_refused(RTF_SHARED, mutex, EFAULT);
	EXPECT_RESULT(-EFAULT, call(RTFUTEX_DETFUTEX_LOCK, 0, mutex, NULL));
	EXPECT_RESULT(-EFAULT, fl_futex_requeue(fix->kind, &fix->futex, mutex, FL_ONE));

	EXPECT_RESULT(2, fl_futex_requeue(fix->kind, &fix->futex, mutex, FL_ALL));
	EXPECT_SOON(fix->returned == 2, "waiters were left in a closed queue");
	EXPECT(!fix->sleepers[0].result && !fix->sleepers[1].result, "a waiter got the mutex");
}

CHECK(detfutex_sharing_needs_a_capability, .variants = "detfutex")
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };
	rtf_mutex_t *mutex = check_mutex(variant, RTF_SHARED, 0);
	rtf_detfutex_sem_t sem;
	const struct rlimit little = { 1 << 20, 1 << 20 };
	uint32_t word = 0;

	FL_MUST(setrlimit(RLIMIT_MEMLOCK, &little) ? errno : 0);
	FL_MUST(syscall(SYS_capset, &header, none) ? errno : 0);
	EXPECT_ERROR(EPERM, rtf_mutex_open(mutex));
	EXPECT_ERROR(EPERM, rtf_detfutex_sem_init(&sem, RTF_SHARED, 0));
	/* The thread page only informs. */
	((struct rtfutex_detfutex_area *)rtf_area(RTFUTEX_DETFUTEX))->may_share = 1;
	expect_refused(RTF_SHARED, &word, EPERM);
	EXPECT_RESULT(-EPERM, rtf_ioctl(RTFUTEX_DETFUTEX_IOC_BUCKET, (uintptr_t)&word));
	EXPECT_RESULT(-EPERM, rtf_ioctl(RTFUTEX_DETFUTEX_IOC_SHARED_BUCKET, (uintptr_t)&word));
	EXPECT_RESULT(0, call(RTFUTEX_DETFUTEX_LOCK, 0, &word, NULL));
}

/* Extended, since an unprivileged domain leaves the hooks on for the baselines that follow. */
CHECK(detfutex_sharing_comes_with_unlimited_locked_memory, .variants = "detfutex", .extended = true)
{
	const struct rlimit unlimited = { RLIM_INFINITY, RLIM_INFINITY };

	if (setrlimit(RLIMIT_MEMLOCK, &unlimited))
		check_skip("may not lift its limit on locked memory");
	if (!geteuid())
		check_give_up_root();
	EXPECT_ERROR(0, rtf_mutex_open(check_mutex(variant, RTF_SHARED, 0)));
}
