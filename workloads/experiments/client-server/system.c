// SPDX-License-Identifier: MIT

#include "experiments/client-server/system.h"

#include <unistd.h>

#include "bench/clock.h"
#include "bench/task.h"

/* Between the two waits, the main thread declares the helpers and fixes the start. */
static void get_ready(struct system *system, const char *name)
{
	if (system->variant == RTF_PICV)
		FL_MUST(rtf_thread_register());
	if (system->records_threads)
		fl_record_thread(name);
	pthread_barrier_wait(&system->ready);
	pthread_barrier_wait(&system->ready);
}

/* The thread's clock stops while others run, so no preemption or inversion hides in "took". */
static void do_piece(struct fl_work *work, struct piece *piece)
{
	uint64_t start = fl_clock_ns(CLOCK_THREAD_CPUTIME_ID), took;

	fl_work_for(work, piece->work);
	took = fl_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start;
	if (took > piece->took)
		piece->took = took;
}

static void *serve(void *arg)
{
	struct server *server = arg;
	struct fl_work work = server->system->work;

	server->tid = gettid();
	get_ready(server->system, server->name);
	for (;;) {
		struct call *call;
		void *item;

		FL_MUST(picv_queue_pop(&server->requests, &item));
		call = item;
		if (!call)
			return NULL;
		do_piece(&work, &call->piece);
		FL_MUST(picv_queue_push(&call->reply, NULL, 0));
	}
}

static void make_call(struct client *client, struct call *call)
{
	struct server *server = &client->system->servers[call->server];
	void *result;

	FL_MUST(picv_queue_push(&server->requests, call, client->prio));
	FL_MUST(picv_queue_pop(&call->reply, &result));
}

static void *release_jobs(void *arg)
{
	struct client *client = arg;
	struct system *system = client->system;
	struct fl_work work = system->work;

	get_ready(system, client->name);
	for (size_t job = 0; job < client->nr_jobs; job++) {
		uint64_t release = system->start + client->offset + job * client->period;

		fl_sleep_until(release);
		do_piece(&work, &client->compute);
		for (int i = 0; i < client->nr_calls; i++)
			make_call(client, &client->calls[i]);
		client->responses[job] = fl_now() - release;
		fl_worst_add(&client->worst, (client->responses[job] + FL_US - 1) / FL_US,
			     (struct fl_window){ release, release + client->responses[job] });
	}
	/* Exiting takes long enough to delay the others' last jobs. */
	pthread_barrier_wait(&system->finished);
	return NULL;
}

static void start_server(struct system *system, struct server *server)
{
	server->system = system;
	/* A client has one request out at most, so the queue is never full. */
	FL_MUST(picv_queue_init(&server->requests, system->variant, system->nr_clients + 1));
	server->thread = fl_spawn(server->prio, 0, serve, server);
}

static void start_client(struct system *system, struct client *client, uint64_t duration)
{
	client->system = system;
	if (duration > client->offset)
		client->nr_jobs = (duration - client->offset - 1) / client->period + 1;
	client->responses = fl_alloc(client->nr_jobs, sizeof(*client->responses));
	for (int i = 0; i < client->nr_calls; i++)
		FL_MUST(picv_queue_init(&client->calls[i].reply, system->variant, 1));
	client->thread = fl_spawn(client->prio, 0, release_jobs, client);
}

static void declare_helpers(struct system *system, struct client *client)
{
	for (struct call *call = client->calls; call < client->calls + client->nr_calls; call++)
		FL_MUST(picv_queue_add_producer(&call->reply, system->servers[call->server].tid));
}

void system_settle(void)
{
	fl_sleep(60 * FL_MS);
}

void system_start(struct system *system, uint64_t duration)
{
	int threads = system->nr_servers + system->nr_clients;

	pthread_barrier_init(&system->ready, NULL, threads + 1);
	pthread_barrier_init(&system->finished, NULL, system->nr_clients + 1);
	for (int i = 0; i < system->nr_servers; i++)
		start_server(system, &system->servers[i]);
	for (int i = 0; i < system->nr_clients; i++)
		start_client(system, &system->clients[i], duration);

	pthread_barrier_wait(&system->ready);
	for (int i = 0; i < system->nr_clients && system->variant == RTF_PICV; i++)
		declare_helpers(system, &system->clients[i]);
	system_settle();
	system->start = fl_now() + (threads + 4) * 500 * FL_US;
	pthread_barrier_wait(&system->ready);
}

void system_finish(struct system *system)
{
	pthread_barrier_wait(&system->finished);
	for (int i = 0; i < system->nr_clients; i++)
		pthread_join(system->clients[i].thread, NULL);
	for (int i = 0; i < system->nr_servers; i++) {
		FL_MUST(picv_queue_push(&system->servers[i].requests, NULL, 0));
		pthread_join(system->servers[i].thread, NULL);
	}
}
