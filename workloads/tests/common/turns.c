// SPDX-License-Identifier: MIT
/* fl_bound_turns(). No loop here yields. The controls run the same without a bound. */

#include <errno.h>
#include <fcntl.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "bench/probe.h"
#include "tests/check.h"

#define EQUIPMENT .variants = "glibc-normal", .extended = true, .cpus = 2
#define TURN (100 * FL_US)
#define MAX_CPUS RTFUTEX_PROBE_MAX_TURN_CPUS
#define WAKE_UPS 20
#define SLEEPERS_PER_CPU 8
#define PRIO 10
#define NOBODY 65534

static void need_turns(void)
{
	if (!fl_takes_turns())
		check_skip("needs a board that counts instructions");
	if (!access("/proc/lockdep_stats", F_OK))
		check_skip("lockdep's interrupts need longer turns");
}

static void bound_turns(enum rtf_variant variant)
{
	need_turns();
	if (variant != RTF_NO_VARIANT)
		fl_bound_turns(TURN);
}

static void keep_most(uint64_t *most, uint64_t value)
{
	if (value > *most)
		*most = value;
}

/* About a microsecond. */
static void work(void)
{
	for (int i = 0; i < 500; i++)
		__asm__ volatile("");
}

struct spinner {
	uint64_t from, until;
	uint64_t rounds, longest_gap;
};

static void *spin(void *arg)
{
	struct spinner *self = arg;

	fl_sleep_until(self->from);
	for (uint64_t last = self->from, now; last < self->until; last = now) {
		work();
		now = fl_now();
		keep_most(&self->longest_gap, now - last);
		self->rounds++;
	}
	return NULL;
}

static struct spinner spinner_for(uint64_t ns)
{
	/* Time to start the threads. */
	uint64_t from = fl_now() + 5 * FL_MS;

	return (struct spinner){ .from = from, .until = from + ns };
}

/* Long enough for a CPU to stop its timer, and ending at another point of a turn each time. */
static uint64_t pause_before(int wake_up)
{
	return 3 * TURN + wake_up * TURN / WAKE_UPS;
}

static struct spinner beside;
static uint64_t latest;
static volatile uint64_t posted_at;
static sem_t posted;

static void *sleep_often(void *unused)
{
	fl_sleep_until(beside.from);
	for (int i = 0; i < WAKE_UPS; i++) {
		uint64_t due = fl_now() + pause_before(i);

		fl_sleep_until(due);
		keep_most(&latest, fl_now() - due);
	}
	return unused;
}

static void *post_often(void *unused)
{
	fl_sleep_until(beside.from);
	for (int i = 0; i < WAKE_UPS; i++) {
		for (uint64_t due = fl_now() + pause_before(i); fl_now() < due;)
			work();
		posted_at = fl_now();
		sem_post(&posted);
		while (posted_at && fl_now() < beside.until)
			work();
	}
	return unused;
}

static void *wait_often(void *unused)
{
	for (int i = 0; i < WAKE_UPS; i++) {
		sem_wait(&posted);
		keep_most(&latest, fl_now() - (posted_at ?: beside.until));
		posted_at = 0;
	}
	return unused;
}

static void expect_prompt(void *(*spinning)(void *), void *(*waking)(void *))
{
	for (int busy = 0; busy < fl_cpus(); busy++) {
		for (int other = 0; other < fl_cpus(); other++) {
			pthread_t spinner, waker;

			if (other == busy)
				continue;
			latest = 0;
			beside = spinner_for(WAKE_UPS * 7 * TURN);
			waker = fl_spawn(PRIO, other, waking, NULL);
			spinner = fl_spawn(PRIO, busy, spinning, &beside);
			FL_MUST(pthread_join(spinner, NULL));
			FL_MUST(pthread_join(waker, NULL));
			EXPECT(latest < 3 * TURN, "while CPU %d spun, CPU %d woke %d us late", busy,
			       other, (int)(latest / FL_US));
		}
	}
}

CHECK(turns_let_a_sleeper_wake, EQUIPMENT, .controls = "none")
{
	bound_turns(variant);
	expect_prompt(spin, sleep_often);
}

CHECK(turns_let_a_woken_thread_run, EQUIPMENT, .controls = "none")
{
	bound_turns(variant);
	sem_init(&posted, 0, 0);
	expect_prompt(post_often, wait_often);
}

/* @cpus is a mask. */
static void expect_equal_shares(unsigned int cpus)
{
	struct spinner spinners[MAX_CPUS], each = spinner_for(200 * TURN);
	int count = __builtin_popcount(cpus);
	pthread_t threads[MAX_CPUS];
	uint64_t total = 0;

	for (int i = 0; i < count; i++, cpus &= cpus - 1) {
		spinners[i] = each;
		threads[i] = fl_spawn(PRIO, __builtin_ctz(cpus), spin, &spinners[i]);
	}
	for (int i = 0; i < count; i++) {
		FL_MUST(pthread_join(threads[i], NULL));
		total += spinners[i].rounds;
	}
	for (int i = 0; i < count; i++) {
		int percent = 100 * count * spinners[i].rounds / total;

		EXPECT(percent >= 90 && percent <= 110, "one of %d spinners got %d%% of its share",
		       count, percent);
		EXPECT(spinners[i].longest_gap < 2 * count * TURN, "one of %d spinners stood for %d us",
		       count, (int)(spinners[i].longest_gap / FL_US));
	}
}

static unsigned int all_cpus(void)
{
	return (1U << (fl_cpus() < MAX_CPUS ? fl_cpus() : MAX_CPUS)) - 1;
}

CHECK(turns_are_shared_equally, EQUIPMENT, .controls = "none")
{
	bound_turns(variant);
	/* The probe is still to be had. */
	fl_probe_start(RTFUTEX_PROBE_SWITCHES, 1024);
	for (unsigned int cpus = 1; cpus <= all_cpus(); cpus++)
		if (__builtin_popcount(cpus) > 1)
			expect_equal_shares(cpus);
}

/*
 * The longest timer interrupt that could not catch up with its timers. Linux then puts them
 * off for as long again. Three that expire back to back do that too, for a few microseconds.
 */
static uint64_t longest_timer_hang(void)
{
	FILE *list = fopen("/proc/timer_list", "r");
	uint64_t longest = 0;
	unsigned int ns;
	char line[256];
	int cpus = 0;

	FL_MUST(list ? 0 : errno);
	while (fgets(line, sizeof(line), list)) {
		if (sscanf(line, " .max_hang_time : %u", &ns) == 1) {
			keep_most(&longest, ns);
			cpus++;
		}
	}
	fclose(list);
	FL_MUST(cpus ? 0 : ENODATA);
	return longest;
}

static void *work_and_sleep(void *seed)
{
	fl_sleep_until(beside.from);
	for (unsigned int state = (uintptr_t)seed; fl_now() < beside.until;) {
		for (int i = rand_r(&state) % 40; i > 0; i--)
			work();
		fl_sleep(rand_r(&state) % (8 * TURN));
	}
	return NULL;
}

/* Beside the spinner, CPUs go in and out of idle, and timers expire while they wait. */
CHECK(turns_bear_many_timers, EQUIPMENT)
{
	pthread_t threads[SLEEPERS_PER_CPU * MAX_CPUS];
	uint64_t earlier = longest_timer_hang(), hang;
	int count = 0;

	bound_turns(variant);
	beside = spinner_for(3000 * TURN);
	for (; count < SLEEPERS_PER_CPU * (__builtin_popcount(all_cpus()) - 1); count++)
		threads[count] = fl_spawn(PRIO + count, 1 + count / SLEEPERS_PER_CPU,
					  work_and_sleep, (void *)(uintptr_t)count);
	spin(&beside);
	while (count--)
		FL_MUST(pthread_join(threads[count], NULL));
	hang = longest_timer_hang();
	EXPECT(hang == earlier || hang < TURN, "a timer interrupt hung for %d us",
	       (int)(hang / FL_US));
	/* Each slot that it loses to a CPU that wakes costs it another rotation. */
	EXPECT(beside.longest_gap < 4 * MAX_CPUS * TURN, "the spinner stood for %d us",
	       (int)(beside.longest_gap / FL_US));
}

static void set_online(int cpu, bool online)
{
	char path[64];
	int fd;

	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%d/online", cpu);
	fd = open(path, O_WRONLY);
	if (fd < 0)
		check_skip("needs CPU hotplug");
	FL_MUST(write(fd, online ? "1" : "0", 1) == 1 ? 0 : errno);
	close(fd);
}

CHECK(turns_stay_bounded_after_hotplug, EQUIPMENT)
{
	int last = fl_cpus() - 1;

	need_turns();
	/* The CPU first misses the start, and then goes while it takes part. */
	set_online(last, false);
	fl_bound_turns(TURN);
	set_online(last, true);
	expect_equal_shares(all_cpus());
	set_online(last, false);
	set_online(last, true);
	expect_equal_shares(all_cpus());
}

static int open_probe(void)
{
	int fd = open("/dev/rtfutex-probe", O_RDWR);

	FL_MUST(fd < 0 ? errno : 0);
	return fd;
}

/* The length in force, or minus the error number. */
static int ask(int fd, uint32_t ns)
{
	int length = ioctl(fd, RTFUTEX_PROBE_IOC_BOUND_TURNS, &ns);

	return length < 0 ? -errno : length;
}

/* The best of several tries, as the kernel's own threads take some of them. */
static int rounds_alone(void)
{
	uint64_t most = 0;

	for (int i = 0; i < 5; i++) {
		struct spinner alone = spinner_for(160 * TURN);

		spin(&alone);
		keep_most(&most, alone.rounds);
	}
	return most;
}

/* In hundredths of a percent. */
static int loss_against(int rounds)
{
	return 10000LL * (rounds - rounds_alone()) / rounds;
}

CHECK(turns_cost_little_and_end_with_the_last_file, EQUIPMENT)
{
	int first, second, unbounded, loss;

	need_turns();
	first = open_probe();
	second = open_probe();
	unbounded = rounds_alone();
	EXPECT(ask(first, 2 * TURN) == 2 * TURN, "the first length was not taken");
	EXPECT(ask(second, TURN) == TURN, "a shorter length was not taken");
	EXPECT(ask(first, 2 * TURN) == TURN, "a longer length was taken");

	close(first);
	loss = loss_against(unbounded);
	EXPECT(loss > 50 && loss < 300, "the bound takes %d in 10,000 instructions", loss);
	close(second);
	loss = loss_against(unbounded);
	EXPECT(loss < 20, "after its end, the bound takes %d in 10,000 instructions", loss);
}

CHECK(turns_refuse_bad_requests, EQUIPMENT)
{
	int fd;

	need_turns();
	fd = open_probe();
	EXPECT_ERROR(EINVAL, -ask(fd, 0));
	EXPECT_ERROR(EINVAL, -ask(fd, RTFUTEX_PROBE_MIN_TURN_NS - 1));
	EXPECT_ERROR(EINVAL, -ask(fd, RTFUTEX_PROBE_MAX_TURN_NS + 1));
	EXPECT_ERROR(EFAULT, ioctl(fd, RTFUTEX_PROBE_IOC_BOUND_TURNS, NULL) < 0 ? errno : 0);
	FL_MUST(setuid(NOBODY) ? errno : 0);
	EXPECT_ERROR(EPERM, -ask(fd, TURN));
}
