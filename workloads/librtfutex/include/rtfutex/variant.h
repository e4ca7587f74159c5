/* SPDX-License-Identifier: MIT */
/*
 * What the library offers to the C files of a variant. They are compiled into it:
 * programs cannot call any of this.
 */
#ifndef RTFUTEX_VARIANT_H
#define RTFUTEX_VARIANT_H

#include <rtfutex.h>

/* Within the library a call is direct anyway. */
#undef rtf_mutex_lock
#undef rtf_mutex_unlock

#pragma GCC visibility push(hidden)

/* All of a variant but its lock and unlock. It is named rtf_<prefix>_ops. */
struct rtf_mutex_ops {
	unsigned int family;	/* unused by stock variants */
	bool any_domain;	/* users need not share a domain */
	/* The mutex is zeroed, with its variant and flags set. The domain exists. */
	int (*init)(rtf_mutex_t *mutex, const struct rtf_mutex_attr *attr);
	int (*destroy)(rtf_mutex_t *mutex);
	/* Optional. The thread is registered already, unless the variant is a stock one. */
	int (*open)(rtf_mutex_t *mutex);
	int (*trylock)(rtf_mutex_t *mutex);
	int (*timedlock)(rtf_mutex_t *mutex, const struct timespec *deadline);
	/*
	 * Optional. The holder that the mutex's own memory names, or 0: its rtf_tid under a
	 * stock variant, and else its cookie. The preloadable library needs that after a fork().
	 * For a user's variant that cannot tell, it notes the holder in every lock and unlock.
	 */
	uint32_t (*holder)(rtf_mutex_t *mutex);
};

#define RTF_DECLARE(number, constant, prefix, name, traits) \
	extern const struct rtf_mutex_ops rtf_##prefix##_ops;
RTF_VARIANTS(RTF_DECLARE)
#undef RTF_DECLARE

#define RTF_ASSERT_FITS(type) \
	_Static_assert(sizeof(type) <= sizeof(((rtf_mutex_t *)0)->state), #type " is too big")

/* NULL for an unknown variant. */
const struct rtf_mutex_ops *rtf_variant_ops(unsigned int variant);

/* On the process's domain. Returns the ioctl's result, or a negated error number. */
long rtf_ioctl(unsigned long request, uintptr_t arg);
/* Maps @family's page once for the whole process, and stores its address in *@page. */
int rtf_domain_map(unsigned int family, void **page);
/* Maps @family's page for the calling thread into rtf_self.map, once. */
int rtf_thread_map(unsigned int family);

/*
 * Both return the kernel's result, or a negated error number, and leave errno alone.
 * rtf_futex_timed() is for commands that take a deadline, even NULL. It adds
 * FUTEX_CLOCK_REALTIME if the caller of the library has chosen that clock.
 */
long rtf_futex(void *uaddr, int op, uint32_t val, uint32_t val2, void *uaddr2, uint32_t val3);
long rtf_futex_timed(void *uaddr, int op, uint32_t val, const struct timespec *deadline,
		     void *uaddr2, uint32_t val3);

/* The clock of the deadline that ->timedlock() is given. */
extern __thread bool rtf_realtime __attribute__((tls_model("initial-exec")));

extern __thread uint32_t rtf_contention __attribute__((tls_model("initial-exec")));

/*
 * For a lock that has to wait, and an unlock that finds a waiter's mark, unless a kernel
 * half counts them. Experiments tell contended samples from others by this.
 */
RTF_INLINE void rtf_note_contention(void)
{
	rtf_contention++;
}

/* What to add to the creation of a lock in the kernel. */
static inline uint32_t rtf_lifetime(const struct rtf_mutex_attr *attr)
{
	return attr->flags & RTF_UNTIL_EXIT ? RTFUTEX_UNTIL_EXIT : 0;
}

#pragma GCC visibility pop

#endif /* RTFUTEX_VARIANT_H */
