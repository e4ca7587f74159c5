// SPDX-License-Identifier: MIT
/*
 * Times each lock and unlock, and asks the lock what kind of operation it was.
 *
 * A kernel half counts what it did for the thread, and a variant without one counts its
 * contention itself. glibc's mutexes keep a mark in their word while anybody waits, or has
 * just waited.
 */

#include <linux/futex.h>

#include "bench/clock.h"
#include "bench/task.h"
#include "workload.h"

#define GLIBC_STATE_BITS	0x3
#define GLIBC_STATE_WAITERS	2

struct timing {
	uint32_t start, end;
	int err;
};

/* One function for each variant and operation, so that only its own code lies between the readings. */
#define TIMED(operation, constant) \
	static struct timing timed_##operation##_##constant(rtf_mutex_t *mutex) \
	{ \
		struct timing timing; \
		timing.start = fl_counter(); \
		timing.err = rtf_mutex_##operation##_as(RTF_##constant, mutex); \
		timing.end = fl_counter(); \
		return timing; \
	}
#define DEFINE(number, constant, prefix, name, traits) TIMED(lock, constant) TIMED(unlock, constant)
RTF_VARIANTS(DEFINE)

static const struct {
	struct timing (*lock)(rtf_mutex_t *mutex);
	struct timing (*unlock)(rtf_mutex_t *mutex);
} timed[] = {
#define ENTRY(number, constant, prefix, name, traits) \
	[number] = { timed_lock_##constant, timed_unlock_##constant },
	RTF_VARIANTS(ENTRY)
};

static bool glibc_sees_waiters(struct workload *workload)
{
	uint32_t word = RTF_READ(*(uint32_t *)rtf_glibc_mutex(&workload->mutex));

	if (has_trait(workload, RTF_INHERITS))
		return word & FUTEX_WAITERS;
	return (word & GLIBC_STATE_BITS) == GLIBC_STATE_WAITERS;
}

static struct fl_reading measure(struct task *task, struct timing (*operation)(rtf_mutex_t *mutex))
{
	struct timing timing;

	fl_meter_arm(&task->meter);
	timing = operation(&task->workload->mutex);
	FL_MUST(timing.err);
	return fl_meter_read(&task->meter, timing.start, timing.end);
}

void lock_and_time(struct task *task)
{
	struct workload *workload = task->workload;
	uint32_t waits = rtf_thread_counts()->waits, contention = rtf_thread_contention();
	struct fl_reading reading;
	bool contended;

	if (!workload->times_locks) {
		FL_MUST(rtf_mutex_lock(&workload->mutex));
		return;
	}

	reading = measure(task, timed[workload->variant].lock);
	if (is_glibc(workload))
		contended = reading.slept && glibc_sees_waiters(workload);
	else
		contended = rtf_thread_counts()->waits != waits ||
			    rtf_thread_contention() != contention;
	fl_samples_add_reading(&task->samples[contended ? LOCK_CONTENDED : LOCK_UNCONTENDED], reading);
}

void unlock_and_time(struct task *task)
{
	struct workload *workload = task->workload;
	uint32_t wakes = rtf_thread_counts()->wakes, deferred = rtf_thread_counts()->deferred;
	uint32_t calls = rtf_thread_counts()->calls, contention = rtf_thread_contention();
	enum sample_class class = UNLOCK_UNCONTENDED;
	struct fl_reading reading;
	bool marked;

	if (!workload->times_locks) {
		FL_MUST(rtf_mutex_unlock(&workload->mutex));
		return;
	}

	marked = is_glibc(workload) && glibc_sees_waiters(workload);
	reading = measure(task, timed[workload->variant].unlock);

	if (marked || rtf_thread_counts()->wakes != wakes || rtf_thread_contention() != contention) {
		class = UNLOCK_CONTENDED;
	} else if (rtf_thread_counts()->deferred != deferred) {
		class = UNLOCK_DEFERRED;
	} else if (is_glibc(workload) && !has_trait(workload, RTF_HAS_CEILING) && reading.switched) {
		/* A waiter may have come after we looked at the word. Under a ceiling none can. */
		task->unclassified++;
		return;
	} else if (has_trait(workload, RTF_FAST_PATH)) {
		task->lowered += rtf_thread_counts()->calls != calls;
	}
	fl_samples_add_reading(&task->samples[class], reading);
}

void prepare_samples(struct task *task)
{
	static const char *const names[NR_CLASSES][2] = {
		[LOCK_UNCONTENDED] = { "uncontended", "lock" },
		[LOCK_CONTENDED] = { "contended", "lock" },
		[UNLOCK_UNCONTENDED] = { "uncontended", "unlock" },
		[UNLOCK_CONTENDED] = { "contended", "unlock" },
		[UNLOCK_DEFERRED] = { "deferred", "unlock" },
	};

	for (int class = 0; class < NR_CLASSES && task->workload->times_locks; class++)
		fl_samples_init(&task->samples[class], names[class][0], names[class][1], jobs_of(task));
}

void record_samples(struct task *task)
{
	fl_record_count("tasks", "jobs", jobs_of(task));
	fl_record_count("tasks", "late jobs", task->late);
	if (!task->workload->times_locks)
		return;

	for (int class = 0; class < NR_CLASSES; class++)
		fl_samples_record(&task->samples[class]);
	fl_record_count("uncontended", "excluded: contention unknown", task->unclassified);
	if (task->lowered)
		fl_record_count("uncontended", "unlocks with a system call", task->lowered);
}
