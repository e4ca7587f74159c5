// SPDX-License-Identifier: MIT
/*
 * Where a call came from. Without optimisation the nearest frames are the C++ library's, so
 * a place has several. Unwinding takes microseconds and is done once for each path. It notes
 * where on the stack the return addresses lie, and from then on a few loads recognise the path.
 */

#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>
#include <unwind.h>

#include "preload.h"

#define PATHS		16384
#define BUCKET_BITS	10
/* A larger frame ends a path. It is none of the library's, and its size may vary. */
#define LARGEST_FRAME	512
/* Recursion makes paths without end. So from this many to one call on, they get ever shorter. */
#define MANY_PATHS	256
#define FIRST_STACK_BYTES (8 << 20)

struct path {
	const struct path *next;
	uint16_t place, depth;
	/* Whether it is for calls from another stack, such as a signal handler's or a coroutine's. */
	bool off_stack;
	/* In words above the caller's stack pointer. The first address comes with the call. */
	uint16_t slots[PLACE_FRAMES];
	uintptr_t returns[PLACE_FRAMES];
};

static struct path paths[PATHS];
static uint32_t paths_used;
/* Lists by the first address, and the latest for each address, lock and depth of the stack. */
static const struct path *lists[1 << BUCKET_BITS], *latest[1 << BUCKET_BITS];

static __thread __attribute__((tls_model("initial-exec"))) struct {
	uintptr_t low, high;
} stack;

extern void *__libc_stack_end;

void places_note_stack(bool is_first_thread)
{
	pthread_attr_t attr;
	struct rlimit limit;
	size_t size;
	void *low;

	/* For the first thread the C library would allocate, before the allocator may be ready. */
	if (is_first_thread && !getrlimit(RLIMIT_STACK, &limit)) {
		stack.high = (uintptr_t)__libc_stack_end;
		stack.low = stack.high -
			    (limit.rlim_cur < FIRST_STACK_BYTES ? limit.rlim_cur : FIRST_STACK_BYTES);
	} else if (!is_first_thread && !pthread_getattr_np(pthread_self(), &attr)) {
		pthread_attr_getstack(&attr, &low, &size);
		pthread_attr_destroy(&attr);
		stack.low = (uintptr_t)low;
		stack.high = stack.low + size;
	}
}

static bool is_off_stack(const uintptr_t *word)
{
	return (uintptr_t)word - stack.low >= stack.high - stack.low;
}

#ifdef __arm__
/* The C library's own takes the loader's lock, which a holder of the program's mutex must not. */
__attribute__((visibility("hidden"))) uintptr_t __gnu_Unwind_Find_exidx(uintptr_t pc, int *count);
uintptr_t __gnu_Unwind_Find_exidx(uintptr_t pc, int *count)
{
	struct dl_find_object found;

	if (_dl_find_object((void *)pc, &found))
		return 0;
	*count = found.dlfo_eh_count;
	return (uintptr_t)found.dlfo_eh_frame;
}
#endif

static uint32_t bucket(uint64_t key)
{
	return bucket_of(key, BUCKET_BITS);
}

static uintptr_t without_signature(uintptr_t address)
{
#ifdef __aarch64__
	address &= (1UL << 48) - 1;
#endif
	return address;
}

uintptr_t within_call(uintptr_t return_address)
{
#ifdef __arm__
	return_address &= ~1U;
#endif
	return return_address - 1;
}

static uint8_t module_number(const char *name)
{
	uint64_t hash = record_hash(name, strlen(name));

	for (uint32_t number = 1; number < JOURNAL_MODULES; number++) {
		struct module *module = &session->journal.modules[number];

		if (record_claim(&module->hash, hash))
			memcpy(module->path, name, strnlen(name, sizeof(module->path) - 1));
		if (RTF_READ(module->hash) == hash)
			return number;
	}
	return 0;
}

static void add_frame(struct place *place, uintptr_t address)
{
	static char program[sizeof(((struct module *)0)->path)];
	struct dl_find_object found;

	if (!_dl_find_object((void *)address, &found)) {
		const struct link_map *map = found.dlfo_link_map;

		/* The first thread comes here before there is a second. */
		if (!*program && readlink("/proc/self/exe", program, sizeof(program) - 1) < 0)
			strcpy(program, "program");
		place->modules[place->depth] = module_number(*map->l_name ? map->l_name : program);
		place->offsets[place->depth] = address - map->l_addr;
	}
	place->depth++;
}

static uint16_t place_number(struct place *place)
{
	uint64_t hash = record_hash(place, sizeof(*place));

	for (uint32_t tries = 0; tries < JOURNAL_PLACES / 16; tries++) {
		uint32_t number = 1 + (hash + tries) % (JOURNAL_PLACES - 1);
		struct place *room = &session->journal.places[number];

		if (record_claim(&room->hash, hash)) {
			place->hash = hash;
			*room = *place;
		}
		if (RTF_READ(room->hash) == hash)
			return number;
	}
	return 0;
}

uint16_t place_of_function(void *function)
{
	struct place place;
	int saved = errno;

	memset(&place, 0, sizeof(place));
	add_frame(&place, within_call((uintptr_t)function) + 1);
	errno = saved;
	return place_number(&place);
}

struct walk {
	struct path *path;
	const uintptr_t *base, *frame;
	int most_frames;
};

/* Where the frame from @low to @high keeps @address. Its locals may hold a stale copy too. */
static const uintptr_t *slot_of(uintptr_t address, const uintptr_t *low, const uintptr_t *high)
{
	const uintptr_t *found = NULL;

	for (const uintptr_t *slot = low; slot < high; slot++) {
		if (within_call(without_signature(*slot)) != within_call(address))
			continue;
		found = slot;
#ifdef __aarch64__
		/* Here it lies below the locals, and elsewhere above them. */
		break;
#endif
	}
	return found;
}

static _Unwind_Reason_Code take_frame(struct _Unwind_Context *context, void *arg)
{
#ifdef __arm__
	const uintptr_t *frame = (uintptr_t *)_Unwind_GetGR(context, 13);
#else
	const uintptr_t *frame = (uintptr_t *)_Unwind_GetCFA(context);
#endif
	struct walk *walk = arg;
	struct path *path = walk->path;
	const uintptr_t *slot;

	if (frame <= walk->frame)
		return _URC_NO_REASON;
	if (path->depth == walk->most_frames || !_Unwind_GetIP(context) ||
	    (uintptr_t)frame - (uintptr_t)walk->frame > LARGEST_FRAME)
		return _URC_END_OF_STACK;
	slot = slot_of(_Unwind_GetIP(context), walk->frame, frame);
	if (!slot || is_off_stack(slot))
		return _URC_END_OF_STACK;
	path->slots[path->depth] = slot - walk->base;
	path->returns[path->depth++] = without_signature(*slot);
	walk->frame = frame;
	return _URC_NO_REASON;
}

static int frames_for(uint32_t paths_to_call, uint32_t paths_in_all)
{
	if (paths_to_call >= 4 * MANY_PATHS || paths_in_all >= PATHS / 4 * 3)
		return 1;
	return paths_to_call >= MANY_PATHS || paths_in_all >= PATHS / 2 ? PLACE_FRAMES / 2 : PLACE_FRAMES;
}

static const struct path *learn(struct call call, uint32_t paths_to_call)
{
	const struct path **list = &lists[bucket(call.return_address)];
	struct place place;
	struct path *path;
	int saved = errno;
	uint32_t number;

	if (RTF_READ(paths_used) >= PATHS)
		return NULL;
	number = __atomic_fetch_add(&paths_used, 1, __ATOMIC_RELAXED);
	if (number >= PATHS)
		return NULL;
	path = &paths[number];
	path->returns[path->depth++] = call.return_address;
	path->off_stack = is_off_stack(call.stack);
	if (!path->off_stack)
		_Unwind_Backtrace(take_frame, &(struct walk){ path, call.stack, call.stack,
							      frames_for(paths_to_call, number) });

	memset(&place, 0, sizeof(place));
	for (int i = 0; i < path->depth; i++)
		add_frame(&place, within_call(path->returns[i]));
	path->place = place_number(&place);
	while (!__atomic_compare_exchange_n(list, &path->next, path, true, __ATOMIC_RELEASE,
					    __ATOMIC_RELAXED))
		;
	errno = saved;
	return path;
}

RTF_INLINE bool leads_to(const struct path *path, struct call call)
{
	uintptr_t difference = 0;

	if (path->returns[0] != call.return_address || path->off_stack != is_off_stack(call.stack) ||
	    (path->depth > 1 && is_off_stack(call.stack + path->slots[path->depth - 1])))
		return false;
#pragma GCC unroll 16
	for (int i = 1; i < PLACE_FRAMES; i++) {
		if (i == path->depth)
			break;
		difference |= without_signature(call.stack[path->slots[i]]) ^ path->returns[i];
	}
	return !difference;
}

static __attribute__((noinline)) const struct path *search(struct call call)
{
	const struct path *path =
		__atomic_load_n(&lists[bucket(call.return_address)], __ATOMIC_ACQUIRE);
	uint32_t others = 0;

	for (; path && !leads_to(path, call); path = path->next)
		others += path->returns[0] == call.return_address;
	return path ?: learn(call, others);
}

uint16_t place_of(struct call call, uint64_t lock)
{
	const struct path **guess = &latest[bucket(call.return_address + lock + (uintptr_t)call.stack)];
	const struct path *path = __atomic_load_n(guess, __ATOMIC_ACQUIRE);

	if (path && leads_to(path, call))
		return path->place;
	path = search(call);
	__atomic_store_n(guess, path, __ATOMIC_RELEASE);
	return path ? path->place : 0;
}
