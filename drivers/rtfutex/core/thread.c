// SPDX-License-Identifier: GPL-2.0
/*
 * The life of a registered thread. Registration allocates all that the thread
 * needs, so that no slow path has to.
 */

#include <linux/capability.h>
#include <linux/cred.h>
#include <linux/gfp.h>
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>
#include <linux/slab.h>

#include "core/private.h"

static_assert(RTFUTEX_FAMILIES * RTFUTEX_AREA_SIZE <= PAGE_SIZE);
static_assert(sizeof(struct rtfutex_core_area) <= RTFUTEX_OWN_FAMILY(0) * RTFUTEX_OWN_AREA_SIZE);
static_assert(RTFUTEX_MAX_FAMILIES * RTFUTEX_OWN_AREA_SIZE <= RTFUTEX_AREA_SIZE);

static void thread_free(struct work_struct *work)
{
	struct rtfutex_thread *thread =
		container_of(to_rcu_work(work), struct rtfutex_thread, free_work);
	const struct rtfutex_family *family;

	for_each_family(family)
		if (family->thread_free)
			family->thread_free(thread);
	/* A mapping of the page keeps a reference of its own. */
	free_page((unsigned long)thread->page);
	put_task_struct(thread->task);
	rtfutex_uncharge(thread->payer, RTFUTEX_QUOTA_THREADS, 1);
	rtfutex_domain_put(thread->domain);
	kvfree(thread);
}

/* Safe in any context but under a run queue's lock. */
void rtfutex_thread_put(struct rtfutex_thread *thread)
{
	if (refcount_dec_and_test(&thread->refs))
		queue_rcu_work(rtfutex_free_queue, &thread->free_work);
}

/* Security modules may sleep or take locks, so they are asked only as a thread sets up. */
void rtfutex_ask_privilege(struct rtfutex_thread *self)
{
	bool allowed = has_capability_noaudit(current, CAP_SYS_NICE);

	WRITE_ONCE(self->nice_in, allowed ? &init_user_ns : NULL);
}

/* The best priority that @thread could set itself now. Safe in any context. */
int rtfutex_cap(struct rtfutex_thread *thread)
{
	guard(rcu)();
	return __rtfutex_cap(thread, thread->task, __task_cred(thread->task));
}

static struct rtfutex_thread *thread_alloc(struct rtfutex_domain *domain)
{
	const struct rtfutex_family *family;
	struct rtfutex_thread *self;

	self = rtfutex_alloc_with_state(sizeof(*self), offsetof(typeof(*self), state), true);
	if (!self)
		return NULL;
	self->page = (void *)get_zeroed_page(GFP_KERNEL_ACCOUNT);
	if (!self->page) {
		kvfree(self);
		return NULL;
	}

	refcount_set(&self->refs, 1);
	INIT_RCU_WORK(&self->free_work, thread_free);
	self->task = get_task_struct(current);
	refcount_inc(&domain->refs);
	self->domain = domain;
	rtfutex_ask_privilege(self);
	self->lazy_floor = RTFUTEX_PRIO_NONE;
	self->donated_floor = RTFUTEX_PRIO_NONE;
	rtfutex_node_init(&self->node);
	self->node.thread = self;

	for_each_family(family)
		if (family->thread_init)
			family->thread_init(self);
	return self;
}

static int join_domain(struct rtfutex_thread *self)
{
	struct rtfutex_domain *domain = self->domain;
	int cookie;

	guard(mutex)(&domain->mutex);

	if (domain->nr_threads >= RTFUTEX_MAX_THREADS)
		return -EAGAIN;
	/* Reserve the cookie now, but let others find the thread only once it is complete. */
	cookie = idr_alloc_cyclic(&domain->threads, NULL, 1, RTFUTEX_COOKIE_MASK,
				  GFP_KERNEL_ACCOUNT);
	if (cookie < 0)
		return cookie;

	self->cookie = cookie;
	self->page->cookie = cookie;
	rtfutex_attach(self);
	idr_replace(&domain->threads, self, cookie);
	/* Pairs with the address dependency in rtfutex_find_thread(). */
	rcu_assign_pointer(domain->newest[cookie % RTFUTEX_NEWEST], self);
	domain->nr_threads++;
	return 0;
}

struct rtfutex_thread *rtfutex_register_current(struct rtfutex_domain *domain)
{
	kuid_t payer = rtfutex_payer();
	struct rtfutex_thread *self;
	int err;

	if (current->rtfutex)
		return ERR_PTR(-EBUSY);
	err = rtfutex_charge(payer, RTFUTEX_QUOTA_THREADS);
	if (err)
		return ERR_PTR(err);
	self = thread_alloc(domain);
	if (!self) {
		rtfutex_uncharge(payer, RTFUTEX_QUOTA_THREADS, 1);
		return ERR_PTR(-ENOMEM);
	}
	self->payer = payer;

	err = join_domain(self);
	if (err) {
		rtfutex_thread_put(self);
		return ERR_PTR(err);
	}
	return self;
}

void rtfutex_unregister_current(void)
{
	struct rtfutex_thread *self = current->rtfutex;
	struct rtfutex_domain *domain = self->domain;
	const struct rtfutex_family *family;
	unsigned long flags;

	flags = rtfutex_graph_lock(&domain->graph);
	WRITE_ONCE(self->exiting, true);
	rtfutex_graph_unlock(&domain->graph, flags);

	/* The thread keeps its floors until it has handed its locks on. */
	for_each_family(family)
		if (family->thread_exit)
			family->thread_exit(self);

	flags = rtfutex_graph_lock(&domain->graph);
	WARN_ON_ONCE(rtfutex_top_donor(&self->node) || !list_empty(&self->node.out));
	rtfutex_graph_unlock(&domain->graph, flags);
	rtfutex_detach(self);

	scoped_guard(mutex, &domain->mutex) {
		if (rcu_access_pointer(domain->newest[self->cookie % RTFUTEX_NEWEST]) == self)
			RCU_INIT_POINTER(domain->newest[self->cookie % RTFUTEX_NEWEST], NULL);
		idr_remove(&domain->threads, self->cookie);
		domain->nr_threads--;
	}
	rtfutex_thread_put(self);
}

static void unmap_pages(struct rtfutex_thread *self)
{
	struct mm_struct *mm = current->mm;

	if (mmap_write_lock_killable(mm))
		return;
	for (unsigned int id = 0; id < RTFUTEX_MAX_FAMILIES; id++) {
		struct vm_area_struct *vma = vma_lookup(mm, self->mapped[id]);

		/* The program may have put something else there. */
		if (vma && vma->vm_private_data == self->state[id])
			do_munmap(mm, vma->vm_start, PAGE_SIZE, NULL);
	}
	mmap_write_unlock(mm);
}

/* Exit and exec. Only the kernel knows when a thread has run its last destructor. */
void rtfutex_release_current(void)
{
	struct rtfutex_thread *self = rtfutex_thread_get(current->rtfutex);

	rtfutex_unregister_current();
	if (READ_ONCE(self->page->unmap_at_exit) && current->mm &&
	    atomic_read(&current->mm->mm_users) > 1)
		unmap_pages(self);
	rtfutex_thread_put(self);
}

struct rtfutex_thread *rtfutex_find_thread(struct rtfutex_domain *domain, u32 cookie)
{
	struct rtfutex_thread *thread;

	/* That holds off a grace period, as rcu_read_lock() would. */
	lockdep_assert_preemption_disabled();

	thread = rcu_dereference_sched(domain->newest[cookie % RTFUTEX_NEWEST]);
	if (unlikely(!thread || thread->cookie != cookie))
		thread = idr_find(&domain->threads, cookie);
	return thread && !READ_ONCE(thread->exiting) ? thread : NULL;
}
