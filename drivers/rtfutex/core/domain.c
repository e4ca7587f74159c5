// SPDX-License-Identifier: GPL-2.0
/* The life of a domain. Its file and each of its threads hold a reference. */

#include <linux/moduleparam.h>
#include <linux/slab.h>

#include "core/private.h"

#undef MODULE_PARAM_PREFIX
#define MODULE_PARAM_PREFIX "rtfutex."

DEFINE_STATIC_KEY_FALSE(rtfutex_hooks_key);

/*
 * If one of QEMU's parallel CPUs patches code that another is running, the old
 * translation can stay in use for good. This flips the key once, with one CPU up.
 */
static bool keep_hooks;
module_param(keep_hooks, bool, 0444);

static int __init keep_hooks_init(void)
{
	if (keep_hooks)
		static_branch_inc(&rtfutex_hooks_key);
	return 0;
}
early_initcall(keep_hooks_init);

/* One item at a time. They share mutexes, and each that waited would start another worker. */
struct workqueue_struct *rtfutex_free_queue __ro_after_init;

static int __init free_queue_init(void)
{
	rtfutex_free_queue = alloc_ordered_workqueue("rtfutex-free", 0);
	return rtfutex_free_queue ? 0 : -ENOMEM;
}
core_initcall(free_queue_init);

static void release_hooks(struct work_struct *unused)
{
	static_branch_dec(&rtfutex_hooks_key);
}

static DECLARE_DELAYED_WORK(lingering_hooks, release_hooks);

/*
 * On ARMv7, flipping the key stops every CPU. An unprivileged user must not get
 * to do that at will, so the hooks outlast such a domain by a while.
 */
static void put_hooks(bool privileged)
{
	if (privileged || !schedule_delayed_work(&lingering_hooks, 60 * HZ))
		release_hooks(NULL);
}

static void domain_free(struct work_struct *work)
{
	struct rtfutex_domain *domain =
		container_of(to_rcu_work(work), struct rtfutex_domain, free_work);
	const struct rtfutex_family *family;

	for_each_family(family)
		if (family->domain_free)
			family->domain_free(domain);
	rtfutex_cleanups_free(domain);
	idr_destroy(&domain->threads);
	rtfutex_uncharge(domain->payer, RTFUTEX_QUOTA_DOMAINS, 1);
	put_hooks(!uid_valid(domain->payer));
	kvfree(domain);
}

/* Safe in any context. */
void rtfutex_domain_put(struct rtfutex_domain *domain)
{
	if (refcount_dec_and_test(&domain->refs))
		queue_rcu_work(rtfutex_free_queue, &domain->free_work);
}

struct rtfutex_domain *rtfutex_domain_create(void)
{
	static atomic_t created;
	const struct rtfutex_family *family;
	struct rtfutex_domain *domain;
	kuid_t payer = rtfutex_payer();
	int err = rtfutex_charge(payer, RTFUTEX_QUOTA_DOMAINS);

	if (err)
		return ERR_PTR(err);
	domain = rtfutex_alloc_with_state(sizeof(*domain), offsetof(typeof(*domain), state), false);
	if (!domain) {
		rtfutex_uncharge(payer, RTFUTEX_QUOTA_DOMAINS, 1);
		return ERR_PTR(-ENOMEM);
	}

	refcount_set(&domain->refs, 1);
	domain->id = (unsigned int)atomic_fetch_inc(&created) % INT_MAX + 1;
	domain->payer = payer;
	mutex_init(&domain->mutex);
	idr_init_base(&domain->threads, 1);
	INIT_LIST_HEAD(&domain->cleanup_lists);
	rtfutex_graph_init(&domain->graph);
	INIT_RCU_WORK(&domain->free_work, domain_free);
	static_branch_inc(&rtfutex_hooks_key);

	/* Carry on after a failure, so that every ->domain_free() finds its state set up. */
	for_each_family(family)
		if (family->domain_init)
			err = family->domain_init(domain) ?: err;
	if (err) {
		rtfutex_domain_put(domain);
		return ERR_PTR(err);
	}
	return domain;
}
