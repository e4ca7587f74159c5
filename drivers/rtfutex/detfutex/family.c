// SPDX-License-Identifier: GPL-2.0
/*
 * The family's commands, and each process's private tree.
 *
 * The first thread of a process to register lends it a tree from its own state,
 * and later ones keep that thread's memory alive. So a registered thread always
 * has a tree, and only registration meets the table that processes have in common.
 */

#include <linux/capability.h>
#include <linux/hashtable.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>

#include "detfutex/bucket.h"
#include "detfutex/detfutex.h"

static DEFINE_MUTEX(lenders_mutex);
static DEFINE_HASHTABLE(lenders, 8);

static struct det_thread *get_lender(struct mm_struct *mm)
{
	struct det_thread *lender;

	/* One without references is about to be freed, and so are all who used its tree. */
	hash_for_each_possible(lenders, lender, lender_node, (unsigned long)mm)
		if (lender->mm == mm && refcount_inc_not_zero(&lender->waiter.thread->refs))
			return lender;
	return NULL;
}

static void join_process(struct det_thread *thread, struct mm_struct *mm)
{
	struct det_thread *lender;

	guard(mutex)(&lenders_mutex);

	lender = get_lender(mm);
	if (lender) {
		thread->lender = lender->waiter.thread;
		thread->private_tree = &lender->lent_tree;
		return;
	}
	/* No other process can get this address while it is in the table. */
	mmgrab(mm);
	thread->mm = mm;
	hash_add(lenders, &thread->lender_node, (unsigned long)mm);
}

static void det_thread_init(struct rtfutex_thread *self)
{
	struct rtfutex_detfutex_area *area = RTFUTEX_AREA(self->page, RTFUTEX_DETFUTEX);
	struct det_thread *thread = det_thread(self);

	thread->waiter.thread = self;
	thread->waiter.tid = task_pid_vnr(current);
	thread->may_share = has_capability_noaudit(current, CAP_IPC_LOCK) ||
			    rlimit(RLIMIT_MEMLOCK) == RLIM_INFINITY;
	area->tid = thread->waiter.tid;
	area->may_share = thread->may_share;

	raw_spin_lock_init(&thread->lent_tree.lock);
	thread->private_tree = &thread->lent_tree;
	if (current->mm)
		join_process(thread, current->mm);
}

static void det_thread_free(struct rtfutex_thread *dead)
{
	struct det_thread *thread = det_thread(dead);

	if (thread->lender)
		rtfutex_thread_put(thread->lender);
	if (thread->mm) {
		scoped_guard(mutex, &lenders_mutex)
			hash_del(&thread->lender_node);
		mmdrop(thread->mm);
	}
}

/* Counted from an arbitrary bucket, since the start of the table is private to futex/core.c. */
static long stock_bucket(u32 __user *uaddr, unsigned int flags)
{
	union futex_key key = FUTEX_KEY_INIT, origin = FUTEX_KEY_INIT;
	int err;

	if (!perfmon_capable() && !rtfutex_probe_is_callers())
		return -EPERM;
	err = get_futex_key(uaddr, FLAGS_SIZE_32 | flags, &key, FUTEX_READ);
	if (err)
		return err;
	return det_bucket_number(&key, &origin);
}

static long det_ioctl(struct rtfutex_domain *domain, struct rtfutex_thread *self,
		      unsigned int cmd, unsigned long arg)
{
	switch (cmd) {
	case RTFUTEX_DETFUTEX_IOC_BUCKET:
		return stock_bucket((u32 __user *)arg, 0);
	case RTFUTEX_DETFUTEX_IOC_SHARED_BUCKET:
		return stock_bucket((u32 __user *)arg, FLAGS_SHARED);
	default:
		return -ENOTTY;
	}
}

static const struct rtfutex_command det_commands[] = {
	{ RTFUTEX_DETFUTEX_LOCK, true, det_lock },
	{ RTFUTEX_DETFUTEX_UNLOCK, false, det_unlock },
	{ RTFUTEX_DETFUTEX_WAIT, true, det_wait },
	{ RTFUTEX_DETFUTEX_WAKE_ONE, false, det_wake_one },
	{ RTFUTEX_DETFUTEX_WAKE_ALL, false, det_wake_all },
	{ RTFUTEX_DETFUTEX_REQUEUE_ONE, false, det_requeue_one },
	{ RTFUTEX_DETFUTEX_REQUEUE_ALL, false, det_requeue_all },
};

static const struct rtfutex_family det_family = {
	.id = RTFUTEX_DETFUTEX,
	.thread_size = sizeof(struct det_thread),
	.commands = det_commands,
	.nr_commands = ARRAY_SIZE(det_commands),
	.thread_init = det_thread_init,
	.thread_free = det_thread_free,
	.ioctl = det_ioctl,
	.reprioritise = det_reprioritise,
};
rtfutex_family_initcall(det_family);
