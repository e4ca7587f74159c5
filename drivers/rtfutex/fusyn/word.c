// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps a ufulock and its word in step. Exactly one of them is in charge:
 *
 *   lock->owner set	The kernel is. The word has KERNEL set, so both fast paths
 *			fail, and nothing that is written to it matters. asym.c
 *			has the one exception.
 *   lock->owner NULL	The word is, and fast paths may change it at any time. If
 *			there are waiters, one has been roused and will look.
 *
 * A cookie whose thread is gone is all that a death leaves in the word, so an
 * exiting thread need not know where, or whether, it has a fulock mapped.
 */

#include <linux/uaccess.h>

#include "fusyn/private.h"

/*
 * A thread is marked as exiting under the lock that we have held since before we
 * read the word. So it cannot have unlocked after that and then died.
 */
static struct rtfutex_thread *living_owner(struct fusyn_op *op, u32 cookie)
{
	struct rtfutex_thread *owner;

	/* The kernel would know a living owner of these. */
	if (fulock_is_kco(op->lock))
		return NULL;

	owner = rtfutex_find_thread(op->domain, cookie);
	/* A private fulock that fork() copied while it was held has no owner in the child. */
	if (owner && !(op->key.both.offset & FUT_OFF_INODE) && owner->task->mm != current->mm)
		return NULL;
	return owner;
}

/* Set op->lock and op->holder, and bring the lock's health up to date. */
int fulock_look(struct fusyn_op *op)
{
	int err = fusyn_locate(op);
	struct fulock *lock = op->lock;
	u32 cookie;

	if (err)
		return err;
	if (lock->marked)
		fulock_check_mark(op, op->uaddr);
	op->holder = lock->owner;
	if (lock->owner || !op->uaddr)
		return 0;

	err = futex_get_value_locked(&op->word, op->uaddr);
	if (err)
		return err;
	if (op->word == RTFUTEX_FULOCK_WORD_NOT_RECOVERABLE) {
		lock->health = RTFUTEX_FULOCK_NOT_RECOVERABLE;
		return 0;
	}

	cookie = op->word & RTFUTEX_COOKIE_MASK;
	if (cookie)
		op->holder = living_owner(op, cookie);
	if (op->word & RTFUTEX_FULOCK_WORD_DEAD || (cookie && !op->holder))
		lock->health = RTFUTEX_FULOCK_OWNER_DIED;
	else
		lock->health = RTFUTEX_FULOCK_HEALTHY;
	return 0;
}

int fulock_load_ceiling(struct fusyn_op *op)
{
	u32 fifo;

	if (!op->uaddr)
		return 0;
	/* The pair is aligned, so this is on the word's page. */
	if (futex_get_value_locked(&fifo, op->uaddr + 1))
		return -EFAULT;
	if (!fulock_valid_ceiling(fifo))
		return -EINVAL;
	op->lock->ceiling = rtfutex_prio_from_fifo(fifo);
	return 0;
}

/*
 * Replace op->word, racing with the fast paths. This is fully ordered: it pairs
 * with the release of a fast unlock.
 */
int fulock_swap_word(struct fusyn_op *op, u32 word)
{
	u32 found;
	int err;

	if (!op->uaddr)
		return 0;
	err = futex_cmpxchg_value_locked(&found, op->uaddr, op->word, word);
	if (err == -EFAULT)
		return err;
	return err || found != op->word ? FUSYN_RETRY : 0;
}

/* For the owner, which no fast path can race with. */
int fulock_store_word(struct fusyn_op *op, u32 word)
{
	int err;

	if (!op->uaddr)
		return 0;
	/* Ends the critical section. Pairs with the acquire of a fast lock. */
	smp_mb();
	pagefault_disable();
	err = put_user(word, op->uaddr);
	pagefault_enable();
	return err;
}
