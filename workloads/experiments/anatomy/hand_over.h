/* SPDX-License-Identifier: MIT */
#ifndef ANATOMY_HAND_OVER_H
#define ANATOMY_HAND_OVER_H

#include "watch.h"

/* The main thread's. The threads of a hand-over are above it, and none is above CEILING. */
#define MAIN_PRIO 10

/* A round is kept if the lock showed that the waiter waited. */
void watch_hand_overs(const struct subject *subject, const struct way *way, struct round *rounds,
		      size_t count);

#endif /* ANATOMY_HAND_OVER_H */
