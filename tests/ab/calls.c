// SPDX-License-Identifier: MIT
/*
 * calls PROCESSES CALLS PAGES
 *
 * Each process makes so many calls of getppid() and touches so many new pages. First it prints how
 * many of the kernel's instructions the board's own counter sees in one call.
 */

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/arch.h"

#define IN_USER_SPACE 2
#if defined(__aarch64__)
#define CALL		"mov x8, #173\n svc 0\n"
#define CLOBBERS	"x0", "x8", "memory"
#elif defined(__arm__)
#define CALL		"mov r7, #64\n svc 0\n"
#define CLOBBERS	"r0", "r7", "memory"
#else
#define CALL		"mov $110, %%eax\n syscall\n"
#define CLOBBERS	"rax", "rcx", "r11", "memory"
#endif

#define TIMER(name, calls)					\
	static __attribute__((noinline)) uint32_t name(void)	\
	{							\
		uint32_t start = fl_cycles();			\
								\
		__asm__ volatile(calls : : : CLOBBERS);		\
		return fl_cycles() - start;			\
	}

TIMER(time_one, CALL)
TIMER(time_two, CALL CALL)

/* Some meet an interrupt. */
static uint32_t least(uint32_t (*time)(void))
{
	uint32_t found = UINT32_MAX;

	for (int i = 0; i < 10; i++) {
		uint32_t taken = time();

		found = taken < found ? taken : found;
	}
	return found;
}

static void work(long calls, long pages)
{
	volatile char *memory = mmap(NULL, (pages + 1) * 4096, PROT_READ | PROT_WRITE,
				     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (long i = 0; i < calls; i++)
		__asm__ volatile(CALL : : : CLOBBERS);
	for (long i = 0; i < pages; i++)
		memory[i * 4096] = 1;
	usleep(20000);
}

int main(int argc, char **argv)
{
	if (argc != 4)
		return 2;
	fprintf(stderr, "one call: %u\n", least(time_two) - least(time_one) - IN_USER_SPACE);
	for (int i = 0; i < atoi(argv[1]); i++)
		if (!fork()) {
			work(atol(argv[2]), atol(argv[3]));
			return 0;
		}
	while (wait(NULL) > 0)
		;
	return 0;
}
