// SPDX-License-Identifier: MIT
/*
 * The child of a fork() has copies of the private objects, which still name the parent's
 * threads and kernel objects. It makes them anew, and takes again the mutexes that the
 * forking thread held, so that pthread_atfork() handlers can unlock them. Those that
 * other threads held stay locked, since what they guard may be half written.
 */

#include <unistd.h>

#include "preload.h"

/* The thread that forks, as its mutexes know it. Under the shadows' lock. */
static struct identity forker;

static void before(void)
{
	shadows_lock();
	forker = (struct identity){ thread_id(), rtf_self.cookie, gettid() };
}

static void take_again(struct lock *lock)
{
	lock_open(lock);
	if (settings.variant == RTF_DETFUTEX_PP) {
		/* The thread's count of the ceilings that it holds has come along. */
		rtf_prio_raise(rtf_detfutex_state(&lock->mutex)->ceiling);
		rtf_detfutex_take(&lock->mutex, &rtf_self);
	} else {
		lock_recover(lock, rtf_mutex_lock(&lock->mutex));
	}
}

static void renew_lock(struct shadow *shadow)
{
	struct lock *lock = &shadow->lock;
	enum holder holder;

	if (shadow->is_cond)
		return;
	holder = lock_holder(lock, forker);
	/* The C library counts the ceilings that a thread holds, too. */
	if (holder == SELF && settings.variant == RTF_PRIO_PROTECT)
		rtf_mutex_unlock(&lock->mutex);
	shadow->refs = 1;
	shadow->built = false;
	lock->holder = holder == OTHER ? HOLDER_GONE : 0;
	lock->owner = holder == SELF && lock->tracked ? thread_id() : 0;
	if (holder == SELF && VARIANT_IS_IN(PCP)) {
		lock->holder = HOLDER_FORKER;
		lock->owner = thread_id();
		lock_choose_paths(lock);
		return;
	}
	/* There are few locks in the kernel, and most children never use theirs. */
	if (holder == SELF || (holder == NOBODY && !variant_has(RTF_IN_KERNEL)))
		lock_ensure_built(lock);
	lock_choose_paths(lock);
	if (holder == SELF)
		take_again(lock);
}

static void renew_cond(struct shadow *shadow)
{
	if (!shadow->is_cond)
		return;
	shadow->refs = 1;
	shadow->cond = (struct cond){ 0 };
	shadow->built = !cond_kind()->part_of_mutex && !cond_kind()->init(&shadow->cond, NULL);
}

static void in_child(void)
{
	int saved = errno;

	self.id = 0;
	shadows_start();
	if (INSPECTING)
		journal_start();
	if (settings.variant == RTF_PICV)
		rtf_thread_register();
	shadows_visit(renew_lock);
	shadows_visit(renew_cond);
	errno = saved;
}

/* After librtfutex's own handler, which a thread's registration installs at the latest. */
void fork_start(void)
{
	if (glibc.register_atfork(before, shadows_unlock, in_child, NULL))
		fail("there is no memory for a fork handler");
}

/* What pthread_atfork() calls. Ours must be the first handlers, and so the innermost. */
int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void),
		      void *module);
int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void),
		      void *module)
{
	start();
	return glibc.register_atfork(prepare, parent, child, module);
}
