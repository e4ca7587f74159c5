/* SPDX-License-Identifier: GPL-2.0 */
/* Shared among the core's own files. */
#ifndef _RTFUTEX_PRIVATE_H
#define _RTFUTEX_PRIVATE_H

#include "core/core.h"
#include "core/sched.h"

extern const struct rtfutex_family *rtfutex_families[RTFUTEX_MAX_FAMILIES];

/* The first family with a number from @id up, or NULL. */
static inline const struct rtfutex_family *rtfutex_family_from(unsigned int id)
{
	while (id < RTFUTEX_MAX_FAMILIES && !rtfutex_families[id])
		id++;
	return id < RTFUTEX_MAX_FAMILIES ? rtfutex_families[id] : NULL;
}

#define for_each_family(family) \
	for ((family) = rtfutex_family_from(0); (family); \
	     (family) = rtfutex_family_from((family)->id + 1))

/* domain.c */
extern struct workqueue_struct *rtfutex_free_queue;

/* cleanup.c */
void rtfutex_cleanups_free(struct rtfutex_domain *domain);

/* family.c */
void *rtfutex_alloc_with_state(size_t size, size_t state_offset, bool per_thread);

/* floor.c */
void rtfutex_attach(struct rtfutex_thread *self);
void rtfutex_detach(struct rtfutex_thread *self);

/* graph.c */
void rtfutex_graph_refresh(struct rtfutex_thread *thread);

/* lazy.c */
int rtfutex_lazy_renew(struct rtfutex_thread *self);

/* propagate.c */
enum rtfutex_pending {
	RTFUTEX_PENDING_LISTED,		/* on the list, which holds a reference */
	RTFUTEX_PENDING_RESORT,		/* its own priority changed while it waits here */
	RTFUTEX_PENDING_CHAIN,		/* its floor changed while it waits for an rt_mutex */
};

void rtfutex_propagate_later(struct rtfutex_thread *thread, enum rtfutex_pending work);

/* thread.c */
void rtfutex_unregister_current(void);

#endif /* _RTFUTEX_PRIVATE_H */
