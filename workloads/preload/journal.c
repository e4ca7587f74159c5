// SPDX-License-Identifier: MIT
/* Entering waits and holds in the journal. An uncontended, brief hold only visits its desk. */

#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "preload.h"

#define CLAIM_TRIES 4
#define INTRODUCE_EVERY_NS 1000000

#define THREAD_LOCAL static __thread __attribute__((tls_model("initial-exec")))

/* For a thread that finds none free, and which the reader then cannot see at work. */
THREAD_LOCAL struct desk spare_desk;
THREAD_LOCAL uint64_t introduced;
THREAD_LOCAL int priority;
static pthread_key_t leaving;
uint64_t process_key;

/* As the journal fills up, the room that is left goes to ever longer stretches. */
static bool deserves_room(uint64_t ns)
{
	uint32_t unread = RTF_READ(session->journal.written) - RTF_READ(session->journal.read);
	uint32_t room = JOURNAL_ENTRIES / 4;
	uint64_t least = 8 * JOURNAL_BRIEF_NS;

	for (; unread + room > JOURNAL_ENTRIES; room /= 2, least *= 2)
		if (ns < least || !room)
			return false;
	return true;
}

static void note_loss(enum entry_type type, const struct stretch *stretch)
{
	struct journal *journal = &session->journal;
	uint64_t first = RTF_READ(journal->first_lost);

	__atomic_fetch_add(&journal->lost, 1, __ATOMIC_RELAXED);
	while ((!first || stretch->since < first) &&
	       !__atomic_compare_exchange_n(&journal->first_lost, &first, stretch->since, true,
					    __ATOMIC_RELAXED, __ATOMIC_RELAXED))
		;
	record_maximum(&journal->last_lost, stretch->until);
	if (type == ENTRY_WAIT && priority)
		record_maximum(&journal->longest_lost_wait, stretch->until - stretch->since);
}

/* The reader sorts the entries, so one whose writer is preempted holds up no other. */
static void enter(enum entry_type type, const struct entry *entry, uint64_t worth)
{
	struct journal *journal = &session->journal;

	for (int tries = 0; tries < CLAIM_TRIES && deserves_room(worth); tries++) {
		uint32_t turn = __atomic_fetch_add(&journal->written, 1, __ATOMIC_RELAXED);
		struct entry *room = &journal->entries[turn % JOURNAL_ENTRIES];
		uint32_t free = ENTRY_FREE;

		/* Pairs with the reader's release of the entry. */
		if (!__atomic_compare_exchange_n(&room->type, &free, ENTRY_CLAIMED, false,
						 __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
			continue;
		room->priority = entry->priority;
		room->chosen = entry->chosen;
		room->stretch = entry->stretch;
		/* GCC 14 takes the journal for its first member, and sees an overflow. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wstringop-overflow"
		memcpy(room->name, entry->name, sizeof(room->name));
#pragma GCC diagnostic pop
		__atomic_store_n(&room->type, type, __ATOMIC_RELEASE);
		return;
	}
	note_loss(type, &entry->stretch);
}

static void enter_hold(const struct stretch *stretch)
{
	enter(ENTRY_HOLD, &(struct entry){ .stretch = *stretch }, stretch->until - stretch->since);
}

static void describe(struct entry entry, const char *name, uint64_t worth)
{
	entry.stretch.since = entry.stretch.until = record_now();
	memcpy(entry.name, name, strnlen(name, sizeof(entry.name) - 1));
	if (worth || deserves_room(0))
		enter(ENTRY_THREAD, &entry, worth);
}

void journal_thread(pid_t tid, int level, const char *name)
{
	if (tid == gettid() && level >= 0)
		priority = level;
	describe((struct entry){ .priority = level, .chosen = level >= 0, .stretch.tid = tid }, name,
		 UINT64_MAX);
}

static bool holds_a_mutex(const struct desk *desk)
{
	for (uint32_t i = 0; i < desk->used; i++)
		if (desk->holds[i].stretch.since && desk->holds[i].stretch.kind == MUTEX)
			return true;
	return false;
}

static void introduce(const struct desk *desk, uint16_t start, uint64_t worth)
{
	/* The C library's ceilings pass for the thread's own priority. */
	bool raised = settings.variant == RTF_PRIO_PROTECT &&
		      (holds_a_mutex(desk) || (desk->wait.since && desk->wait.kind == CONDITION));
	char name[NAME_BYTES] = "";
	int saved = errno;

	if (!raised)
		priority = priority_of(0);
	prctl(PR_GET_NAME, name);
	describe((struct entry){ .priority = raised ? -1 : priority,
				 .stretch = { .tid = desk->tid, .place = start } }, name, worth);
	errno = saved;
}

/* Its name or priority may have changed by a way that the library does not see. */
static void introduce_again(const struct desk *desk, uint64_t now)
{
	if (session->journal.kernel_tells || now - introduced < INTRODUCE_EVERY_NS)
		return;
	introduced = now;
	introduce(desk, 0, 0);
}

static struct desk *find_desk(pid_t tid, bool of_the_dead)
{
	for (int i = 0; i < JOURNAL_DESKS; i++) {
		struct desk *desk = &session->journal.desks[i];
		int32_t user = RTF_READ(desk->tid);

		if (user && !(of_the_dead && kill(user, 0) && errno == ESRCH))
			continue;
		/* Pairs with the release in leave_desk(). */
		if (__atomic_compare_exchange_n(&desk->tid, &user, tid, false, __ATOMIC_ACQUIRE,
						__ATOMIC_RELAXED))
			return desk;
	}
	return NULL;
}

void journal_join(uint16_t start)
{
	int saved = errno;
	pid_t tid = gettid();
	struct desk *desk = find_desk(tid, false) ?: find_desk(tid, true) ?: &spare_desk;

	desk->tid = tid;
	desk->used = 0;
	desk->wait.since = 0;
	self.desk = desk;
	pthread_setspecific(leaving, desk);
	introduce(desk, start, UINT64_MAX);
	errno = saved;
}

static struct desk *own_desk(void)
{
	if (RTF_UNLIKELY(!self.desk))
		journal_join(0);
	return self.desk;
}

static void leave_desk(void *arg)
{
	struct desk *desk = arg;

	journal_wait_ends(record_now(), false);
	introduce(desk, 0, UINT64_MAX);
	self.desk = NULL;
	/* Whoever waits for a mutex that it has left locked should learn who did. */
	if (!holds_a_mutex(desk))
		__atomic_store_n(&desk->tid, 0, __ATOMIC_RELEASE);
}

void journal_start(void)
{
	if (!process_key && pthread_key_create(&leaving, leave_desk))
		fail("there is no key left for a thread's data");
	/* An ID has 22 bits, which leaves the top one to SHARED_KEY. */
	process_key = (uint64_t)getpid() << 41;
	journal_join(0);
}

static struct queue *queue_of(uint64_t lock)
{
	return &session->journal.queues[bucket_of(lock, JOURNAL_QUEUE_BITS)];
}

uint64_t journal_wait_begins(uint64_t lock, enum kind kind, uint16_t place, struct relock relock)
{
	struct desk *desk = own_desk();
	uint64_t now = record_now();

	/* A jump out of a signal handler has left the last one. */
	journal_wait_ends(now, false);
	/* If the caller goes on to sleep, the kernel orders this before the look of whoever wakes it. */
	__atomic_fetch_add(&queue_of(lock)->begun, 1, __ATOMIC_RELAXED);
	/* Pairs with the fence in copy_stretch(). */
	__atomic_thread_fence(__ATOMIC_RELEASE);
	desk->wait = (struct stretch){ .lock = lock, .place = place, .kind = kind, .tid = desk->tid };
	desk->relock = relock;
	__atomic_store_n(&desk->wait.since, now, __ATOMIC_RELEASE);
	introduce_again(desk, now);
	return now;
}

void journal_wait_ends(uint64_t now, bool met)
{
	struct desk *desk = own_desk();
	struct stretch wait = desk->wait;

	if (!wait.since)
		return;
	wait.until = now;
	wait.unmet = !met;
	if (wait.until - wait.since >= JOURNAL_BRIEF_NS)
		enter(ENTRY_WAIT, &(struct entry){ .stretch = wait, .relock = desk->relock },
		      wait.until - wait.since);
	__atomic_store_n(&desk->wait.since, 0, __ATOMIC_RELEASE);
	__atomic_fetch_add(&queue_of(wait.lock)->ended, 1, __ATOMIC_RELAXED);
}

/* A thread that only ever takes a semaphore seems to hold it, so the oldest such gives way. */
static struct hold *room_on(struct desk *desk)
{
	struct hold *oldest = NULL;

	for (struct hold *hold = desk->holds; hold < desk->holds + desk->used; hold++) {
		if (!RTF_READ(hold->stretch.since))
			return hold;
		if (hold->stretch.kind == SEMAPHORE &&
		    (!oldest || hold->stretch.since < oldest->stretch.since))
			oldest = hold;
	}
	return desk->used < DESK_HOLDS ? &desk->holds[desk->used++] : oldest;
}

struct hold *journal_hold_begins(struct stretch *stretch)
{
	struct desk *desk = own_desk();
	struct hold *hold = room_on(desk);

	stretch->tid = desk->tid;
	stretch->until = 0;
	if (hold) {
		/* Pairs with the fence in copy_stretch(). */
		__atomic_thread_fence(__ATOMIC_RELEASE);
		hold->stretch.lock = stretch->lock;
		hold->stretch.until = 0;
		hold->stretch.place = stretch->place;
		hold->stretch.kind = stretch->kind;
		hold->stretch.tid = stretch->tid;
		__atomic_store_n(&hold->stretch.since, stretch->since, __ATOMIC_RELEASE);
	}
	return hold;
}

struct hold *journal_hold_of(uint64_t lock)
{
	struct desk *desk = own_desk();

	for (struct hold *hold = desk->holds + desk->used; hold-- > desk->holds;)
		if (hold->stretch.lock == lock && hold->stretch.since && !hold->stretch.until)
			return hold;
	return NULL;
}

struct release journal_hold_ends(const struct stretch *stretch, struct hold *hold, bool surely)
{
	const struct queue *queue = queue_of(stretch->lock);
	struct release release = { *stretch, hold, RTF_READ(queue->begun), false };

	if (hold)
		RTF_WRITE(hold->stretch.until, stretch->until);
	if (RTF_UNLIKELY(surely || release.waits_begun != RTF_READ(queue->ended) ||
			 stretch->until - stretch->since >= JOURNAL_BRIEF_NS)) {
		enter_hold(stretch);
		release.entered = true;
	}
	return release;
}

void journal_released(const struct release *release)
{
	const struct stretch *stretch = &release->stretch;

	/* Somebody came to wait between the end of the hold and the release itself. */
	if (RTF_UNLIKELY(!release->entered &&
			 release->waits_begun != RTF_READ(queue_of(stretch->lock)->begun)))
		enter_hold(stretch);
	if (release->hold)
		__atomic_store_n(&release->hold->stretch.since, 0, __ATOMIC_RELEASE);
	if (RTF_UNLIKELY(release->entered))
		introduce_again(own_desk(), stretch->until);
}

bool journal_is_event(uint64_t lock)
{
	const struct desk *desk = own_desk();

	/* The second is a signal handler's post to the thread that it has interrupted. */
	return RTF_READ(queue_of(lock)->signalled) == lock ||
	       (desk->wait.since && desk->wait.lock == lock);
}

void journal_signal(uint64_t lock, struct call call, bool all)
{
	struct queue *queue = queue_of(lock);
	uint32_t waiters = RTF_READ(queue->begun) - RTF_READ(queue->ended);
	struct stretch signal = { .lock = lock, .kind = SIGNAL, .unmet = !all && waiters > 1 };

	if (!waiters)
		return;
	RTF_WRITE(queue->signalled, lock);
	signal.tid = own_desk()->tid;
	signal.place = place_of(call, lock);
	signal.since = signal.until = record_now();
	/* It is worth as much as the wait that it ends, whose length is not known here. */
	enter(ENTRY_HOLD, &(struct entry){ .stretch = signal }, 8 * JOURNAL_BRIEF_NS);
}
