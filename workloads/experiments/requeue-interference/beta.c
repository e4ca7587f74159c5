// SPDX-License-Identifier: MIT

#include "beta.h"

#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/clock.h"
#include "bench/probe.h"
#include "bench/record.h"
#include "bench/task.h"

/* The paper's. */
#define HEAD_START_NS	500
/*
 * A CPU that takes turns stands still while alpha enters the kernel, so it must have got
 * past its own entry before. It is stopped at a random point of the next such stretch.
 */
#define ENTRY_NS	1500
/* Enough for alpha to fall asleep. */
#define NOTICE_NS	(20 * FL_US)
#define MOST_TRIES	100
/* Longer than beta's call. */
#define GUARD_NS	(400 * FL_US)

enum order { START, ENTER, MOVE, LEAVE };

/* In shared memory. Alpha numbers its orders, and beta says how far it has got. */
static struct {
	uint32_t given, begun, done;
	enum order order;
	uint32_t flags;
	int wanted[2], cpu;
	struct buckets buckets;
	int64_t found[2];
	/* Unless 0, beta starts at this time, and moves back only once it is 0 again. */
	uint64_t start_at;
	bool calling;
	struct beta_move move;
} *link_up;

static int orders[2];		/* a pipe on which beta sleeps between cases */
static int guard;		/* beta's timer: see begin_in_turns() */
static pid_t child;

static void relax(int cpu)
{
	fl_mark_turn(cpu);
	fl_relax();
}

/* Neither process may sleep on a futex of Linux's: it could land in a bucket under test. */
static void spin_until(const uint32_t *progress, uint32_t wanted)
{
	int cpu = sched_getcpu();

	/* Pairs with the release in advance(). */
	while (__atomic_load_n(progress, __ATOMIC_ACQUIRE) != wanted)
		relax(cpu);
	fl_mark_turn(cpu);
}

static void advance(uint32_t *progress)
{
	__atomic_fetch_add(progress, 1, __ATOMIC_RELEASE);
}

/* 0 stops it. */
static void set_guard(uint64_t due)
{
	const struct itimerspec once = { .it_value = fl_timespec(due) };

	FL_MUST(timerfd_settime(guard, TFD_TIMER_ABSTIME, &once, NULL) ? errno : 0);
}

static void move_there_and_back(struct process *self, struct fl_meter *meter, bool timing_holds)
{
	uint64_t start_at = link_up->start_at;
	uint32_t start, end;

	if (start_at)
		set_guard(start_at + GUARD_NS);
	while (start_at && fl_now() < start_at)
		relax(meter->cpu);
	fl_meter_arm(meter);
	RTF_WRITE(link_up->calling, true);
	advance(&link_up->begun);
	start = fl_counter();
	process_requeue_all(self, self->source, self->destination);
	end = fl_counter();
	RTF_WRITE(link_up->calling, false);
	/* If alpha waits for a lock, the rest of this turn is in its sample. */
	while (RTF_READ(link_up->start_at))
		relax(meter->cpu);
	if (start_at)
		set_guard(0);
	link_up->move.call = fl_meter_read(meter, start, end);
	process_requeue_all(self, self->destination, self->source);
	if (timing_holds)
		link_up->move.hold = fl_longest_hold(self->waiters.kind, meter->cpu, meter->head);
}

static _Noreturn void be_beta(struct fl_futexes kind, uint32_t threads, uint32_t seed,
			      bool timing_holds)
{
	enum order order = LEAVE;
	struct fl_meter meter;
	struct process self;
	char byte;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	close(orders[1]);
	guard = timerfd_create(CLOCK_MONOTONIC, 0);
	FL_MUST(guard < 0 ? errno : 0);
	for (;;) {
		/* Within a case it spins, to start on time. Otherwise it is out of the way. */
		if (order != ENTER && order != MOVE && read(orders[0], &byte, 1) != 1)
			_exit(0);
		spin_until(&link_up->given, link_up->done + 1);
		order = link_up->order;
		if (order == MOVE)
			move_there_and_back(&self, &meter, timing_holds);
		else
			advance(&link_up->begun);

		if (order == START) {
			process_start(&self, kind, 1, threads, seed, &link_up->buckets);
			fl_record_thread("beta");
			fl_meter_init(&meter, true);
			link_up->cpu = meter.cpu;
		} else if (order == ENTER) {
			process_enter_case(&self, link_up->flags, link_up->wanted);
			process_buckets(&self, link_up->found);
		} else if (order == LEAVE) {
			process_leave_case(&self, self.source);
		}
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

static void have_done(enum order order)
{
	give(order);
	spin_until(&link_up->done, link_up->given);
}

static void on_beta_exit(int number)
{
	(void)number;
	_exit(1);
}

void beta_start(struct process *alpha, struct fl_futexes kind, uint32_t threads, uint32_t seed,
		bool timing_holds)
{
	link_up = fl_alloc_shared(sizeof(*link_up));
	memset(&link_up->buckets, -1, sizeof(link_up->buckets));
	FL_MUST(pipe(orders) ? errno : 0);

	/* If beta fails it has given its reason, and alpha must not spin for ever. */
	signal(SIGCHLD, on_beta_exit);
	child = fork();
	FL_MUST(child < 0 ? errno : 0);
	if (!child)
		be_beta(kind, threads, seed, timing_holds);

	process_start(alpha, kind, 0, threads, seed, &link_up->buckets);
	give(START);
	while (RTF_READ(link_up->done) != link_up->given)
		fl_sleep(FL_MS);
}

void beta_stop(void)
{
	signal(SIGCHLD, SIG_DFL);
	close(orders[1]);
	waitpid(child, NULL, 0);
}

void beta_enter_case(uint32_t flags, const int buckets[2], int64_t found[2])
{
	link_up->flags = flags;
	memcpy(link_up->wanted, buckets, sizeof(link_up->wanted));
	have_done(ENTER);
	memcpy(found, link_up->found, sizeof(link_up->found));
}

void beta_leave_case(void)
{
	have_done(LEAVE);
}

struct beta_move beta_move(void)
{
	have_done(MOVE);
	return link_up->move;
}

/*
 * A timer's deadline ends an emulated CPU's turn at whatever instruction it has reached,
 * even with interrupts off. So alpha sleeps until beta is in its call. Beta then stands
 * still until alpha is done or spins on a lock. This needs alpha on the first CPU, which
 * QEMU runs first after a deadline.
 *
 * Setting the earliest of all timers ends a turn too, and alpha's interrupt sets its next
 * tick. So beta keeps a timer that is earlier. If the tick is earlier still, alpha finds
 * beta's call over, and tries again.
 */
static int begin_in_turns(unsigned int *seed)
{
	for (int tries = 1;; tries++) {
		uint64_t start_at = fl_now() + NOTICE_NS;

		link_up->start_at = start_at;
		give(MOVE);
		fl_sleep_until(start_at + ENTRY_NS + rand_r(seed) % ENTRY_NS);
		if (beta_is_calling() || tries == MOST_TRIES)
			return tries - 1;
		beta_finish_move();
	}
}

int beta_begin_move(unsigned int *seed)
{
	if (fl_takes_turns())
		return begin_in_turns(seed);
	give(MOVE);
	spin_until(&link_up->begun, link_up->given);
	for (uint64_t begun = fl_now(); fl_now() - begun < HEAD_START_NS;)
		;
	return 0;
}

bool beta_is_calling(void)
{
	return RTF_READ(link_up->calling);
}

void beta_finish_move(void)
{
	RTF_WRITE(link_up->start_at, 0);
	spin_until(&link_up->done, link_up->given);
}

int beta_cpu(void)
{
	return link_up->cpu;
}
