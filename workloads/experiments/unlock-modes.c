// SPDX-License-Identifier: MIT
/*
 * fl-unlock-modes --variant NAME --case NAME --mode serialized|parallel|auto
 *                 --prio N --cpus N --threads N --grants N
 *
 * Threads of equal priority loop over one fulock until it has been granted so many
 * times. Now and then the owner sleeps inside its section, as it would for a page
 * fault. The others then queue up, and the unlock mode decides what becomes of that.
 */

#include <string.h>

#include "bench/args.h"
#include "bench/clock.h"
#include "bench/record.h"
#include "bench/task.h"
#include "bench/trace.h"
#include "bench/work.h"

#define MAX_THREADS	64
#define CONTROL_PRIO	90
#define SECTION		(1 * FL_US)
#define OUTSIDE		(1 * FL_US)
#define STALL		(50 * FL_US)
#define STALL_EVERY	500

static rtf_mutex_t mutex;
static uint32_t wanted;

/* Under the mutex. */
static uint32_t grants;
static uint64_t began, ended;
static uint32_t *waits, *overtaken;
static struct fl_worst worst;

struct share {
	int64_t grants, sleeps;
};

/* A thread's last grant only ends it, but its wait counts: it may have starved until then. */
static bool take_turn(struct fl_work *work, struct share *share)
{
	uint32_t seen = RTF_READ(grants), mine;
	uint64_t asked = fl_now(), now, wait;

	FL_MUST(rtf_mutex_lock(&mutex));
	now = fl_now();
	mine = grants;
	wait = now - (asked > began ? asked : began);
	waits[mine] = wait < UINT32_MAX ? wait : UINT32_MAX;
	fl_worst_add(&worst, waits[mine], (struct fl_window){ now - wait, now });
	overtaken[mine] = mine - seen;
	RTF_WRITE(grants, mine + 1);

	if (mine == wanted)
		ended = now;
	if (mine < wanted) {
		share->grants++;
		fl_work_for(work, SECTION);
		if (mine % STALL_EVERY == STALL_EVERY - 1)
			fl_sleep(STALL);
	}
	FL_MUST(rtf_mutex_unlock(&mutex));
	return mine < wanted;
}

static void *contend(void *result)
{
	struct share share = { 0 };
	struct fl_work work;

	FL_MUST(rtf_mutex_open(&mutex));
	fl_work_init(&work, 0, false);
	while (take_turn(&work, &share))
		fl_work_for(&work, OUTSIDE);

	share.sleeps = rtf_thread_counts()->waits;
	*(struct share *)result = share;
	return NULL;
}

static uint32_t parse_mode(const char *name)
{
	if (!strcmp(name, "serialized"))
		return RTF_FULOCK_SERIALIZED;
	if (!strcmp(name, "parallel"))
		return RTF_FULOCK_PARALLEL;
	if (strcmp(name, "auto"))
		fl_fail("--mode is serialized, parallel or auto, not \"%s\"", name);
	return RTF_FULOCK_AUTO;
}

static void wait_for_waiters(unsigned int count)
{
	struct rtfutex_fulock_state state;

	do {
		fl_sleep(FL_MS);
		FL_MUST(rtf_fulock_query(&mutex, &state));
	} while (state.waiters < count);
}

static void record(const char *name, const struct share *shares, unsigned int threads)
{
	const struct fl_series wait = { .case_name = name, .metric = "wait", .unit = "ns" };
	const struct fl_series passed = { .case_name = name, .metric = "overtaken", .unit = "grants" };

	fl_record_samples(&wait, waits, grants);
	fl_worst_record(&worst, &wait);
	fl_record_samples(&passed, overtaken, grants);
	fl_record_rows(name, "shares", "grants,sleeps", &shares->grants, threads);
	fl_record_count(name, "elapsed ns", ended - began);
}

int main(int argc, char **argv)
{
	static struct share shares[MAX_THREADS];
	struct rtf_mutex_attr attr = { 0 };
	unsigned int prio, cpus, threads;
	pthread_t ids[MAX_THREADS];
	const char *name;

	fl_args_init(argc, argv);
	attr.variant = fl_arg_variant();
	attr.mode = parse_mode(fl_arg_text("mode"));
	name = fl_arg_text("case");
	prio = fl_arg_number("prio", 0, CONTROL_PRIO - 1);
	cpus = fl_arg_number("cpus", 1, MAX_THREADS);
	threads = fl_arg_number("threads", 2, MAX_THREADS);
	wanted = fl_arg_number("grants", 1, 100000000);
	fl_args_done();

	fl_need_cpus(cpus);
	fl_lock_memory();
	fl_become(CONTROL_PRIO, 0);
	waits = fl_alloc(wanted + threads, sizeof(*waits));
	overtaken = fl_alloc(wanted + threads, sizeof(*overtaken));
	FL_MUST(rtf_mutex_init(&mutex, &attr));

	/* All start from the queue. They join it one by one, each having timed its work alone. */
	FL_MUST(rtf_mutex_lock(&mutex));
	for (unsigned int i = 0; i < threads; i++) {
		ids[i] = fl_spawn(prio, i % cpus, contend, &shares[i]);
		wait_for_waiters(i + 1);
	}
	began = fl_now();
	FL_MUST(rtf_mutex_unlock(&mutex));

	for (unsigned int i = 0; i < threads; i++)
		pthread_join(ids[i], NULL);
	record(name, shares, threads);
	return 0;
}
