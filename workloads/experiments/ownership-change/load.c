// SPDX-License-Identifier: MIT

#include "load.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <linux/major.h>
#include <netinet/in.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "bench/clock.h"
#include "bench/record.h"
#include "bench/task.h"

/* As many as the paper's downloads. */
#define CONNECTIONS	10
#define READERS		4
#define CHUNK		(32 * 1024)
#define SCRATCH_CHUNKS	128

static uint64_t bytes;
static sem_t flowing;

static int must(int result, const char *what)
{
	if (result < 0)
		fl_fail("the background load cannot %s: %s", what, strerror(errno));
	return result;
}

/* Emulated CPUs take turns, so load on another would only be added to the samples' clock. */
static void spawn(void *(*run)(void *), int fd)
{
	fl_spawn(0, fl_takes_turns() ? 0 : FL_ANY_CPU, run, (void *)(intptr_t)fd);
}

/* Aligned for O_DIRECT. */
static void *new_chunk(void)
{
	void *chunk = NULL;

	FL_MUST(posix_memalign(&chunk, CHUNK, CHUNK));
	return memset(chunk, 0x5a, CHUNK);
}

static void account(int moved)
{
	if (!__atomic_fetch_add(&bytes, moved, __ATOMIC_RELAXED))
		sem_post(&flowing);
}

uint64_t load_bytes(void)
{
	return __atomic_load_n(&bytes, __ATOMIC_RELAXED);
}

static _Noreturn void *serve(void *fd)
{
	for (void *chunk = new_chunk();;)
		must(send((intptr_t)fd, chunk, CHUNK, MSG_NOSIGNAL), "send");
}

static _Noreturn void *download(void *fd)
{
	for (void *chunk = new_chunk();;)
		account(must(recv((intptr_t)fd, chunk, CHUNK, 0), "receive"));
}

void load_start_network(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET };
	int listener = must(socket(AF_INET, SOCK_STREAM, 0), "open a socket");
	socklen_t size = sizeof(address);

	sem_init(&flowing, 0, 0);
	address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	must(bind(listener, (void *)&address, size), "bind to the loopback interface");
	must(getsockname(listener, (void *)&address, &size), "learn its port");
	must(listen(listener, CONNECTIONS), "listen");

	for (int i = 0; i < CONNECTIONS; i++) {
		int client = must(socket(AF_INET, SOCK_STREAM, 0), "open a socket");

		must(connect(client, (void *)&address, size), "connect over loopback");
		spawn(serve, must(accept(listener, NULL, NULL), "accept"));
		spawn(download, client);
	}
	close(listener);
	fl_record_fact("network load", "%d TCP streams over loopback", CONNECTIONS);
	sem_wait(&flowing);
}

static _Noreturn void *read_scratch(void *fd)
{
	void *chunk = new_chunk();

	for (off_t index = 0;; index = (index + 1) % SCRATCH_CHUNKS)
		account(must(pread((intptr_t)fd, chunk, CHUNK, index * CHUNK), "read"));
}

/* A file without a name, which goes with the process. -1 if there is no disk to put it on. */
static int scratch_file(void)
{
	struct statfs where;
	void *chunk;
	int fd;

	if (statfs("/var/tmp", &where) || where.f_type == TMPFS_MAGIC ||
	    (uint32_t)where.f_type == RAMFS_MAGIC)
		return -1;
	fd = open("/var/tmp", O_TMPFILE | O_RDWR | O_DIRECT, 0600);
	if (fd < 0)
		return -1;

	chunk = new_chunk();
	for (int i = 0; i < SCRATCH_CHUNKS; i++)
		must(write(fd, chunk, CHUNK), "fill its scratch file in /var/tmp");
	free(chunk);
	return fd;
}

/* Devices are only ever read. */
static int open_device(const char *name)
{
	int fd = open(name, O_RDONLY | O_DIRECT);
	struct stat device;

	if (fd < 0 || fstat(fd, &device))
		fl_unsupported("cannot read the disk %s: %s", name, strerror(errno));
	if (!S_ISBLK(device.st_mode) || major(device.st_rdev) == RAMDISK_MAJOR)
		fl_unsupported("%s is no disk", name);
	if (lseek(fd, 0, SEEK_END) < SCRATCH_CHUNKS * CHUNK)
		fl_unsupported("the disk %s holds less than %d bytes", name, SCRATCH_CHUNKS * CHUNK);
	return fd;
}

static int open_scratch(const char **name)
{
	int fd;

	*name = getenv("FUTEXLAB_DISK");
	if (!*name && (getenv("FUTEXLAB_EMULATED") || getenv("FUTEXLAB_VIRTUAL")))
		*name = "/dev/vda";
	if (*name && !**name)
		fl_unsupported("needs a disk, and the inventory names none as futexlab_disk");
	if (*name)
		return open_device(*name);
	*name = "a file in /var/tmp";
	fd = scratch_file();
	if (fd < 0)
		fl_unsupported("needs a disk, and can make no file on one in /var/tmp");
	return fd;
}

void load_start_disk(void)
{
	const char *name;
	int fd = open_scratch(&name);

	sem_init(&flowing, 0, 0);
	for (int i = 0; i < READERS; i++)
		spawn(read_scratch, fd);
	fl_record_fact("disk load", "%d threads read %s, past the page cache", READERS, name);
	sem_wait(&flowing);
}
