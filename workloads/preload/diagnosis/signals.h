/* SPDX-License-Identifier: MIT */
/* Which signal a wait was for, and from when on its sender was at work on it. */
#ifndef PRELOAD_SIGNALS_H
#define PRELOAD_SIGNALS_H

#include "history.h"

/* The signal that ended @wait, if one did. */
const struct stretch *signal_of(const struct stretch *wait);
/* Whether it is for an event, and so may well be long, and not for a holder. */
bool awaits_signal(const struct stretch *wait);
/*
 * When @thread last set to work before @time, but not before @earliest. What held it up
 * before a sleep of its own choosing made no difference to a signal that came afterwards.
 */
uint64_t busy_since(const struct thread *thread, uint64_t earliest, uint64_t time);
/* Whether the waiter has itself just set @server to work. */
bool was_asked(const struct thread *server, const struct stretch *wait);
/* For a wait that got none: a signal from the thread that it had asked for one. */
const struct stretch *missed_signal(const struct stretch *wait);
/* So an ordinary thread starts or stops the others, and no deadline hangs on that. */
bool is_one_off(const struct stretch *signal, const struct stretch *wait, int default_priority);

#endif /* PRELOAD_SIGNALS_H */
