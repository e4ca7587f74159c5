/* SPDX-License-Identifier: GPL-2.0 */
/* Which of Linux's own hash buckets a futex is in. Only measurements ask. */
#ifndef _RTFUTEX_DETFUTEX_BUCKET_H
#define _RTFUTEX_DETFUTEX_BUCKET_H

#include "futex/futex.h"

/* @key's bucket, counted from that of @origin, which comes zeroed. */
#ifdef FUTEX_NO_NODE
/*
 * A process may have a table of its own, and a look-up holds a reference to it.
 * @origin is made a shared futex, which is in the global table and needs no process.
 * The answer holds until the process's table is replaced.
 */
static inline long det_bucket_number(union futex_key *key, union futex_key *origin)
{
	origin->both.offset = FUT_OFF_INODE;
	origin->both.node = FUTEX_NO_NODE;

	CLASS(hbr, first)(origin);
	CLASS(hbr, found)(key);

	return ((unsigned long)found.hb - (unsigned long)first.hb) / sizeof(*found.hb) & INT_MAX;
}
#else
static inline long det_bucket_number(union futex_key *key, union futex_key *origin)
{
	return (futex_hash(key) - futex_hash(origin)) & INT_MAX;
}
#endif

#endif /* _RTFUTEX_DETFUTEX_BUCKET_H */
