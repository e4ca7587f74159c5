/* SPDX-License-Identifier: MIT */
/* Growing arrays. */
#ifndef PRELOAD_LIST_H
#define PRELOAD_LIST_H

#include <stdlib.h>

#include "bench/record.h"

#define LIST(type) struct { type *at; size_t count, room; }

static inline void *must_have(void *memory)
{
	if (!memory)
		fl_fail("there is no memory for the diagnosis");
	return memory;
}

/* Gives the address of a new last element. */
#define APPEND(list) ({ \
	if ((list).count == (list).room) { \
		(list).room = (list).room * 3 / 2 + 4; \
		(list).at = must_have(reallocarray((list).at, (list).room, sizeof(*(list).at))); \
	} \
	&(list).at[(list).count++]; \
})

#define EACH(item, list) \
	for (__typeof__((list).at) item = (list).at; item != (list).at + (list).count; item++)

/* How many elements of a list that is sorted by @field have that at or before @time. */
#define UP_TO(list, field, time) ({ \
	size_t low_ = 0, high_ = (list).count; \
	\
	while (low_ < high_) { \
		size_t middle_ = (low_ + high_) / 2; \
		\
		if ((list).at[middle_].field <= (time)) \
			low_ = middle_ + 1; \
		else \
			high_ = middle_; \
	} \
	low_; \
})

#endif /* PRELOAD_LIST_H */
