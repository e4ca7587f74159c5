// SPDX-License-Identifier: GPL-2.0
/* Creating, opening and destroying PCP locks, and the family's place in the core. */

#include <linux/nospec.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "core/sched.h"
#include "pcp/pcp.h"

static void destroy_left(struct rtfutex_domain *domain, struct rtfutex_cleanup *cleanup);

static long create_lock(struct rtfutex_domain *domain, const void __user *arg)
{
	struct rtfutex_pcp_create create;
	u32 form;

	if (copy_from_user(&create, arg, sizeof(create)))
		return -EFAULT;
	form = create.form & ~RTFUTEX_UNTIL_EXIT;
	if (form > RTFUTEX_PCP_BY_FLAG || create.ceiling > RTFUTEX_PRIO_APP_MAX)
		return -EINVAL;

	rtfutex_cleanups_run(domain);
	for (unsigned int id = 0; id < RTFUTEX_PCP_IDS; id++) {
		struct pcp_lock *lock = &pcp_domain(domain)->locks[id];

		if (!pcp_is_id(id) || lock->exists)
			continue;
		*lock = (struct pcp_lock){
			.ceiling = rtfutex_prio_from_fifo(create.ceiling),
			.form = form,
		};
		if (form != create.form &&
		    rtfutex_cleanup_add(domain, &lock->cleanup, destroy_left))
			return -ENOMEM;
		lock->exists = true;
		return id;
	}
	return -EAGAIN;
}

/* Holds cpu->lock. */
static int add_user(struct pcp_cpu *cpu, struct pcp_thread *me, struct pcp_lock *lock,
		    unsigned int id)
{
	struct rtfutex_thread *self = me->thread;
	unsigned int word = RTFUTEX_PCP_WORD(id);
	u32 mask = RTFUTEX_PCP_MASK(id);

	/* Off its CPU, it could not know which locks are held. */
	if (self->revoked)
		return -ESTALE;
	if (!me->cpu) {
		me->cpu = cpu;
		list_add(&me->member, &cpu->members);
	}
	pcp_collect(me);
	/* Holders would no longer form a stack, and could deadlock. */
	if (self->base < lock->ceiling && pcp_is_held(cpu, id))
		return -EBUSY;

	lock->cpu = cpu;
	lock->ceiling = min_t(int, lock->ceiling, self->base);
	me->words = max(me->words, word + 1);
	me->opened[word] |= mask;
	me->by_fault[word] |= lock->form == RTFUTEX_PCP_BY_FAULT ? mask : 0;
	me->by_flag[word] |= lock->form == RTFUTEX_PCP_BY_FLAG ? mask : 0;
	me->defers |= lock->form != RTFUTEX_PCP_IN_KERNEL;

	pcp_new_generation(cpu);
	pcp_publish(self);
	return 0;
}

static void close_for(struct pcp_thread *member, unsigned int id)
{
	unsigned int word = RTFUTEX_PCP_WORD(id);
	u32 keep = ~RTFUTEX_PCP_MASK(id);

	WRITE_ONCE(member->opened[word], member->opened[word] & keep);
	WRITE_ONCE(member->by_fault[word], member->by_fault[word] & keep);
	WRITE_ONCE(member->by_flag[word], member->by_flag[word] & keep);
}

struct lock_user {
	struct pcp_thread *member;
	unsigned int id;
};

/*
 * For task_call_func(), under which the user can neither wake nor be given another CPU.
 * One that has left was sampled then, and is published to before it can lock there again.
 */
static int close_if_gone(struct task_struct *task, void *arg)
{
	struct lock_user *user = arg;

	if (rtfutex_may_run_on(task, user->member->thread->cpu))
		return -EINVAL;
	close_for(user->member, user->id);
	pcp_new_generation(user->member->cpu);
	return 0;
}

/* A free lock follows its users, once none of them may run on its CPU any more. */
static int move_lock(struct pcp_lock *lock, unsigned int id, struct pcp_cpu *to)
{
	unsigned int word = RTFUTEX_PCP_WORD(id);
	u32 mask = RTFUTEX_PCP_MASK(id), orphan = 0;
	struct lock_user user = { .id = id };
	struct pcp_cpu *from = lock->cpu;
	int err;

	raw_spin_lock_irq(&from->lock);
	err = pcp_is_held(from, id) ? -EINVAL : 0;
	list_for_each_entry(user.member, &from->members, member)
		if (!err && user.member->opened[word] & mask)
			err = task_call_func(user.member->thread->task, close_if_gone, &user);
	if (!err) {
		orphan = from->orphaned[word] & mask;
		WRITE_ONCE(from->orphaned[word], from->orphaned[word] & ~mask);
	}
	raw_spin_unlock_irq(&from->lock);
	if (err)
		return err;

	raw_spin_lock_irq(&to->lock);
	WRITE_ONCE(to->orphaned[word], to->orphaned[word] | orphan);
	lock->cpu = to;
	raw_spin_unlock_irq(&to->lock);
	return 0;
}

static int open_lock(struct rtfutex_thread *self, struct pcp_lock *lock, unsigned int id)
{
	struct pcp_thread *me = pcp_thread(self);
	struct pcp_cpu *cpu;
	int err;

	err = rtfutex_lazy_enter(self, RTFUTEX_PCP);
	if (err)
		return err;
	cpu = &pcp_domain(self->domain)->cpus[self->cpu];
	if (lock->form == RTFUTEX_PCP_BY_FAULT && !me->fault.taken)
		return -EINVAL;
	err = lock->cpu && lock->cpu != cpu ? move_lock(lock, id, cpu) : 0;
	if (err)
		return err;

	raw_spin_lock_irq(&cpu->lock);
	err = add_user(cpu, me, lock, id);
	raw_spin_unlock_irq(&cpu->lock);
	return err;
}

/* Holds cpu->lock. A section that is running on that CPU right now cannot be seen from another. */
static int remove_users(struct pcp_cpu *cpu, struct rtfutex_thread *self, unsigned int id)
{
	bool is_member = self && pcp_thread(self)->cpu == cpu;
	unsigned int word = RTFUTEX_PCP_WORD(id);
	u32 keep = ~RTFUTEX_PCP_MASK(id);
	struct pcp_thread *member;

	if (is_member)
		pcp_collect(pcp_thread(self));
	if (pcp_is_held(cpu, id))
		return -EBUSY;

	list_for_each_entry(member, &cpu->members, member)
		close_for(member, id);
	WRITE_ONCE(cpu->orphaned[word], cpu->orphaned[word] & keep);
	pcp_new_generation(cpu);
	if (is_member)
		pcp_publish(self);
	return 0;
}

static int destroy_lock(struct rtfutex_thread *self, struct pcp_lock *lock, unsigned int id)
{
	struct pcp_cpu *cpu = lock->cpu;
	int err = 0;

	if (cpu) {
		raw_spin_lock_irq(&cpu->lock);
		err = remove_users(cpu, self, id);
		raw_spin_unlock_irq(&cpu->lock);
	}
	if (err)
		return err;
	lock->exists = false;
	rtfutex_cleanup_remove(&lock->cleanup);
	return 0;
}

static void destroy_left(struct rtfutex_domain *domain, struct rtfutex_cleanup *cleanup)
{
	struct pcp_lock *lock = container_of(cleanup, struct pcp_lock, cleanup);

	destroy_lock(NULL, lock, lock - pcp_domain(domain)->locks);
}

/*
 * A new priority would break a stack of holders, unless the thread is all of it. The ceilings
 * of the locks that it holds then rise with it, and those of the others when it opens them.
 * Holds cpu->lock.
 */
static int renew_member(struct rtfutex_thread *self, int base, int cpu_number)
{
	struct pcp_domain *domain = pcp_domain(self->domain);
	struct pcp_thread *me = pcp_thread(self);
	struct pcp_cpu *cpu = me->cpu;

	pcp_collect(me);
	if (!list_empty(&me->holder) && cpu != &domain->cpus[cpu_number])
		return -EINVAL;
	if (!list_empty(&me->holder) && !list_is_singular(&cpu->holders))
		return -EBUSY;
	/* It has recorded its last unlock, and has yet to make the call that wakes them. */
	if (list_empty(&me->holder) && !plist_head_empty(&me->waiters))
		return -EBUSY;

	for (unsigned int word = 0; word < me->words; word++) {
		me->opened[word] &= me->held[word];
		me->by_fault[word] &= me->held[word];
		me->by_flag[word] &= me->held[word];
		for (u32 bits = me->held[word]; bits; bits &= bits - 1) {
			struct pcp_lock *lock = &domain->locks[word * 32 + __ffs(bits)];

			lock->ceiling = min_t(int, lock->ceiling, base);
		}
	}
	pcp_update_ceiling(me);
	pcp_publish(self);
	if (list_empty(&me->holder)) {
		list_del(&me->member);
		me->cpu = NULL;
		me->defers = false;
	}
	return 0;
}

static int pcp_renew(struct rtfutex_thread *self, int base, int cpu_number)
{
	struct pcp_cpu *cpu = pcp_thread(self)->cpu;
	int err;

	if (!cpu)
		return 0;
	raw_spin_lock_irq(&cpu->lock);
	err = renew_member(self, base, cpu_number);
	raw_spin_unlock_irq(&cpu->lock);
	return err;
}

static long pcp_ioctl(struct rtfutex_domain *domain, struct rtfutex_thread *self,
		      unsigned int cmd, unsigned long arg)
{
	struct pcp_lock *lock;

	guard(mutex)(&domain->mutex);

	if (cmd == RTFUTEX_PCP_IOC_CREATE)
		return create_lock(domain, (const void __user *)arg);
	if (cmd != RTFUTEX_PCP_IOC_OPEN && cmd != RTFUTEX_PCP_IOC_DESTROY)
		return -ENOTTY;

	if (!pcp_is_id(arg))
		return -EINVAL;
	arg = array_index_nospec(arg, RTFUTEX_PCP_IDS);
	lock = &pcp_domain(domain)->locks[arg];
	if (!lock->exists)
		return -EINVAL;

	if (cmd == RTFUTEX_PCP_IOC_DESTROY)
		return destroy_lock(self, lock, arg);
	return self ? open_lock(self, lock, arg) : -ENXIO;
}

static int pcp_domain_init(struct rtfutex_domain *domain)
{
	struct pcp_cpu *cpus = kcalloc(nr_cpu_ids, sizeof(*cpus), GFP_KERNEL_ACCOUNT);

	if (!cpus)
		return -ENOMEM;
	for (unsigned int i = 0; i < nr_cpu_ids; i++) {
		raw_spin_lock_init(&cpus[i].lock);
		INIT_LIST_HEAD(&cpus[i].members);
		INIT_LIST_HEAD(&cpus[i].holders);
		cpus[i].ceiling = RTFUTEX_PRIO_NONE;
	}
	pcp_domain(domain)->cpus = cpus;
	return 0;
}

static void pcp_domain_free(struct rtfutex_domain *domain)
{
	kfree(pcp_domain(domain)->cpus);
}

static void pcp_thread_init(struct rtfutex_thread *self)
{
	struct pcp_thread *me = pcp_thread(self);

	me->thread = self;
	me->ceiling = RTFUTEX_PRIO_NONE;
	INIT_LIST_HEAD(&me->holder);
	plist_head_init(&me->waiters);
	pcp_fault_init(me);
}

static void pcp_thread_exit(struct rtfutex_thread *self)
{
	struct pcp_thread *me = pcp_thread(self);

	if (me->cpu)
		pcp_abandon_locks(me);
	pcp_fault_exit(me);
}

static const struct rtfutex_command pcp_commands[] = {
	{ RTFUTEX_PCP_LOCK, true, pcp_lock },
	{ RTFUTEX_PCP_UNLOCK, false, pcp_unlock },
};

static const struct rtfutex_family pcp_family = {
	.id = RTFUTEX_PCP,
	.domain_size = sizeof(struct pcp_domain),
	.thread_size = sizeof(struct pcp_thread),
	.commands = pcp_commands,
	.nr_commands = ARRAY_SIZE(pcp_commands),
	.domain_init = pcp_domain_init,
	.domain_free = pcp_domain_free,
	.thread_init = pcp_thread_init,
	.thread_exit = pcp_thread_exit,
	.thread_free = pcp_fault_free,
	.ioctl = pcp_ioctl,
	.mmap = pcp_fault_mmap,
	.sample = pcp_sample,
	.publish = pcp_publish,
	.renew = pcp_renew,
};
rtfutex_family_initcall(pcp_family);
