// SPDX-License-Identifier: MIT
/* How long a registration and a lock's number last. */

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/check.h"

#define IN_KERNEL "pcp pcp-du-pf pcp-du-bool mpcp-orig mpcp-new mpcp-du fmlp-orig fmlp-new fmlp-du"

static pthread_key_t late_key;
static struct rtf_thread last_words;

static void unlock_at_exit(void *mutex)
{
	EXPECT_ERROR(0, rtf_mutex_unlock(mutex));
	last_words = rtf_self;
}

static void *leave_it_to_a_destructor(void *mutex)
{
	FL_MUST(rtf_mutex_open(mutex));
	FL_MUST(pthread_key_create(&late_key, unlock_at_exit));
	FL_MUST(pthread_setspecific(late_key, mutex));
	FL_MUST(rtf_mutex_lock(mutex));
	return NULL;
}

static bool is_mapped(void *page)
{
	return !msync(page, 1, MS_ASYNC);
}

CHECK(destructor_unlocks_and_the_pages_still_go, .without = RTF_STOCK)
{
	rtf_mutex_t *mutex = check_mutex(variant, 0, CHECK_PRIO);

	pthread_join(fl_spawn(10, 0, leave_it_to_a_destructor, mutex), NULL);
	EXPECT(last_words.cookie, "the thread was unregistered before its last destructor");
	EXPECT(!is_mapped(last_words.map[RTFUTEX_CORE]), "its page has leaked");
	EXPECT(variant != RTF_PCP_DU_PF || !is_mapped(last_words.map[RTFUTEX_PCP]),
	       "its page of held locks has leaked");
}

static rtf_mutex_t *held_at_fork;

static void unlock_in_child(void)
{
	if (held_at_fork)
		_exit(rtf_mutex_unlock(held_at_fork));
}

/* As a program would, before its first use of the library. */
__attribute__((constructor)) static void install_fork_handler(void)
{
	pthread_atfork(NULL, NULL, unlock_in_child);
}

/* The child has neither its parent's cookie nor its pages. */
CHECK(fork_handler_is_not_the_parent, .without = RTF_OWNERLESS | RTF_LIBC_MUTEX, .extended = true)
{
	rtf_mutex_t *mutex = check_mutex(variant, RTF_SHARED, CHECK_PRIO);
	int status;

	FL_MUST(rtf_mutex_open(mutex) ?: rtf_mutex_lock(mutex));
	held_at_fork = mutex;
	waitpid(check_fork(), &status, 0);
	EXPECT(WIFEXITED(status), "the child died of signal %d", WTERMSIG(status));
	EXPECT(WEXITSTATUS(status), "the child unlocked its parent's mutex");
	EXPECT_ERROR(0, rtf_mutex_unlock(mutex));
}

/* Left to the domain's end, they would count against the user's limit during the next checks. */
static int count_room(enum rtf_variant variant, int most)
{
	const struct rtf_mutex_attr attr = { .variant = variant };
	rtf_mutex_t *mutexes = fl_alloc(most, sizeof(*mutexes));
	int made = 0;

	while (made < most && !rtf_mutex_init(&mutexes[made], &attr))
		made++;
	for (int i = 0; i < made; i++)
		FL_MUST(rtf_mutex_destroy(&mutexes[i]));
	return made;
}

static int fill_the_domain(enum rtf_variant variant, uint32_t flags)
{
	const struct rtf_mutex_attr attr = { .variant = variant, .flags = flags };
	rtf_mutex_t mutex;
	int made = 0;

	while (!rtf_mutex_init(&mutex, &attr))
		made++;
	return made;
}

/* The control's child does not ask for that. */
CHECK(ended_process_gives_its_locks_back, .variants = IN_KERNEL " syscall", .controls = "none",
      .extended = true)
{
	enum rtf_variant kind = variant ?: RTF_PCP;
	rtf_mutex_t *own = fl_alloc(1, sizeof(*own));
	int *made = fl_alloc_shared(sizeof(*made));

	FL_MUST(rtf_mutex_init(own, &(struct rtf_mutex_attr){ kind, RTF_UNTIL_EXIT, 0, 0 }));
	if (!check_fork()) {
		*made = fill_the_domain(kind, variant ? RTF_UNTIL_EXIT : 0);
		_exit(0);
	}
	wait(NULL);
	EXPECT(count_room(kind, *made + 1) == *made, "the %d locks of a child outlive it", *made);
	EXPECT_ERROR(0, rtf_mutex_destroy(own));
}

static void *try_it(void *mutex)
{
	FL_MUST(rtf_mutex_open(mutex));
	EXPECT_ERROR(EBUSY, rtf_mutex_trylock(mutex));
	return NULL;
}

CHECK(renewed_thread_keeps_what_it_holds, .traits = RTF_PINNED | RTF_NESTS, .without = RTF_STOCK)
{
	rtf_mutex_t *outer = check_mutex(variant, 0, 40), *inner = check_mutex(variant, 0, 40);

	fl_become(10, 0);
	FL_MUST(rtf_mutex_open(outer) ?: rtf_mutex_open(inner) ?: rtf_mutex_lock(outer));
	fl_become(20, 0);
	EXPECT_ERROR(ESTALE, rtf_mutex_lock(inner));
	EXPECT_ERROR(0, rtf_thread_renew());
	EXPECT_ERROR(0, rtf_mutex_open(inner) ?: rtf_mutex_lock(inner) ?: rtf_mutex_unlock(inner));
	/* Under PCP this opens only if the ceiling has risen with the holder. */
	pthread_join(fl_spawn(15, 0, try_it, outer), NULL);
	EXPECT_ERROR(0, rtf_mutex_unlock(outer));
}

CHECK(renewed_thread_works_on_its_new_cpu, .traits = RTF_PINNED, .without = RTF_STOCK, .cpus = 2)
{
	rtf_mutex_t *here = check_mutex(variant, 0, 40), *there = check_mutex(variant, 0, 40);

	fl_become(10, 0);
	FL_MUST(rtf_mutex_open(here));
	fl_become(10, FL_ANY_CPU);
	EXPECT_ERROR(EINVAL, rtf_thread_renew());
	fl_become(20, 1);
	EXPECT_ERROR(0, rtf_thread_renew());
	EXPECT_ERROR(0, rtf_mutex_open(there) ?: rtf_mutex_lock(there) ?: rtf_mutex_unlock(there));
}

CHECK(renewed_thread_forgets_a_refused_lock, .variants = "pcp pcp-du-pf pcp-du-bool")
{
	rtf_mutex_t *mutex = check_mutex(variant, 0, 40);

	fl_become(10, 0);
	FL_MUST(rtf_mutex_open(mutex) ?: rtf_mutex_lock(mutex) ?: rtf_mutex_unlock(mutex));
	fl_become(20, 0);
	FL_MUST(rtf_thread_renew());
	EXPECT_ERROR(EPERM, rtf_mutex_lock(mutex));
	EXPECT_ERROR(0, rtf_mutex_open(mutex) ?: rtf_mutex_lock(mutex) ?: rtf_mutex_unlock(mutex));
}
