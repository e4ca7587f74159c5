// SPDX-License-Identifier: MIT
/*
 * absl::Mutex, from libabsl_synchronization.so. It is one word, zero at first, and its calls
 * cannot fail. loops.mk looks up their symbols, so that no C++ compiler is needed.
 */

#include "../loops.h"

void abseil_lock(void *mutex) __asm__(ABSEIL_LOCK);
void abseil_unlock(void *mutex) __asm__(ABSEIL_UNLOCK);
void abseil_on_deadlock_cycle(int mode) __asm__(ABSEIL_ON_DEADLOCK_CYCLE);

/* absl::OnDeadlockCycle::kIgnore */
#define IGNORE 0

DEFINE_LOOPS(abseil, (abseil_lock(lock), 0), (abseil_unlock(lock), 0))

const struct loops *choose_loops(const char *case_name, void *lock, char **argv)
{
	(void)case_name;
	(void)lock;
	(void)argv;
	/* Debian builds it without NDEBUG, so every lock would update a graph of lock orders. */
	abseil_on_deadlock_cycle(IGNORE);
	return &abseil;
}
