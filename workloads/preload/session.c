// SPDX-License-Identifier: MIT
/* Making a session, and finding one again after exec(). */

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "session.h"

static struct session *map(int fd, size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	return memory == MAP_FAILED ? NULL : memory;
}

/* A page fault while recording would count as waiting or holding. */
static void bring_in_samples(struct session *session)
{
	void *first = session->settings.inspects ? (void *)&session->journal : session->samples;
	uintptr_t start = (uintptr_t)first & -(uintptr_t)getpagesize();
	uintptr_t end = (uintptr_t)(session->samples + session->settings.samples);

	if (session->settings.samples)
		madvise((void *)start, end - start, MADV_POPULATE_WRITE);
}

struct session *session_create(const struct settings *settings, int *fd)
{
	size_t size = sizeof(struct session) + settings->samples * sizeof(struct sample);
	struct session *session;

	*fd = memfd_create("rtfutex-session", MFD_CLOEXEC);
	if (*fd < 0 || ftruncate(*fd, size))
		return NULL;
	session = map(*fd, size);
	if (!session || sched_getaffinity(0, sizeof(session->cpus), &session->cpus))
		return NULL;
	session->size = sizeof(*session);
	session->id = getpid();
	session->settings = *settings;
	session->domain_fd = -1;
	return session;
}

struct session *session_attach(const char *path)
{
	int fd = open(path, O_RDWR | O_CLOEXEC);
	struct session *session = NULL;
	struct stat file;

	if (fd < 0)
		return NULL;
	errno = EPROTO;
	if (!fstat(fd, &file) && (size_t)file.st_size >= sizeof(*session))
		session = map(fd, file.st_size);
	close(fd);
	if (!session || session->size != sizeof(*session))
		return NULL;
	bring_in_samples(session);
	return session;
}
