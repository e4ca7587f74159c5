/* SPDX-License-Identifier: MIT */
/*
 * pthread mutexes and condition variables on any variant. docs/preload.md is the manual.
 *
 * A variant's object is larger than the C library's, so it lives in a shadow, and the
 * program's object holds a handle: a pointer if it is private, and the number of one
 * of the session's slots if it is shared. All zero, as static initialisers leave it,
 * the handle is filled at the first use.
 */
#ifndef PRELOAD_H
#define PRELOAD_H

#include <rtfutex.h>
#include <rtfutex/detfutex_sync.h>
#include <rtfutex/variant.h>
#include <semaphore.h>

#include "rtfutex_np.h"
#include "session.h"
#include "ticks.h"

#pragma GCC visibility push(hidden)

#define NS_PER_S 1000000000

/* The bits of a pthread_mutexattr_t that the C library uses for the type, and those it leaves. */
#define ATTR_TYPE		0x00000003
#define ATTR_UNLOCK_MODE	0x03000000
#define ATTR_UNLOCK_SHIFT	24
#define ATTR_KCO		0x04000000

struct RTF_STATE handle {
	struct shadow *own;
	uint32_t slot;		/* plus one */
	uint32_t session;
};

/* What the program asked of a mutex. */
struct request {
	int type, protocol, ceiling, unlock_mode;
	bool shared, robust, kco;
};

static inline bool checks_owner(const struct request *request)
{
	return request->robust || request->type == PTHREAD_MUTEX_RECURSIVE ||
	       request->type == PTHREAD_MUTEX_ERRORCHECK;
}

/* A call from the program, and the stack pointer that it was made with. */
struct call {
	uintptr_t return_address;
	const uintptr_t *stack;
};

/* In the function that the program called, or in one that this jumped to. */
#define THIS_CALL ((struct call){ (uintptr_t)__builtin_return_address(0), __builtin_dwarf_cfa() })
#define NOTE_CALL() ((void)(self.call = THIS_CALL))

/* A stay in a mutex that is being recorded. */
struct stay {
	uint32_t tally;
	/* Where the holder's desk shows it. Only the holder's process may use this. */
	struct hold *hold;
	uint64_t waited;
	struct stretch stretch;
};

/* A hold between its end and the release that follows. */
struct release {
	struct stretch stretch;
	struct hold *hold;
	uint32_t waits_begun;
	bool entered;
};

/* What is left to record once the mutex itself may be gone. */
struct departure {
	uint32_t tally;
	uint64_t waited;
	struct release release;
};

/* The holder has ended, or is in the parent of a fork(). The mutex stays locked for ever. */
#define HOLDER_GONE UINT32_MAX
/*
 * Under PCP the child of a fork() cannot take a mutex while its parent holds the original.
 * So the thread that has forked, the lock's owner, holds it by this mark alone.
 */
#define HOLDER_FORKER (UINT32_MAX - 1)

/* How long a thread may seem stuck before the library speaks. */
#define STUCK_AFTER_MS 2000
/* How often a thread that PCP keeps from a free mutex looks at the holder. */
#define PCP_PERIOD_MS 500

struct lock {
	rtf_mutex_t mutex;
	/* Only for private ones. They take @outer so that no register has to be moved. */
	int (*lock)(pthread_mutex_t *outer, struct lock *lock);
	int (*unlock)(pthread_mutex_t *outer, struct lock *lock);
	struct request request;
	/* Whether the rest is kept. It is not for a plain mutex, unless it is recorded. */
	bool tracked;
	/* Whether a misuse of it has been reported. */
	bool reported;
	/* The holder's cookie, where only the kernel would know it otherwise; or one of the above. */
	uint32_t holder;
	uint32_t health, depth;
	uintptr_t owner;
	struct stay stay;
};

struct cond {
	union {
		rtf_picv_cond_t picv;
		rtf_fucond_t fusyn;
		rtf_detfutex_cond_t detfutex;
		rtf_uprio_cond_t uprio;
		int sequence;
	};
	pthread_mutex_t gate;	/* see gate.c */
	bool shared;
	/* Cancelled threads that have not left their wait yet. */
	int32_t cancelled;
	/* The mutex of the latest wait, where the variant needs it for a signal. */
	struct handle mutex;
};

struct shadow {
	union {
		struct lock lock;
		struct cond cond;
	};
	/* One for the program's object, and more for whoever may outlast that. 0 is free. */
	uint32_t refs;
	uint32_t slot;
	bool is_cond;
	/* Whether the variant's object exists. After fork() it may have to be made again. */
	bool built;
	const void *address;
	struct shadow *next;
};

static inline struct shadow *shadow_of(void *lock_or_cond)
{
	return lock_or_cond;
}

struct deadline {
	clockid_t clock;
	struct timespec time;
};

struct self {
	uintptr_t id;		/* never reused, unlike a thread ID */
	struct cond *waiting;	/* where a canceller has to wake this thread */
	bool cancelled;
	struct call call;	/* the latest for a mutex or a condition variable */
	uint16_t place;		/* of that call, once it is known to take a mutex */
	struct desk *desk;
	/* When it last asked the clock, that clock less the ticks, and the last time that it got. */
	uint64_t asked_at, ahead_of_ticks, latest;
};

extern __thread struct self self __attribute__((tls_model("initial-exec")));

/* glibc.c: the functions that this library hides. */
#define GLIBC_FUNCTIONS(X) \
	X(mutex_init) X(mutex_destroy) X(mutex_lock) X(mutex_trylock) X(mutex_clocklock) \
	X(mutex_unlock) X(mutex_consistent) X(mutex_setprioceiling) \
	X(cond_init) X(cond_destroy) X(cond_wait) X(cond_clockwait) X(cond_signal) \
	X(cond_broadcast) X(create) X(cancel) \
	X(rwlock_init) X(rwlock_destroy) X(rwlock_unlock) \
	X(rwlock_rdlock) X(rwlock_tryrdlock) X(rwlock_clockrdlock) \
	X(rwlock_wrlock) X(rwlock_trywrlock) X(rwlock_clockwrlock) \
	X(setschedparam) X(setschedprio) X(setname_np)
#define GLIBC_UNPREFIXED(X) \
	X(sem_init) X(sem_destroy) X(sem_close) X(sem_wait) X(sem_trywait) X(sem_clockwait) \
	X(sem_post) X(sched_setscheduler) X(sched_setparam)

extern struct glibc {
#define MEMBER(name) __typeof__(pthread_##name) *name;
	GLIBC_FUNCTIONS(MEMBER)
#undef MEMBER
#define MEMBER(name) __typeof__(name) *name;
	GLIBC_UNPREFIXED(MEMBER)
#undef MEMBER
	int (*register_atfork)(void (*prepare)(void), void (*parent)(void), void (*child)(void),
			       void *module);
} glibc;

void find_glibc(void);

/* How long to wait: not at all, for ever (NULL), or until a deadline. */
extern const struct deadline no_waiting;

/* start.c. Any entry may be the first, since other libraries' constructors run before ours. */
extern struct session *session;
extern struct settings settings;
extern unsigned int variant_traits;
void start(void);

/* messages.c */
#define PRINTF __attribute__((format(printf, 1, 2)))
/* Ends the process, since the program needs something that the variant lacks. */
_Noreturn void refuse(const char *format, ...) PRINTF;
/* Ends the process for any other reason. */
_Noreturn void fail(const char *format, ...) PRINTF;
void warn(const char *format, ...) PRINTF;

struct name {
	char text[116];
};

/* The file and offset of @address. Empty if it is in no file. */
struct name name_of_address(const void *address);
struct name name_of_lock(struct lock *lock);

/* support.c: what each variant can give. */
static inline bool variant_has(unsigned int traits)
{
	return variant_traits & traits;
}

static inline bool variant_is_native_inheriting(void)
{
	return variant_has(RTF_LIBC_MUTEX) && variant_has(RTF_INHERITS);
}

/* For code that uses a family's own calls or state. Anything else goes by the traits. */
#define VARIANT_IS_IN(family) RTF_LISTED_IN(RTF_##family##_VARIANTS, settings.variant)

/* Whether a request is to be met. If it cannot be, it is refused or, on demand, ignored. */
bool grant(bool possible, const char *what, const char *instead);
void check_request(struct request *request);
/* Whether the program asked for a ceiling, and the variant has them. */
bool is_protected(const struct request *request);
/* For an error that POSIX gives no way to return. */
_Noreturn void refuse_error(const char *action, int err);

/* threads.c */
void place_first_thread(void);
/* Gives the calling thread the policy and affinity that the variant needs, if allowed to. */
void settle_thread(void);

static inline uintptr_t thread_id(void)
{
	if (RTF_UNLIKELY(!self.id))
		self.id = __atomic_add_fetch(&session->threads, 1, __ATOMIC_RELAXED);
	return self.id;
}

/* shadows.c */
void shadows_start(void);
void shadows_lock(void);
void shadows_unlock(void);
/* These two need the lock. A private shadow replaces any earlier one of @address. */
int shadow_new(const void *address, bool shared, bool is_cond, struct shadow **made);
void shadows_visit(void (*visit)(struct shadow *shadow));
/* The first that @matches, among private and shared ones. */
struct shadow *shadows_find(bool (*matches)(struct shadow *shadow, uint32_t key), uint32_t key);
/* For the object's own reference. */
void shadow_disown(struct shadow *shadow);
void shadow_get(struct shadow *shadow, uint32_t refs);
/* A reference to the variable that @handle leads to, or NULL, while a waiter may replace it. */
struct shadow *shadow_get_from(const struct handle *handle);
void shadow_put(struct shadow *shadow, uint32_t refs);
/* NULL for an empty handle. */
struct shadow *handle_read(const struct handle *handle);
void handle_write(struct handle *handle, struct shadow *shadow);

/* build.c */
uint32_t ceiling_for(const struct request *request);
int lock_create(pthread_mutex_t *mutex, struct request *request, bool initialises);
/* Adopts a statically initialised mutex. */
struct lock *lock_of(pthread_mutex_t *mutex);
void lock_ensure_built(struct lock *lock);
/* False if it is still held, so that its memory must stay. */
bool lock_dismantle(struct lock *lock);

/* fast.c */
void lock_choose_paths(struct lock *lock);

/* lock.c */
int lock_acquire(struct lock *lock);
int lock_try(struct lock *lock);
int lock_until(struct lock *lock, const struct deadline *deadline);
int lock_release(struct lock *lock);
/* What follows an error of the variant's own lock and unlock. */
int lock_recover(struct lock *lock, int err);
int lock_unlock_failed(struct lock *lock, int err);
/* Turns the caller's HOLDER_FORKER into a hold of the variant's mutex. */
void lock_take_from_forker(struct lock *lock);
/* The bookkeeping on both sides of a section. @err is 0 or EOWNERDEAD. */
int lock_entered(struct lock *lock, int err, uint32_t depth);
void lock_leaving(struct lock *lock);

/* open.c. Makes the calling thread a user of @lock again, after the variant has said @err. */
int lock_reopen(struct lock *lock, int err);
/* A thread may have to be settled, then renewed for that, then opened. */
#define MOST_RETRIES 3
void lock_open(struct lock *lock);

/* holder.c: who holds a mutex, found without touching it. */
struct identity {
	uintptr_t id;
	uint32_t cookie;
	pid_t tid;
};

enum holder { NOBODY, SELF, OTHER };

/* Whether the variant's mutex tells, or the lock must be tracked for it. */
bool holder_can_be_found(void);
enum holder lock_holder(struct lock *lock, struct identity me);
/* Only for a tracked one. */
bool lock_is_mine(const struct lock *lock);
/* False if the variant cannot tell, or will say so itself. */
bool lock_is_not_mine(struct lock *lock);

/* stuck.c: waits that may never end. None is a cancellation point. */
int wait_in_vain(const struct deadline *deadline);
int wait_for_gone_holder(struct lock *lock, const struct deadline *deadline);
int wait_for_forker(struct lock *lock, const struct deadline *deadline);
/* One pause between attempts at @lock, whose holder waits for the caller. */
void wait_in_cycle(struct lock *lock, unsigned int *pauses);
void pause_briefly(void);
/* Returns only if the PCP holder for which the caller's patience_ms ran out will go on by itself. */
void judge_pcp_holder(struct lock *wanted);

/* inherit.c */
int inheriting_try(pthread_mutex_t *mutex);
int inheriting_lock(pthread_mutex_t *mutex, const struct deadline *deadline);
int inheriting_wait(struct lock *lock, const struct deadline *deadline);
bool inheriting_is_mine(struct lock *lock);

/* protect.c */
int protected_lock_until(pthread_mutex_t *mutex, const struct deadline *deadline);
void protected_forget_failed_raise(const struct lock *lock);
int protected_set_ceiling(struct lock *lock, int ceiling);

/* gate.c */
int gated_init(struct cond *cond, struct lock *lock);
int gated_wait(struct cond *cond, struct lock *lock, const struct deadline *deadline);
int gated_wake(struct cond *cond, struct lock *lock, bool all);

/* deadline.c */
bool deadline_has_clock(const struct deadline *deadline);
bool deadline_is_valid(const struct deadline *deadline);
/* Both are on one clock. */
bool deadline_is_before(const struct deadline *a, const struct deadline *b);
bool deadline_has_passed(const struct deadline *deadline);
struct deadline deadline_in_ms(clockid_t clock, unsigned int ms);
/* A futex command with an absolute time. Returns an error number, and leaves errno alone. */
int futex_until(int *word, int command, int value, bool shared, const struct deadline *deadline);

/* mutex.c and cond.c, for entries with another struct timespec. */
int mutex_lock_until(pthread_mutex_t *mutex, struct deadline deadline);
int cond_wait_until(pthread_cond_t *cond, pthread_mutex_t *mutex, const struct deadline *deadline);
clockid_t cond_clock(const pthread_cond_t *cond);
struct cond *cond_of(pthread_cond_t *cond);

/* unreplaced.c, likewise. The first returns an error number, and the second sets errno. */
int unreplaced_take(enum kind kind, void *address, const struct deadline *deadline, struct call call);
int semaphore_take(sem_t *semaphore, const struct deadline *deadline, struct call call);

/* cond_kinds.c: each family's condition variable. */
struct cond_kind {
	bool cancellable;
	bool needs_mutex;	/* to signal */
	bool part_of_mutex;	/* made at the first wait, and good for that mutex alone */
	int (*init)(struct cond *cond, struct lock *lock);
	int (*destroy)(struct cond *cond);
	int (*wait)(struct cond *cond, struct lock *lock, const struct deadline *deadline);
	int (*wake)(struct cond *cond, struct lock *lock, bool all);
};

const struct cond_kind *cond_kind(void);
void cond_wake(struct cond *cond, bool all);
void cond_dismantle(struct cond *cond);

/* cancel.c: makes a cancellation point of a wait that is none. */
bool cancel_arm(struct cond *cond);
bool cancel_disarm(struct cond *cond);

/* fork.c */
void fork_start(void);

/* record.c. Nothing here is called while recording is off. */
#define RECORDING (settings.samples != 0)
#define COUNT(lock, what) \
	__atomic_fetch_add(&session_tally(session, (lock)->stay.tally)->what, 1, __ATOMIC_RELAXED)

#define NO_HOLD UINT64_MAX

uint64_t record_ask_clock(void);

static inline uint64_t record_now(void)
{
	uint64_t ticks, now;

	if (!HAS_TICKS || !settings.tick_scale)
		return monotonic_ns();
	ticks = ticks_now();
	now = ticks - self.asked_at < TICKS_TRUSTED ?
	      self.ahead_of_ticks + ticks_in_ns(ticks, settings.tick_scale) : record_ask_clock();
	self.latest = now > self.latest ? now : self.latest + 1;
	return self.latest;
}

/* Never 0. */
uint64_t record_hash(const void *data, size_t size);
/* Whether the caller has put @hash into @room, which was 0. */
bool record_claim(uint64_t *room, uint64_t hash);
void record_maximum(uint64_t *maximum, uint64_t value);
/* Returns its tally. */
uint32_t record_new_lock(struct call call, enum kind kind, bool initialises);
void record_user(uint32_t tally, uint16_t place);
void record_sample(uint32_t tally, uint64_t waited, uint64_t held);

/* stay.c: recording a mutex. Only its holder calls stay_begins() and stay_ends(). */
void stay_wanted(struct lock *lock);
uint64_t stay_contended(struct lock *lock);
void stay_begins(struct lock *lock);
struct departure stay_ends(struct lock *lock, bool to_wait);
void stay_ended(const struct departure *departure);

/* journal.c. Nothing from here on is called unless the session inspects. */
#define INSPECTING (settings.inspects != 0)
#define NO_RELOCK ((struct relock){ 0 })
#define SHARED_KEY (1ULL << 63)

extern uint64_t process_key;

/* What the journal calls a lock. */
static inline uint64_t private_key(const void *address)
{
	return process_key ^ (uintptr_t)address >> 2;
}

static inline uint64_t key_of(const struct shadow *shadow)
{
	return shadow->slot ? SHARED_KEY | shadow->slot : private_key(shadow->address);
}

/* Also in the child of a fork(). */
void journal_start(void);
/* @start is the place of the function that the calling thread begins with. */
void journal_join(uint16_t start);
/* @priority is -1, or @name empty, if it stays. */
void journal_thread(pid_t tid, int priority, const char *name);
/* Returns the time. */
uint64_t journal_wait_begins(uint64_t lock, enum kind kind, uint16_t place, struct relock relock);
/* Does nothing unless the caller was waiting. */
void journal_wait_ends(uint64_t now, bool met);
/* NULL if the caller's desk is full. */
struct hold *journal_hold_begins(struct stretch *stretch);
struct hold *journal_hold_of(uint64_t lock);
/* These two go before and after the release. */
struct release journal_hold_ends(const struct stretch *stretch, struct hold *hold, bool surely);
void journal_released(const struct release *release);
/* Whether a semaphore tells of events, so that whoever takes it is no holder. */
bool journal_is_event(uint64_t lock);
/* Before a signal, or a post by a thread that has not taken the semaphore. */
void journal_signal(uint64_t lock, struct call call, bool all);

/* places.c. Both give 0 if there is no room left. */
uint16_t place_of(struct call call, uint64_t lock);
uint16_t place_of_function(void *function);
/* Only on the stack that it has begun with are a thread's callers looked for. */
void places_note_stack(bool is_first_thread);
/* An address within the calling instruction, as addr2line wants it. */
uintptr_t within_call(uintptr_t return_address);

/* objects.c */
struct object {
	uint64_t key;
	uint32_t tally;
};

struct object object_of(const void *address, enum kind kind, bool may_be_shared, struct call call,
			bool initialises);
void object_forget(const void *address);

/* priorities.c */
int priority_of(pid_t tid);

#pragma GCC visibility pop

#endif /* PRELOAD_H */
