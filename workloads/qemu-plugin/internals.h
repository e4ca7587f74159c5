/* SPDX-License-Identifier: MIT */
/*
 * Functions of QEMU that are no part of its plugin interface. A QEMU with modules, such
 * as Debian's, exports them. They are found by name, and no structure's layout is assumed.
 */
#ifndef FL_INTERNALS_H
#define FL_INTERNALS_H

#include <stdbool.h>
#include <stdint.h>

#define VIRTUAL_CLOCK	1
#define ALL_TIMERS	(-1)

struct vcpu;

extern struct internals {
	struct vcpu *(*get_cpu)(int index);
	bool (*can_run)(struct vcpu *);
	bool (*is_idle)(struct vcpu *);
	bool (*has_no_requests)(struct vcpu *);
	void (*serve_requests)(struct vcpu *);
	void (*request)(struct vcpu *, void (*work)(struct vcpu *, void *), void *);

	/* The budget reaches to the next timer. QEMU 7.2 has no second argument. */
	void (*give_budget)(struct vcpu *, int64_t most);
	int (*execute)(struct vcpu *);
	void (*settle_budget)(struct vcpu *);
	void (*leave)(struct vcpu *);
	void (*interrupt)(struct vcpu *, int mask);

	int64_t (*shared_clock)(void);
	int64_t (*instructions)(void);
	int64_t (*to_ns)(int64_t instructions);
	int64_t (*until_next_timer)(int clock, int which);
	bool (*run_timers)(int clock);

	void (*lock)(const char *file, int line);
	void (*unlock)(void);
	void *(*main_loop)(void);
	void (*call_from)(void *loop, void (*call)(void *), void *, const char *name);
} qemu;

/* Fills in `qemu`, or says what is missing. It needs a machine whose CPUs count instructions. */
bool find_internals(void);

/* Where the accelerator's table of operations has @theirs, puts @ours. False if nowhere. */
bool replace_operation(void *theirs, void *ours);

#endif /* FL_INTERNALS_H */
