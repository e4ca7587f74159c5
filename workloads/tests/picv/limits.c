// SPDX-License-Identifier: MIT
/* Who may be a helper, how many, and what bad arguments get. */

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/picv/fixture.h"

PICV_CHECK(helpers_must_be_in_the_domain)
{
	struct condition *shared = fl_alloc_shared(sizeof(*shared)), *private;
	bool *refused = fl_alloc_shared(sizeof(*refused));
	struct actor *unregistered, *member;
	rtf_picv_cond_t on_stack;
	pid_t outsider = check_fork();

	/* It was forked before this process had a domain, so it makes one of its own. */
	if (!outsider) {
		FL_MUST(rtf_thread_register());
		while (!RTF_READ(shared->cond.domain))
			fl_sleep(100 * FL_US);
		EXPECT_ERROR(EXDEV, rtf_picv_cond_open(&shared->cond));
		RTF_WRITE(*refused, true);
		pause();
	}
	FL_MUST(rtf_picv_cond_init(&shared->cond, variant, RTF_SHARED));
	EXPECT_SOON(RTF_READ(*refused), "the other process never got ready");
	EXPECT_ERROR(EPERM, rtf_picv_cond_add_helper(&shared->cond, outsider));

	private = new_condition(variant, 0);
	unregistered = new_thread(RTF_CONDVAR, 10, 0);
	member = new_process(variant, 10, 0);
	EXPECT_ERROR(EPERM, rtf_picv_cond_add_helper(&shared->cond, unregistered->tid));
	EXPECT_ERROR(EPERM, rtf_picv_cond_add_helper(&private->cond, member->tid));
	FL_MUST(rtf_picv_cond_init(&on_stack, variant, RTF_SHARED));
	EXPECT_ERROR(EPERM, rtf_picv_cond_add_helper(&on_stack, member->tid));
	EXPECT_ERROR(ESRCH, rtf_picv_cond_add_helper(&shared->cond, 0));
	EXPECT_ERROR(ESRCH, rtf_picv_cond_add_helper(&shared->cond, -1));
	EXPECT_ERROR(ESRCH, rtf_picv_cond_remove_helper(&shared->cond, member->tid));
	EXPECT_ERROR(0, rtf_picv_cond_add_helper(&shared->cond, member->tid));
	EXPECT_ERROR(EEXIST, rtf_picv_cond_add_helper(&shared->cond, member->tid));
}

PICV_CHECK(helpers_are_limited, .extended = true)
{
	enum { PER_COND = RTFUTEX_PICV_MAX_HELPERS,
	       CONDS = RTFUTEX_PICV_MAX_DOMAIN_HELPERS / PER_COND };
	rtf_picv_cond_t *conds = fl_alloc(CONDS + 1, sizeof(*conds)), *extra = &conds[CONDS];
	struct actor *helpers[PER_COND];

	for (int i = 0; i < PER_COND; i++)
		helpers[i] = new_thread(variant, 10, 0);
	for (int c = 0; c < CONDS; c++) {
		for (int i = 0; i < PER_COND; i++)
			EXPECT_ERROR(0, rtf_picv_cond_add_helper(&conds[c], helpers[i]->tid));
		EXPECT_ERROR(ENOSPC, rtf_picv_cond_add_helper(&conds[c], gettid()));
	}
	EXPECT_ERROR(ENOSPC, rtf_picv_cond_add_helper(extra, gettid()));

	/* Destruction and exit both give places back. */
	EXPECT_ERROR(0, rtf_picv_cond_destroy(&conds[0]));
	for (int i = 0; i < PER_COND; i++)
		EXPECT_ERROR(0, rtf_picv_cond_add_helper(extra, helpers[i]->tid));
	EXPECT_ERROR(ENOSPC, rtf_picv_cond_add_helper(&conds[0], gettid()));
	actor_join(actor_post(helpers[0], exit_abruptly, NULL));
	for (int c = 1; c <= CONDS; c++)
		EXPECT_ERROR(0, rtf_picv_cond_add_helper(&conds[c], gettid()));
}

static int command(void *word, int op, uint32_t value)
{
	return syscall(SYS_futex, word, op, value, NULL, NULL, 0) < 0 ? errno : 0;
}

PICV_CHECK(bad_words_give_errors)
{
	char *page = fl_alloc_shared(getpagesize()), *closed = fl_alloc_shared(getpagesize());
	const int wait = RTFUTEX_PICV_WAIT | FUTEX_PRIVATE_FLAG;

	FL_MUST(mprotect(closed, getpagesize(), PROT_NONE) ? errno : 0);
	EXPECT_ERROR(ENXIO, command(page, wait, 1));
	FL_MUST(rtf_thread_register());

	for (int op = RTFUTEX_PICV_WAIT; op <= RTFUTEX_PICV_DESTROY; op++) {
		EXPECT_ERROR(EINVAL, command(page + 1, op | FUTEX_PRIVATE_FLAG, gettid()));
		EXPECT_ERROR(EFAULT, command(closed, op, gettid()));
	}
	EXPECT_ERROR(EFAULT, command(closed, wait, 0));

	/* A word that is only not in memory yet is no error. */
	FL_MUST(madvise(page, getpagesize(), MADV_DONTNEED) ? errno : 0);
	EXPECT_ERROR(EAGAIN, command(page, wait, 1));
}
