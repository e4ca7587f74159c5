// SPDX-License-Identifier: GPL-2.0
/* The system ceiling, and the one slow path that all three forms share. */

#include <linux/nospec.h>

#include "core/spin.h"
#include "pcp/pcp.h"

static struct rtfutex_pcp_area *area_of(struct pcp_thread *me)
{
	return RTFUTEX_AREA(me->thread->page, RTFUTEX_PCP);
}

static bool is_admitted(struct pcp_cpu *cpu, struct rtfutex_thread *thread)
{
	/* Pairs with the store of the owner in pcp_update_ceiling(). */
	if (smp_load_acquire(&cpu->owner) == thread)
		return true;
	/* Pairs with the store of the ceiling there. */
	return thread->base < smp_load_acquire(&cpu->ceiling);
}

bool pcp_is_held(struct pcp_cpu *cpu, unsigned int id)
{
	struct pcp_thread *holder;

	list_for_each_entry(holder, &cpu->holders, holder)
		if (holder->held[RTFUTEX_PCP_WORD(id)] & RTFUTEX_PCP_MASK(id))
			return true;
	return false;
}

/* Call after changing me->held. */
void pcp_update_ceiling(struct pcp_thread *me)
{
	const struct pcp_lock *locks = pcp_domain(me->thread->domain)->locks;
	struct pcp_cpu *cpu = me->cpu;
	int ceiling = RTFUTEX_PRIO_NONE;
	struct pcp_thread *top;

	for (unsigned int word = 0; word < me->words; word++)
		for (u32 bits = me->held[word]; bits; bits &= bits - 1)
			ceiling = min_t(int, ceiling, locks[word * 32 + __ffs(bits)].ceiling);

	me->ceiling = ceiling;
	if (ceiling > me->watcher)
		WRITE_ONCE(me->watcher, 0);
	if (ceiling == RTFUTEX_PRIO_NONE)
		list_del_init(&me->holder);
	else if (list_empty(&me->holder))
		list_add(&me->holder, &cpu->holders);

	top = list_first_entry_or_null(&cpu->holders, struct pcp_thread, holder);
	/*
	 * A revoked thread lowers the ceiling from another CPU. This pairs with
	 * is_admitted(): whoever is let in sees its section and its orphans.
	 */
	smp_store_release(&cpu->owner, top ? top->thread : NULL);
	/* Pairs with is_admitted() too. */
	smp_store_release(&cpu->ceiling, top ? top->ceiling : RTFUTEX_PRIO_NONE);
}

/* What @me holds in @word by its own records. Bits that it had no right to set do not count. */
static u32 recorded(struct pcp_thread *me, unsigned int word)
{
	u32 bits = me->held[word] & ~(me->by_flag[word] | me->by_fault[word]);

	bits |= READ_ONCE(area_of(me)->held[word]) & me->by_flag[word];
	if (me->by_fault[word])
		bits |= (READ_ONCE(me->fault.taken[word]) ^ READ_ONCE(area_of(me)->released[word])) &
			me->by_fault[word];
	return me->admitted ? bits : bits & me->held[word];
}

/* Bring the kernel's view of the current thread's locks up to date. Holds cpu->lock. */
void pcp_collect(struct pcp_thread *me)
{
	if (!me->defers)
		return;
	for (unsigned int word = 0; word < me->words; word++)
		me->held[word] = recorded(me, word);
	pcp_update_ceiling(me);
}

/* The hooks' rare halves stay out of line, so that the common ones need no stack frame. */
static noinline int sample_change(struct pcp_thread *me)
{
	raw_spinlock_t *lock = &me->cpu->lock;

	rtfutex_inner_lock(lock);
	pcp_collect(me);
	rtfutex_inner_unlock(lock);
	return RTFUTEX_PRIO_NONE;
}

static __always_inline bool has_news(const struct pcp_thread *me,
				     const struct rtfutex_pcp_area *area, unsigned int word)
{
	u32 held = me->held[word];

	if ((READ_ONCE(area->held[word]) ^ held) & me->by_flag[word])
		return true;
	return me->by_fault[word] &&
	       (READ_ONCE(me->fault.taken[word]) ^ READ_ONCE(area->released[word]) ^ held) &
	       me->by_fault[word];
}

static noinline int sample_words(struct pcp_thread *me)
{
	for (unsigned int word = 0; word < me->words; word++)
		if (has_news(me, area_of(me), word))
			return sample_change(me);
	return RTFUTEX_PRIO_NONE;
}

int pcp_sample(struct rtfutex_thread *self)
{
	struct pcp_thread *me = pcp_thread(self);

	if (!me->defers)
		return RTFUTEX_PRIO_NONE;
	if (me->words > 1)
		return sample_words(me);
	if (has_news(me, RTFUTEX_AREA(self->page, RTFUTEX_PCP), 0))
		return sample_change(me);
	return RTFUTEX_PRIO_NONE;
}

static noinline void publish_change(struct pcp_thread *me, bool admitted, u32 generation)
{
	struct rtfutex_pcp_area *area = area_of(me);

	me->admitted = admitted;
	me->generation = generation;
	for (unsigned int word = 0; word < me->words; word++) {
		u32 held = READ_ONCE(area->held[word]) & ~RTFUTEX_PCP_ADMITTED;
		u32 fast = READ_ONCE(me->opened[word]) & ~READ_ONCE(me->cpu->orphaned[word]);

		WRITE_ONCE(area->held[word], admitted ? held | RTFUTEX_PCP_ADMITTED : held);
		WRITE_ONCE(area->fast[word], admitted ? fast : 0);
	}
	if (me->fault.taken)
		pcp_fault_publish(me);
}

/* Also called by the thread itself, with interrupts off, after it has changed the ceiling. */
void pcp_publish(struct rtfutex_thread *next)
{
	struct pcp_thread *me = pcp_thread(next);
	struct rtfutex_pcp_area *area = RTFUTEX_AREA(next->page, RTFUTEX_PCP);
	struct pcp_cpu *cpu = me->cpu;
	bool revoked = next->revoked, admitted;
	u32 generation;

	if (!me->defers)
		return;

	/* Waiters arrive only while it is off its CPU, unless it has left that CPU for good. */
	WRITE_ONCE(area->call_on_unlock,
		   (revoked | READ_ONCE(me->watcher)) || !plist_head_empty(&me->waiters));
	admitted = likely(!revoked) && is_admitted(cpu, next);
	/* Pairs with the release in pcp_new_generation(). */
	generation = smp_load_acquire(&cpu->generation);
	if (admitted != me->admitted || generation != me->generation || unlikely(revoked))
		publish_change(me, admitted, generation);
}

static void block_on(struct pcp_thread *me, struct rtfutex_thread *owner, unsigned int id)
{
	struct rtfutex_graph *graph = &owner->domain->graph;
	unsigned long flags;

	rtfutex_note_block(me->thread, RTFUTEX_PCP, id, owner);
	me->woken = false;
	plist_node_init(&me->waiter, me->thread->base);
	plist_add(&me->waiter, &pcp_thread(owner)->waiters);

	flags = rtfutex_graph_lock(graph);
	rtfutex_edge_link(graph, &me->donation, &me->thread->node, &owner->node);
	rtfutex_graph_unlock(graph, flags);
}

static void unblock(struct pcp_thread *waiter, struct pcp_thread *owner)
{
	struct rtfutex_graph *graph = &waiter->thread->domain->graph;
	unsigned long flags = rtfutex_graph_lock(graph);

	rtfutex_edge_unlink(graph, &waiter->donation);
	rtfutex_graph_unlock(graph, flags);
	plist_del(&waiter->waiter, &owner->waiters);
}

/* Holds cpu->lock, and drops it to sleep. */
static int admit(struct pcp_thread *me, const struct rtfutex_call *call, unsigned int id,
		 u32 patience_ms)
	__must_hold(&me->cpu->lock)
{
	while (!me->thread->revoked && !is_admitted(me->cpu, me->thread)) {
		struct rtfutex_thread *owner = me->cpu->owner;
		int err = -EBUSY;

		if (patience_ms)
			pcp_patience_resume(me, owner, patience_ms);
		if (!call || !(call->val3 & RTFUTEX_PCP_TRY)) {
			block_on(me, owner, id);
			raw_spin_unlock_irq(&me->cpu->lock);
			err = patience_ms ? pcp_patient_sleep(me, call, patience_ms) :
					    rtfutex_sleep(call, &me->woken);
			raw_spin_lock_irq(&me->cpu->lock);
			if (me->woken) {
				me->patience.holder = 0;
				continue;
			}
			/* The owner cannot have left without waking us. */
			unblock(me, pcp_thread(owner));
		}
		if (patience_ms)
			err = pcp_patience_judge(me, owner, id, patience_ms, err);
		if (err != -EAGAIN)
			return err;
	}
	return me->thread->revoked ? -ESTALE : 0;
}

/*
 * For a refused store. If the wait is interrupted, the store just faults again. A fault
 * can give no error, so a thread with a patience soon goes on to wait in a call.
 */
void pcp_wait_for_admission(struct pcp_thread *me)
{
	u32 patience_ms = DIV_ROUND_UP(READ_ONCE(area_of(me)->patience_ms), 16);

	raw_spin_lock_irq(&me->cpu->lock);
	pcp_collect(me);
	me->fault.store_idle = admit(me, NULL, UNKNOWN_LOCK, patience_ms) == -ETIME;
	pcp_publish(me->thread);
	raw_spin_unlock_irq(&me->cpu->lock);
}

/* The first waiter, if @me no longer blocks it. */
static struct pcp_thread *next_to_release(struct pcp_thread *me)
{
	struct pcp_thread *first;

	if (likely(plist_head_empty(&me->waiters)))
		return NULL;
	first = plist_first_entry(&me->waiters, struct pcp_thread, waiter);
	return first->waiter.prio < me->ceiling ? first : NULL;
}

/*
 * Wake the waiters that @me no longer blocks, and drop cpu->lock. They ask again
 * when they run. Handing a lock to one of them would be wrong: a more urgent
 * thread could want it before that waiter ran, and be blocked a second time.
 *
 * They go one at a time, best first, and each may preempt us. Those that are left
 * still lend us their priority, so no middle thread gets in before they are up.
 */
static void release_waiters_and_unlock(struct pcp_thread *me, unsigned int id)
	__releases(&me->cpu->lock)
{
	struct pcp_thread *waiter;

	while ((waiter = next_to_release(me))) {
		struct task_struct *task = waiter->thread->task;
		bool last;

		unblock(waiter, me);
		rtfutex_note_wake(waiter->thread, RTFUTEX_PCP, id);
		/* Pairs with the acquiring load in rtfutex_sleep(). */
		smp_store_release(&waiter->woken, true);
		pcp_publish(me->thread);
		last = !next_to_release(me);

		preempt_disable();
		raw_spin_unlock_irq(&me->cpu->lock);
		wake_up_process(task);
		preempt_enable();
		if (last)
			return;
		raw_spin_lock_irq(&me->cpu->lock);
	}
	pcp_publish(me->thread);
	raw_spin_unlock_irq(&me->cpu->lock);
}

/* Make the thread's own records of a lock agree with ours. */
static void write_back(struct pcp_thread *me, unsigned int word, u32 mask)
{
	u32 *flagged = &area_of(me)->held[word];
	u32 held = me->held[word] & mask;

	WRITE_ONCE(*flagged, (READ_ONCE(*flagged) & ~mask) | (held & me->by_flag[word]));
	if (me->fault.taken) {
		u32 wanted = READ_ONCE(me->fault.taken[word]) ^ (held & me->by_fault[word]);
		u32 *released = &area_of(me)->released[word];

		WRITE_ONCE(*released, (READ_ONCE(*released) & ~mask) | (wanted & mask));
	}
}

static int acquire(struct pcp_thread *me, const struct rtfutex_call *call, unsigned int id)
	__must_hold(&me->cpu->lock)
{
	unsigned int word = RTFUTEX_PCP_WORD(id);
	u32 mask = RTFUTEX_PCP_MASK(id);

	if (!(me->opened[word] & mask))
		return -EPERM;

	if (!(me->held[word] & mask)) {
		int err = admit(me, call, id, READ_ONCE(area_of(me)->patience_ms));

		/* Its own record can have been collected just before it was revoked. */
		if (err && !(me->held[word] & mask))
			return err;
		/* It may have been destroyed during the wait. */
		if (!(me->opened[word] & mask))
			return -EPERM;
		me->held[word] |= mask;
		pcp_update_ceiling(me);
	} else if (!(call->val3 & RTFUTEX_PCP_CONFIRM)) {
		return call->val3 & RTFUTEX_PCP_TRY ? -EBUSY : -EDEADLK;
	}

	if (likely(!(me->cpu->orphaned[word] & mask)))
		return 0;
	WRITE_ONCE(me->cpu->orphaned[word], me->cpu->orphaned[word] & ~mask);
	pcp_new_generation(me->cpu);
	return -EOWNERDEAD;
}

long pcp_lock(struct rtfutex_thread *self, const struct rtfutex_call *call)
{
	struct pcp_thread *me = pcp_thread(self);
	unsigned int id = call->val;
	int err;

	if (!pcp_is_id(id) || call->val3 & ~(RTFUTEX_PCP_TRY | RTFUTEX_PCP_CONFIRM))
		return -EINVAL;
	if (!me->cpu)
		return -EPERM;
	id = array_index_nospec(id, RTFUTEX_PCP_IDS);

	raw_spin_lock_irq(&me->cpu->lock);
	pcp_collect(me);
	err = acquire(me, call, id);
	if (me->defers) {
		write_back(me, RTFUTEX_PCP_WORD(id), RTFUTEX_PCP_MASK(id));
		if (unlikely(me->fault.store_idle)) {
			me->fault.store_idle = false;
			pcp_fault_publish(me);
		}
		pcp_publish(self);
	}
	raw_spin_unlock_irq(&me->cpu->lock);
	return err;
}

long pcp_unlock(struct rtfutex_thread *self, const struct rtfutex_call *call)
{
	struct pcp_thread *me = pcp_thread(self);
	unsigned int id = call->val, word;
	u32 mask = RTFUTEX_PCP_MASK(id);
	int err = 0;

	if (!pcp_is_id(id))
		return -EINVAL;
	if (!me->cpu)
		return -EPERM;
	word = array_index_nospec(RTFUTEX_PCP_WORD(id), RTFUTEX_PCP_WORDS);

	raw_spin_lock_irq(&me->cpu->lock);
	pcp_collect(me);
	if (!((me->by_fault[word] | me->by_flag[word]) & mask)) {
		err = me->held[word] & mask ? 0 : -EPERM;
		me->held[word] &= ~mask;
		pcp_update_ceiling(me);
	}
	release_waiters_and_unlock(me, id);
	return err;
}

/* The current thread is leaving. Whoever next takes one of its locks gets EOWNERDEAD. */
void pcp_abandon_locks(struct pcp_thread *me)
{
	struct pcp_cpu *cpu = me->cpu;

	raw_spin_lock_irq(&cpu->lock);
	pcp_collect(me);
	for (unsigned int word = 0; word < me->words; word++) {
		WRITE_ONCE(cpu->orphaned[word], cpu->orphaned[word] | me->held[word]);
		me->held[word] = 0;
	}
	pcp_new_generation(cpu);

	me->defers = false;
	list_del(&me->member);
	pcp_update_ceiling(me);
	release_waiters_and_unlock(me, UNKNOWN_LOCK);
}
