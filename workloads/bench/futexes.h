/* SPDX-License-Identifier: MIT */
/*
 * The bare operations of Linux's own futexes and of deterministic ones, behind one
 * interface. Each returns the kernel's result, or a negated error number.
 */
#ifndef FL_FUTEXES_H
#define FL_FUTEXES_H

#include <limits.h>
#include <linux/futex.h>

#include "librtfutex/src/detfutex.h"

struct fl_futexes {
	bool stock;
	uint32_t flags;		/* 0 or RTF_SHARED */
	bool private_hash;	/* for a waiter pool: see futex_hash.h */
};

/* A mutex's word that names an owner who is none of ours, so requeued threads stay asleep. */
#define FL_HELD RTFUTEX_DETFUTEX_TID_MASK

enum fl_how_many { FL_ONE, FL_ALL };

/* Waits while the word is 0. @mutex is the word that it may be requeued to, or NULL. */
static inline long fl_futex_wait(struct fl_futexes kind, uint32_t *word, uint32_t *mutex,
				 const struct timespec *deadline)
{
	int command = kind.stock ? FUTEX_WAIT_BITSET : RTFUTEX_DETFUTEX_WAIT;

	return rtf_futex_timed(word, rtf_det_op(command, kind.flags), 0, deadline, mutex,
			       FUTEX_BITSET_MATCH_ANY);
}

static inline long fl_futex_wake(struct fl_futexes kind, uint32_t *word, enum fl_how_many many)
{
	int ours = many == FL_ALL ? RTFUTEX_DETFUTEX_WAKE_ALL : RTFUTEX_DETFUTEX_WAKE_ONE;

	return rtf_futex(word, rtf_det_op(kind.stock ? FUTEX_WAKE : ours, kind.flags),
			 many == FL_ALL ? INT_MAX : 1, 0, NULL, 0);
}

/* To a deterministic futex @to is a mutex: it wakes nobody only if that word names an owner. */
static inline long fl_futex_requeue(struct fl_futexes kind, uint32_t *from, uint32_t *to,
				    enum fl_how_many many)
{
	int ours = many == FL_ALL ? RTFUTEX_DETFUTEX_REQUEUE_ALL : RTFUTEX_DETFUTEX_REQUEUE_ONE;

	return rtf_futex(from, rtf_det_op(kind.stock ? FUTEX_REQUEUE : ours, kind.flags), 0,
			 many == FL_ALL ? INT_MAX : 1, to, 0);
}

#endif /* FL_FUTEXES_H */
