/* SPDX-License-Identifier: MIT */
#ifndef FL_UPRIO_FIXTURE_H
#define FL_UPRIO_FIXTURE_H

#include "tests/actor.h"
#include "tests/log.h"

#define UPRIO_FAMILY "syscall futex monitor"

/* It is a violation, with that message, if the thread of @sleeper does not end soon. */
#define EXPECT_END(sleeper, ...) \
	do { \
		EXPECT_SOON(!actor_pending(sleeper), __VA_ARGS__); \
		actor_join(sleeper); \
	} while (0)

#endif /* FL_UPRIO_FIXTURE_H */
