// SPDX-License-Identifier: MIT
/* The measuring equipment itself. It needs no variant, so it is filed under the plainest. */

#include <sched.h>
#include <unistd.h>

#include "bench/meter.h"
#include "bench/probe.h"
#include "bench/work.h"
#include "tests/check.h"

#define EQUIPMENT .variants = "glibc-normal", .extended = true
#define NAP (5 * FL_MS)
#define TWO_TICKS (8 * FL_MS)

static void start_meter(struct fl_meter *meter)
{
	if (!fl_takes_turns())
		check_skip("needs a board that counts instructions");
	fl_probe_start(RTFUTEX_PROBE_SWITCHES, 1024);
	fl_meter_init(meter, true);
}

static struct fl_reading measure(struct fl_meter *meter, void (*operation)(void))
{
	uint32_t start;

	fl_meter_arm(meter);
	start = fl_counter();
	operation();
	return fl_meter_read(meter, start, fl_counter());
}

static void nap(void)
{
	fl_sleep(NAP);
}

static volatile bool busy;

static void *keep_busy(void *unused)
{
	struct fl_work work;

	fl_work_init(&work, 0, true);
	for (busy = true; busy;)
		fl_work_for(&work, 100 * FL_US);
	return unused;
}

/* Lockdep and KASAN, which the debug flavour has together, multiply what a sleep executes. */
static uint64_t most_for_a_nap(void)
{
	return access("/proc/lockdep_stats", F_OK) ? 50 * FL_US : NAP / 10;
}

CHECK(meter_takes_out_suspended_time, EQUIPMENT)
{
	struct fl_reading reading;
	struct fl_meter meter;

	start_meter(&meter);
	/* Somebody else has the CPU meanwhile. */
	fl_spawn(10, 0, keep_busy, NULL);
	reading = measure(&meter, nap);

	EXPECT(reading.switched && reading.slept && !reading.lost, "a sleep went unnoticed");
	EXPECT(reading.cost > 100 && reading.cost < most_for_a_nap(), "a sleep cost %u",
	       reading.cost);
}

static uint16_t own_mark(void)
{
	return RTF_READ(fl_probe->marks.of_cpu[sched_getcpu()]);
}

static volatile uint16_t mark_at_wake_up;
static volatile bool woke_up;

static void *keep_marking(void *unused)
{
	for (int cpu = sched_getcpu();;) {
		fl_mark_turn(cpu);
		if (woke_up) {
			woke_up = false;
			EXPECT((int16_t)(own_mark() - mark_at_wake_up) > 0, "a turn mark went back");
		}
	}
	return unused;
}

/* A mark that goes back can return to the value that a meter saw, and hide a turn from it. */
CHECK(meter_marks_survive_preemption, EQUIPMENT)
{
	struct fl_meter meter;

	start_meter(&meter);
	fl_spawn(10, 0, keep_marking, NULL);
	/* Each nap ends at another instruction of the loop. */
	for (int i = 0; i < 100; i++) {
		fl_sleep(FL_MS + i);
		EXPECT_SOON(!woke_up, "the marking thread did not run");
		mark_at_wake_up = own_mark();
		woke_up = true;
	}
}

/* A CPU whose program never marks shows itself only so. On x86 the timer has no IRQ handler. */
CHECK(meter_marks_a_timer_interrupt, EQUIPMENT)
{
	struct fl_meter meter;
	uint16_t before;
	uint64_t until;

	start_meter(&meter);
	before = own_mark();
	for (until = fl_now() + TWO_TICKS; fl_now() < until;)
		;
	EXPECT(own_mark() != before, "two ticks left no mark");
}

CHECK(meter_recognises_foreign_turns, EQUIPMENT, .cpus = 2)
{
	struct fl_reading reading;
	struct fl_meter meter;
	int foreign = 0;

	start_meter(&meter);
	nap();
	reading = measure(&meter, fl_relax);
	EXPECT(!reading.foreign && reading.cost < 20, "with the other CPUs idle, a yield cost %u%s",
	       reading.cost, reading.foreign ? " and was set apart" : "");

	fl_spawn(10, 1, keep_busy, NULL);
	EXPECT_SOON(busy, "the other CPU never got busy");
	for (int i = 0; i < 1000; i++) {
		uint16_t mark = own_mark();

		reading = measure(&meter, fl_relax);
		/* A timer that is due cancels the other's turn, and interrupts this CPU instead. */
		EXPECT(reading.foreign || reading.cost < 20 || own_mark() != mark,
		       "missed a foreign turn of %u", reading.cost);
		foreign += reading.foreign;
	}
	EXPECT(foreign > 900, "only %d of 1000 yields gave the other CPU a turn", foreign);
}
