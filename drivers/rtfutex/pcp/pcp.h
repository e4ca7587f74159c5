/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The priority ceiling protocol, after Spliet et al., "Fast on Average,
 * Predictable in the Worst Case: Exploring Real-Time Futexes in LITMUS^RT".
 *
 * A thread is admitted, and may take any lock that it opened, if its base priority
 * is above the ceilings of all locks that others hold on its CPU. Since a lock's
 * ceiling is at least that of each user, admission implies that the lock is free.
 * Donated priority never counts: it could lift a thread past a held lock.
 *
 * Each new holder is thus above the ceilings of all earlier ones. Holders form a
 * stack, whose top sets the system ceiling and is always admitted.
 *
 * Nobody else can change that while the thread is on its CPU. So admission is
 * decided at dispatch, and the locks that the thread took are collected when it
 * next enters the scheduler.
 */
#ifndef _RTFUTEX_PCP_H
#define _RTFUTEX_PCP_H

#include <linux/plist.h>
#include <uapi/linux/rtfutex_pcp.h>

#include "core/core.h"

/* The lock of a wait that a page fault began: a fault names none. */
#define UNKNOWN_LOCK RTFUTEX_PCP_IDS

/* The protocol's state for one CPU of one domain. */
struct pcp_cpu {
	/* Taken from another CPU only by a revoked thread, or to move or destroy a lock. */
	raw_spinlock_t lock;
	struct list_head members;
	struct list_head holders;
	/* The top holder and its ceiling. Publish reads them without the lock. */
	struct rtfutex_thread *owner;
	int ceiling;
	/* Locks whose holder died, until somebody is told. */
	u32 orphaned[RTFUTEX_PCP_WORDS];
	/* Changes with anything that the members' "fast" words depend on. */
	u32 generation;
};

/* Written under the domain's mutex; the ceiling also under its CPU's lock. */
struct pcp_lock {
	struct pcp_cpu *cpu;	/* NULL until it is opened */
	u8 ceiling;
	u8 form;
	bool exists;
	struct rtfutex_cleanup cleanup;
};

struct pcp_domain {
	struct pcp_cpu *cpus;
	struct pcp_lock locks[RTFUTEX_PCP_IDS];
};

/* The page of BY_FAULT locks. Only its own thread uses this, or Publish for it. */
struct pcp_fault_page {
	u32 *taken;
	unsigned long address;
	struct vm_area_struct *vma;	/* cleared by whoever unmaps it, before it is freed */
	struct callback_head work;
	bool work_queued;
	bool writable;
	bool store_refused;	/* the thread must wait for admission before it stores again */
	bool store_idle;	/* it has waited so for too long: let it store, to no effect */
};

/* How long one holder has kept a thread out. Only that thread uses this. */
struct pcp_patience {
	u32 holder;	/* its cookie, or 0 */
	u32 section;	/* its watched_sections */
	ktime_t since;
	ktime_t interrupted;	/* when a signal ended the last wait, or 0 */
	unsigned long sleeps_before;	/* how often it had gone to sleep by then */
};

/* Under cpu->lock, unless noted. */
struct pcp_thread {
	struct rtfutex_thread *thread;
	struct pcp_cpu *cpu;		/* NULL until it opens a lock; set by itself */
	struct list_head member;

	unsigned int words;		/* in use in the arrays */
	bool defers;			/* it has opened a lock that it records itself */
	u32 opened[RTFUTEX_PCP_WORDS];
	u32 by_fault[RTFUTEX_PCP_WORDS];
	u32 by_flag[RTFUTEX_PCP_WORDS];

	u32 held[RTFUTEX_PCP_WORDS];
	int ceiling;			/* of those */
	struct list_head holder;
	struct plist_head waiters;	/* the threads that this ceiling blocks, by base priority */
	/* The best base priority among those who time this section, or 0. Its end needs a call. */
	int watcher;
	u32 watched_sections;

	struct plist_node waiter;
	struct rtfutex_edge donation;
	bool woken;
	struct pcp_patience patience;

	/* What it was last told. Written on its CPU with interrupts off. */
	bool admitted;
	u32 generation;

	struct pcp_fault_page fault;
};

static inline struct pcp_thread *pcp_thread(struct rtfutex_thread *thread)
{
	return thread->state[RTFUTEX_PCP];
}

static inline struct pcp_domain *pcp_domain(struct rtfutex_domain *domain)
{
	return domain->state[RTFUTEX_PCP];
}

static inline bool pcp_is_id(unsigned long id)
{
	return id < RTFUTEX_PCP_IDS && RTFUTEX_PCP_MASK(id) != RTFUTEX_PCP_ADMITTED;
}

/* Have every member's "fast" words written anew at its next dispatch. Holds cpu->lock. */
static inline void pcp_new_generation(struct pcp_cpu *cpu)
{
	/* Pairs with the acquiring load in pcp_publish(). */
	smp_store_release(&cpu->generation, cpu->generation + 1);
}

/* ceiling.c */
bool pcp_is_held(struct pcp_cpu *cpu, unsigned int id);
void pcp_update_ceiling(struct pcp_thread *me);
void pcp_collect(struct pcp_thread *me);
int pcp_sample(struct rtfutex_thread *self);
void pcp_publish(struct rtfutex_thread *next);
void pcp_wait_for_admission(struct pcp_thread *me);
long pcp_lock(struct rtfutex_thread *self, const struct rtfutex_call *call);
long pcp_unlock(struct rtfutex_thread *self, const struct rtfutex_call *call);
void pcp_abandon_locks(struct pcp_thread *me);

/* patience.c */
void pcp_patience_resume(struct pcp_thread *me, struct rtfutex_thread *owner, u32 patience_ms);
int pcp_patient_sleep(struct pcp_thread *me, const struct rtfutex_call *call, u32 patience_ms);
int pcp_patience_judge(struct pcp_thread *me, struct rtfutex_thread *owner, unsigned int id,
		       u32 patience_ms, int err);

/* fault.c */
void pcp_fault_init(struct pcp_thread *me);
int pcp_fault_mmap(struct rtfutex_domain *domain, struct rtfutex_thread *self,
		   struct vm_area_struct *vma);
void pcp_fault_publish(struct pcp_thread *me);
void pcp_fault_exit(struct pcp_thread *me);
void pcp_fault_free(struct rtfutex_thread *thread);

#endif /* _RTFUTEX_PCP_H */
