// SPDX-License-Identifier: GPL-2.0
/* Creating, opening and destroying MPCP and FMLP+ locks, and the family's place in the core. */

#include <linux/nospec.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "mp/mp.h"

#define WORDS_PER_LINE	16
#define LINES		(RTFUTEX_MP_IDS / WORDS_PER_LINE)

static_assert(RTFUTEX_MP_IDS * sizeof(atomic_t) <= PAGE_SIZE);
static_assert(sizeof(struct rtfutex_mp_area) <= RTFUTEX_AREA_SIZE);

/* Ids are given out so that the first 64 locks have a cache line each. */
static int free_id(struct mp_domain *domain)
{
	for (unsigned int n = 0; n < RTFUTEX_MP_IDS; n++) {
		unsigned int id = n % LINES * WORDS_PER_LINE + n / LINES;

		if (!domain->locks[id] || !domain->locks[id]->exists)
			return id;
	}
	return -EAGAIN;
}

static void destroy_left(struct rtfutex_domain *domain, struct rtfutex_cleanup *cleanup);

static long create_lock(struct rtfutex_domain *core, const void __user *arg)
{
	struct mp_domain *domain = mp_domain(core);
	struct rtfutex_mp_create create;
	struct mp_lock *lock;
	bool until_exit;
	int id;

	if (copy_from_user(&create, arg, sizeof(create)))
		return -EFAULT;
	until_exit = create.form & RTFUTEX_UNTIL_EXIT;
	create.form &= ~RTFUTEX_UNTIL_EXIT;
	if (create.protocol > RTFUTEX_MP_FMLP || create.form > RTFUTEX_MP_DU ||
	    create.ceiling > RTFUTEX_PRIO_APP_MAX)
		return -EINVAL;
	rtfutex_cleanups_run(core);
	id = free_id(domain);
	if (id < 0)
		return id;

	lock = domain->locks[id];
	if (!lock) {
		lock = kzalloc(sizeof(*lock), GFP_KERNEL_ACCOUNT);
		if (!lock)
			return -ENOMEM;
		raw_spin_lock_init(&lock->lock);
		plist_head_init(&lock->waiters);
		lock->word = &domain->words[id];
		lock->id = id;
		domain->locks[id] = lock;
	}
	if (until_exit && rtfutex_cleanup_add(core, &lock->cleanup, destroy_left))
		return -ENOMEM;

	raw_spin_lock_irq(&lock->lock);
	atomic_set(lock->word, 0);
	lock->protocol = create.protocol;
	lock->form = create.form;
	lock->best = rtfutex_prio_from_fifo(create.ceiling);
	lock->best_elsewhere = lock->best;
	lock->best_cpu = -1;
	lock->exists = true;
	raw_spin_unlock_irq(&lock->lock);
	return id;
}

/* A lock's MPCP ceiling on a CPU is the best priority among its users on the other CPUs. */
static void add_user(struct mp_lock *lock, int prio, int cpu)
{
	if (prio < lock->best) {
		if (cpu != lock->best_cpu)
			WRITE_ONCE(lock->best_elsewhere, lock->best);
		WRITE_ONCE(lock->best, prio);
		WRITE_ONCE(lock->best_cpu, cpu);
	} else if (cpu != lock->best_cpu && prio < lock->best_elsewhere) {
		WRITE_ONCE(lock->best_elsewhere, prio);
	}
}

static atomic_t *fast_word(struct rtfutex_thread *thread, unsigned int id)
{
	return (atomic_t *)&mp_area(thread)->fast[id / 32];
}

static int open_lock(struct rtfutex_thread *self, struct mp_lock *lock)
{
	int err;

	rtfutex_ask_privilege(self);
	if (rtfutex_cap(self) > RTFUTEX_KPRIO_BOOST)
		return -EPERM;
	err = rtfutex_lazy_enter(self, RTFUTEX_MP);
	if (err)
		return err;

	add_user(lock, self->base, self->cpu);
	set_bit(lock->id, mp_thread(self)->ever_opened);
	set_bit(lock->id, mp_thread(self)->opened);
	if (lock->form != RTFUTEX_MP_DU)
		return 0;

	guard(preempt)();
	mp_thread(self)->defers = true;
	if (!self->revoked)
		atomic_or(BIT(lock->id % 32), fast_word(self, lock->id));
	return 0;
}

static int destroy_lock(struct rtfutex_domain *domain, struct mp_lock *lock)
{
	struct rtfutex_thread *thread;
	int cookie;

	scoped_guard(raw_spinlock_irq, &lock->lock) {
		int word = atomic_read(lock->word);

		/* In one step, since fast paths take the word without any lock. */
		if (word & RTFUTEX_COOKIE_MASK || !plist_head_empty(&lock->waiters) ||
		    !atomic_try_cmpxchg_relaxed(lock->word, &word, MP_DESTROYED))
			return -EBUSY;
		lock->exists = false;
	}

	idr_for_each_entry(&domain->threads, thread, cookie) {
		clear_bit(lock->id, mp_thread(thread)->opened);
		atomic_andnot(BIT(lock->id % 32), fast_word(thread, lock->id));
	}
	rtfutex_cleanup_remove(&lock->cleanup);
	return 0;
}

static void destroy_left(struct rtfutex_domain *domain, struct rtfutex_cleanup *cleanup)
{
	destroy_lock(domain, container_of(cleanup, struct mp_lock, cleanup));
}

/* Opening a lock again tells it of the new priority and CPU. */
static int mp_renew(struct rtfutex_thread *self, int base, int cpu)
{
	if (mp_thread(self)->requested || READ_ONCE(mp_area(self)->request))
		return -EBUSY;
	bitmap_zero(mp_thread(self)->opened, RTFUTEX_MP_IDS);
	memset(mp_area(self)->fast, 0, sizeof(mp_area(self)->fast));
	return 0;
}

static long mp_ioctl(struct rtfutex_domain *domain, struct rtfutex_thread *self,
		     unsigned int cmd, unsigned long arg)
{
	struct mp_lock *lock;

	guard(mutex)(&domain->mutex);

	if (cmd == RTFUTEX_MP_IOC_CREATE)
		return create_lock(domain, (const void __user *)arg);
	if (cmd != RTFUTEX_MP_IOC_OPEN && cmd != RTFUTEX_MP_IOC_DESTROY)
		return -ENOTTY;

	if (arg >= RTFUTEX_MP_IDS)
		return -EINVAL;
	lock = mp_domain(domain)->locks[array_index_nospec(arg, RTFUTEX_MP_IDS)];
	if (!lock || !lock->exists)
		return -EINVAL;

	if (cmd == RTFUTEX_MP_IOC_DESTROY)
		return destroy_lock(domain, lock);
	return self ? open_lock(self, lock) : -ENXIO;
}

static int mp_mmap(struct rtfutex_domain *domain, struct rtfutex_thread *self,
		   struct vm_area_struct *vma)
{
	return rtfutex_map_page(vma, mp_domain(domain)->words);
}

static int mp_domain_init(struct rtfutex_domain *domain)
{
	mp_domain(domain)->words = (atomic_t *)get_zeroed_page(GFP_KERNEL_ACCOUNT);
	return mp_domain(domain)->words ? 0 : -ENOMEM;
}

static void mp_domain_free(struct rtfutex_domain *domain)
{
	for (unsigned int id = 0; id < RTFUTEX_MP_IDS; id++)
		kfree(mp_domain(domain)->locks[id]);
	free_page((unsigned long)mp_domain(domain)->words);
}

static void mp_thread_init(struct rtfutex_thread *self)
{
	mp_thread(self)->thread = self;
	mp_thread(self)->locks = mp_domain(self->domain)->locks;
}

static const struct rtfutex_command mp_commands[] = {
	{ RTFUTEX_MP_LOCK, true, mp_lock },
	{ RTFUTEX_MP_UNLOCK, false, mp_unlock },
};

static const struct rtfutex_family mp_family = {
	.id = RTFUTEX_MP,
	.domain_size = sizeof(struct mp_domain),
	.thread_size = sizeof(struct mp_thread),
	.commands = mp_commands,
	.nr_commands = ARRAY_SIZE(mp_commands),
	.domain_init = mp_domain_init,
	.domain_free = mp_domain_free,
	.thread_init = mp_thread_init,
	.thread_exit = mp_abandon_locks,
	.ioctl = mp_ioctl,
	.mmap = mp_mmap,
	.sample = mp_sample,
	.publish = mp_publish,
	.renew = mp_renew,
};
rtfutex_family_initcall(mp_family);
