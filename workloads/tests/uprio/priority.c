// SPDX-License-Identifier: MIT
/* User priorities: whom a section holds back, and when they get to run. */

#include <sys/resource.h>
#include <unistd.h>

#include "tests/uprio/fixture.h"

#define BASE	10
#define CEILING	40
#define LIMIT	20

/* A thread on CPU 0 that logs its name whenever it is woken. */
struct rival {
	const char *name;
	struct actor *actor;
};

static int log_name(struct rival *rival)
{
	log_event(rival->name);
	return 0;
}

static struct rival *start_rival(const char *name, int prio)
{
	struct rival *rival = fl_alloc(1, sizeof(*rival));

	*rival = (struct rival){ name, actor_thread(prio, 0) };
	return rival;
}

static int wake_here(struct rival *rival)
{
	actor_post(rival->actor, log_name, rival);
	return 0;
}

static struct actor *remote_waker;

/* Returns once this CPU has dealt with the wake-up: the rival has run, or waits behind us. */
static int wake_from_afar(struct rival *rival)
{
	uint64_t give_up = fl_now() + check_timeout();
	int logged = log_length();

	actor_post(remote_waker, wake_here, rival);
	while (log_length() == logged &&
	       (actor_pending(remote_waker) || !RTF_READ(rtf_uprio_self()->nprio))) {
		EXPECT(fl_now() < give_up, "%s was woken, but the scheduler took no notice", rival->name);
		fl_relax();
	}
	return 0;
}

static void enter_at_base(void)
{
	fl_become(BASE, 0);
	FL_MUST(rtf_uprio_enter());
}

/* The control raises nothing. */
static void expect_deferral(enum rtf_variant variant, int (*wake)(struct rival *))
{
	struct rival *below = start_rival("below", CEILING - 10), *at = start_rival("at", CEILING);
	struct rival *above = start_rival("above", CEILING + 10);
	uint32_t old;

	enter_at_base();
	old = rtf_prio_raise(variant ? CEILING : 0);
	wake(below);
	wake(at);
	wake(above);
	log_event("leaves");
	rtf_prio_restore(old);
	log_event("goes-on");
	log_expect("above leaves at below goes-on");
	EXPECT(rtf_thread_counts()->calls == 1, "it took %u system calls", rtf_thread_counts()->calls);
}

CHECK(uprio_section_defers_local_wakeups, .variants = "monitor", .controls = "none")
{
	expect_deferral(variant, wake_here);
}

CHECK(uprio_section_defers_remote_wakeups, .variants = "monitor", .cpus = 2, .controls = "none")
{
	remote_waker = actor_thread(BASE, 1);
	expect_deferral(variant, wake_from_afar);
}

/* The control lowers its priority without looking at nprio. */
CHECK(uprio_each_restore_yields_at_once, .variants = "monitor", .controls = "none")
{
	struct rival *equal = start_rival("equal", BASE), *outer = start_rival("outer", CEILING);
	struct rival *inner = start_rival("inner", CEILING + 10);
	uint32_t first, second;

	enter_at_base();
	first = rtf_prio_raise(CEILING);
	second = rtf_prio_raise(CEILING + 20);
	wake_here(equal);
	wake_here(outer);
	wake_here(inner);
	if (variant)
		rtf_prio_restore(second);
	else
		RTF_WRITE(rtf_uprio_self()->uprio, second);
	log_event("one-left");
	rtf_prio_restore(first);
	log_event("none-left");
	log_expect("inner one-left outer none-left");
}

/* The kernel saw the raise, and has not yet heard of its end. The control never ends it. */
static void expect_lowering(enum rtf_variant variant, int (*wake)(struct rival *))
{
	struct rival *rival = start_rival("rival", CEILING - 10);
	uint32_t old;

	enter_at_base();
	old = rtf_prio_raise(CEILING);
	rtf_preempt();
	if (variant)
		RTF_WRITE(rtf_uprio_self()->uprio, old);
	wake(rival);
	log_event("goes-on");
	log_expect("rival goes-on");
}

CHECK(uprio_silent_restore_lowers, .variants = "monitor", .controls = "none")
{
	expect_lowering(variant, wake_here);
}

CHECK(uprio_silent_restore_lowers_for_remote_wakeups, .variants = "monitor", .cpus = 2,
      .controls = "none")
{
	remote_waker = actor_thread(BASE, 1);
	expect_lowering(variant, wake_from_afar);
}

static int enter_inside_a_pair(void *unused __attribute__((unused)))
{
	uint32_t old = rtf_prio_raise(CEILING);

	FL_MUST(rtf_uprio_enter());
	rtf_prio_restore(old);
	EXPECT(!RTF_READ(rtf_uprio_self()->uprio), "it was left with another thread's priority");
	return 0;
}

/* A thread's first lock enters by itself, so this is easily done. */
CHECK(uprio_raise_before_entering_has_no_effect, .variants = "monitor")
{
	for (int i = 0; i < 2; i++)
		actor_join(actor_stop(actor_post(actor_thread(BASE, 0), enter_inside_a_pair, NULL)));
}

static void expect_clamp(struct rival *at, struct rival *above, int allowed)
{
	enter_at_base();
	rtf_uprio_self()->max_prio = UINT32_MAX;
	rtf_prio_raise(UINT32_MAX);
	wake_here(at);
	wake_here(above);
	log_event("inside");
	log_expect("above inside");
	EXPECT(check_effective_prio(gettid()) == allowed, "it ran at %d, not at %d",
	       check_effective_prio(gettid()), allowed);
}

/* The control keeps its privilege. */
/* Extended, since an unprivileged domain leaves the hooks on for the baselines that follow. */
CHECK(uprio_forged_priority_is_clamped_to_the_limit, .variants = "monitor", .controls = "none",
      .extended = true)
{
	struct rival *at = start_rival("at", LIMIT), *above = start_rival("above", LIMIT + 1);
	const struct rlimit limit = { LIMIT, LIMIT };

	if (geteuid() || setrlimit(RLIMIT_RTPRIO, &limit))
		check_skip("needs root, to give it up");
	if (variant)
		check_give_up_root();
	/* Changing the user signals every thread, and so ends the rivals' first wait. */
	EXPECT_SOON(check_asleep(at->actor->tid) && check_asleep(above->actor->tid),
		    "the rivals stayed awake");
	expect_clamp(at, above, LIMIT);
}

CHECK(uprio_forged_priority_stays_below_the_boost_level, .variants = "monitor")
{
	struct rival *at = start_rival("at", RTFUTEX_PRIO_APP_MAX);

	expect_clamp(at, start_rival("above", RTFUTEX_PRIO_BOOST), RTFUTEX_PRIO_APP_MAX);
}
