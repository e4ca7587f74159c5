// SPDX-License-Identifier: MIT
/* What follows an owner's death. The common checks have the plain SIGKILL of an owner. */

#include <linux/sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/fusyn/puppet.h"

static struct puppet *doomed_owner(rtf_mutex_t *mutex)
{
	struct puppet *owner = puppet_process(10);

	EXPECT_ERROR(0, puppet_do(owner, rtf_mutex_lock, mutex));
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
	struct puppet *owner = doomed_owner(mutex), *first = puppet_waiting(30, mutex);
	struct puppet *second = puppet_waiting(20, mutex), *third;

	puppet_kill(owner);
	EXPECT_ERROR(EOWNERDEAD, puppet_result(first));
	EXPECT_ERROR(0, puppet_do(first, rtf_mutex_unlock, mutex));
	EXPECT_ERROR(EOWNERDEAD, puppet_result(second));
	EXPECT_ERROR(0, puppet_do(second, rtf_mutex_unlock, mutex));
	expect_health(mutex, RTFUTEX_FULOCK_OWNER_DIED);

	EXPECT_ERROR(EOWNERDEAD, puppet_do(first, rtf_mutex_trylock, mutex));
	third = puppet_waiting(20, mutex);
	EXPECT_ERROR(EPERM, rtf_fulock_heal(mutex));
	EXPECT_ERROR(0, puppet_do(first, rtf_fulock_heal, mutex));
	EXPECT_ERROR(EINVAL, puppet_do(first, rtf_fulock_heal, mutex));
	EXPECT_ERROR(0, puppet_do(first, rtf_mutex_unlock, mutex));
	EXPECT_ERROR(0, puppet_result(third));
	expect_health(mutex, RTFUTEX_FULOCK_HEALTHY);
}

CHECK(fusyn_healing_restores_the_fast_path, .variants = FAST_FULOCKS, .extended = true)
{
	rtf_mutex_t *mutex = check_mutex(variant, RTF_SHARED, 0);
	uint32_t calls;

	puppet_kill(doomed_owner(mutex));
	EXPECT_ERROR(EOWNERDEAD, rtf_mutex_lock(mutex));
	EXPECT_ERROR(0, rtf_fulock_heal(mutex));
	calls = rtf_thread_counts()->calls;
	EXPECT_ERROR(0, rtf_mutex_unlock(mutex) ?: rtf_mutex_lock(mutex) ?: rtf_mutex_unlock(mutex));
	EXPECT(rtf_thread_counts()->calls == calls, "a healed mutex still needs the kernel");
}

CHECK(fusyn_abandoning_fails_every_waiter, .variants = FULOCKS)
{
	rtf_mutex_t *mutex = check_mutex(variant, RTF_SHARED, CEILING);
	struct puppet *heir = puppet_thread(5), *waiters[3];

	puppet_kill(doomed_owner(mutex));
	EXPECT_ERROR(EOWNERDEAD, puppet_do(heir, rtf_mutex_lock, mutex));
	for (int i = 0; i < 3; i++)
		waiters[i] = puppet_waiting(10 * i, mutex);
	EXPECT_ERROR(EPERM, rtf_fulock_abandon(mutex));
	EXPECT_ERROR(0, puppet_do(heir, rtf_fulock_abandon, mutex));

	for (int i = 0; i < 3; i++)
		EXPECT_ERROR(ENOTRECOVERABLE, puppet_result(waiters[i]));
	puppet_expect_prio(heir, 5);
	EXPECT_ERROR(ENOTRECOVERABLE, puppet_do(heir, rtf_mutex_unlock, mutex));
	EXPECT_ERROR(ENOTRECOVERABLE, puppet_do(heir, rtf_mutex_lock, mutex));
	EXPECT_ERROR(ENOTRECOVERABLE, puppet_do(heir, rtf_mutex_trylock, mutex));
	expect_health(mutex, RTFUTEX_FULOCK_NOT_RECOVERABLE);
	EXPECT_ERROR(0, rtf_mutex_destroy(mutex));
}

CHECK(fusyn_non_robust_stays_locked, .variants = FULOCKS, .extended = true)
{
	rtf_mutex_t *mutex = fulock_with_mode(variant, RTF_SHARED, RTF_FULOCK_NON_ROBUST);
	struct puppet *owner = doomed_owner(mutex), *waiter = puppet_waiting(20, mutex);

	puppet_kill(owner);
	EXPECT_ERROR(ETIMEDOUT, lock_briefly(mutex));
	EXPECT_ERROR(EBUSY, rtf_mutex_trylock(mutex));
	EXPECT(!puppet_is_done(waiter), "a waiter got %d", waiter->result);
}

static void *lock_and_return(void *mutex)
{
	EXPECT_ERROR(0, rtf_mutex_lock(mutex));
	return NULL;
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
	struct puppet *owner = doomed_owner(shared), *waiter = puppet_waiting(20, shared);

	pthread_join(fl_spawn(10, 0, lock_and_return, private), NULL);
	EXPECT_ERROR(EOWNERDEAD, lock_briefly(private));
	puppet_begin(owner, become_another_program, shared);
	EXPECT_ERROR(EOWNERDEAD, puppet_result(waiter));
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
	struct puppet *owner = doomed_owner(mutex);
	volatile bool *joined = fl_alloc_shared(sizeof(*joined));
	pid_t namesake;
	int err;

	puppet_kill(owner);
	namesake = fork_as(owner->tid);
	if (namesake < 0)
		check_skip("cannot choose a thread ID here");
	if (!namesake) {
		*joined = !rtf_mutex_open(mutex);
		fl_sleep(2 * check_timeout());
		_exit(0);
	}
	EXPECT_SOON(*joined, "the thread with the dead owner's ID did not join the domain");

	err = lock_briefly(mutex);
	kill(namesake, SIGKILL);
	waitpid(namesake, NULL, 0);
	EXPECT_ERROR(EOWNERDEAD, err);
}

CHECK(fusyn_fork_does_not_copy_an_owner, .variants = FULOCKS, .extended = true)
{
	const struct rtf_mutex_attr attr = { .variant = variant, .ceiling = CEILING };
	static rtf_mutex_t mutex;
	struct puppet *owner;

	FL_MUST(rtf_mutex_init(&mutex, &attr));
	owner = puppet_holding(10, &mutex);
	EXPECT_ERROR(EOWNERDEAD, puppet_do(puppet_process(20), lock_briefly, &mutex));
	EXPECT_ERROR(0, puppet_do(owner, rtf_mutex_unlock, &mutex));
	EXPECT_ERROR(0, puppet_do(owner, rtf_mutex_lock, &mutex));
}
