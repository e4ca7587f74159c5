// SPDX-License-Identifier: MIT
/*
 * fl-run OPTIONS -- PROGRAM ARGS: one run of a program with librtfutex-preload.so.
 *
 * With --samples 0 it gives the run time, and otherwise what each lock did. --before and
 * --verify are shell commands, which run without the library and are not timed. With
 * --verify, the program's output goes to the file "output", and a wrong result is a
 * finding and not a failure.
 *
 * --alarm NS is for `futexlab run`. The program then has a working folder of its own, whose
 * files are handed over, and it is killed after --limit seconds. Its results count however it
 * ends, and its waits are explained.
 */

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/args.h"
#include "bench/clock.h"
#include "bench/probe.h"
#include "bench/proc.h"
#include "bench/record.h"
#include "files.h"
#include "preload/diagnosis/diagnosis.h"
#include "preload/ticks.h"
#include "results.h"
#include "runner/runner.h"

#define LIBRARY "librtfutex-preload.so"
#define MOST_SAMPLES 100000000
#define CALIBRATION_NS 5000000
#define SHORTEST_TURN_NS 80000
#define LONGEST_TURN_NS 120000
/* Two ticks, so that the program's start falls anywhere between them. */
#define LATEST_START_NS 8000000

struct launch {
	struct settings settings;
	const char *name, *before, *verify, *libraries;
	char **argv;
	struct session *session;
	int session_fd;
	uint64_t seed, alarm, limit;
	bool overdue;
};

static uint64_t number_if_given(const char *name)
{
	const char *text = fl_arg_next(name);

	return text ? strtoull(text, NULL, 10) : 0;
}

static void parse(struct launch *launch, int argc, char **argv)
{
	int options = 1;

	while (options < argc && strcmp(argv[options], "--"))
		options += 2;
	if (options + 1 >= argc)
		fl_fail("usage: fl-run OPTIONS -- PROGRAM ARGS");
	launch->argv = argv + options + 1;

	fl_args_init(options, argv);
	launch->settings.variant = fl_arg_variant();
	launch->settings.priority = fl_arg_number("priority", 1, RTFUTEX_PRIO_APP_MAX);
	launch->settings.ceiling = fl_arg_number("ceiling", 0, RTFUTEX_PRIO_APP_MAX);
	launch->settings.ignore_protocols = fl_arg_number("ignore-protocols", 0, 1);
	launch->settings.samples = fl_arg_number("samples", 0, MOST_SAMPLES);
	launch->name = fl_arg_text("name");
	launch->before = fl_arg_next("before");
	launch->verify = fl_arg_next("verify");
	launch->libraries = fl_arg_next("libraries");
	launch->seed = number_if_given("seed");
	launch->alarm = number_if_given("alarm");
	launch->limit = launch->alarm ? fl_arg_number("limit", 1, UINT32_MAX) * FL_S : 0;
	launch->settings.inspects = launch->alarm && launch->settings.samples;
	fl_args_done();
}

/* Real CPUs vary by themselves. Emulated ones would replay one schedule, in turns of any length. */
static void vary_phasing(struct launch *launch)
{
	if (!launch->seed || !(fl_takes_turns() || fl_side_by_side()))
		return;
	srand48(launch->seed);
	fl_bound_turns(SHORTEST_TURN_NS + lrand48() % (LONGEST_TURN_NS - SHORTEST_TURN_NS));
	launch->settings.phasing = launch->alarm ? lrand48() | 1 : 0;
	fl_sleep(lrand48() % LATEST_START_NS);
}

static uint64_t measure_ticks(void)
{
	uint64_t ticks[2], ns[2];
	char source[16];

	fl_read_file("/sys/devices/system/clocksource/clocksource0/current_clocksource", source,
		     sizeof(source));
	if (!HAS_TICKS || strcmp(source, "tsc\n") || getenv("FUTEXLAB_EMULATED"))
		return 0;
	for (int i = 0; i < 2; i++) {
		fl_sleep(i * CALIBRATION_NS);
		for (int tries = 0; !read_both_clocks(&ticks[i], &ns[i]); tries++)
			if (tries == 100)
				return 0;
	}
	return 0x1p32 * (ns[1] - ns[0]) / (ticks[1] - ticks[0]);
}

static void open_session(struct launch *launch)
{
	launch->session = session_create(&launch->settings, &launch->session_fd);
	if (!launch->session)
		fl_fail("cannot make a session: %m");
	launch->session->launcher = getpid();
	if (rtf_variant_traits(launch->settings.variant) & RTF_STOCK)
		return;
	if (rtf_domain_fd(&launch->session->domain_fd))
		fl_fail("cannot open /dev/rtfutex");
}

static void prepend(const char *name, const char *value)
{
	const char *old = getenv(name);
	char *both;

	if (asprintf(&both, "%s%s%s", value, old ? ":" : "", old ?: "") < 0 || setenv(name, both, 1))
		fl_fail("cannot set %s", name);
}

static void preload_library_beside_us(void)
{
	char path[PATH_MAX + sizeof(LIBRARY)] = "";

	if (readlink("/proc/self/exe", path, PATH_MAX) < 0)
		fl_fail("cannot find %s: %m", LIBRARY);
	strcpy(strrchr(path, '/') + 1, LIBRARY);
	if (access(path, R_OK))
		fl_fail("cannot read %s: %m", path);
	if (strpbrk(path, " :"))
		fl_fail("the loader cannot preload %s, whose path has a space or a colon", path);
	prepend("LD_PRELOAD", path);
}

static _Noreturn void become_program(const struct launch *launch, const sigset_t *mask)
{
	char path[64];

	sigprocmask(SIG_SETMASK, mask, NULL);
	snprintf(path, sizeof(path), "/proc/%d/fd/%d", getppid(), launch->session_fd);
	setenv(SESSION_ENV, path, 1);
	if (launch->seed && snprintf(path, sizeof(path), "%" PRIu64, launch->seed))
		setenv("FUTEXLAB_SEED", path, 1);
	preload_library_beside_us();
	if (launch->libraries)
		prepend("LD_LIBRARY_PATH", realpath(launch->libraries, NULL) ?: launch->libraries);
	if (launch->verify &&
	    dup2(open("output", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644), STDOUT_FILENO) < 0)
		fl_fail("cannot write the file 'output': %m");
	execvp(launch->argv[0], launch->argv);
	fl_fail("cannot start %s: %m", launch->argv[0]);
}

/* To see the end at once, whatever the program leaves running. Failing that, later. */
static void outrank_program(void)
{
	struct sched_param high = { .sched_priority = RTFUTEX_PRIO_APP_MAX + 1 };
	struct rlimit allowed;

	if (!sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &high) ||
	    getrlimit(RLIMIT_RTPRIO, &allowed))
		return;
	high.sched_priority = allowed.rlim_cur;
	sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &high);
}

static bool has_ended(pid_t child, int *status)
{
	pid_t ended;

	while ((ended = waitpid(-1, status, WNOHANG)) > 0)
		if (ended == child)
			return true;
	return false;
}

/* Any of the program's processes that is refused wakes us too. */
static void await_end(struct launch *launch, pid_t child, const sigset_t *ended, int *status)
{
	uint64_t deadline = fl_now() + launch->limit;

	while (!has_ended(child, status) && !RTF_READ(launch->session->refusal[0])) {
		uint64_t now = fl_now();
		struct timespec pause = fl_timespec(deadline - now);

		launch->overdue = launch->limit && now >= deadline;
		if (launch->overdue)
			return;
		if (launch->settings.inspects) {
			diagnosis_look();
			pause = fl_timespec(DIAGNOSIS_PERIOD_MS * FL_MS);
		}
		sigtimedwait(ended, NULL, launch->limit ? &pause : NULL);
	}
}

/* Returns its status. */
static int run_program(struct launch *launch, uint64_t *ns)
{
	const struct session *session = launch->session;
	sigset_t ended, before;
	int status = 0;
	pid_t child;

	sigemptyset(&ended);
	sigaddset(&ended, SIGCHLD);
	sigprocmask(SIG_BLOCK, &ended, &before);
	outrank_program();
	/* Lets the program take the domain's descriptor where Yama would forbid it. */
	prctl(PR_SET_PTRACER, getpid());
	prctl(PR_SET_CHILD_SUBREAPER, launch->limit != 0);
	if (launch->settings.inspects)
		diagnosis_start(launch->session, launch->alarm);

	*ns = fl_now();
	child = fork();
	if (child < 0)
		fl_fail("cannot start %s: %m", launch->argv[0]);
	if (!child)
		become_program(launch, &before);
	await_end(launch, child, &ended, &status);
	*ns = fl_now() - *ns;

	if (launch->settings.inspects)
		diagnosis_stop();
	if (launch->overdue)
		kill_descendants(child);
	sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){ 0 });
	sigprocmask(SIG_SETMASK, &before, NULL);
	if (session->refused)
		fl_unsupported("%.*s", (int)sizeof(session->refusal), session->refusal);
	return status;
}

/* NULL if it ended well. */
static const char *mishap(const struct launch *launch, int status)
{
	static char text[128];

	if (launch->overdue)
		snprintf(text, sizeof(text), "did not finish within its limit of %llu s",
			 launch->limit / FL_S);
	else if (WIFSIGNALED(status))
		snprintf(text, sizeof(text), "was killed by signal %d (%s)", WTERMSIG(status),
			 strsignal(WTERMSIG(status)));
	else
		snprintf(text, sizeof(text), "exited with status %d", WEXITSTATUS(status));
	return launch->overdue || status ? text : NULL;
}

static void require_loaded(const struct launch *launch, int status)
{
	if (launch->session->processes)
		return;
	if (WIFEXITED(status) && WEXITSTATUS(status) == 127)
		fl_fail("%s could not be loaded: the console says which library it lacks",
			launch->name);
	fl_fail("%s did not load the library: it is static or set-user-ID", launch->name);
}

static bool verified(const struct launch *launch, int status)
{
	bool correct = !status && !system(launch->verify);

	fl_record_count(launch->name, correct ? "correct" : "wrong", 1);
	return correct;
}

static void record(const struct launch *launch, uint64_t ns, const char *failure)
{
	struct session *session = launch->session;
	const char *apart = failure ? "the program failed" : NULL;

	if (!session->mutexes && !(launch->alarm && (session->unreplaced || failure)))
		fl_fail("%s used no pthread mutex through the library, so the variant had no effect",
			launch->name);
	if (failure)
		fl_record_fact("failure", "%s", failure);
	if (launch->settings.samples) {
		record_duration(launch->name, "recorded-run-time", ns, apart);
		record_locks(session, launch->name);
		if (launch->settings.inspects)
			diagnosis_record(launch->name);
		return;
	}
	record_duration(launch->name, "run-time", ns, apart);
	fl_record_count(launch->name, "runs", 1);
	fl_record_count(launch->name, "mutexes", session->mutexes);
	fl_record_count(launch->name, "conditions", session->conditions);
	fl_record_count(launch->name, "threads-pinned", session->next_cpu);
}

int main(int argc, char **argv)
{
	struct launch launch = { 0 };
	const char *failure;
	uint64_t ns;
	int status;

	parse(&launch, argc, argv);
	if (launch.alarm)
		files_prepare();
	if (launch.before && system(launch.before))
		fl_fail("`%s` failed", launch.before);
	fl_need_side_by_side();
	vary_phasing(&launch);
	launch.settings.tick_scale = launch.settings.samples ? measure_ticks() : 0;
	open_session(&launch);
	status = run_program(&launch, &ns);
	failure = mishap(&launch, status);
	if (launch.alarm)
		files_record(launch.settings.samples);
	require_loaded(&launch, status);
	if (launch.verify && !verified(&launch, status))
		return 0;
	if (failure && !launch.alarm)
		fl_fail("%s %s", launch.name, failure);
	record(&launch, ns, failure);
	return 0;
}
