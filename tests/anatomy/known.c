// SPDX-License-Identifier: MIT
/* Takes the place of fl-anatomy's locks: --variant names an operation of known_ARCH.S. */

#include <dlfcn.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "bench/args.h"
#include "bench/record.h"
#include "bench/task.h"
#include "experiments/fast-path/subject.h"

#define PAGE 4096

struct timing nothing(void *lock), take(void *lock), give(void *lock);

static void *pages(void)
{
	const int rights = PROT_READ | PROT_WRITE, shared = MAP_SHARED | MAP_FIXED | MAP_POPULATE;
	char *first = mmap(NULL, 3 * PAGE, rights, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int file = memfd_create("twice", 0);

	if (ftruncate(file, PAGE) || mmap(first, PAGE, rights, shared, file, 0) != first ||
	    mmap(first + PAGE, PAGE, rights, shared, file, 0) != first + PAGE)
		fl_fail("cannot map a page twice");
	return first;
}

static int unlock_third_page(void *lock)
{
	return munlock((char *)lock + 2 * PAGE, PAGE) ? errno : 0;
}

static void *spin(void *arg)
{
	for (;;)
		fl_relax();
	return arg;
}

struct subject choose_subject(void)
{
	static struct way way = { .suffix = "", .pair = nothing, .lock = take, .unlock = give };
	const char *name = fl_arg_text("variant");
	bool hands_over = !strcmp(name, "hand-over");

	if (!hands_over)
		way.pair = dlsym(RTLD_DEFAULT, name);
	if (!strcmp(name, "turn"))
		fl_spawn(1, 1, spin, NULL);
	return (struct subject){
		.lock = pages(), .size = sizeof(uint32_t), .ways = { &way },
		.only_spins = !hands_over, .open = unlock_third_page,
	};
}
