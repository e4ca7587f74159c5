// SPDX-License-Identifier: MIT
/*
 * The mutex with an immediate priority ceiling. A thread raises its user priority
 * before it locks and lowers it after it unlocks, neither of which is a system call.
 * A section that is not nested is inline, in <rtfutex/detfutex.h>.
 */

#include "detfutex.h"

#define LEVELS (RTFUTEX_PRIO_APP_MAX + 1)

/* A priority that the thread had raised itself to when it took a mutex, holding @depth others. */
struct outer_raise {
	uint32_t prio, depth;
};

/* Mutexes may be released in any order, so a thread counts those that it holds by ceiling. */
static __thread struct {
	uint32_t depth;
	uint32_t held[LEVELS];
	uint32_t nr_outer;
	struct outer_raise outer[LEVELS];	/* each above the one before */
} ceilings __attribute__((tls_model("initial-exec")));

__thread uint32_t rtf_detfutex_ceiling RTF_TLS_MODEL;

/* Other processes can write to a shared mutex, and its ceiling is used as an index. */
static uint32_t level_of(uint32_t prio)
{
	return prio < LEVELS ? prio : LEVELS - 1;
}

static uint32_t ceiling_of(rtf_mutex_t *mutex)
{
	return level_of(RTF_READ(rtf_detfutex_state(mutex)->ceiling));
}

/* Moves the mutex that the inline path took, if any, into the table. */
static void count_inline_ceiling(void)
{
	if (!rtf_detfutex_ceiling || rtf_detfutex_ceiling == RTF_DETFUTEX_COUNTED)
		return;
	ceilings.depth++;
	ceilings.held[level_of(rtf_detfutex_ceiling)]++;
	rtf_detfutex_ceiling = RTF_DETFUTEX_COUNTED;
}

static int check_priority(uint32_t ceiling)
{
	const struct rtfutex_uprio_area *self = rtf_uprio_self();
	int err = RTF_READ(self->ready) ? 0 : rtf_uprio_enter();

	if (err)
		return err;
	if (self->base_prio > ceiling)
		return EINVAL;
	/* Its rights may have grown since it was last told. */
	if (self->max_prio < ceiling)
		err = -rtf_ioctl(RTFUTEX_UPRIO_IOC_ENTER, 0);
	return err ?: RTF_READ(self->max_prio) < ceiling ? EPERM : 0;
}

static uint32_t needed_prio(void)
{
	uint32_t prio = ceilings.nr_outer ? ceilings.outer[ceilings.nr_outer - 1].prio : 0;

	if (ceilings.depth)
		for (uint32_t level = LEVELS - 1; level > prio; level--)
			if (ceilings.held[level])
				return level;
	return prio;
}

static void raise_to(uint32_t ceiling)
{
	uint32_t before = level_of(rtf_prio_raise(ceiling));

	count_inline_ceiling();
	if (before > needed_prio())
		ceilings.outer[ceilings.nr_outer++] = (struct outer_raise){ before, ceilings.depth };
	ceilings.depth++;
	ceilings.held[ceiling]++;
	rtf_detfutex_ceiling = RTF_DETFUTEX_COUNTED;
}

static void lower_from(uint32_t ceiling)
{
	uint32_t prio;

	ceilings.held[ceiling]--;
	if (!--ceilings.depth)
		rtf_detfutex_ceiling = 0;
	prio = needed_prio();
	/* Back where that raise was made. Ending it is the caller's business. */
	if (ceilings.nr_outer && ceilings.outer[ceilings.nr_outer - 1].depth == ceilings.depth)
		ceilings.nr_outer--;
	rtf_prio_restore(prio);
}

static int raise_and_take(rtf_mutex_t *mutex, bool may_wait, const struct timespec *deadline)
{
	uint32_t ceiling = ceiling_of(mutex);
	int err;

	raise_to(ceiling);
	if (rtf_detfutex_take(mutex, &rtf_self))
		return 0;
	err = may_wait ? rtf_detfutex_lock_slow(mutex, deadline) : EBUSY;
	if (err)
		lower_from(ceiling);
	return err;
}

static int acquire(rtf_mutex_t *mutex, bool may_wait, const struct timespec *deadline)
{
	return check_priority(ceiling_of(mutex)) ?: raise_and_take(mutex, may_wait, deadline);
}

int rtf_det_pp_relock(rtf_mutex_t *mutex)
{
	return raise_and_take(mutex, true, NULL);
}

int rtf_detfutex_pp_lock(rtf_mutex_t *mutex)
{
	return acquire(mutex, true, NULL);
}

int rtf_detfutex_pp_wait(rtf_mutex_t *mutex, uint32_t ceiling)
{
	int err = rtf_detfutex_lock_slow(mutex, NULL);

	if (err) {
		count_inline_ceiling();
		lower_from(level_of(ceiling));
	}
	return err;
}

int rtf_detfutex_pp_unlock(rtf_mutex_t *mutex)
{
	uint32_t ceiling = ceiling_of(mutex);
	int err;

	count_inline_ceiling();
	err = ceilings.held[ceiling] ? rtf_detfutex_unlock(mutex) : EPERM;
	if (!err)
		lower_from(ceiling);
	return err;
}

static int ceiling_init(rtf_mutex_t *mutex, const struct rtf_mutex_attr *attr)
{
	rtf_detfutex_state(mutex)->ceiling = attr->ceiling;
	return rtf_detfutex_ops.init(mutex, attr);
}

static int ceiling_destroy(rtf_mutex_t *mutex)
{
	return rtf_detfutex_ops.destroy(mutex);
}

static int ceiling_open(rtf_mutex_t *mutex)
{
	return rtf_det_enter(mutex->flags) ?: check_priority(ceiling_of(mutex));
}

static int ceiling_trylock(rtf_mutex_t *mutex)
{
	return acquire(mutex, false, NULL);
}

static int ceiling_timedlock(rtf_mutex_t *mutex, const struct timespec *deadline)
{
	return acquire(mutex, true, deadline);
}

const struct rtf_mutex_ops rtf_detfutex_ceiling_ops = {
	.family = RTFUTEX_DETFUTEX,
	.any_domain = true,
	.init = ceiling_init,
	.destroy = ceiling_destroy,
	.open = ceiling_open,
	.trylock = ceiling_trylock,
	.timedlock = ceiling_timedlock,
};
