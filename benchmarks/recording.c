// SPDX-License-Identifier: MIT
/* Writes to the file "pairs" the median ns of an uncontended pair of each kind, over short loops. */

#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* All pairs together fit the default room for samples, so each is stored. */
#define LOOPS	75
#define PAIRS	2000
/* Deeper than any place is followed. */
#define FRAMES	12

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static sem_t semaphore;

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1e9 + time.tv_nsec;
}

static int ascending(const void *a, const void *b)
{
	return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b);
}

#define TIME(file, name, take, give) do { \
	double means[LOOPS]; \
	\
	for (int loop = 0; loop < LOOPS; loop++) { \
		double began = now(); \
		\
		for (int pair = 0; pair < PAIRS; pair++) { \
			take; \
			give; \
		} \
		means[loop] = (now() - began) / PAIRS; \
	} \
	qsort(means, LOOPS, sizeof(*means), ascending); \
	fprintf(file, "%s %f\n", name, means[LOOPS / 2]); \
} while (0)

/* Its frames are small, since a large one would end the walk up the stack. */
static __attribute__((noipa)) void take(int kind)
{
	if (kind == 0)
		pthread_mutex_lock(&mutex);
	else if (kind == 1)
		pthread_rwlock_rdlock(&rwlock);
	else
		sem_wait(&semaphore);
	__asm__ volatile("");
}

static __attribute__((noipa)) void take_from_below(int kind, int frames)
{
	if (frames)
		take_from_below(kind, frames - 1);
	else
		take(kind);
	__asm__ volatile("");
}

static void *measure(void *file)
{
	TIME(file, "mutex", take_from_below(0, FRAMES), pthread_mutex_unlock(&mutex));
	TIME(file, "rwlock", take_from_below(1, FRAMES), pthread_rwlock_unlock(&rwlock));
	TIME(file, "semaphore", take_from_below(2, FRAMES), sem_post(&semaphore));
	return NULL;
}

int main(void)
{
	FILE *file = fopen("pairs", "w");
	pthread_t thread;

	/* The C library leaves out its atomic operations until there has been a second thread. */
	return !file || sem_init(&semaphore, 0, 1) || pthread_create(&thread, NULL, measure, file) ||
	       pthread_join(thread, NULL) || fclose(file);
}
