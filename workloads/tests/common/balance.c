// SPDX-License-Identifier: MIT
/* A section must not keep an urgent thread waiting while one of its CPUs runs something less so. */

#include <sched.h>
#include <semaphore.h>
#include <unistd.h>

#include "tests/actor.h"

#define LOW	10
#define CEILING	55
#define URGENT	50

/* "Urgent" may run on CPUs 0 and 1, and last ran on 1. "Busy" never leaves CPU 1. */
static struct {
	sem_t wake_up;
	volatile bool spins, asked, woken, ran;
} scene;

static int run_when_woken(void *unused __attribute__((unused)))
{
	sem_wait(&scene.wake_up);
	scene.ran = true;
	return 0;
}

static void *stay_busy(void *unused)
{
	scene.spins = true;
	while (!scene.asked)
		fl_relax();
	sem_post(&scene.wake_up);
	scene.woken = true;
	while (!scene.ran)
		fl_relax();
	return unused;
}

static void allow_both_cpus(pthread_t thread)
{
	cpu_set_t its, ours;

	FL_MUST(pthread_getaffinity_np(thread, sizeof(its), &its));
	FL_MUST(pthread_getaffinity_np(pthread_self(), sizeof(ours), &ours));
	CPU_OR(&its, &its, &ours);
	FL_MUST(pthread_setaffinity_np(thread, sizeof(its), &its));
}

static void set_scene(int busy_prio)
{
	sem_init(&scene.wake_up, 0, 0);
	allow_both_cpus(actor_sleeper(URGENT, 1, NULL, run_when_woken, NULL)->thread);
	fl_spawn(busy_prio, 1, stay_busy, NULL);
	EXPECT_SOON(scene.spins, "a thread never started");
	fl_become(LOW, 0);
}

/* Without a system call, which would put the scheduler's books right. */
static void compute_until(volatile bool *done)
{
	uint64_t give_up = fl_now() + check_timeout();

	while (!*done) {
		EXPECT(fl_now() < give_up, "priority %d waits beside a CPU that runs less", URGENT);
		fl_relax();
	}
}

/* The monitor's own section is inside its calls. The control is a bare user priority. */
static bool is_bare(enum rtf_variant variant)
{
	return !variant || variant == RTF_MONITOR;
}

static rtf_mutex_t *enter(enum rtf_variant variant)
{
	rtf_mutex_t *mutex = is_bare(variant) ? NULL : check_mutex(variant, 0, CEILING);

	if (!mutex && rtf_variant_available(RTF_MONITOR))
		check_skip("the running kernel does not have user priorities");
	FL_MUST(mutex ? rtf_mutex_open(mutex) ?: rtf_mutex_lock(mutex) : rtf_uprio_enter());
	if (!mutex)
		rtf_prio_raise(CEILING);
	return mutex;
}

/* The control leaves without telling the kernel. */
static void leave(enum rtf_variant variant, rtf_mutex_t *mutex)
{
	if (variant)
		FL_MUST(mutex ? rtf_mutex_unlock(mutex) : rtf_prio_restore(0));
	else
		RTF_WRITE(rtf_uprio_self()->uprio, 0);
}

static void expect_cpu_back(enum rtf_variant variant, bool wakes_inside)
{
	rtf_mutex_t *mutex;

	set_scene(CEILING + 5);
	mutex = enter(variant);
	sched_yield();
	scene.asked = wakes_inside;
	if (wakes_inside)
		compute_until(&scene.woken);
	leave(variant, mutex);
	scene.asked = true;
	compute_until(&scene.ran);
}

CHECK(ended_section_lets_a_thread_be_pushed_here, .cpus = 2, .controls = "none")
{
	expect_cpu_back(variant, false);
}

CHECK(ended_section_pulls_a_waiting_thread, .cpus = 2, .controls = "none")
{
	expect_cpu_back(variant, true);
}

/* The waker takes CPU 0 for the least busy one. The control has nowhere else to go. */
CHECK(unseen_section_pushes_a_woken_thread_away, .cpus = 2, .controls = "none")
{
	set_scene(variant ? LOW + 10 : CEILING + 5);
	enter(variant);
	scene.asked = true;
	compute_until(&scene.ran);
}
