// SPDX-License-Identifier: MIT
/* Read-write locks and semaphores have no shadow, so what is known of them goes by address. */

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "preload.h"

#define OBJECT_BITS	14
#define PROBES		8
#define BEING_FILLED	((void *)1)

static struct known {
	const void *address;
	uint32_t tally;
	/* What other processes call it too, or 0 if it is private. */
	uint64_t shared;
} table[1 << OBJECT_BITS];

static uint64_t key_in_mapping(const char *line, uintptr_t address, bool *found)
{
	unsigned long long start, end, where[4] = { 0 };
	char rights[5];

	if (sscanf(line, "%llx-%llx %4s %llx %llx:%llx %llu", &start, &end, rights, &where[0],
		   &where[1], &where[2], &where[3]) != 7 || address < start || address >= end)
		return 0;
	*found = true;
	where[0] += address - start;
	return rights[3] == 's' ? SHARED_KEY | record_hash(where, sizeof(where)) : 0;
}

/* Its file and its offset in that. Without stdio's streams, whose allocator may take locks. */
static uint64_t shared_key(const void *address)
{
	int saved = errno, state, fd;
	char piece[512], line[128];
	size_t length = 0;
	bool found = false;
	uint64_t key = 0;
	ssize_t size;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
	fd = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
	while (!found && (size = read(fd, piece, sizeof(piece))) > 0) {
		for (ssize_t i = 0; i < size && !found; i++) {
			if (piece[i] == '\n') {
				line[length] = '\0';
				length = 0;
				key = key_in_mapping(line, (uintptr_t)address, &found);
			} else if (length < sizeof(line) - 1) {
				line[length++] = piece[i];
			}
		}
	}
	close(fd);
	pthread_setcancelstate(state, NULL);
	errno = saved;
	return key;
}

static struct known *candidate(const void *address, int probe)
{
	uint32_t hash = bucket_of((uintptr_t)address / 8, OBJECT_BITS);

	return &table[(hash + probe) % (1 << OBJECT_BITS)];
}

static struct known *find(const void *address)
{
	for (int probe = 0; probe < PROBES; probe++)
		if (__atomic_load_n(&candidate(address, probe)->address, __ATOMIC_ACQUIRE) == address)
			return candidate(address, probe);
	return NULL;
}

static struct known *claim(const void *address)
{
	for (int probe = 0; probe < PROBES; probe++) {
		struct known *known = candidate(address, probe);
		const void *none = NULL;

		if (__atomic_compare_exchange_n(&known->address, &none, BEING_FILLED, false,
						__ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
			return known;
	}
	return NULL;
}

void object_forget(const void *address)
{
	struct known *known;

	/* Two threads that were its first users at once have each made an entry. */
	while ((known = find(address)))
		__atomic_store_n(&known->address, NULL, __ATOMIC_RELEASE);
}

struct object object_of(const void *address, enum kind kind, bool may_be_shared, struct call call,
			bool initialises)
{
	struct known *known = find(address);

	if (RTF_UNLIKELY(!known)) {
		known = claim(address);
		if (!known)
			return (struct object){ private_key(address), POOLED_TALLY };
		known->shared = may_be_shared ? shared_key(address) : 0;
		known->tally = record_new_lock(call, kind, initialises);
		__atomic_store_n(&known->address, address, __ATOMIC_RELEASE);
	}
	return (struct object){ known->shared ?: private_key(address), known->tally };
}
