/* SPDX-License-Identifier: MIT */
/*
 * On-board checks. Each runs in a process of its own, with a time limit, at
 * CHECK_PRIO on CPU 0:
 *
 *	CHECK(bounded_inversion, .traits = RTF_BOUNDED, .controls = "glibc-normal")
 *	{
 *		EXPECT(..., "what went wrong");
 *	}
 *
 * The body sees the variant as `variant`. Use EXPECT for the property under test
 * and FL_MUST for set-up: a control must fail an EXPECT, and nothing else counts.
 */
#ifndef FL_CHECK_H
#define FL_CHECK_H

#include <rtfutex.h>
#include <sys/types.h>

#include "bench/clock.h"
#include "bench/record.h"
#include "bench/task.h"

#define CHECK_PRIO 90

struct check {
	const char *name;
	void (*run)(enum rtf_variant variant);
	/* It applies to the variants with all of @traits and none of @without... */
	unsigned int traits, without;
	/* ...and, if this is set, only to these. Names are separated by spaces. */
	const char *variants;
	/* Variants on which it must fail. "none" runs it with RTF_NO_VARIANT. */
	const char *controls;
	int cpus;
	/* Too slow or too intrusive to run before every measurement. */
	bool extended;
};

#define CHECK(ident, ...) \
	static void check_##ident(enum rtf_variant variant); \
	static const struct check spec_##ident = { \
		.name = #ident, .run = check_##ident, __VA_ARGS__ \
	}; \
	static const struct check *const entry_##ident \
		__attribute__((used, section("fl_checks"))) = &spec_##ident; \
	static void check_##ident(enum rtf_variant variant __attribute__((unused)))

/* These end the whole check, from any of its threads or child processes. */
_Noreturn void check_violated(const char *format, ...) __attribute__((format(printf, 1, 2)));
_Noreturn void check_skip(const char *reason);

#define EXPECT(condition, ...) \
	do { \
		if (!(condition)) \
			check_violated(__VA_ARGS__); \
	} while (0)

/* @call returns an error number, which must be @expected. */
#define EXPECT_ERROR(expected, call) check_error((expected), (call), #call)
void check_error(int expected, int got, const char *call);

/* How long to wait for something that should happen at once, before calling it stuck. */
uint64_t check_timeout(void);

/* Poll, ever more slowly, until @condition holds. It is a violation if it never does. */
#define EXPECT_SOON(condition, ...) \
	do { \
		uint64_t since_ = fl_now(); \
		while (!(condition)) { \
			EXPECT(fl_now() - since_ < check_timeout(), __VA_ARGS__); \
			fl_sleep(100 * FL_US + (fl_now() - since_) / 16); \
		} \
	} while (0)

/* A fork() whose child dies with the thread that made it. */
pid_t check_fork(void);

/* What the kernel says of a thread in any process: sleeping, and its effective FIFO priority. */
bool check_asleep(pid_t tid);
int check_effective_prio(pid_t tid);

/* Go on as nobody, who may be unable to open the device. It skips the check unless this is root. */
void check_give_up_root(void);

/* A mutex in shared memory. @ceiling is passed on only if the variant needs one. */
rtf_mutex_t *check_mutex(enum rtf_variant variant, uint32_t flags, int ceiling);

#endif /* FL_CHECK_H */
