/* SPDX-License-Identifier: MIT */
/*
 * Real-time threads and locked memory. Every setting is read back, and one that
 * did not take effect ends the job. CPUs are counted among those that the
 * process was allowed at its start, so 0 is always the first usable one.
 */
#ifndef FL_TASK_H
#define FL_TASK_H

#include <pthread.h>
#include <rtfutex.h>
#include <stddef.h>

#define FL_ANY_CPU (-1)

/* End the job unless @call, which returns an error number, succeeds. */
#define FL_MUST(call) fl_must((call), #call, __FILE__, __LINE__)
void fl_must(int err, const char *call, const char *file, int line);

int fl_cpus(void);

/* End the job as unsupported if there are fewer than @cpus, or the kernel lacks @variant. */
void fl_need_cpus(int cpus);
void fl_need_variant(enum rtf_variant variant);

/* Make the calling thread SCHED_FIFO at @prio, or SCHED_OTHER for 0, and pin it. */
void fl_become(int prio, int cpu);

/* Start a thread with a small stack. It has @prio and @cpu from its first instruction. */
pthread_t fl_spawn(int prio, int cpu, void *(*run)(void *), void *arg);

/* Record the calling thread's policy, priority and CPUs as the fact "thread NAME". */
void fl_record_thread(const char *name);

/* Lock all present and future memory, and record that. At exit() it records the futex hash too. */
void fl_lock_memory(void);

/* Zeroed memory that is already faulted in. fl_alloc_shared() survives fork() as shared. */
void *fl_alloc(size_t count, size_t size);
void *fl_alloc_shared(size_t size);

#endif /* FL_TASK_H */
