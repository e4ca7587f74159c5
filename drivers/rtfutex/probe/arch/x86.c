// SPDX-License-Identifier: GPL-2.0
/*
 * Tells Linux the clock rates of QEMU's emulated PC, which has no register for them.
 * Linux's own calibration spins for 10^8 instructions, is not exact, and fails on a busy host.
 *
 *   rtfutex.qemu_clock=counting  QEMU counts instructions, and the TSC is its clock.
 *   rtfutex.qemu_clock=N         The TSC is the host's. Time is to pass N times slower than there.
 */

#include <linux/i8253.h>
#include <linux/init.h>
#include <linux/io.h>
#include <linux/kstrtox.h>
#include <linux/minmax.h>
#include <linux/string.h>
#include <linux/timex.h>
#include <asm/apic.h>
#include <asm/cpufeature.h>
#include <asm/timer.h>
#include <asm/x86_init.h>

#define QEMU_CLOCK_KHZ	1000000
#define MOST_SLOWDOWN	16

#define PIT_GATE	0x61
#define GATE_OPEN	BIT(0)
#define GATE_EXPIRED	BIT(5)
#define CH2_ONE_SHOT	0xb0
#define TRIAL_MS	10
#define TRIALS		8

static unsigned long told_khz __ro_after_init;

static unsigned long tell_khz(void)
{
	return told_khz;
}

/* The host can only lengthen a trial, so the shortest one is right. */
static unsigned long __init host_tsc_khz(void)
{
	const unsigned int ticks = PIT_TICK_RATE * TRIAL_MS / MSEC_PER_SEC;
	u64 shortest = U64_MAX;

	outb(GATE_OPEN, PIT_GATE);
	for (int trial = 0; trial < TRIALS; trial++) {
		u64 start = rdtsc();

		outb(CH2_ONE_SHOT, PIT_MODE);
		outb(ticks & 0xff, PIT_CH2);
		outb(ticks >> 8, PIT_CH2);
		while (!(inb(PIT_GATE) & GATE_EXPIRED))
			;
		shortest = min(shortest, rdtsc() - start);
	}
	return shortest / TRIAL_MS;
}

static int __init set_qemu_clock(char *value)
{
	unsigned int slowdown = 1;

	if (value && !strcmp(value, "counting"))
		told_khz = QEMU_CLOCK_KHZ;
	else if (value && !kstrtouint(value, 10, &slowdown) &&
		 slowdown && slowdown <= MOST_SLOWDOWN)
		told_khz = slowdown * host_tsc_khz();
	else
		return -EINVAL;

	x86_platform.calibrate_cpu = tell_khz;
	x86_platform.calibrate_tsc = tell_khz;
	setup_force_cpu_cap(X86_FEATURE_TSC_KNOWN_FREQ);
	setup_force_cpu_cap(X86_FEATURE_TSC_RELIABLE);
	lapic_timer_period = slowdown * (QEMU_CLOCK_KHZ * MSEC_PER_SEC / HZ);
	no_timer_check = 1;
	return 0;
}
early_param("rtfutex.qemu_clock", set_qemu_clock);
