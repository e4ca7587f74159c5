// SPDX-License-Identifier: MIT
/* starve MILLISECONDS PROGRAM...: keep a time-sharing process off CPU 0, then become PROGRAM. */

#define _GNU_SOURCE
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static long long milliseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

int main(int argc, char **argv)
{
	cpu_set_t first = { 0 };
	pid_t starved;

	CPU_SET(0, &first);
	if (argc < 3 || sched_setaffinity(0, sizeof(first), &first) || (starved = fork()) < 0)
		return 1;
	while (!starved)
		sched_yield();
	if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 50 }))
		return 1;
	for (long long end = milliseconds() + atoi(argv[1]); milliseconds() < end;)
		;
	kill(starved, SIGKILL);
	wait(NULL);
	execvp(argv[2], argv + 2);
	return 1;
}
