// SPDX-License-Identifier: MIT
/* Sets of locks, and taking their memory away. */

#include <sys/mman.h>
#include <unistd.h>

#include "torture.h"

#define MEMORY_SIZE (VARIANT_NUMBERS * MOST_CPUS * sizeof(struct lock_memory))

static void lock_init(struct lock_set *set, struct lock *lock, uint32_t flags)
{
	struct rtf_mutex_attr attr = { .variant = lock->variant, .flags = flags };

	if (has_trait(lock->variant, RTF_NEEDS_CEILING))
		attr.ceiling = TOP_PRIO;
	if (RTF_LISTED_IN(RTF_FUSYN_VARIANTS, lock->variant))
		attr.mode = fl_below(RTF_FULOCK_PARALLEL + 1);

	lock->memory = &set->memory[set->used++];
	FL_MUST(rtf_mutex_init(&lock->memory->mutex, &attr));
	if (has_cond(lock->variant))
		FL_MUST(cond_init(lock, flags));
}

/* A private set has only the variants that a dead holder leaves locked, and need no destroying. */
void lock_set_init(struct lock_set *set, bool shared)
{
	set->memory = mmap(NULL, MEMORY_SIZE, PROT_READ | PROT_WRITE,
			   (shared ? MAP_SHARED : MAP_PRIVATE) | MAP_ANONYMOUS, -1, 0);
	FL_MUST(set->memory == MAP_FAILED ? errno : 0);

	for (int i = 0; i < nr_variants; i++) {
		enum rtf_variant variant = variants[i];
		bool per_cpu = has_trait(variant, RTF_ONE_CPU);

		if (!shared && has_trait(variant, RTF_REPORTS_DEATH))
			continue;
		for (int cpu = 0; cpu < (per_cpu ? MOST_CPUS : 1); cpu++) {
			struct lock *lock = &set->locks[variant][cpu];

			lock->variant = variant;
			/* Workers above a low ceiling get in while it is held, and stack up. */
			lock->ceiling = per_cpu && fl_one_in(3) ? TOP_PRIO * 2 / 3 : TOP_PRIO;
			lock_init(set, lock, shared ? RTF_SHARED : 0);
		}
	}
}

void lock_set_unmap(struct lock_set *set)
{
	mmap(set->memory, MEMORY_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
}

/* A shared page keeps its contents, but the kernel's next access to it faults. */
void lock_drop_page(struct lock *lock)
{
	uintptr_t page = (uintptr_t)lock->memory & -(uintptr_t)getpagesize();

	if (!madvise((void *)page, getpagesize(), MADV_DONTNEED))
		note(EVENT_ZAP);
}
