// SPDX-License-Identifier: MIT
/* What follows an owner's death. The common checks have the plain SIGKILL of an owner. */

#include <linux/sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/fusyn/fixture.h"

static struct actor *owning_process(rtf_mutex_t *mutex)
{
	struct actor *owner = new_process(10, mutex);

	EXPECT_ERROR(0, actor_call(owner, rtf_mutex_lock, mutex));
	return owner;
}

static void expect_health(rtf_mutex_t *mutex, unsigned int health)
{
	EXPECT(fulock_state(mutex).health == health, "its health is %u, not %u",
	       fulock_state(mutex).health, health);
}

CHECK(fusyn_death_is_passed_on_until_healed, .variants = FULOCKS, .controls = "glibc-normal")
{
	rtf_mutex_t *mutex = check_mutex(variant, RTF_SHARED, CEILING);
	struct actor *owner = owning_process(mutex), *first = new_waiter(30, mutex);
	struct actor *second = new_waiter(20, mutex), *third;

	actor_kill(owner);
	EXPECT_ERROR(EOWNERDEAD, actor_result(first));
	EXPECT_ERROR(0, actor_call(first, rtf_mutex_unlock, mutex));
	EXPECT_ERROR(EOWNERDEAD, actor_result(second));
	EXPECT_ERROR(0, actor_call(second, rtf_mutex_unlock, mutex));
	expect_health(mutex, RTFUTEX_FULOCK_OWNER_DIED);

	EXPECT_ERROR(EOWNERDEAD, actor_call(first, rtf_mutex_trylock, mutex));
	third = new_waiter(20, mutex);
	EXPECT_ERROR(EPERM, rtf_fulock_heal(mutex));
	EXPECT_ERROR(0, actor_call(first, rtf_fulock_heal, mutex));
	EXPECT_ERROR(EINVAL, actor_call(first, rtf_fulock_heal, mutex));
	EXPECT_ERROR(0, actor_call(first, rtf_mutex_unlock, mutex));
	EXPECT_ERROR(0, actor_result(third));
	expect_health(mutex, RTFUTEX_FULOCK_HEALTHY);
}

CHECK(fusyn_healing_restores_the_fast_path, .variants = FAST_FULOCKS, .extended = true)
{
	rtf_mutex_t *mutex = check_mutex(variant, RTF_SHARED, 0);
	uint32_t calls;

	actor_kill(owning_process(mutex));
	EXPECT_ERROR(EOWNERDEAD, rtf_mutex_lock(mutex));
	EXPECT_ERROR(0, rtf_fulock_heal(mutex));
	calls = rtf_thread_counts()->calls;
	EXPECT_ERROR(0, rtf_mutex_unlock(mutex) ?: rtf_mutex_lock(mutex) ?: rtf_mutex_unlock(mutex));
	EXPECT(rtf_thread_counts()->calls == calls, "a healed mutex still needs the kernel");
}

CHECK(fusyn_abandoning_fails_every_waiter, .variants = FULOCKS)
{
	rtf_mutex_t *mutex = check_mutex(variant, RTF_SHARED, CEILING);
	struct actor *next = new_user(5, mutex), *waiters[3];

	actor_kill(owning_process(mutex));
	EXPECT_ERROR(EOWNERDEAD, actor_call(next, rtf_mutex_lock, mutex));
	for (int i = 0; i < 3; i++)
		waiters[i] = new_waiter(10 * i, mutex);
	EXPECT_ERROR(EPERM, rtf_fulock_abandon(mutex));
	EXPECT_ERROR(0, actor_call(next, rtf_fulock_abandon, mutex));

	for (int i = 0; i < 3; i++)
		EXPECT_ERROR(ENOTRECOVERABLE, actor_result(waiters[i]));
	EXPECT_PRIO(next, 5);
	EXPECT_ERROR(ENOTRECOVERABLE, actor_call(next, rtf_mutex_unlock, mutex));
	EXPECT_ERROR(ENOTRECOVERABLE, actor_call(next, rtf_mutex_lock, mutex));
	EXPECT_ERROR(ENOTRECOVERABLE, actor_call(next, rtf_mutex_trylock, mutex));
	expect_health(mutex, RTFUTEX_FULOCK_NOT_RECOVERABLE);
	EXPECT_ERROR(0, rtf_mutex_destroy(mutex));
}

CHECK(fusyn_non_robust_stays_locked, .variants = FULOCKS, .extended = true)
{
	rtf_mutex_t *mutex = fulock_with_mode(variant, RTF_SHARED, RTF_FULOCK_NON_ROBUST);
	struct actor *owner = owning_process(mutex), *waiter = new_waiter(20, mutex);

	actor_kill(owner);
	EXPECT_ERROR(ETIMEDOUT, lock_briefly(mutex));
	EXPECT_ERROR(EBUSY, rtf_mutex_trylock(mutex));
	EXPECT(actor_pending(waiter), "a waiter got %d", actor_result(waiter));
}

static int become_another_program(rtf_mutex_t *mutex)
{
	(void)mutex;
	execlp("sleep", "sleep", "1000", NULL);
	return errno;
}

CHECK(fusyn_exit_and_exec_are_deaths, .variants = FULOCKS, .controls = "glibc-normal",
      .extended = true)
{
	rtf_mutex_t *private = check_mutex(variant, 0, CHECK_PRIO);
	rtf_mutex_t *shared = check_mutex(variant, RTF_SHARED, CEILING);
	struct actor *owner = owning_process(shared), *waiter = new_waiter(20, shared);

	actor_join(actor_stop(new_holder(10, private)));
	EXPECT_ERROR(EOWNERDEAD, lock_briefly(private));
	actor_start(owner, become_another_program, shared);
	EXPECT_ERROR(EOWNERDEAD, actor_result(waiter));
}

/* Like fork(), but the child has the ID @pid. */
static pid_t fork_as(pid_t pid)
{
	struct clone_args args = {
		.exit_signal = SIGCHLD, .set_tid = (uintptr_t)&pid, .set_tid_size = 1,
	};

	return syscall(SYS_clone3, &args, sizeof(args));
}

/* The control is a stock PI mutex, whose word holds a thread ID. */
CHECK(fusyn_reused_thread_id_is_not_the_owner, .variants = FULOCKS, .controls = "prio-inherit")
{
	rtf_mutex_t *mutex = check_mutex(variant, RTF_SHARED, CHECK_PRIO);
	struct actor *owner = owning_process(mutex);
	volatile bool *joined = fl_alloc_shared(sizeof(*joined));
	pid_t same_id;
	int err;

	actor_kill(owner);
	same_id = fork_as(owner->tid);
	if (same_id < 0)
		check_skip("cannot choose a thread ID here");
	if (!same_id) {
		*joined = !rtf_mutex_open(mutex);
		fl_sleep(2 * check_timeout());
		_exit(0);
	}
	EXPECT_SOON(*joined, "the thread with the dead owner's ID did not join the domain");

	err = lock_briefly(mutex);
	kill(same_id, SIGKILL);
	waitpid(same_id, NULL, 0);
	EXPECT_ERROR(EOWNERDEAD, err);
}

CHECK(fusyn_fork_does_not_copy_an_owner, .variants = FULOCKS, .extended = true)
{
	const struct rtf_mutex_attr attr = { .variant = variant, .ceiling = CEILING };
	static rtf_mutex_t mutex;
	struct actor *owner;

	FL_MUST(rtf_mutex_init(&mutex, &attr));
	owner = new_holder(10, &mutex);
	EXPECT_ERROR(EOWNERDEAD, actor_call(new_process(20, &mutex), lock_briefly, &mutex));
	EXPECT_ERROR(0, actor_call(owner, rtf_mutex_unlock, &mutex));
	EXPECT_ERROR(0, actor_call(owner, rtf_mutex_lock, &mutex));
}

static void *time_out(void *mutex)
{
	FL_MUST(rtf_mutex_open(mutex));
	return (void *)(intptr_t)lock_briefly(mutex);
}

/* The kernel looks first at the newest thread whose cookie has the owner's six low bits. */
CHECK(fusyn_owner_outlives_many_newer_threads, .variants = FAST_FULOCKS)
{
	rtf_mutex_t *mutex = fulock_with_mode(variant, 0, RTF_FULOCK_AUTO);
	struct actor *owner = new_holder(10, mutex);

	for (int newer = 0; newer < 70; newer++) {
		void *err;

		FL_MUST(pthread_join(fl_spawn(30, 0, time_out, mutex), &err));
		EXPECT_ERROR(ETIMEDOUT, (intptr_t)err);
	}
	EXPECT_ERROR(0, actor_call(owner, rtf_mutex_unlock, mutex));
}
