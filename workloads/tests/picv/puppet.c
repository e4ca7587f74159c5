// SPDX-License-Identifier: MIT

#include "tests/picv/puppet.h"

#include <sys/syscall.h>
#include <unistd.h>

#define LOAD(x)		__atomic_load_n(&(x), __ATOMIC_SEQ_CST)
#define STORE(x, value)	__atomic_store_n(&(x), value, __ATOMIC_SEQ_CST)

struct condition *new_condition(enum rtf_variant variant, uint32_t flags)
{
	struct condition *condition = fl_alloc_shared(sizeof(*condition));

	FL_MUST(rtf_picv_cond_init(&condition->cond, variant, flags));
	condition->mutex = check_mutex(variant, flags, 0);
	return condition;
}

void help(struct condition *condition, pid_t tid)
{
	if (!condition->cond.is_stock)
		FL_MUST(rtf_picv_cond_add_helper(&condition->cond, tid));
}

int wait_once(struct condition *condition, uint64_t deadline)
{
	const struct timespec until = fl_timespec(deadline);
	int result;

	FL_MUST(rtf_mutex_lock(condition->mutex));
	if (deadline)
		result = rtf_picv_cond_timedwait(&condition->cond, condition->mutex, &until);
	else
		result = rtf_picv_cond_wait(&condition->cond, condition->mutex);
	EXPECT(!rtf_mutex_unlock(condition->mutex), "a wait returned without the mutex");
	return result;
}

static void *obey(void *arg)
{
	struct puppet *self = arg;

	self->tid = gettid();
	for (;;) {
		STORE(self->started, true);
		self->order(self);
		STORE(self->busy, false);
		while (sem_wait(&self->go))
			;
	}
	return NULL;
}

bool puppet_busy(const struct puppet *puppet)
{
	return LOAD(puppet->busy);
}

static void settle(struct puppet *puppet)
{
	EXPECT_SOON(LOAD(puppet->started) && check_asleep(puppet->tid), "a thread never slept");
}

static void do_nothing(struct puppet *self)
{
	(void)self;
}

static void do_register(struct puppet *self)
{
	(void)self;
	FL_MUST(rtf_thread_register());
}

static struct puppet *alloc_puppet(enum rtf_variant variant, int prio)
{
	struct puppet *puppet = fl_alloc_shared(sizeof(*puppet));

	/* This opens the domain, so that a child process shares it. */
	FL_MUST(rtf_variant_available(variant));
	puppet->prio = prio;
	puppet->order = variant == RTF_PICV ? do_register : do_nothing;
	puppet->busy = true;
	sem_init(&puppet->go, 1, 0);
	return puppet;
}

static struct puppet *when_ready(struct puppet *puppet)
{
	EXPECT_SOON(!puppet_busy(puppet), "a thread never started");
	return puppet;
}

struct puppet *new_puppet(enum rtf_variant variant, int prio, int cpu)
{
	struct puppet *puppet = alloc_puppet(variant, prio);

	puppet->thread = fl_spawn(prio, cpu % fl_cpus(), obey, puppet);
	return when_ready(puppet);
}

struct puppet *new_puppet_process(enum rtf_variant variant, int prio, int cpu)
{
	struct puppet *puppet = alloc_puppet(variant, prio);

	if (!check_fork()) {
		fl_become(prio, cpu % fl_cpus());
		obey(puppet);
	}
	return when_ready(puppet);
}

static void give_order(struct puppet *puppet, void (*order)(struct puppet *self))
{
	EXPECT_SOON(!puppet_busy(puppet), "a thread is stuck in its last order");
	puppet->order = order;
	STORE(puppet->started, false);
	STORE(puppet->busy, true);
	sem_post(&puppet->go);
}

static void do_wait(struct puppet *self)
{
	self->result = wait_once(self->condition, self->deadline);
}

void puppet_wait_until(struct puppet *puppet, struct condition *condition, uint64_t deadline)
{
	puppet->condition = condition;
	puppet->deadline = deadline;
	give_order(puppet, do_wait);
	settle(puppet);
}

void puppet_wait(struct puppet *puppet, struct condition *condition)
{
	puppet_wait_until(puppet, condition, 0);
}

static void do_lock(struct puppet *self)
{
	self->result = rtf_mutex_lock(self->mutex);
}

void puppet_lock(struct puppet *puppet, rtf_mutex_t *mutex)
{
	puppet->mutex = mutex;
	give_order(puppet, do_lock);
	settle(puppet);
}

static void do_unlock(struct puppet *self)
{
	FL_MUST(rtf_mutex_unlock(self->mutex));
}

void puppet_unlock(struct puppet *puppet, rtf_mutex_t *mutex)
{
	puppet->mutex = mutex;
	give_order(puppet, do_unlock);
	settle(puppet);
}

static void do_exit(struct puppet *self)
{
	(void)self;
	syscall(SYS_exit, 0);
}

void puppet_exit(struct puppet *puppet)
{
	give_order(puppet, do_exit);
	FL_MUST(pthread_join(puppet->thread, NULL));
}

void expect_prio(const struct puppet *puppet, int prio, const char *name, int line)
{
	uint64_t give_up = fl_now() + check_timeout(), pause = 100 * FL_US;
	int seen;

	/* Controls wait here to the end, so look less and less often. */
	for (; (seen = check_effective_prio(puppet->tid)) != prio; pause += pause / 2) {
		EXPECT(fl_now() < give_up, "line %d: %s has priority %d, not %d",
		       line, name, seen, prio);
		fl_sleep(pause);
	}
}

void expect_done(const struct puppet *puppet, int result, const char *name, int line)
{
	EXPECT_SOON(!puppet_busy(puppet), "line %d: %s still waits", line, name);
	EXPECT(puppet->result == result, "line %d: %s got error %d, not %d",
	       line, name, puppet->result, result);
}
