/* SPDX-License-Identifier: MIT */
/* Condition variables, and actors that wait on them or help them. */
#ifndef FL_PICV_FIXTURE_H
#define FL_PICV_FIXTURE_H

#include <sys/syscall.h>
#include <unistd.h>

#include "tests/actor.h"

#define PICV_CHECK(ident, ...) CHECK(picv_##ident, .variants = "picv", __VA_ARGS__)

/* A condition variable with its mutex, in shared memory. */
struct condition {
	rtf_picv_cond_t cond;
	rtf_mutex_t *mutex;
	uint64_t deadline;	/* of the next wait, or 0 */
};

static inline struct condition *new_condition(enum rtf_variant variant, uint32_t flags)
{
	struct condition *condition = fl_alloc_shared(sizeof(*condition));

	/* This opens the domain, so that child processes share it. */
	FL_MUST(rtf_variant_available(variant));
	FL_MUST(rtf_picv_cond_init(&condition->cond, variant, flags));
	condition->mutex = check_mutex(variant, flags, 0);
	return condition;
}

/* Does nothing on the control, which has no helpers. */
static inline void help(struct condition *condition, pid_t tid)
{
	if (!condition->cond.is_stock)
		FL_MUST(rtf_picv_cond_add_helper(&condition->cond, tid));
}

/* Lock, wait and unlock. */
static inline int wait_once(struct condition *condition)
{
	const struct timespec until = fl_timespec(condition->deadline);
	int result;

	FL_MUST(rtf_mutex_lock(condition->mutex));
	if (until.tv_sec || until.tv_nsec)
		result = rtf_picv_cond_timedwait(&condition->cond, condition->mutex, &until);
	else
		result = rtf_picv_cond_wait(&condition->cond, condition->mutex);
	EXPECT(!rtf_mutex_unlock(condition->mutex), "a wait returned without the mutex");
	return result;
}

static inline struct actor *in_domain(enum rtf_variant variant, struct actor *actor)
{
	return variant == RTF_PICV ? actor_register(actor) : actor;
}

static inline struct actor *new_thread(enum rtf_variant variant, int prio, int cpu)
{
	return in_domain(variant, actor_thread(prio, cpu % fl_cpus()));
}

static inline struct actor *new_process(enum rtf_variant variant, int prio, int cpu)
{
	return in_domain(variant, actor_process(prio, cpu % fl_cpus()));
}

/* Ends the thread without the library's exit handler. */
static inline int exit_abruptly(void *unused)
{
	(void)unused;
	return syscall(SYS_exit, 0);
}

#endif /* FL_PICV_FIXTURE_H */
