// SPDX-License-Identifier: MIT
/*
 * fl-client-server --variant V --duration NS --random 0|1 --servers N --clients N
 *	each server:	--name TEXT --priority P
 *	each client:	--name TEXT --priority P --period NS --deadline NS --offset NS
 *			--compute NS --calls N
 *	each call:	--server INDEX --time NS
 *
 * Runs a task set, and records it with the overheads and response times. Normally
 * the work is shortened to fit into the WCETs, and every response time is recorded.
 * A random set does its full work, and records only each client's worst.
 */

#include <stdlib.h>

#include "bench/args.h"
#include "bench/clock.h"
#include "bench/record.h"
#include "bench/task.h"
#include "experiments/client-server/overheads.h"

#define MAX_TASKS	64
#define MAX_TIME	(3600 * FL_S)

#define RECORD_ROW(case_name, table, columns, ...) \
	fl_record_rows(case_name, table, columns, (const int64_t[]){ __VA_ARGS__ }, 1)

static int read_priority(void)
{
	return fl_arg_number("priority", 1, RTFUTEX_PRIO_APP_MAX);
}

static struct piece read_piece(const char *option)
{
	uint64_t wcet = fl_arg_number(option, 0, MAX_TIME);

	return (struct piece){ .wcet = wcet, .work = wcet };
}

static void read_client(struct client *client, int nr_servers)
{
	client->name = fl_arg_text("name");
	client->prio = read_priority();
	client->period = fl_arg_number("period", 1, MAX_TIME);
	client->deadline = fl_arg_number("deadline", 1, MAX_TIME);
	client->offset = fl_arg_number("offset", 0, MAX_TIME);
	client->compute = read_piece("compute");
	client->nr_calls = fl_arg_number("calls", 0, nr_servers ? MAX_TASKS : 0);
	client->calls = fl_alloc(client->nr_calls, sizeof(*client->calls));
	for (int i = 0; i < client->nr_calls; i++) {
		client->calls[i].server = fl_arg_number("server", 0, nr_servers - 1);
		client->calls[i].piece = read_piece("time");
	}
}

static void read_tasks(struct system *system)
{
	system->nr_servers = fl_arg_number("servers", 0, MAX_TASKS);
	system->nr_clients = fl_arg_number("clients", 1, MAX_TASKS);
	system->servers = fl_alloc(system->nr_servers, sizeof(*system->servers));
	system->clients = fl_alloc(system->nr_clients, sizeof(*system->clients));
	for (int i = 0; i < system->nr_servers; i++) {
		system->servers[i].name = fl_arg_text("name");
		system->servers[i].prio = read_priority();
	}
	for (int i = 0; i < system->nr_clients; i++)
		read_client(&system->clients[i], system->nr_servers);
}

static void record_client(const char *set, int index, const struct client *client)
{
	uint64_t worst = 0;

	for (size_t job = 0; job < client->nr_jobs; job++)
		if (client->responses[job] > worst)
			worst = client->responses[job];
	RECORD_ROW(set, "clients",
		   "client,priority,period,deadline,offset,wcet,work,took,jobs,worst",
		   index, client->prio, client->period, client->deadline, client->offset,
		   client->compute.wcet, client->compute.work, client->compute.took,
		   client->nr_jobs, worst);
	for (const struct call *call = client->calls; call < client->calls + client->nr_calls; call++)
		RECORD_ROW(set, "calls", "client,server,wcet,work,took", index, call->server,
			   call->piece.wcet, call->piece.work, call->piece.took);
}

static void record_system(const char *set, const struct system *system,
			  const struct overheads *worst)
{
	for (int i = 0; i < system->nr_servers; i++)
		RECORD_ROW(set, "servers", "server,priority", i, system->servers[i].prio);
	for (int i = 0; i < system->nr_clients; i++)
		record_client(set, i, &system->clients[i]);
	RECORD_ROW(set, "overheads", "release,call,tick,tick_period",
		   worst->release, worst->call, worst->tick, worst->tick_period);
}

/* In whole microseconds, rounded up, since an overloaded set takes more than 2^32 ns. */
static void record_responses(const struct client *client)
{
	const struct fl_series series = {
		.case_name = client->name, .metric = "response", .unit = "ms",
		.divisor = FL_MS / FL_US,
	};
	uint32_t *samples = fl_alloc(client->nr_jobs, sizeof(*samples));

	for (size_t job = 0; job < client->nr_jobs; job++) {
		uint64_t us = (client->responses[job] + FL_US - 1) / FL_US;

		if (us > UINT32_MAX)
			fl_fail("%s fell more than an hour behind", client->name);
		samples[job] = us;
	}
	fl_record_samples(&series, samples, client->nr_jobs);
	fl_worst_record(&client->worst, &series);
	free(samples);
}

/* Tables hold numbers only, so each task's name is the case under which its index stands. */
static void record_named(const struct system *system)
{
	for (int i = 0; i < system->nr_servers; i++)
		RECORD_ROW(system->servers[i].name, "server", "number", i);
	for (int i = 0; i < system->nr_clients; i++) {
		RECORD_ROW(system->clients[i].name, "client", "number", i);
		record_responses(&system->clients[i]);
	}
}

int main(int argc, char **argv)
{
	struct overheads usual, worst;
	struct system system = { 0 };
	uint64_t duration;
	bool random;

	fl_args_init(argc, argv);
	system.variant = fl_arg_variant();
	duration = fl_arg_number("duration", 1, MAX_TIME);
	random = fl_arg_number("random", 0, 1);
	read_tasks(&system);
	fl_args_done();

	fl_lock_memory();
	fl_become(RTFUTEX_PRIO_APP_MAX, 0);
	system_settle();
	fl_work_init(&system.work, 0, false);
	measure_overheads(&system, &usual, &worst);
	if (!random)
		fit_work(&system, &usual);

	fl_become(RTFUTEX_PRIO_APP_MAX, 0);
	system.records_threads = !random;
	system_start(&system, duration);
	system_finish(&system);

	record_system(random ? "random" : "taskset", &system, &worst);
	if (!random)
		record_named(&system);
	return 0;
}
