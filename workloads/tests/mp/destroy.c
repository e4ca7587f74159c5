// SPDX-License-Identifier: MIT
/* A destroy that overtakes a lock call. The call's second half is made here by hand. */

#include "tests/actor.h"

#define DEFERRED "mpcp-du fmlp-du"

static bool finish_fast_path(rtf_mutex_t *mutex)
{
	uint32_t id = ((struct rtf_mp *)&mutex->state)->id, free = 0;

	RTF_WRITE(rtf_mp_area()->request, id + 1);
	return __atomic_compare_exchange_n((uint32_t *)rtf_mp_words + id, &free, rtf_self.cookie,
					   false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
}

static rtf_mutex_t open_and_destroy(enum rtf_variant variant)
{
	rtf_mutex_t *mutex = check_mutex(variant, 0, 0), as_it_was = *mutex;

	FL_MUST(rtf_mutex_open(mutex) ?: rtf_mutex_destroy(mutex));
	return as_it_was;
}

CHECK(mp_destroyed_lock_cannot_be_taken, .variants = DEFERRED)
{
	rtf_mutex_t gone = open_and_destroy(variant);

	EXPECT(!finish_fast_path(&gone), "a late call got it, and nobody could be woken from it");
	EXPECT_ERROR(EPERM, rtf_mp_du_wait(&gone));
}

static int pass_through(rtf_mutex_t *mutex)
{
	FL_MUST(rtf_mutex_open(mutex) ?: rtf_mutex_lock(mutex) ?: rtf_mutex_unlock(mutex));
	return 0;
}

CHECK(mp_late_holder_of_a_reused_number_passes_it_on, .variants = DEFERRED)
{
	rtf_mutex_t gone = open_and_destroy(variant), *next = check_mutex(variant, 0, 0);
	struct actor *waiter;

	FL_MUST(finish_fast_path(&gone) ? 0 : EBUSY);
	waiter = actor_sleeper(10, 0, NULL, pass_through, next);
	EXPECT_ERROR(0, rtf_mutex_unlock(&gone));
	actor_join(waiter);
}
