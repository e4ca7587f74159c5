// SPDX-License-Identifier: MIT
/* Plays the scenes that its arguments name. The tests find lines by the words after "at:". */

#include <linux/futex.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include "stage.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER, outer = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t asked = PTHREAD_COND_INITIALIZER, answered = PTHREAD_COND_INITIALIZER;
static sem_t semaphore, event, stop, ticks, *shared;
static pthread_t pool[2];
static volatile int requests, answers, pool_size;

static void hog(void)
{
	work(10);
}

static void brief(void)
{
	work(2);
}

/*
 * The waiter comes at 2 ms, with 4 ms of the holder's work to go. Then 10 ms go to a less
 * urgent thread, 2 ms to a more urgent one, and 3 ms to the holder's sleep.
 */
#define CLASSIC(scene, take, want, give) \
	static void scene##_holder(void) \
	{ \
		take; \
		work(6); \
		usleep(3000); \
		give; \
	} \
	static void scene##_waiter(void) \
	{ \
		want; \
		give; \
	} \
	static void scene##_scene(void) \
	{ \
		PLAY({ "low", 10, 0, scene##_holder }, { #scene, 80, 2, scene##_waiter }, \
		     { "middle", 50, 4, hog }, { "top", 90, 6, brief }); \
	}

#define LOCK pthread_mutex_lock(&mutex)
#define UNLOCK pthread_mutex_unlock(&mutex)
#define READ pthread_rwlock_rdlock(&rwlock)
#define WRITE pthread_rwlock_wrlock(&rwlock)
#define LEAVE pthread_rwlock_unlock(&rwlock)

CLASSIC(locker, LOCK, LOCK, UNLOCK) /* at: locker */
CLASSIC(reader, WRITE, READ, LEAVE) /* at: reader */
CLASSIC(writer, READ, WRITE, LEAVE) /* at: writer */
CLASSIC(taker, sem_wait(&semaphore), sem_wait(&semaphore), sem_post(&semaphore)) /* at: taker */

static void hold_long(void)
{
	LOCK; /* at: hold_long */
	work(6);
	UNLOCK;
}

static void nest(void)
{
	pthread_mutex_lock(&outer); /* at: nest-outer */
	LOCK; /* at: nest-inner */
	UNLOCK;
	pthread_mutex_unlock(&outer);
}

static void take_outer(void)
{
	pthread_mutex_lock(&outer);
	pthread_mutex_unlock(&outer);
}

static void chain_scene(void)
{
	PLAY({ "low", 10, 0, hold_long }, { "link", 20, 1, nest }, { "chain", 80, 2, take_outer },
	     { "middle", 50, 4, hog });
}

static void give_up(void)
{
	struct timespec deadline = at(9);

	if (!pthread_mutex_clocklock(&mutex, CLOCK_MONOTONIC, &deadline))
		UNLOCK;
}

static void timeout_scene(void)
{
	PLAY({ "low", 10, 0, hold_long }, { "timeout", 80, 2, give_up }, { "middle", 50, 4, hog });
}

static void read_long(void)
{
	READ; /* at: read_long */
	work(6);
	LEAVE;
}

static void read_often(void)
{
	for (int i = 0; i < 12; i++) {
		READ;
		usleep(1000);
		LEAVE;
	}
}

static void write_once(void)
{
	WRITE;
	LEAVE;
}

/* Other readers come and go, but it is the preempted one that the writer has to wait for. */
static void readers_scene(void)
{
	PLAY({ "low", 10, 0, read_long }, { "other", 60, 1, read_often, 1 },
	     { "readers", 80, 2, write_once }, { "middle", 50, 4, hog });
}

static void serve(void)
{
	LOCK;
	while (!requests)
		pthread_cond_wait(&asked, &mutex);
	UNLOCK;
	work(4);
	usleep(3000);
	LOCK;
	answers = 1;
	UNLOCK;
	pthread_cond_signal(&answered); /* at: serve */
}

static void call(void)
{
	LOCK;
	requests = 1;
	pthread_cond_signal(&asked);
	while (!answers)
		pthread_cond_wait(&answered, &mutex); /* at: call */
	UNLOCK;
}

static void client_scene(void)
{
	requests = answers = 0;
	PLAY({ "server", 10, 0, serve }, { "client", 80, 2, call }, { "middle", 50, 4, hog });
}

static void signal_and_stay(void)
{
	LOCK; /* at: signal_and_stay */
	answers = 1;
	pthread_cond_signal(&answered);
	work(4);
	UNLOCK;
}

static void await_answer(void)
{
	LOCK;
	while (!answers)
		pthread_cond_wait(&answered, &mutex);
	UNLOCK;
}

static void relock_scene(void)
{
	answers = 0;
	PLAY({ "relock", 80, 0, await_answer }, { "low", 10, 2, signal_and_stay },
	     { "middle", 50, 4, hog });
}

static void poll_and_post(void)
{
	work(4);
	until(30);
	work(1);
	sem_post(&event);
}

static void await_event(void)
{
	sem_wait(&event);
}

/* The poster is preempted during the wait, but that does not delay its post. */
static void idle_scene(void)
{
	PLAY({ "idle", 80, 0, await_event }, { "low", 10, 2, poll_and_post }, { "middle", 50, 4, hog });
}

static void work_and_post(void)
{
	work(4);
	sem_post(&event); /* at: work_and_post */
}

static void await_late_event(void)
{
	sem_wait(&event);
}

static void event_scene(void)
{
	PLAY({ "event", 80, 0, await_late_event }, { "low", 10, 2, work_and_post },
	     { "middle", 50, 4, hog });
}

static void hold_shared(void)
{
	sem_wait(shared); /* at: hold_shared */
	work(6);
	sem_post(shared);
}

static void take_shared(void)
{
	sem_wait(shared);
	sem_post(shared);
}

/* Each process has the semaphore at another address. */
static void processes_scene(void)
{
	int file = memfd_create("semaphore", 0);

	if (ftruncate(file, sizeof(*shared)))
		exit(2);
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	sem_init(shared, 1, 1);
	raise_curtain();
	if (!fork()) {
		shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
		CAST({ "low", 10, 0, hold_shared });
		_exit(0);
	}
	CAST({ "processes", 80, 2, take_shared }, { "middle", 50, 4, hog });
	wait(NULL);
}

static void sleep_on_condition(void)
{
	struct timespec deadline = at(3);

	LOCK;
	pthread_cond_clockwait(&answered, &mutex, CLOCK_MONOTONIC, &deadline);
	UNLOCK;
}

/* Its wait times out, and then it needs the mutex again. */
static void timer_scene(void)
{
	PLAY({ "timer", 80, 0, sleep_on_condition }, { "low", 10, 1, hold_long },
	     { "middle", 50, 4, hog });
}

static void hog_while_reading(void)
{
	READ;
	hog();
	LEAVE;
}

static void write_late(void)
{
	WRITE;
	LEAVE;
}

/* The thread in the middle reads too, but need not have come first. */
static void latecomer_scene(void)
{
	PLAY({ "low", 10, 0, read_long }, { "latecomer", 80, 2, write_late },
	     { "middle", 50, 4, hog_while_reading });
}

static void work_and_wake(void)
{
	work(4);
	answers = 1;
	syscall(SYS_futex, &answers, FUTEX_WAKE_PRIVATE, 1); /* at: work_and_wake */
}

static void sleep_on_futex(void)
{
	while (!answers)
		syscall(SYS_futex, &answers, FUTEX_WAIT_PRIVATE, 0, NULL);
}

static void futex_scene(void)
{
	answers = 0;
	PLAY({ "futex", 80, 0, sleep_on_futex }, { "low", 10, 2, work_and_wake },
	     { "middle", 50, 4, hog });
}

static void await_stop(void)
{
	sem_wait(&stop);
}

static void work_and_stop(void)
{
	work(4);
	sem_post(&stop);
}

/* An ordinary thread is late in telling an idle one to end. */
static void shutdown_scene(void)
{
	sem_init(&stop, 0, 0);
	PLAY({ "shutdown", 80, 0, await_stop }, { "boss", 0, 2, work_and_stop },
	     { "middle", 50, 4, hog });
}

static void tick(int signal)
{
	sem_post(&ticks);
}

static void await_ticks(void)
{
	struct sigevent alarm = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGUSR1 };
	timer_t timer;

	alarm._sigev_un._tid = gettid();
	signal(SIGUSR1, tick);
	timer_create(CLOCK_MONOTONIC, &alarm, &timer);
	timer_settime(timer, 0, &(struct itimerspec){ { 0, 3 * MS }, { 0, 3 * MS } }, NULL);
	for (int i = 0; i < 5; i++)
		sem_wait(&ticks);
	timer_delete(timer);
}

static void handler_scene(void)
{
	sem_init(&ticks, 0, 0);
	PLAY({ "handler", 80, 0, await_ticks });
}

static void unlock(void *unused)
{
	UNLOCK;
}

static void wait_until_cancelled(void)
{
	pool[pool_size++] = pthread_self();
	LOCK;
	pthread_cleanup_push(unlock, NULL);
	for (;;)
		pthread_cond_wait(&asked, &mutex);
	pthread_cleanup_pop(0);
}

static void signal_one_and_cancel(void)
{
	pthread_cond_signal(&asked);
	hold_long();
	until(25);
	pthread_cancel(pool[0]);
	pthread_cancel(pool[1]);
}

/* The signal goes to one of them, and the other is idle while the mutex is held. */
static void cancelled_scene(void)
{
	pool_size = 0;
	PLAY({ "cancelled", 80, 0, wait_until_cancelled }, { "cancelled", 80, 1, wait_until_cancelled },
	     { "low", 10, 2, signal_one_and_cancel }, { "middle", 50, 4, hog });
}

static void lock_without_pause(void)
{
	while (!answers) {
		LOCK;
		UNLOCK;
	}
}

static void hog_often(void)
{
	for (int i = 0; i < 60; i++) {
		until(2 + 2.013 * i);
		work(1);
	}
}

static void stop_and_write(int long_waits)
{
	FILE *file;

	answers = 1;
	file = fopen("long-waits", "w");
	fprintf(file, "%d\n", long_waits);
	fclose(file);
}

static void lock_often(void)
{
	int long_waits = 0;

	for (int i = 0; i < 60; i++) {
		long long began;

		until(2.3 + 2.013 * i);
		began = now(CLOCK_MONOTONIC);
		LOCK;
		UNLOCK;
		long_waits += now(CLOCK_MONOTONIC) - began > MS / 2;
	}
	stop_and_write(long_waits);
}

/* The holder is preempted anywhere, also between the end of its hold and its release. */
static void instants_scene(void)
{
	answers = 0;
	PLAY({ "low", 10, 0, lock_without_pause }, { "middle", 50, 0, hog_often },
	     { "instants", 80, 0, lock_often });
}

static volatile long long reading_since;
static volatile pid_t writer;

/* Only a write that follows a read can be caught half done. */
static void write_without_pause(void)
{
	writer = gettid();
	while (!answers) {
		READ;
		LEAVE;
		WRITE; /* at: write_without_pause */
		LEAVE;
	}
}

static void rescue(void)
{
	for (; !answers; usleep(500)) {
		long long since = reading_since;

		if (since && now(CLOCK_MONOTONIC) - since > MS)
			pin(writer, 1);
	}
}

static void read_at_odd_times(void)
{
	int long_waits = 0;

	for (int i = 0; i < 20000 && long_waits < 4; i++) {
		long long length;

		nanosleep(&(struct timespec){ 0, 50000 + rand() % 10000 }, NULL);
		reading_since = now(CLOCK_MONOTONIC);
		READ;
		length = now(CLOCK_MONOTONIC) - reading_since;
		reading_since = 0;
		LEAVE;
		if (length > MS / 2) {
			long_waits++;
			pin(writer, 0);
		}
	}
	stop_and_write(long_waits);
}

/* glibc's reader spins on a writer that it has preempted in mid-call, until that one is moved. */
static void spinning_scene(void)
{
	answers = 0;
	PLAY({ "low", 10, 0, write_without_pause }, { "spinning", 80, 1, read_at_odd_times },
	     { "rescuer", 90, 1, rescue, 1 });
}

/* The first pairs let the recording go on from its last look at the clock. */
static void lock_and_time(void)
{
	FILE *file = fopen("wait", "w");
	long long began;

	for (int i = 0; i < 100; i++)
		take_outer();
	began = now(CLOCK_MONOTONIC);
	LOCK;
	fprintf(file, "%lld %lld\n", began, now(CLOCK_MONOTONIC));
	UNLOCK;
	fclose(file);
}

static void clocked_scene(void)
{
	PLAY({ "low", 10, 0, hold_long }, { "clocked", 80, 2, lock_and_time });
}

static __attribute__((noipa)) void lock_below(int bytes)
{
	volatile char room[bytes];

	room[0] = 0;
	LOCK;
	UNLOCK;
	room[0]++;
}

static __attribute__((noipa)) void branch(int depth)
{
	lock_below(16);
	if (!depth)
		return;
	branch(depth - 1);
	branch(depth - 1);
	branch(depth - 1);
	branch(depth - 1);
	__asm__ volatile("");
}

/* One call has a frame of two sizes at the very top of a stack, and then 87,381 paths. */
static void stacks_scene(void)
{
	char *stack = mmap(NULL, 2 << 16, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	ucontext_t home, away;

	mprotect(stack + (1 << 16), 1 << 16, PROT_NONE);
	for (volatile int bytes = 400; bytes > 0; bytes -= 384) {
		getcontext(&away);
		away.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = 1 << 16 };
		away.uc_link = &home;
		makecontext(&away, (void (*)(void))lock_below, 1, bytes);
		swapcontext(&home, &away);
	}
	branch(8);
}

/* Under a ceiling it cannot run for 4 ms, though it takes no lock. */
static void bystander_scene(void)
{
	PLAY({ "low", 10, 0, hold_long }, { "bystander", 80, 2, brief });
}

static void contend(void)
{
	for (int i = 0; i < 10; i++) {
		LOCK;
		work(0.3);
		usleep(200);
		UNLOCK;
		usleep(100);
	}
}

static void contention_scene(void)
{
	PLAY({ "contention", 80, 0, contend }, { "contention", 10, 0, contend },
	     { "contention", 10, 0, contend, 1 }, { "top", 90, 3, brief });
}

static void ordinary_scene(void)
{
	PLAY({ "ordinary", 0, 0, contend }, { "ordinary", 0, 0, contend }, { "ordinary", 0, 1, hog });
}

static void spin(void)
{
	while (!answers)
		;
}

static void hold_briefly_and_stop(void)
{
	for (int i = 0; i < 20; i++) {
		LOCK;
		usleep(200);
		UNLOCK;
		usleep(100);
	}
	answers = 1;
}

static void spinner_scene(void)
{
	answers = 0;
	PLAY({ "spin", 10, 0, spin }, { "spinner", 50, 1, hold_briefly_and_stop, 1 },
	     { "spinner", 50, 1, hold_briefly_and_stop, 1 });
}

static void nest_backwards(void)
{
	LOCK; /* at: nest_backwards */
	until(4);
	take_outer();
}

static void deadlock_scene(void)
{
	PLAY({ "one", 20, 0, nest_backwards }, { "deadlock", 30, 2, nest });
}

static void ping(void)
{
	for (int i = 0; i < 300000; i++) {
		sem_post(&event);
		sched_yield();
	}
}

static void pong(void)
{
	for (int i = 0; i < 300000; i++)
		sem_wait(&event);
}

/* More switches and signals than the buffers and the history hold. */
static void crowd_scene(void)
{
	PLAY({ "ping", 0, 0, ping }, { "pong", 0, 0, pong });
}

static void flood_scene(void)
{
	for (int i = 0; i < 140000; i++) {
		long long end;

		pthread_mutex_lock(&outer);
		end = now(CLOCK_MONOTONIC) + 11000;
		while (now(CLOCK_MONOTONIC) < end)
			;
		pthread_mutex_unlock(&outer);
	}
}

/* These two stand for a program that leaves fl-run no CPU. */
static void stall_scene(void)
{
	kill(getppid(), SIGSTOP);
}

static void resume_scene(void)
{
	kill(getppid(), SIGCONT);
}

int main(int argc, char **argv)
{
#define SCENE(name) { #name, name##_scene }
	static const struct {
		const char *name;
		void (*play)(void);
	} scenes[] = {
		SCENE(locker), SCENE(reader), SCENE(writer), SCENE(taker), SCENE(chain), SCENE(timeout),
		SCENE(readers), SCENE(client), SCENE(relock), SCENE(idle), SCENE(event),
		SCENE(processes), SCENE(bystander), SCENE(contention), SCENE(ordinary), SCENE(spinner),
		SCENE(deadlock), SCENE(crowd), SCENE(flood), SCENE(stall), SCENE(resume),
		SCENE(timer), SCENE(latecomer), SCENE(futex), SCENE(shutdown), SCENE(handler),
		SCENE(cancelled), SCENE(instants), SCENE(stacks), SCENE(clocked), SCENE(spinning),
	};

	sem_init(&semaphore, 0, 1);
	sem_init(&event, 0, 0);
	for (int i = 1; i < argc; i++)
		for (size_t j = 0; j < sizeof(scenes) / sizeof(*scenes); j++)
			if (!strcmp(argv[i], scenes[j].name))
				scenes[j].play();
	return 0;
}
