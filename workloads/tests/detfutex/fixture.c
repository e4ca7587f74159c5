// SPDX-License-Identifier: MIT

#include "tests/detfutex/fixture.h"

#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

static void ignore(int number)
{
	(void)number;
}

struct fixture *new_fixture(enum rtf_variant variant, uint32_t flags)
{
	const struct sigaction action = { .sa_handler = ignore };
	struct fixture *fix = fl_alloc_shared(sizeof(*fix));

	fix->kind = (struct fl_futexes){ .stock = variant == RTF_FUTEX, .flags = flags };
	sigaction(SIGUSR1, &action, NULL);
	if (!fix->kind.stock)
		FL_MUST(rtf_thread_register());
	return fix;
}

long unlock_word(const struct fixture *fix, uint32_t *word)
{
	return rtf_det_call(word, RTFUTEX_DETFUTEX_UNLOCK, fix->kind.flags, NULL);
}

static int sleep_once(struct sleeper *self)
{
	struct fixture *fix = self->fix;
	const struct timespec deadline = fl_timespec(self->deadline);

	self->result = fl_futex_wait(fix->kind, self->word, &fix->mutex,
				     self->deadline ? &deadline : NULL);
	self->rank = __atomic_add_fetch(&fix->returned, 1, __ATOMIC_SEQ_CST);
	if (self->result == RTFUTEX_DETFUTEX_OWNER)
		EXPECT_RESULT(0, unlock_word(fix, &fix->mutex));
	return 0;
}

struct sleeper *add_sleeper(struct fixture *fix, uint32_t *word, int prio, uint64_t deadline)
{
	struct sleeper *sleeper = &fix->sleepers[fix->count];

	FL_MUST(fix->count++ < MAX_SLEEPERS ? 0 : ENOSPC);
	*sleeper = (struct sleeper){ .fix = fix, .word = word, .deadline = deadline };
	sleeper->actor = (fix->kind.flags & RTF_SHARED ? actor_process : actor_thread)(prio, 0);
	if (!fix->kind.stock)
		actor_register(sleeper->actor);
	settled(actor_stop(actor_start(sleeper->actor, sleep_once, sleeper)));
	return sleeper;
}

struct actor *settled(struct actor *actor)
{
	run_those_above(1);
	return actor;
}

void interrupt_sleeper(const struct sleeper *sleeper)
{
	FL_MUST(syscall(SYS_tkill, sleeper->actor->tid, SIGUSR1) ? errno : 0);
}

void run_those_above(int prio)
{
	fl_become(prio, 0);
	fl_become(CHECK_PRIO, 0);
}
