// SPDX-License-Identifier: MIT
/*
 * Threads of one domain that make random calls and write random words to every
 * page that they share with the kernel. Their values are mostly plausible, or they
 * would not get past the first check.
 */

#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

#include "misuse.h"

#define WORDS		8
#define MAPPED_FAMILIES	(RTFUTEX_UPRIO + 1)
#define COUNT(x)	__atomic_fetch_add(&(x), 1, __ATOMIC_RELAXED)

static struct fuzz *fuzz;
static int domain, commands[RTFUTEX_NR_CMDS], nr_commands;
static bool timed[RTFUTEX_NR_CMDS];
static uint32_t *shared_words;

static __thread uint32_t *maps[MAPPED_FAMILIES], cookie;
static __thread sigjmp_buf recovery;

static uint32_t some_value(void)
{
	const struct bystander *other = &fuzz->bystanders->each[fl_below(fuzz->bystanders->count)];
	uint32_t flags = fl_one_in(4) ? fl_below(4) << 30 : 0;

	switch (fl_below(16)) {
	case 0: return fl_random();
	case 1: return UINT32_MAX;
	case 2: return cookie | flags;
	case 3: return fuzz->tids[fl_below(FUZZERS)] | flags;
	case 4: return (fl_one_in(2) ? other->pid : other->waiter) | flags;
	case 5: return fl_below(2 * FUZZERS) | flags;
	case 6: return 90 + fl_below(12);
	case 7: return fl_below(ALLOWED_PRIO + 1);
	case 8: return 16 * fl_below(4);
	case 9 ... 11: return 0;
	default: return fl_below(7);
	}
}

static uint32_t *some_word(void)
{
	uint32_t *page = maps[fl_below(MAPPED_FAMILIES)];

	if (page && fl_one_in(16))
		return page + fl_below(WORDS);
	return (fl_one_in(3) ? shared_words : (uint32_t *)common_address) + fl_below(WORDS);
}

static uintptr_t some_address(void)
{
	if (fl_one_in(32))
		return fl_one_in(2) ? fl_random() : fl_below(8);
	return (uintptr_t)some_word() & (fl_one_in(8) ? -1UL : -8UL);
}

static void call(void)
{
	const struct timespec time = fl_timespec(fl_now() + fl_below(FL_MS));
	const deadline_t soon = { time.tv_sec, time.tv_nsec };
	int cmd = commands[fl_below(nr_commands)], op = cmd;
	uintptr_t fourth = some_value();

	if (timed[cmd - RTFUTEX_FIRST_CMD])
		fourth = fl_one_in(4) ? 0 : (uintptr_t)&soon;
	op |= fl_one_in(4) ? 0 : FUTEX_PRIVATE_FLAG;
	op |= fl_one_in(16) ? FUTEX_CLOCK_REALTIME : 0;
	if (command(op, some_address(), some_value(), fourth, some_address(),
		    fl_one_in(2) ? 0 : some_value()) >= 0)
		COUNT(fuzz->accepted[cmd - RTFUTEX_FIRST_CMD]);
	COUNT(fuzz->calls);
}

static void set_up_something(void)
{
	uint32_t attributes[4] = { fl_below(3), fl_below(3), some_value(), some_value() };
	unsigned int number = RTFUTEX_IOC_NR(RTFUTEX_PCP + fl_below(3), fl_below(5));
	unsigned long request = request_of(fl_one_in(16) ? 16 + fl_below(NR_IOCTLS) : number);

	control(domain, request, _IOC_SIZE(request) ? (uintptr_t)attributes : some_value());
	COUNT(fuzz->calls);
}

static void write_random_word(void)
{
	int family = fl_below(MAPPED_FAMILIES + 2);
	uint32_t *page = family < MAPPED_FAMILIES ? maps[family] : NULL, *word = some_word();

	if (page && family == RTFUTEX_CORE)
		page = RTFUTEX_AREA(page, fl_below(RTFUTEX_DETFUTEX + 1));
	if (page)
		word = page + (fl_one_in(2) ? 0 : fl_below(fl_one_in(8) ? 128 : 24));
	COUNT(fuzz->writes);
	RTF_WRITE(*word, some_value());
}

static void change_mapping(void)
{
	const size_t size = getpagesize();
	void *page = fl_one_in(2) ? shared_words : maps[fl_below(MAPPED_FAMILIES)];

	if (!page)
		return;
	switch (fl_below(4)) {
	case 0:
		mprotect(page, size, fl_one_in(2) ? PROT_READ : PROT_NONE);
		call();
		mprotect(page, size, PROT_READ | PROT_WRITE);
		break;
	case 1:
		madvise(page, size, fl_one_in(2) ? MADV_DONTNEED : MADV_DOFORK);
		break;
	case 2:
		/* A second view of the same page, if the kernel allows that. */
		page = mremap(page, 0, size, MREMAP_MAYMOVE);
		if (page != MAP_FAILED)
			munmap(page, size);
		break;
	default:
		/* Has the kernel write to it. */
		getitimer(ITIMER_REAL, page);
	}
}

static void reschedule(void)
{
	struct sched_param param = { .sched_priority = fl_below(fuzz->rtprio_limit + 1) };
	cpu_set_t cpus;

	/* CPU 0 is left to the watcher and the bystanders. */
	CPU_ZERO(&cpus);
	CPU_SET(1 + fl_below(2), &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
	sched_setscheduler(0, param.sched_priority ? SCHED_FIFO : SCHED_OTHER, &param);
}

/* Old mappings stay, and go on being written to unless new ones replace them. */
static void join(void)
{
	control(domain, RTFUTEX_IOC_UNREGISTER, 0);
	reschedule();
	cookie = control(domain, RTFUTEX_IOC_REGISTER, 0);
	control(domain, RTFUTEX_UPRIO_IOC_ENTER, 0);
	for (int family = 0; family < MAPPED_FAMILIES; family++)
		if (!maps[family] || (family <= RTFUTEX_PCP && !fl_one_in(8)))
			maps[family] = map_family(domain, family);
	for (int id = 0; id < 4; id++) {
		control(domain, RTFUTEX_PCP_IOC_OPEN, id);
		control(domain, RTFUTEX_MP_IOC_OPEN, 16 * id);
	}
}

static void on_bad_access(int signal)
{
	siglongjmp(recovery, signal);
}

static void on_alarm(int signal)
{
	(void)signal;
}

static _Noreturn void fuzz_forever(pid_t *tid)
{
	if (!sigsetjmp(recovery, true)) {
		*tid = gettid();
		join();
	}
	for (;;) {
		unsigned int choice = fl_below(1024);

		if (choice < 700)
			call();
		else if (choice < 920)
			write_random_word();
		else if (choice < 1005)
			set_up_something();
		else if (choice < 1020)
			change_mapping();
		else if (choice < 1022)
			reschedule();
		else
			join();
	}
}

static void *fuzzer_thread(void *seed)
{
	static int started;

	fl_random_seed((uintptr_t)seed);
	fuzz_forever(&fuzz->tids[COUNT(started)]);
}

static void make_some_objects(void)
{
	for (uint32_t i = 0; i < 4; i++) {
		const struct rtfutex_pcp_create pcp = { i % 3, fl_below(RTFUTEX_PRIO_APP_MAX) };
		const struct rtfutex_mp_create mp = { i % 2, i % 3, 0 };

		control(domain, RTFUTEX_PCP_IOC_CREATE, (uintptr_t)&pcp);
		control(domain, RTFUTEX_MP_IOC_CREATE, (uintptr_t)&mp);
		control(domain, RTFUTEX_UPRIO_IOC_COND_CREATE,
			control(domain, RTFUTEX_UPRIO_IOC_MUTEX_CREATE, 0));
	}
}

void run_fuzzers(struct fuzz *shared)
{
	const struct sigaction bad_access = { .sa_handler = on_bad_access };
	const struct sigaction alarm = { .sa_handler = on_alarm };
	pthread_t threads[FUZZERS];

	fuzz = shared;
	become_nobody(fuzz->rtprio_limit);
	for (int cmd = RTFUTEX_FIRST_CMD; cmd <= LAST_CMD; cmd++) {
		timed[cmd - RTFUTEX_FIRST_CMD] = takes_deadline(cmd);
		if (command(cmd, 0, 0, 0, 0, 0) != -ENOSYS)
			commands[nr_commands++] = cmd;
	}
	shared_words = fl_alloc_shared(getpagesize());
	domain = open_domain();
	FL_MUST(domain < 0 ? -domain : 0);
	make_some_objects();

	sigaction(SIGSEGV, &bad_access, NULL);
	sigaction(SIGBUS, &bad_access, NULL);
	sigaction(SIGALRM, &alarm, NULL);
	for (int i = 0; i < FUZZERS; i++)
		FL_MUST(pthread_create(&threads[i], NULL, fuzzer_thread,
				       (void *)(uintptr_t)fl_random()));
	/* Ends the waits that have no deadline. */
	for (;;) {
		fl_sleep(2 * FL_MS);
		pthread_kill(threads[fl_below(FUZZERS)], SIGALRM);
	}
}
