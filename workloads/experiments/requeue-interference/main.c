// SPDX-License-Identifier: MIT
/*
 * fl-requeue-interference --variant NAME --metric requeue|hold --threads N --every N
 *
 * Process alpha moves its waiters from one futex to another, one at a time. Before
 * each --every'th move, process beta, on another CPU, moves all of its own there
 * and back. "requeue" is the cost of each of alpha's moves. "hold" is beta's longest
 * hold of a kernel lock, measured apart because timing it would add to the former.
 */

#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/args.h"
#include "bench/clock.h"
#include "bench/probe.h"
#include "bench/samples.h"
#include "bench/task.h"
#include "process.h"

#define HEAD_START_NS 500

struct test_case {
	const char *name;
	/* The hash buckets of each process's source and destination. */
	int alpha[2], beta[2];
	bool ours_only, alone;
	uint32_t flags;
};

static const struct test_case cases[] = {
	{ "pattern-a", { 0, 0 }, { 0, 0 }, .flags = 0 },
	{ "pattern-b", { 0, 0 }, { 1, 1 }, .flags = 0 },
	{ "pattern-c", { 0, 1 }, { 1, 0 }, .flags = 0 },
	{ "pattern-d", { 0, 1 }, { 2, 3 }, .flags = 0 },
	{ "private-alone", { 0, 1 }, { 2, 3 }, .ours_only = true, .alone = true },
	{ "private-beside", { 0, 1 }, { 2, 3 }, .ours_only = true },
	{ "shared-alone", { 0, 1 }, { 2, 3 }, .ours_only = true, .alone = true,
	  .flags = RTF_SHARED },
	{ "shared-beside", { 0, 1 }, { 2, 3 }, .ours_only = true, .flags = RTF_SHARED },
};

enum order { START, ENTER, MOVE, LEAVE };

/* In shared memory. Alpha numbers its orders, and beta says how far it has got. */
static struct {
	uint32_t given, begun, done;
	enum order order;
	const struct test_case *test;
	long buckets[BUCKETS];
	int64_t beta_buckets[2];
	struct fl_reading hold;
} *link_up;

static struct fl_futexes kind;
static uint32_t threads, every;
static bool timing_holds;
static int orders[2];		/* a pipe on which beta sleeps between cases */

/* Neither process may sleep on a futex of Linux's: it could land in a bucket under test. */
static void spin_until(const uint32_t *progress, uint32_t wanted)
{
	int cpu = sched_getcpu();

	/* Pairs with the release in advance(). */
	while (__atomic_load_n(progress, __ATOMIC_ACQUIRE) != wanted) {
		fl_mark_turn(cpu);
		fl_relax();
	}
	fl_mark_turn(cpu);
}

static void advance(uint32_t *progress)
{
	__atomic_fetch_add(progress, 1, __ATOMIC_RELEASE);
}

static void move_there_and_back(struct process *beta)
{
	int cpu = sched_getcpu();
	uint32_t since = fl_probe_head(cpu);

	advance(&link_up->begun);
	process_requeue_all(beta, beta->source, beta->destination);
	process_requeue_all(beta, beta->destination, beta->source);
	if (timing_holds)
		link_up->hold = fl_longest_hold(kind, cpu, since);
}

static void obey(struct process *beta, enum order order, const struct test_case *test)
{
	if (order == MOVE) {
		move_there_and_back(beta);
		return;
	}
	advance(&link_up->begun);
	if (order == START) {
		process_start(beta, kind, 1, threads, link_up->buckets);
		fl_record_thread("beta");
	} else if (order == ENTER) {
		process_enter_case(beta, test->flags, test->beta[0], test->beta[1]);
		link_up->beta_buckets[0] = bucket_of(beta->source);
		link_up->beta_buckets[1] = bucket_of(beta->destination);
	} else if (order == LEAVE) {
		process_leave_case(beta, beta->source);
	}
}

static _Noreturn void be_beta(void)
{
	struct process beta;
	enum order order = LEAVE;
	char byte;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	close(orders[1]);
	for (;;) {
		/* Within a case it spins, to start on time. Otherwise it is out of the way. */
		if (order != ENTER && order != MOVE && read(orders[0], &byte, 1) != 1)
			_exit(0);
		spin_until(&link_up->given, link_up->done + 1);
		order = link_up->order;
		obey(&beta, order, link_up->test);
		advance(&link_up->done);
	}
}

static void give(enum order order)
{
	link_up->order = order;
	advance(&link_up->given);
	if (order == START || order == ENTER)
		FL_MUST(write(orders[1], "", 1) == 1 ? 0 : errno);
}

static void await_beta(void)
{
	spin_until(&link_up->done, link_up->given);
}

/* CPUs that take turns cannot overlap, so there beta's move comes wholly before alpha's. */
static void start_beta_moving(void)
{
	uint64_t begun;

	give(MOVE);
	if (fl_takes_turns()) {
		await_beta();
		return;
	}
	spin_until(&link_up->begun, link_up->given);
	for (begun = fl_now(); fl_now() - begun < HEAD_START_NS;)
		;
}

static struct fl_reading move_one(struct process *alpha, struct fl_meter *meter)
{
	uint32_t start, end;
	long moved;

	fl_meter_arm(meter);
	start = fl_counter();
	moved = fl_futex_requeue(alpha->waiters.kind, alpha->source, alpha->destination, FL_ONE);
	end = fl_counter();
	fl_expect_taken(moved, 1);
	return fl_meter_read(meter, start, end);
}

/* Records the samples, and those that count again as rows, beside their index. */
static void measure(struct process *alpha, struct fl_meter *meter, const struct test_case *test)
{
	const char *metric = timing_holds ? "hold" : "requeue";
	int64_t (*rows)[2] = fl_alloc(threads, sizeof(*rows));
	struct fl_samples samples;

	fl_samples_init(&samples, test->name, metric, threads);
	for (uint32_t index = 0; index < threads; index++) {
		bool beside = !test->alone && index % every == 0;
		struct fl_reading reading;

		if (beside)
			start_beta_moving();
		reading = move_one(alpha, meter);
		await_beta();
		if (timing_holds && !beside)
			continue;
		if (timing_holds)
			reading = link_up->hold;
		rows[samples.kept][0] = index + 1;
		rows[samples.kept][1] = reading.cost;
		fl_samples_add_reading(&samples, reading);
	}
	fl_record_rows(test->name, metric, "index,cost", *rows, samples.kept);
	fl_samples_record(&samples);
	free(rows);
}

static void record_buckets(const struct process *alpha, const struct test_case *test)
{
	const int64_t found[] = {
		bucket_of(alpha->source), bucket_of(alpha->destination),
		link_up->beta_buckets[0], link_up->beta_buckets[1],
	};

	fl_record_rows(test->name, "buckets",
		       "alpha_source,alpha_destination,beta_source,beta_destination", found, 1);
}

/* Beta enters first, which puts its waiters ahead of alpha's in a common bucket. */
static void run_case(struct process *alpha, struct fl_meter *meter, const struct test_case *test)
{
	link_up->test = test;
	if (!test->alone) {
		give(ENTER);
		await_beta();
	}
	process_enter_case(alpha, test->flags, test->alpha[0], test->alpha[1]);
	measure(alpha, meter, test);
	if (!test->ours_only)
		record_buckets(alpha, test);
	process_leave_case(alpha, alpha->destination);
	if (!test->alone) {
		give(LEAVE);
		await_beta();
	}
}

static void on_beta_exit(int number)
{
	(void)number;
	_exit(1);
}

static void parse(int argc, char **argv)
{
	const char *metric;

	fl_args_init(argc, argv);
	kind = fl_arg_futexes();
	metric = fl_arg_text("metric");
	timing_holds = !strcmp(metric, "hold");
	if (!timing_holds && strcmp(metric, "requeue"))
		fl_fail("--metric must be requeue or hold");
	threads = fl_arg_number("threads", 1, FL_POOL_MAX);
	every = fl_arg_number("every", 1, FL_POOL_MAX);
	fl_args_done();
}

int main(int argc, char **argv)
{
	struct process alpha;
	struct fl_meter meter;
	pid_t beta;

	parse(argc, argv);
	fl_need_cpus(2);
	fl_probe_start(RTFUTEX_PROBE_SWITCHES | (timing_holds ? RTFUTEX_PROBE_SPANS : 0),
		       4 * threads + 256);
	link_up = fl_alloc_shared(sizeof(*link_up));
	memset(link_up->buckets, -1, sizeof(link_up->buckets));
	FL_MUST(pipe(orders) ? errno : 0);

	/* If beta fails it has given its reason, and alpha must not spin for ever. */
	signal(SIGCHLD, on_beta_exit);
	beta = fork();
	FL_MUST(beta < 0 ? errno : 0);
	if (!beta)
		be_beta();

	process_start(&alpha, kind, 0, threads, link_up->buckets);
	fl_record_thread("alpha");
	fl_meter_init(&meter, true);
	fl_record_probe_cost();
	give(START);
	while (RTF_READ(link_up->done) != link_up->given)
		fl_sleep(FL_MS);

	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++)
		if (!(cases[i].ours_only && kind.stock) && !(cases[i].alone && timing_holds))
			run_case(&alpha, &meter, &cases[i]);

	signal(SIGCHLD, SIG_DFL);
	close(orders[1]);
	waitpid(beta, NULL, 0);
	return 0;
}
