// SPDX-License-Identifier: MIT
/* Set-up and slow paths of MPCP and FMLP+. */

#include "private.h"

void *rtf_mp_words;

static uint32_t id_of(rtf_mutex_t *mutex)
{
	return ((struct rtf_mp *)&mutex->state)->id;
}

static bool is_deferred(uint32_t variant)
{
	return variant == RTF_MPCP_DU || variant == RTF_FMLP_DU;
}

RTF_INLINE bool takes_it_alone(rtf_mutex_t *mutex)
{
	return is_deferred(mutex->variant) && rtf_mp_du_request(rtf_mp_area(), id_of(mutex), &rtf_self);
}

/* An unregistered thread has opened nothing, and hears the same as any such thread. */
static int error_of(long result)
{
	return result == -ENXIO ? EPERM : -result;
}

/* A call that fails has ended the request, so a deferred one is made anew before each retry. */
RTF_INLINE int ask_kernel(rtf_mutex_t *mutex, uint32_t flags, const struct timespec *deadline)
{
	for (;;) {
		long result = rtf_futex_timed(NULL, RTFUTEX_MP_LOCK, id_of(mutex), deadline,
					      NULL, flags);

		if (result != -EINTR && result != -EAGAIN)
			return error_of(result);
		if (takes_it_alone(mutex))
			return 0;
	}
}

int rtf_mp_du_wait(rtf_mutex_t *mutex)
{
	return ask_kernel(mutex, 0, NULL);
}

int rtf_mp_lock(rtf_mutex_t *mutex)
{
	return RTF_READ(rtf_mp_area()->request) ? EDEADLK : ask_kernel(mutex, 0, NULL);
}

int rtf_mp_unlock(rtf_mutex_t *mutex)
{
	return error_of(rtf_futex(NULL, RTFUTEX_MP_UNLOCK, id_of(mutex), 0, NULL, 0));
}

static int lock_with(rtf_mutex_t *mutex, uint32_t flags, const struct timespec *deadline)
{
	if (RTF_READ(rtf_mp_area()->request))
		return EDEADLK;
	if (takes_it_alone(mutex))
		return 0;
	return ask_kernel(mutex, flags, deadline);
}

static int mp_trylock(rtf_mutex_t *mutex)
{
	if (RTF_READ(rtf_mp_area()->request) == id_of(mutex) + 1)
		return EBUSY;
	return lock_with(mutex, RTFUTEX_MP_TRY, NULL);
}

static int mp_timedlock(rtf_mutex_t *mutex, const struct timespec *deadline)
{
	return lock_with(mutex, 0, deadline);
}

static uint32_t form_of(uint32_t variant)
{
	if (is_deferred(variant))
		return RTFUTEX_MP_DU;
	return variant == RTF_MPCP_ORIG || variant == RTF_FMLP_ORIG ? RTFUTEX_MP_ORIG : RTFUTEX_MP_NEW;
}

static int mp_init(rtf_mutex_t *mutex, const struct rtf_mutex_attr *attr)
{
	const struct rtfutex_mp_create create = {
		rtf_variant_traits(attr->variant) & RTF_FIFO_ORDER ? RTFUTEX_MP_FMLP : RTFUTEX_MP_MPCP,
		form_of(attr->variant) | rtf_lifetime(attr), attr->ceiling
	};
	long id = attr->mode ? -EINVAL : rtf_ioctl(RTFUTEX_MP_IOC_CREATE, (uintptr_t)&create);

	if (id < 0)
		return -id;
	((struct rtf_mp *)&mutex->state)->id = id;
	return 0;
}

static int mp_open(rtf_mutex_t *mutex)
{
	int err = rtf_domain_map(RTFUTEX_MP, &rtf_mp_words);

	if (err)
		return err;
	/* Take the fault of the first store now, without changing the word. */
	__atomic_fetch_or((uint32_t *)rtf_mp_words + id_of(mutex), 0, __ATOMIC_RELAXED);
	return -rtf_ioctl(RTFUTEX_MP_IOC_OPEN, id_of(mutex));
}

static int mp_destroy(rtf_mutex_t *mutex)
{
	return -rtf_ioctl(RTFUTEX_MP_IOC_DESTROY, id_of(mutex));
}

#define MP_OPS { \
	.family = RTFUTEX_MP, .init = mp_init, .destroy = mp_destroy, .open = mp_open, \
	.trylock = mp_trylock, .timedlock = mp_timedlock, \
}

const struct rtf_mutex_ops rtf_mp_ops = MP_OPS;
const struct rtf_mutex_ops rtf_mp_du_ops = MP_OPS;
