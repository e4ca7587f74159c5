/* SPDX-License-Identifier: MIT */
/*
 * Periodic clients that call servers through priority queues, all on CPU 0. A job
 * computes, and then makes its calls one by one. Times are in nanoseconds.
 */
#ifndef FL_CLIENT_SERVER_SYSTEM_H
#define FL_CLIENT_SERVER_SYSTEM_H

#include "bench/trace.h"
#include "bench/work.h"
#include "librtfutex/examples/picv_queue.h"

/* What the task set allows for a piece of a job, and how much busy work is done in it. */
struct piece {
	uint64_t wcet, work;
	/* The most CPU time that this work took, with the interrupts that hit it. */
	uint64_t took;
};

struct server {
	const char *name;
	int prio;

	struct system *system;
	pthread_t thread;
	pid_t tid;
	struct picv_queue requests;
};

struct call {
	int server;
	struct piece piece;

	/* One for each call, so that a client lends only to the server that it waits for. */
	struct picv_queue reply;
};

struct client {
	const char *name;
	int prio;
	uint64_t period, deadline, offset;
	struct piece compute;
	struct call *calls;
	int nr_calls;

	struct system *system;
	pthread_t thread;
	uint64_t *responses;
	struct fl_worst worst;
	size_t nr_jobs;
};

struct system {
	enum rtf_variant variant;
	struct fl_work work;
	struct server *servers;
	struct client *clients;
	int nr_servers, nr_clients;
	/* Whether each thread's settings go into the manifest. */
	bool records_threads;

	uint64_t start;
	pthread_barrier_t ready, finished;
};

/* Sleep while the kernel tidies up after threads that ended, which is no cost of a job. */
void system_settle(void);

/* Each client releases jobs for @duration, from system->start on. That is just ahead. */
void system_start(struct system *system, uint64_t duration);

/* Wait for the last job, and end the threads. */
void system_finish(struct system *system);

#endif /* FL_CLIENT_SERVER_SYSTEM_H */
