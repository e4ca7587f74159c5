// SPDX-License-Identifier: MIT
/* For each variant, a process in which one thread holds a lock and another waits for it. */

#include <sys/wait.h>
#include <unistd.h>

#include "bench/proc.h"
#include "misuse.h"

#define HOLDER_PRIO	5
#define WAITER_PRIO	6

#define PEEK(x) __atomic_load_n(&(x), __ATOMIC_SEQ_CST)

rtf_mutex_t *common_address;

static pthread_barrier_t step;

static void *wait_for_lock(void *arg)
{
	struct bystander *me = arg;

	FL_MUST(rtf_mutex_open(common_address));
	pthread_barrier_wait(&step);
	pthread_barrier_wait(&step);
	RTF_WRITE(me->waiter, gettid());
	FL_MUST(rtf_mutex_lock(common_address));
	RTF_WRITE(me->waiter_got_it, true);
	FL_MUST(rtf_mutex_unlock(common_address));
	return NULL;
}

static _Noreturn void stand_by(struct bystander *me)
{
	const bool needs_ceiling = rtf_variant_traits(me->variant) & RTF_NEEDS_CEILING;
	const struct rtf_mutex_attr attr = { me->variant, .ceiling = needs_ceiling ? WAITER_PRIO : 0 };
	pthread_t waiter;

	fl_become(HOLDER_PRIO, 0);
	pthread_barrier_init(&step, NULL, 2);
	FL_MUST(rtf_mutex_init(common_address, &attr));
	FL_MUST(rtf_mutex_open(common_address));
	waiter = fl_spawn(WAITER_PRIO, 0, wait_for_lock, me);
	pthread_barrier_wait(&step);
	FL_MUST(rtf_mutex_lock(common_address));
	me->cookie = rtf_self.cookie;
	pthread_barrier_wait(&step);

	while (!PEEK(me->released))
		fl_sleep(FL_S / 2);
	FL_MUST(rtf_mutex_unlock(common_address));
	pthread_join(waiter, NULL);
	_exit(0);
}

struct bystanders *bystanders_start(void)
{
	struct bystanders *all = fl_alloc_shared(sizeof(*all));

	common_address = mmap(NULL, getpagesize(), PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	for (int variant = 1; variant < RTF_NUMBERS; variant++) {
		struct bystander *one = &all->each[all->count];
		pid_t pid;

		if (!rtf_variant_name(variant) || !fl_stress_can_use(variant))
			continue;
		one->variant = variant;
		pid = fl_stress_fork();
		if (!pid)
			stand_by(one);
		one->pid = pid;
		if (!FL_EVENTUALLY(PEEK(one->waiter) && fl_asleep(one->waiter) && fl_asleep(pid)))
			fl_fail("the bystander with %s did not settle", rtf_variant_name(variant));
		one->holder_prio = fl_effective_prio(pid);
		one->waiter_prio = fl_effective_prio(one->waiter);
		all->count++;
	}
	return all;
}

static bool is_unchanged(const struct bystander *one)
{
	return fl_effective_prio(one->pid) == one->holder_prio &&
	       fl_effective_prio(one->waiter) == one->waiter_prio;
}

/* On PREEMPT_RT any thread can inherit for a moment, through one of the kernel's own locks. */
void bystanders_check(const struct bystanders *all)
{
	for (const struct bystander *one = all->each; one < all->each + all->count; one++) {
		if (PEEK(one->waiter_got_it))
			fl_fail("another process's %s was handed on", rtf_variant_name(one->variant));
		if (!FL_EVENTUALLY(is_unchanged(one)))
			fl_fail("the priority of another process, which uses %s, was changed",
				rtf_variant_name(one->variant));
	}
}

void bystanders_finish(struct bystanders *all)
{
	bystanders_check(all);
	for (int i = 0; i < all->count; i++)
		RTF_WRITE(all->each[i].released, true);
	for (struct bystander *one = all->each; one < all->each + all->count; one++) {
		int status;

		if (!FL_EVENTUALLY(has_ended(one->pid, &status)) || status || !one->waiter_got_it)
			fl_fail("another process's %s no longer works", rtf_variant_name(one->variant));
	}
}
