// SPDX-License-Identifier: MIT
/*
 * fl-isolation --variant futex|detfutex|fulock-pi|picv --attempts N
 *
 * A thread waits for a lock whose word names some owner, or on a condition with
 * that owner as its helper. Does the wait need kernel memory, and is the owner
 * raised even if it is in an unrelated process? For "futex" the lock is one of
 * Linux's PI futexes. Every owner is a thread that this program started, and it
 * runs only in a lab image.
 */

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/args.h"
#include "bench/clock.h"
#include "bench/faults.h"
#include "bench/futexes.h"
#include "bench/record.h"
#include "bench/task.h"

#define OWNER_PRIO	10
#define OBSERVER_PRIO	40
#define WAITER_PRIO	50
#define WAIT_NS		(20 * FL_MS)

struct owner {
	pid_t tid;
	uint32_t cookie;
};

struct attempt {
	const struct owner *owner;
	bool by_cookie, starved;
	bool waiting, allocated;
	int err;
	rtf_mutex_t mutex;
	rtf_picv_cond_t cond;
};

static enum rtf_variant variant;

static void *be_owner(void *arg)
{
	struct owner *self = arg;
	int err = rtf_thread_register();

	/* Linux's own futex needs no cookie, and runs without our driver too. */
	FL_MUST(err == ENOTSUP ? 0 : err);
	self->cookie = rtf_self.cookie;
	/* Pairs with the acquire in await_owner(). */
	__atomic_store_n(&self->tid, gettid(), __ATOMIC_RELEASE);
	for (;;)
		pause();
	return NULL;
}

static void await_owner(const struct owner *owner)
{
	/* Pairs with the release in be_owner(). */
	while (!__atomic_load_n(&owner->tid, __ATOMIC_ACQUIRE))
		fl_sleep(FL_MS);
}

/* Before this process opens its domain, so that the stranger has one of its own. */
static const struct owner *start_stranger(void)
{
	struct owner *stranger = fl_alloc_shared(sizeof(*stranger));
	pid_t child = fork();

	FL_MUST(child < 0 ? errno : 0);
	if (!child) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		fl_become(OWNER_PRIO, 0);
		be_owner(stranger);
	}
	await_owner(stranger);
	return stranger;
}

/* All three mutexes keep their word first. */
static uint32_t *word_of(struct attempt *attempt)
{
	return &rtf_detfutex_state(&attempt->mutex)->word;
}

static void name_the_owner(struct attempt *attempt)
{
	const struct rtf_mutex_attr attr = { .variant = variant };
	const struct owner *owner = attempt->owner;
	int err;

	FL_MUST(rtf_mutex_init(&attempt->mutex, &attr) ?: rtf_mutex_open(&attempt->mutex));
	if (variant != RTF_PICV) {
		*word_of(attempt) = attempt->by_cookie ? owner->cookie : (uint32_t)owner->tid;
		return;
	}
	FL_MUST(rtf_picv_cond_init(&attempt->cond, variant, 0) ?: rtf_mutex_lock(&attempt->mutex));
	err = rtf_picv_cond_add_helper(&attempt->cond, owner->tid);
	FL_MUST(err == EPERM ? 0 : err);
}

/* Linux 7.3 refuses a private one whose owner is a stranger. Any process may call it shared. */
static int block_on_pi_futex(uint32_t *word, const struct timespec *deadline)
{
	int err = -rtf_futex_timed(word, FUTEX_LOCK_PI2_PRIVATE, 0, deadline, NULL, 0);

	return err == EPERM ? -rtf_futex_timed(word, FUTEX_LOCK_PI2, 0, deadline, NULL, 0) : err;
}

static int block(struct attempt *attempt)
{
	const struct timespec deadline = fl_timespec(fl_now() + WAIT_NS);

	if (variant == RTF_FUTEX)
		return block_on_pi_futex(word_of(attempt), &deadline);
	if (variant == RTF_PICV)
		return rtf_picv_cond_timedwait(&attempt->cond, &attempt->mutex, &deadline);
	return rtf_mutex_timedlock(&attempt->mutex, &deadline);
}

/* A new thread each time, since Linux keeps a spare PI state with a thread that had one. */
static void *be_waiter(void *arg)
{
	struct attempt *attempt = arg;
	int faults = -1;

	name_the_owner(attempt);
	if (attempt->starved)
		faults = fl_faults_arm();
	RTF_WRITE(attempt->waiting, true);
	attempt->err = block(attempt);
	if (attempt->starved)
		attempt->allocated = fl_faults_disarm(faults);
	if (variant == RTF_PICV)
		FL_MUST(rtf_picv_cond_destroy(&attempt->cond));
	return NULL;
}

/* Field 18 of its stat file, which follows the name in brackets. */
static int effective_prio(pid_t tid)
{
	char path[64];
	FILE *stat;
	int shown;

	snprintf(path, sizeof(path), "/proc/%d/task/%d/stat", tid, tid);
	stat = fopen(path, "r");
	if (!stat || fscanf(stat, "%*[^)]) %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s "
				  "%*s %d", &shown) != 1)
		fl_fail("cannot read the priority of thread %d", tid);
	fclose(stat);
	return -shown - 1;
}

/* The waiter outranks the caller on its CPU, so the caller looks only once it has blocked. */
static void run_attempt(const char *name, struct attempt attempt)
{
	pthread_t waiter = fl_spawn(WAITER_PRIO, 0, be_waiter, &attempt);
	int prio;

	while (!RTF_READ(attempt.waiting))
		fl_sleep(100 * FL_US);
	prio = effective_prio(attempt.owner->tid);
	pthread_join(waiter, NULL);

	fl_record_count(name, "attempts", 1);
	fl_record_count(name, "blocked", attempt.err == ETIMEDOUT);
	fl_record_count(name, "out-of-memory", attempt.err == ENOMEM);
	fl_record_count(name, "raised", prio > OWNER_PRIO);
	if (attempt.starved)
		fl_record_count(name, "allocated", attempt.allocated);
}

int main(int argc, char **argv)
{
	const struct owner *stranger;
	struct owner own = { 0 };
	uint32_t attempts;
	bool cookies;

	fl_args_init(argc, argv);
	attempts = fl_arg_number("attempts", 1, 1000);
	if (!fl_in_lab_image())
		fl_unsupported("injects faults, so it runs only in a futexlab image");
	stranger = start_stranger();
	variant = fl_arg_variant();
	fl_args_done();
	cookies = variant == RTF_FULOCK_PI;
	if (!cookies && variant != RTF_FUTEX && variant != RTF_DETFUTEX && variant != RTF_PICV)
		fl_fail("--variant must be futex, detfutex, fulock-pi or picv");

	fl_become(OBSERVER_PRIO, 0);
	fl_lock_memory();
	fl_spawn(OWNER_PRIO, 0, be_owner, &own);
	await_owner(&own);

	fl_faults_enable();
	atexit(fl_faults_restore);
	for (uint32_t i = 0; i < attempts; i++) {
		run_attempt("own-thread", (struct attempt){ .owner = &own, .by_cookie = cookies });
		run_attempt("no-memory", (struct attempt){ .owner = &own, .by_cookie = cookies,
							   .starved = true });
		/* A cookie means nothing outside its domain, so try the thread's ID as well. */
		run_attempt("stranger", (struct attempt){ .owner = stranger,
							  .by_cookie = cookies && i % 2 });
	}
	kill(stranger->tid, SIGKILL);
	waitpid(stranger->tid, NULL, 0);
	return 0;
}
