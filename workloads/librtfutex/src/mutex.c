// SPDX-License-Identifier: MIT
/* The lock interface: checks what is common, and passes each call to its variant. */

#include <string.h>

#include "private.h"

int rtf_mutex_init(rtf_mutex_t *mutex, const struct rtf_mutex_attr *attr)
{
	unsigned int traits = rtf_variant_traits(attr->variant);
	int err;

	if ((attr->flags && attr->flags != RTF_SHARED && attr->flags != RTF_UNTIL_EXIT) ||
	    attr->ceiling > RTFUTEX_PRIO_APP_MAX || (traits & RTF_NEEDS_CEILING && !attr->ceiling))
		return EINVAL;
	err = rtf_variant_available(attr->variant);
	if (err)
		return err;

	memset(mutex, 0, sizeof(*mutex));
	mutex->variant = attr->variant;
	mutex->flags = attr->flags & RTF_SHARED;
	if (!(traits & RTF_STOCK))
		mutex->domain = rtf_domain_id();

	err = rtf_variant_ops(attr->variant)->init(mutex, attr);
	if (err)
		mutex->variant = RTF_NO_VARIANT;
	return err;
}

static int check_domain(const rtf_mutex_t *mutex, const struct rtf_mutex_ops *ops)
{
	if (!ops)
		return EINVAL;
	return !mutex->domain || ops->any_domain || mutex->domain == rtf_domain_id() ? 0 : EXDEV;
}

int rtf_mutex_destroy(rtf_mutex_t *mutex)
{
	const struct rtf_mutex_ops *ops = rtf_variant_ops(mutex->variant);
	int err = check_domain(mutex, ops) ?: ops->destroy(mutex);

	if (!err)
		mutex->variant = RTF_NO_VARIANT;
	return err;
}

int rtf_mutex_open(rtf_mutex_t *mutex)
{
	const struct rtf_mutex_ops *ops = rtf_variant_ops(mutex->variant);
	int err = check_domain(mutex, ops);

	if (!err && mutex->domain)
		err = rtf_thread_register();
	if (!err && ops->open)
		err = ops->open(mutex);
	if (!err)
		rtf_choose_entries(mutex->variant);
	return err;
}

/* Functions of their own, so that no variant pays for another's registers or stack frame. */
#define PATHS(number, constant, prefix, name, traits) \
	static __attribute__((no_icf)) int lock_##constant(rtf_mutex_t *mutex) \
	{ \
		return rtf_##prefix##_lock(mutex); \
	} \
	static __attribute__((no_icf)) int unlock_##constant(rtf_mutex_t *mutex) \
	{ \
		return rtf_##prefix##_unlock(mutex); \
	}
RTF_VARIANTS(PATHS)

static int no_variant(rtf_mutex_t *mutex)
{
	(void)mutex;
	return EINVAL;
}

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Woverride-init"
#define LOCK(number, constant, prefix, name, traits)	[number] = lock_##constant,
#define UNLOCK(number, constant, prefix, name, traits)	[number] = unlock_##constant,
static int (*const locks[RTF_NUMBERS])(rtf_mutex_t *mutex) = {
	[0 ... RTF_NUMBERS - 1] = no_variant, RTF_VARIANTS(LOCK)
};
static int (*const unlocks[RTF_NUMBERS])(rtf_mutex_t *mutex) = {
	[0 ... RTF_NUMBERS - 1] = no_variant, RTF_VARIANTS(UNLOCK)
};
#pragma GCC diagnostic pop

int rtf_mutex_lock(rtf_mutex_t *mutex)
{
	uint32_t variant = RTF_READ32(mutex->variant);

	return RTF_UNLIKELY(variant >= RTF_NUMBERS) ? EINVAL : locks[variant](mutex);
}

int rtf_mutex_unlock(rtf_mutex_t *mutex)
{
	uint32_t variant = RTF_READ32(mutex->variant);

	return RTF_UNLIKELY(variant >= RTF_NUMBERS) ? EINVAL : unlocks[variant](mutex);
}

int rtf_mutex_trylock(rtf_mutex_t *mutex)
{
	const struct rtf_mutex_ops *ops = rtf_variant_ops(mutex->variant);

	return ops ? ops->trylock(mutex) : EINVAL;
}

int rtf_mutex_timedlock(rtf_mutex_t *mutex, const struct timespec *deadline)
{
	const struct rtf_mutex_ops *ops = rtf_variant_ops(mutex->variant);

	if (!ops || !deadline || deadline->tv_nsec < 0 || deadline->tv_nsec >= 1000000000)
		return EINVAL;
	return ops->timedlock(mutex, deadline);
}

int rtf_mutex_clocklock(rtf_mutex_t *mutex, clockid_t clock, const struct timespec *deadline)
{
	return RTF_ON_CLOCK(clock, rtf_mutex_timedlock(mutex, deadline));
}
