/* SPDX-License-Identifier: MIT */
/* The types that every family's inline code builds on. Include <rtfutex.h> instead. */
#ifndef RTFUTEX_BASE_H
#define RTFUTEX_BASE_H

#include <errno.h>
#include <linux/rtfutex.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define RTF_INLINE		static inline __attribute__((always_inline))
#define RTF_UNLIKELY(x)		__builtin_expect(!!(x), 0)
#define RTF_READ(x)		__atomic_load_n(&(x), __ATOMIC_RELAXED)
#define RTF_WRITE(x, value)	__atomic_store_n(&(x), (value), __ATOMIC_RELAXED)
/*
 * The same for an aligned 32-bit word, as Linux's READ_ONCE() does it. On arm64 GCC
 * spends an instruction on the address of each atomic access, even of a relaxed one.
 */
#define RTF_READ32(x)		(*(const volatile rtf_word_t *)rtf_word(&(x)))
#define RTF_WRITE32(x, value)	((void)(*(volatile rtf_word_t *)rtf_word(&(x)) = (value)))
/* Orders this thread's accesses as the scheduler on its own CPU sees them. */
#define RTF_BARRIER()		__atomic_signal_fence(__ATOMIC_SEQ_CST)
/* Marks a family's view of a mutex's state. */
#define RTF_STATE		__attribute__((may_alias))

typedef uint32_t RTF_STATE rtf_word_t;

/* Has the compiler check the type. */
RTF_INLINE const void *rtf_word(const uint32_t *word)
{
	return word;
}

/* Traits: what a variant needs and what it promises. docs/library.md says more. */
#define RTF_STOCK		0x0001	/* runs on an unpatched kernel */
#define RTF_PINNED		0x0002	/* users must be SCHED_FIFO and pinned to one CPU each */
#define RTF_ONE_CPU		0x0004	/* and all to the same one */
#define RTF_NEEDS_CEILING	0x0008	/* the attributes must give a ceiling */
#define RTF_NESTS		0x0010	/* a thread may hold several at once */
#define RTF_FAST_PATH		0x0020	/* no system call when uncontended */
#define RTF_BOUNDED		0x0040	/* bounds priority inversion */
#define RTF_PRIO_ORDER		0x0080	/* granted to the most urgent waiter */
#define RTF_FIFO_ORDER		0x0100	/* granted in order of arrival */
#define RTF_REPORTS_DEATH	0x0200	/* an owner's death gives the next one EOWNERDEAD */
#define RTF_COND_ONLY		0x0400	/* differs from another in its condition variable only */
#define RTF_INHERITS		0x0800	/* a holder runs at the priority of its best waiter */
#define RTF_HAS_CEILING		0x1000	/* on its CPU no section begins below a held ceiling */
#define RTF_IN_KERNEL		0x2000	/* the lock is the kernel's, and the mutex only names it */
#define RTF_OWNERLESS		0x4000	/* any thread may unlock it */
#define RTF_LIBC_MUTEX		0x8000	/* is the C library's, so no fast path is inline */
#define RTF_NEEDS_UPRIO		0x10000	/* of another family, but needs user priorities too */

/* Every variant's number is below the second. Those from the first up are for users' own. */
#define RTF_FIRST_OWN_NUMBER	64
#define RTF_NUMBERS		128

/* Whether a family's table, such as RTF_MP_VARIANTS, has @variant. */
#define RTF_LISTED_IN(table, variant) __extension__ ({ \
	const uint32_t rtf_sought_ = (variant); \
	(void)rtf_sought_; \
	table(RTF_IS_SOUGHT_OR) false; \
})
#define RTF_IS_SOUGHT_OR(number, constant, prefix, name, traits) rtf_sought_ == (number) ||

/* Flags. */
#define RTF_SHARED		0x1	/* the object is in memory shared between processes */
/* Instead, for a mutex that no child of fork() uses: its process's exit or exec destroys it. */
#define RTF_UNTIL_EXIT		0x2

/* All zero but the variant is a valid set, unless the variant needs a ceiling. */
struct rtf_mutex_attr {
	uint32_t variant;	/* an enum rtf_variant */
	uint32_t flags;
	uint32_t ceiling;	/* the highest SCHED_FIFO priority of any user, or 0 */
	uint32_t mode;		/* defined by the variant's family */
};

/* Opaque. It holds no pointers if it is shared, so processes may map it anywhere. */
typedef struct rtf_mutex {
	union {
		unsigned char bytes[112];
		uint64_t align;
	} state;
	uint32_t variant;
	uint32_t flags;
	uint32_t domain;
	uint32_t reserved;
} rtf_mutex_t;

/*
 * The calling thread. Until it registers, its cookie is 0 and its mappings are
 * blank stand-ins, so fast paths need no test of their own for that.
 */
struct rtf_thread {
	uint32_t cookie;
	void *map[RTFUTEX_MAX_FAMILIES];	/* its own page from each family */
};

/*
 * A program that links librtfutex.a may define RTF_STATIC. On ARMv7 that spares a load
 * from the GOT after every barrier. Being a program is not enough: the variable might
 * be in librtfutex.so.
 */
#if defined(RTF_STATIC) && (!defined(__PIC__) || defined(__PIE__))
#define RTF_TLS_MODEL __attribute__((tls_model("local-exec")))
#else
#define RTF_TLS_MODEL __attribute__((tls_model("initial-exec")))
#endif

extern __thread struct rtf_thread rtf_self RTF_TLS_MODEL;

/*
 * &rtf_self, or a copy of what a fast path reads of it. Our fast paths take that as an argument,
 * which spares the shared library the search for the thread's storage in each call.
 */
typedef const struct rtf_thread *rtf_caller_t;

/* Makes rtf_<prefix>_lock() and rtf_<prefix>_unlock() of the two that take the caller. */
#define RTF_DEFINE_PATHS(prefix) \
	RTF_INLINE int rtf_##prefix##_lock(rtf_mutex_t *mutex) \
	{ \
		return rtf_##prefix##_lock_for(mutex, &rtf_self); \
	} \
	RTF_INLINE int rtf_##prefix##_unlock(rtf_mutex_t *mutex) \
	{ \
		return rtf_##prefix##_unlock_for(mutex, &rtf_self); \
	}

RTF_INLINE void *rtf_area_for(unsigned int family, rtf_caller_t caller)
{
	return RTFUTEX_AREA(caller->map[RTFUTEX_CORE], family);
}

RTF_INLINE void *rtf_area(unsigned int family)
{
	return rtf_area_for(family, &rtf_self);
}

/* The same for a family in a user's folder. It has RTFUTEX_OWN_AREA_SIZE bytes. */
RTF_INLINE void *rtf_own_area(unsigned int family)
{
	return RTFUTEX_OWN_AREA(rtf_self.map[RTFUTEX_CORE], family);
}

/* The calling thread's ID once it has called rtf_learn_tid(), and 0 again after a fork(). */
extern __thread uint32_t rtf_tid RTF_TLS_MODEL;
int rtf_learn_tid(void);

/* Have the scheduler see that a section has ended, and let any deferred preemption happen. */
int rtf_preempt(void);

#endif /* RTFUTEX_BASE_H */
