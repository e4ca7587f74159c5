// SPDX-License-Identifier: GPL-2.0
/*
 * A domain outlives its processes, and has room for only so many locks. So an
 * address space has a cleanup list: the locks that nobody else will ever destroy.
 * Whoever next creates a lock first runs the lists of those that are gone.
 */

#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "core/private.h"

struct cleanup_list {
	struct list_head link;
	struct mm_struct *mm;
	struct hlist_head cleanups;	/* newest first, since one may rest on an older one */
};

static struct cleanup_list *own_list(struct rtfutex_domain *domain)
{
	struct cleanup_list *list;

	list_for_each_entry(list, &domain->cleanup_lists, link)
		if (list->mm == current->mm)
			return list;

	list = kzalloc(sizeof(*list), GFP_KERNEL_ACCOUNT);
	if (list) {
		list->mm = current->mm;
		mmgrab(list->mm);
		list_add(&list->link, &domain->cleanup_lists);
	}
	return list;
}

int rtfutex_cleanup_add(struct rtfutex_domain *domain, struct rtfutex_cleanup *cleanup,
			void (*destroy)(struct rtfutex_domain *domain,
					struct rtfutex_cleanup *cleanup))
{
	struct cleanup_list *list = own_list(domain);

	lockdep_assert_held(&domain->mutex);

	if (!list)
		return -ENOMEM;
	cleanup->destroy = destroy;
	hlist_add_head(&cleanup->link, &list->cleanups);
	return 0;
}

static void free_list(struct cleanup_list *list)
{
	list_del(&list->link);
	mmdrop(list->mm);
	kfree(list);
}

/* Threads hand on their locks before they let go of their address space. */
void rtfutex_cleanups_run(struct rtfutex_domain *domain)
{
	struct cleanup_list *list, *next;

	lockdep_assert_held(&domain->mutex);

	list_for_each_entry_safe(list, next, &domain->cleanup_lists, link) {
		if (atomic_read(&list->mm->mm_users))
			continue;
		while (!hlist_empty(&list->cleanups)) {
			struct rtfutex_cleanup *cleanup =
				hlist_entry(list->cleanups.first, struct rtfutex_cleanup, link);

			/* If another process holds it after all, it stays for good. */
			rtfutex_cleanup_remove(cleanup);
			cleanup->destroy(domain, cleanup);
			cond_resched();
		}
		free_list(list);
	}
}

/* The families free the locks themselves. */
void rtfutex_cleanups_free(struct rtfutex_domain *domain)
{
	struct cleanup_list *list, *next;

	list_for_each_entry_safe(list, next, &domain->cleanup_lists, link)
		free_list(list);
}
