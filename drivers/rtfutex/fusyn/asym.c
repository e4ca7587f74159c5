// SPDX-License-Identifier: GPL-2.0
/*
 * Asymmetric fulocks, whose fast unlock is a plain store. A holder that read the word just
 * before a contender marked it with KERNEL will wipe that mark out. So the contender also
 * tells the holder's page, where the holder looks after its store:
 *
 *	holder				contender
 *	  word = 0			  page->marked = 1, word |= KERNEL
 *	  (no barrier)			  a barrier on the holder's CPU
 *	  read page->marked		  read the word
 *
 * At least one sees the other. Then the kernel forgets the owner and rouses the first waiter
 * to look at the word, as after a parallel unlock. That is right whether or not the holder has
 * left, so it is also what happens whenever the word is out of reach.
 *
 * Only a holder that came by the fast path can be in the middle of an unlock. One that got the
 * fulock from the kernel finds KERNEL set from the start, and needs none of this.
 */

#include <linux/smp.h>
#include <linux/wait.h>

#include "fusyn/private.h"

static void tell_page(struct rtfutex_thread *thread, bool marked)
{
	struct rtfutex_fusyn_area *area = RTFUTEX_AREA(thread->page, RTFUTEX_FUSYN);

	WRITE_ONCE(area->marked, marked);
}

/* Mark the word, and make op->holder the owner. */
int fulock_mark(struct fusyn_op *op)
{
	struct fusyn_thread *holder = fusyn_thread(op->holder);
	struct fulock *lock = op->lock;
	bool at_rest;
	int err;

	tell_page(op->holder, true);
	/* Pairs with the scheduler's barrier on the CPU that the holder moves to. */
	smp_mb();
	/* It is out of user space, and must get past that barrier or the graph lock to go back. */
	at_rest = task_cpu(op->holder->task) == smp_processor_id() || holder->waits_for;

	err = fulock_swap_word(op, op->word | RTFUTEX_FULOCK_WORD_KERNEL);
	if (err) {
		tell_page(op->holder, holder->nr_marked);
		return err;
	}

	fulock_set_owner(lock, op->holder);
	lock->marked = true;
	list_add_tail(&lock->mark, &holder->marked);
	holder->nr_marked++;
	if (!at_rest) {
		lock->confirmer = op->self;
		op->to_fence = op->holder->task;
	}
	return 0;
}

/* For fulock_set_owner(), while the owner is still the one that was marked. */
void fulock_unmark(struct fulock *lock)
{
	lock->marked = false;
	lock->confirmer = NULL;
	list_del(&lock->mark);
	tell_page(lock->owner, --fusyn_thread(lock->owner)->nr_marked);
}

/* Forget the owner of a marked fulock, unless its word shows that the owner is still there. */
void fulock_check_mark(struct fusyn_op *op, u32 __user *uaddr)
{
	struct fulock *lock = op->lock;
	u32 word;

	/* The owner has abandoned it, and is in the kernel until the last waiter has gone. */
	if (lock->health == RTFUTEX_FULOCK_NOT_RECOVERABLE)
		return;
	if (futex_get_value_locked(&word, uaddr) ||
	    word != fulock_word(lock->owner->cookie, true, lock->health))
		fulock_nominate(op);
}

/* Called with the task's state pinned, so a task that is not running has a barrier ahead. */
static int running_on(struct task_struct *task, void *unused)
{
	return task_curr(task) ? task_cpu(task) : -1;
}

static void order_accesses(void *unused)
{
	/* Pairs with the barrier in fulock_mark(), in place of the one that an unlock lacks. */
	smp_mb();
}

/*
 * Have @task pass a full barrier. If it leaves its CPU before the interrupt arrives, the
 * scheduler's barrier has done that. Called without the lock, and with interrupts on.
 */
void fulock_fence(struct task_struct *task)
{
	int cpu = task_call_func(task, running_on, NULL);

	if (cpu >= 0)
		smp_call_function_single(cpu, order_accesses, NULL, true);
}

/* After the fence. From here on, an owner that wipes the mark out is certain to tell us. */
int fulock_confirm_step(struct fusyn_op *op)
{
	if (fusyn_locate(op) || op->lock->confirmer != op->self)
		return 0;
	op->lock->confirmer = NULL;
	fulock_check_mark(op, op->uaddr);
	if (op->lock->owner)
		fulock_recheck_cycle(op, op->lock->owner);
	return 0;
}

/* Checks the caller's oldest mark, which then is its newest or gone. Returns how many it had. */
static int review_mark_step(struct fusyn_op *op)
{
	struct fusyn_thread *me = fusyn_thread(op->self);
	unsigned int had = me->nr_marked;

	if (!had)
		return 0;
	op->lock = list_first_entry(&me->marked, struct fulock, mark);
	list_move_tail(&op->lock->mark, &me->marked);
	/* A marked fulock has waiters, so it is not freed. But they may be in other processes. */
	if (container_of(op->lock, struct ufulock, lock)->key.both.offset & FUT_OFF_INODE)
		fulock_nominate(op);
	else
		fulock_check_mark(op, (u32 __user *)op->lock->queue.name);
	return had;
}

/*
 * For a thread that may have wiped out a mark. It does not name the fulock, whose address may
 * be unmapped or in other use by now. Waiters may mark the thread again at once, so it reviews
 * only as many marks as it came with.
 */
void fulock_review_marks(struct rtfutex_thread *self)
{
	struct fusyn_op op = { .domain = self->domain, .self = self };

	for (int left = fusyn_run(&op, review_mark_step); left > 1; left--)
		fusyn_run(&op, review_mark_step);
}
