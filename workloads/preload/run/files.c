// SPDX-License-Identifier: MIT

#include "files.h"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "bench/frame.h"
#include "bench/record.h"

#define FOLDER		".work"
#define OPEN_FOLDERS	16
/* A board keeps its files in memory, so a larger one is linked, and all runs share it. */
#define LARGEST_COPY	(32 << 20)

/* What tells a file that the program has not written to. */
static const struct timespec given[2] = { { .tv_sec = 1 }, { .tv_sec = 1 } };
static int home;
static bool of_recording;

static bool copy(const char *name, const struct stat *status, int folder)
{
	int from, to;
	ssize_t size;

	if (status->st_size > LARGEST_COPY)
		return !linkat(AT_FDCWD, name, folder, name, 0);
	from = open(name, O_RDONLY | O_CLOEXEC);
	to = openat(folder, name, O_WRONLY | O_CREAT | O_CLOEXEC, status->st_mode);
	do
		size = sendfile(to, from, NULL, LARGEST_COPY);
	while (size > 0);
	close(from);
	return !close(to) && !size;
}

static int discard(const char *path, const struct stat *status __attribute__((unused)),
		   int type __attribute__((unused)), struct FTW *where __attribute__((unused)))
{
	remove(path);
	return 0;
}

/* The host's runner has its own there. */
static bool is_ours(const char *name)
{
	return !strcmp(name, ".plan") || !strcmp(name, ".records");
}

void files_prepare(void)
{
	DIR *here = opendir(".");
	struct dirent *entry;
	struct stat status;
	int folder;

	/* A run that was killed has left its own. */
	nftw(FOLDER, discard, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
	folder = !here || mkdir(FOLDER, 0755) ? -1 : open(FOLDER, O_PATH | O_CLOEXEC);
	if (folder < 0)
		fl_fail("cannot make a working folder: %m");
	home = dirfd(here);
	while ((entry = readdir(here))) {
		const char *name = entry->d_name;

		if (is_ours(name) || lstat(name, &status) || !S_ISREG(status.st_mode))
			continue;
		if (!copy(name, &status, folder) || utimensat(folder, name, given, 0))
			fl_fail("cannot copy %s into the working folder: %m", name);
	}
	if (fchdir(folder))
		fl_fail("cannot enter the working folder: %m");
}

static void hand_over(const char *path, const struct stat *status)
{
	static char piece[1 << 20];
	int fd = open(path, O_RDONLY | O_CLOEXEC), writer = -1;
	off_t sent = 0;
	ssize_t size;

	/* The records take memory too, so each piece gives its own back. */
	if (status->st_nlink == 1)
		writer = open(path, O_WRONLY | O_CLOEXEC);
	do {
		struct fl_header header;

		size = read(fd, piece, sizeof(piece));
		if (size < 0)
			fl_fail("cannot read the program's %s: %m", path + sizeof(FOLDER));
		fl_header_begin(&header, "output");
		fl_header_text(&header, "path", path + sizeof(FOLDER));
		fl_header_number(&header, "recorded", of_recording);
		fl_record_header(&header, piece, size);
		fallocate(writer, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, sent, size);
		sent += size;
	} while (size && sent < status->st_size);
	close(fd);
	close(writer);
}

static int send_and_discard(const char *path, const struct stat *status, int type, struct FTW *where)
{
	bool untouched = status->st_mtim.tv_sec == given->tv_sec && !status->st_mtim.tv_nsec;

	if (type == FTW_F && S_ISREG(status->st_mode) && !untouched)
		hand_over(path, status);
	return discard(path, status, type, where);
}

void files_record(bool recorded)
{
	of_recording = recorded;
	if (fchdir(home) ||
	    nftw(FOLDER, send_and_discard, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT))
		fl_fail("cannot hand over the program's files: %m");
}
