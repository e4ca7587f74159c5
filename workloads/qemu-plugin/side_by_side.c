// SPDX-License-Identifier: MIT
/*
 * Makes time pass as if counting CPUs ran side by side.
 *
 * QEMU adds up all CPUs' instructions in one clock. This takes the place of its loop
 * over the CPUs, and of that clock. Each CPU has its own time, which its own instructions
 * advance, and which it takes from its waker when it leaves idle. The CPU that is furthest
 * behind runs next, until it is one step ahead of the next such CPU or at a timer.
 *
 * Linux needs a clock that never goes back from one CPU to another. So a reading is the
 * reader's own time or the latest reading, whichever is later. That is at most a step too
 * late, and steps are short for a while after each reading.
 *
 * No decision depends on when QEMU makes a CPU leave its code, which the host's timing
 * can cause. So a boot is repeatable.
 *
 * All this runs in the CPUs' one thread. Other threads only read `latest`, or raise
 * interrupts under QEMU's lock, which is held here except while a CPU executes.
 */

#include "side_by_side.h"

#include <semaphore.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "internals.h"
#include "qemu.h"

#define MOST_CPUS	256
#define NEVER		INT64_MAX
#define NS_PER_S	1000000000
#define PATIENCE_NS	10000000

/* In instructions. */
#define LONG_STEP	1024
#define SHORT_STEP	64
#define SHORT_FOR	4096

static struct cpu {
	struct vcpu *vcpu;
	int64_t time;
	bool busy;
} cpus[MOST_CPUS], *cpus_end = cpus;

static __thread bool in_cpu_thread;
/* The CPU that executes, and QEMU's count of instructions when its time was last advanced. */
static struct cpu *running;
static int64_t counted;
/* Where its turn ends. */
static int64_t turn_end;
/* What the clock tells QEMU while no CPU executes. */
static int64_t told;
static int64_t latest, short_until;
static sem_t main_loop_ran;
static int64_t long_step, short_step, short_for;

static int64_t earlier(int64_t a, int64_t b)
{
	return a < b ? a : b;
}

static int64_t later(int64_t a, int64_t b)
{
	return a > b ? a : b;
}

static int64_t advance(struct cpu *cpu)
{
	int64_t count = qemu.instructions();

	cpu->time += qemu.to_ns(count - counted);
	counted = count;
	return cpu->time;
}

static int64_t publish(int64_t time)
{
	__atomic_store_n(&latest, later(latest, time), __ATOMIC_RELAXED);
	return latest;
}

static void end_turn(void)
{
	turn_end = 0;
	qemu.leave(running->vcpu);
}

static bool has_company(const struct cpu *cpu)
{
	for (const struct cpu *other = cpus; other < cpus_end; other++)
		if (other != cpu && other->busy)
			return true;
	return false;
}

static int64_t read_clock(void)
{
	if (!in_cpu_thread)
		return __atomic_load_n(&latest, __ATOMIC_RELAXED);
	if (!running)
		return told;
	if (advance(running) >= short_until && has_company(running))
		end_turn();
	short_until = later(short_until, running->time + short_for);
	return publish(running->time);
}

static void raise_interrupt(struct vcpu *vcpu, int mask)
{
	qemu.interrupt(vcpu, mask);
	if (in_cpu_thread && running && running->vcpu != vcpu)
		end_turn();
}

/* Returns the busy CPU that is furthest behind. One that has left idle did so @now. */
static struct cpu *survey(int64_t now)
{
	struct cpu *last = NULL;

	for (struct cpu *cpu = cpus; cpu < cpus_end; cpu++) {
		bool was_busy = cpu->busy;

		if (!qemu.has_no_requests(cpu->vcpu) || !qemu.can_run(cpu->vcpu))
			qemu.serve_requests(cpu->vcpu);
		cpu->busy = qemu.can_run(cpu->vcpu) && !qemu.is_idle(cpu->vcpu);
		if (cpu->busy && !was_busy) {
			cpu->time = later(cpu->time, now);
			turn_end = 0;
		}
		if (cpu->busy && (!last || cpu->time < last->time))
			last = cpu;
	}
	return last;
}

static int64_t next_timer(void)
{
	int64_t left;

	told = 0;
	left = qemu.until_next_timer(VIRTUAL_CLOCK, ALL_TIMERS);
	told = latest;
	return left < 0 ? NEVER : left;
}

static int64_t end_of_step(const struct cpu *cpu)
{
	int64_t next = NEVER;

	for (const struct cpu *other = cpus; other < cpus_end; other++)
		if (other != cpu && other->busy)
			next = earlier(next, other->time);
	return next == NEVER ? NEVER : next + (cpu->time < short_until ? short_step : long_step);
}

static void execute(struct cpu *cpu, int64_t timer)
{
	int64_t span = earlier(earlier(turn_end, timer) - cpu->time, INT32_MAX);

	qemu.unlock();
	/* QEMU grants what is left until the next timer, so this clock sets the budget. */
	told = timer - span;
	qemu.give_budget(cpu->vcpu, INT32_MAX);
	running = cpu;
	qemu.execute(cpu->vcpu);
	running = NULL;
	qemu.settle_budget(cpu->vcpu);
	advance(cpu);
	told = latest;
	qemu.lock(__FILE__, __LINE__);
}

static void post(void *semaphore)
{
	sem_post(semaphore);
}

/*
 * Before idle time is skipped, devices get to finish what they were asked for. It gives up
 * after a while, since a main loop that has ended waits for the CPUs to say that they have stopped.
 */
static bool main_loop_has_run(void)
{
	static bool asked;
	struct timespec until;

	if (!asked)
		qemu.call_from(qemu.main_loop(), post, &main_loop_ran, "futexlab");
	clock_gettime(CLOCK_MONOTONIC, &until);
	until.tv_nsec += PATIENCE_NS;
	until.tv_sec += until.tv_nsec / NS_PER_S;
	until.tv_nsec %= NS_PER_S;
	qemu.unlock();
	asked = sem_clockwait(&main_loop_ran, CLOCK_MONOTONIC, &until);
	qemu.lock(__FILE__, __LINE__);
	return !asked;
}

static void give_up(const char *why)
{
	fprintf(stderr, "futexlab-plugin: cannot run the CPUs side by side: %s\n", why);
	_exit(1);
}

static void take_over(void)
{
	while (cpus_end < cpus + MOST_CPUS && (cpus_end->vcpu = qemu.get_cpu(cpus_end - cpus)))
		cpus_end++;
	if (qemu.get_cpu(MOST_CPUS))
		give_up("there are too many");
	long_step = qemu.to_ns(LONG_STEP);
	short_step = qemu.to_ns(SHORT_STEP);
	short_for = qemu.to_ns(SHORT_FOR);
	counted = qemu.instructions();
	told = publish(qemu.shared_clock());
	sem_init(&main_loop_ran, 0, 0);
	in_cpu_thread = true;
	if (!replace_operation(qemu.shared_clock, read_clock) ||
	    !replace_operation(qemu.interrupt, raise_interrupt))
		give_up("QEMU does not count instructions");
}

/* A request to a CPU that never ends. */
static void loop(struct vcpu *first __attribute__((unused)), void *data __attribute__((unused)))
{
	struct cpu *cpu = NULL;
	bool devices_done = false;
	int64_t now;

	take_over();
	for (now = latest;;) {
		struct cpu *last = survey(now);
		int64_t timer = next_timer();

		if (!last && (!devices_done || timer == NEVER)) {
			devices_done = main_loop_has_run();
			continue;
		}
		devices_done = false;
		if (!last || last->time >= timer) {
			now = timer;
			told = publish(now);
			qemu.run_timers(VIRTUAL_CLOCK);
			cpu = NULL;
			continue;
		}
		if (!cpu || !cpu->busy || cpu->time >= earlier(turn_end, timer)) {
			cpu = last;
			turn_end = end_of_step(cpu);
		}
		execute(cpu, timer);
		now = cpu->time;
	}
}

static void on_first_block(uint64_t plugin __attribute__((unused)),
			   struct block *block __attribute__((unused)))
{
	if (qemu.request)
		return;
	if (!find_internals())
		give_up("it needs QEMU 7.2 or 10.0, built with modules");
	qemu.request(qemu.get_cpu(0), loop, NULL);
}

void run_side_by_side(uint64_t plugin)
{
	qemu_plugin_register_vcpu_tb_trans_cb(plugin, on_first_block);
}
