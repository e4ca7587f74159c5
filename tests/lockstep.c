/*
 * Preloaded into a QEMU that counts instructions, this lets the main loop run only while
 * the thread of the emulated CPUs waits for it.
 *
 * The main loop skips idle time whenever it finds every CPU halted. If it happens to be
 * awake, it can find that before the CPUs' thread has finished its round, and the rest
 * of the boot takes another course. Nothing else about the emulator changes, except
 * that it sees outside I/O and SIGTERM only once its CPUs are idle.
 */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <unistd.h>

static typeof(pthread_cond_wait) *real_wait;
static typeof(pthread_cond_broadcast) *real_broadcast;
static typeof(ppoll) *real_ppoll;
static pthread_t main_thread;

/* Halted CPUs wait on @halt with QEMU's big lock, which also guards @cpus_run. */
static pthread_cond_t *halt;
static pthread_mutex_t *big_lock;
static bool cpus_run;
static pthread_cond_t cpus_halted = PTHREAD_COND_INITIALIZER;

__attribute__((constructor)) static void start(void)
{
	real_wait = dlsym(RTLD_NEXT, "pthread_cond_wait");
	real_broadcast = dlsym(RTLD_NEXT, "pthread_cond_broadcast");
	real_ppoll = dlsym(RTLD_NEXT, "ppoll");
	main_thread = pthread_self();
}

static bool in_main_thread(void)
{
	return pthread_equal(pthread_self(), main_thread);
}

int pthread_cond_wait(pthread_cond_t *cond, pthread_mutex_t *mutex)
{
	/* The first such wait is that of the CPUs for the machine's start. */
	if (!halt && !in_main_thread()) {
		halt = cond;
		big_lock = mutex;
	}
	if (cond == halt) {
		cpus_run = false;
		real_broadcast(&cpus_halted);
	}
	return real_wait(cond, mutex);
}

int pthread_cond_broadcast(pthread_cond_t *cond)
{
	if (cond == halt)
		cpus_run = true;
	return real_broadcast(cond);
}

int ppoll(struct pollfd *fds, nfds_t count, const struct timespec *timeout, const sigset_t *mask)
{
	int ready = real_ppoll(fds, count, timeout, mask);

	/* Start-up and shutdown poll with the big lock held. The main loop does not. */
	if (in_main_thread() && big_lock && big_lock->__data.__owner != getpid()) {
		pthread_mutex_lock(big_lock);
		while (cpus_run)
			real_wait(&cpus_halted, big_lock);
		pthread_mutex_unlock(big_lock);
	}
	return ready;
}
