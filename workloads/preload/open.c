// SPDX-License-Identifier: MIT
/* Making a thread a user of a mutex: at first, and after it has changed its priority or CPU. */

#include "preload.h"

/* Under PCP the other holders on its CPU have to leave first. */
static int renew(void)
{
	int err;

	for (int ms = 0; (err = rtf_thread_renew()) == EBUSY && ms < STUCK_AFTER_MS; ms++)
		pause_briefly();
	return err;
}

int lock_reopen(struct lock *lock, int err)
{
	bool unsettled = err == ESTALE || err == EINVAL;
	int saved = errno, state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
	if (unsettled)
		settle_thread();
	err = (unsettled ? renew() : 0) ?: rtf_mutex_open(&lock->mutex);
	if (!err && VARIANT_IS_IN(PCP))
		RTF_WRITE(rtf_pcp_area()->patience_ms, PCP_PERIOD_MS);
	pthread_setcancelstate(state, NULL);
	errno = saved;
	return err;
}

void lock_open(struct lock *lock)
{
	int err = lock_reopen(lock, 0);

	for (int retries = 0; err && retries < MOST_RETRIES; retries++)
		err = lock_reopen(lock, err);
	if (err)
		refuse_error("use a mutex", err);
}
