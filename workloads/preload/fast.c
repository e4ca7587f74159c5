// SPDX-License-Identifier: MIT
/*
 * A plain private mutex runs its variant's inline fast path and nothing else. Even
 * opening it is left until the variant complains that the thread has not done so.
 */

/* It is in this library, so its address needs no lookup. */
extern void *rtf_mp_words __attribute__((visibility("hidden")));

#include "preload.h"

#ifdef __aarch64__
/* The linker adds two jumps to an ADRP at the end of a page. Other files must not decide which. */
__asm__(".text; .balign 4096");
#endif

/*
 * A frame record, or a jump to a twin function, would be a tenth of what the library adds.
 * A short path fits one cache line, and is then fetched at once.
 */
#define PATH(name) \
	static __attribute__((no_icf, aligned(64), optimize("omit-frame-pointer"))) \
	int name(pthread_mutex_t *outer __attribute__((unused)), struct lock *lock)

/* For holder.c, a lock that is in the kernel has its holder noted beside it. */
RTF_INLINE int note_holder(struct lock *lock)
{
	uint32_t none = RTF_READ32(lock->holder);

	if (RTF_UNLIKELY(none))
		return lock_recover(lock, 0);
	RTF_WRITE32(lock->holder, rtf_self.cookie);
	/* Or the compiler would load a zero where there is one already. */
	__asm__("" : "+r"(none));
	return none;
}

/* Returns whether the caller was noted, which spares it the variant's own test. */
RTF_INLINE bool forget_holder(struct lock *lock)
{
	/* A thread that has never locked anything has the cookie 0. */
	if (RTF_UNLIKELY(!rtf_self.cookie || RTF_READ32(lock->holder) != rtf_self.cookie))
		return false;
	RTF_WRITE32(lock->holder, 0);
	return true;
}

#define PATHS(number, constant, prefix, name, traits) \
	PATH(lock_##constant) \
	{ \
		int err = rtf_##prefix##_lock(&lock->mutex); \
		\
		if (RTF_UNLIKELY(err)) \
			return lock_recover(lock, err); \
		return (traits) & RTF_IN_KERNEL ? note_holder(lock) : 0; \
	} \
	PATH(unlock_##constant) \
	{ \
		int err; \
		\
		if ((traits) & RTF_IN_KERNEL && !forget_holder(lock)) \
			return lock_release(lock); \
		err = rtf_##prefix##_unlock(&lock->mutex); \
		return RTF_UNLIKELY(err) ? lock_unlock_failed(lock, err) : 0; \
	}
RTF_VARIANTS(PATHS)

/* Where the slow path can be a tail call, the fast one needs no stack frame. */
#define LEAF(name, taken) \
	PATH(lock_##name) \
	{ \
		return RTF_UNLIKELY(!(taken)) ? lock_slowly(lock) : 0; \
	}

static __attribute__((noinline)) int lock_slowly(struct lock *lock)
{
	return lock_recover(lock, rtf_mutex_lock(&lock->mutex));
}

LEAF(fulock, rtf_fulock_fast_lock(&lock->mutex, &rtf_self))
LEAF(detfutex, rtf_detfutex_take(&lock->mutex, &rtf_self))
LEAF(futex, rtf_stock_futex_take(&lock->mutex))

#define SLOW_LOCK(name, call) \
	static __attribute__((noinline)) int name(struct lock *lock) \
	{ \
		return lock_recover(lock, call(&lock->mutex)); \
	}
#define SLOW_UNLOCK(name, call) \
	static __attribute__((noinline)) int name(struct lock *lock) \
	{ \
		int err = call(&lock->mutex); \
		\
		return err ? lock_unlock_failed(lock, err) : 0; \
	}

SLOW_LOCK(wait_for_mp, rtf_mp_du_wait)
SLOW_LOCK(wait_for_pcp, rtf_pcp_lock)
SLOW_LOCK(confirm_pcp, rtf_pcp_confirm)
SLOW_UNLOCK(hand_over_mp, rtf_mp_unlock)
SLOW_UNLOCK(hand_over_ceiling, rtf_detfutex_pp_unlock)
SLOW_UNLOCK(hand_over_fulock, rtf_fulock_kco_unlock)
SLOW_UNLOCK(hand_over_asym, rtf_fulock_asym_unlock_slow)

PATH(unlock_fulock)
{
	if (RTF_UNLIKELY(!rtf_fulock_fast_unlock(&lock->mutex, &rtf_self)))
		return hand_over_fulock(lock);
	return 0;
}

/* The program may destroy the mutex right after the store, so nothing here follows that. */
PATH(unlock_asym)
{
	const struct rtfutex_fusyn_area *area = rtf_fusyn_area_for(&rtf_self);

	if (RTF_UNLIKELY(!rtf_fulock_asym_may_store(&lock->mutex, area, rtf_self.cookie)))
		return hand_over_asym(lock);
	return rtf_fulock_asym_release(&lock->mutex, area);
}

RTF_INLINE struct rtf_pcp pcp_of(struct lock *lock)
{
	struct rtf_pcp pcp = *(struct rtf_pcp *)&lock->mutex.state;

	/* So that one instruction loads both. */
	__asm__("" : "+r"(pcp.word), "+r"(pcp.mask));
	return pcp;
}

PATH(lock_pcp_pf)
{
	const struct rtfutex_pcp_area *area = rtf_pcp_area();
	const struct rtf_pcp pcp = pcp_of(lock);

	if (RTF_UNLIKELY(!rtf_pcp_du_pf_record(area, pcp, &rtf_self)))
		return lock_slowly(lock);
	if (RTF_UNLIKELY(!rtf_pcp_record_counts(area, pcp)))
		return confirm_pcp(lock);
	return note_holder(lock);
}

PATH(unlock_pcp_pf)
{
	const struct rtf_pcp pcp = pcp_of(lock);
	struct rtfutex_pcp_area *area = rtf_pcp_area();

	if (!forget_holder(lock))
		return lock_release(lock);
	return rtf_pcp_du_pf_release(area, pcp, RTF_READ32(area->released[pcp.word]));
}

PATH(lock_pcp_bool)
{
	const struct rtf_pcp pcp = pcp_of(lock);
	struct rtfutex_pcp_area *area = rtf_pcp_area();

	if (RTF_UNLIKELY(!rtf_pcp_du_bool_record(area, pcp)))
		return wait_for_pcp(lock);
	if (RTF_UNLIKELY(!rtf_pcp_record_counts(area, pcp)))
		return confirm_pcp(lock);
	return note_holder(lock);
}

PATH(unlock_pcp_bool)
{
	const struct rtf_pcp pcp = pcp_of(lock);
	struct rtfutex_pcp_area *area = rtf_pcp_area();

	if (!forget_holder(lock))
		return lock_release(lock);
	rtf_pcp_du_bool_clear(area, pcp);
	return rtf_pcp_cleared(area, pcp);
}

PATH(unlock_ceiling)
{
	if (RTF_UNLIKELY(!rtf_detfutex_ceiling_give(&lock->mutex, &rtf_self)))
		return hand_over_ceiling(lock);
	return rtf_prio_restore(0);
}

PATH(lock_mp)
{
	const struct rtf_mp *state = (struct rtf_mp *)&lock->mutex.state;
	struct rtfutex_mp_area *area = rtf_mp_area();

	if (RTF_UNLIKELY(RTF_READ(area->request)))
		return lock_slowly(lock);
	if (RTF_UNLIKELY(!rtf_mp_du_request(area, state->id, &rtf_self)))
		return wait_for_mp(lock);
	return note_holder(lock);
}

PATH(unlock_mp)
{
	uint32_t id = ((struct rtf_mp *)&lock->mutex.state)->id, cookie = rtf_self.cookie;
	struct rtfutex_mp_area *area = rtf_mp_area();

	if (!forget_holder(lock))
		return lock_release(lock);
	if (RTF_UNLIKELY(!rtf_mp_du_release(id, cookie)))
		return hand_over_mp(lock);
	return rtf_mp_du_end_request(area);
}

PATH(lock_tracked)
{
	NOTE_CALL();
	return lock_acquire(lock);
}

PATH(unlock_tracked)
{
	return lock_release(lock);
}

/* The C library's own answers need no translation. */
PATH(lock_native)
{
	return glibc.mutex_lock(rtf_glibc_mutex(&lock->mutex));
}

PATH(unlock_native)
{
	return glibc.mutex_unlock(rtf_glibc_mutex(&lock->mutex));
}

PATH(lock_inheriting)
{
	pthread_mutex_t *mutex = rtf_glibc_mutex(&lock->mutex);

	if (RTF_UNLIKELY(RTF_READ(mutex->__data.__lock) || glibc.mutex_trylock(mutex)))
		return lock_recover(lock, inheriting_wait(lock, NULL));
	return 0;
}

PATH(unlock_inheriting)
{
	int err = glibc.mutex_unlock(rtf_glibc_mutex(&lock->mutex));

	return RTF_UNLIKELY(err) ? lock_unlock_failed(lock, err) : 0;
}

static void prefer_leaves(struct lock *lock)
{
	uint32_t variant = lock->mutex.variant;

	if (variant == RTF_GLIBC_NORMAL) {
		lock->lock = lock_native;
		lock->unlock = unlock_native;
	} else if (variant == RTF_PRIO_PROTECT) {
		lock->unlock = unlock_tracked;
	} else if (variant_is_native_inheriting()) {
		lock->lock = lock_inheriting;
		lock->unlock = unlock_inheriting;
	} else if (variant == RTF_FULOCK || variant == RTF_FULOCK_PI) {
		lock->lock = lock_fulock;
		lock->unlock = unlock_fulock;
	} else if (variant == RTF_FULOCK_PI_ASYM) {
		lock->lock = lock_fulock;
		lock->unlock = unlock_asym;
	} else if (variant == RTF_DETFUTEX) {
		lock->lock = lock_detfutex;
	} else if (variant == RTF_MPCP_DU || variant == RTF_FMLP_DU) {
		lock->lock = lock_mp;
		lock->unlock = unlock_mp;
	} else if (variant == RTF_PCP_DU_PF) {
		lock->lock = lock_pcp_pf;
		lock->unlock = unlock_pcp_pf;
	} else if (variant == RTF_PCP_DU_BOOL) {
		lock->lock = lock_pcp_bool;
		lock->unlock = unlock_pcp_bool;
	} else if (variant == RTF_DETFUTEX_PP) {
		lock->unlock = unlock_ceiling;
	} else if (variant == RTF_FUTEX) {
		lock->lock = lock_futex;
	}
}

void lock_choose_paths(struct lock *lock)
{
	bool plain = !lock->tracked && shadow_of(lock)->built && lock->holder != HOLDER_GONE;

	switch (plain ? lock->mutex.variant : RTF_NO_VARIANT) {
#define CHOOSE(number, constant, prefix, name, traits) \
	case RTF_##constant: \
		lock->lock = lock_##constant; \
		lock->unlock = unlock_##constant; \
		break;
	RTF_VARIANTS(CHOOSE)
	default:
		lock->lock = lock_tracked;
		lock->unlock = unlock_tracked;
		return;
	}
	prefer_leaves(lock);
}
