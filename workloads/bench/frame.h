/* SPDX-License-Identifier: MIT */
/* The bytes of a record, shared by record.c and the runner. See docs/formats.md. */
#ifndef FL_FRAME_H
#define FL_FRAME_H

#include <stddef.h>
#include <stdint.h>

#define FL_FRAME_PREFIX_BYTES 32
#define FL_FRAME_PREFIX_FORMAT "FLR1 %08x %08x %08x "

/* Names the descriptor that a job's records go to. */
#define FL_RECORD_FD_ENV "FUTEXLAB_RECORD_FD"

/* A job's last words, in the payload. The runner takes them out of the stream. */
#define FL_FRAME_REASON "reason"

#define FL_FRAME_TEXT_MAX 1024

/* A JSON object in the making. */
struct fl_header {
	size_t length;
	char text[8 * FL_FRAME_TEXT_MAX];
};

void fl_header_begin(struct fl_header *header, const char *kind);
/* NULL becomes null. Text beyond FL_FRAME_TEXT_MAX bytes is cut off. */
void fl_header_text(struct fl_header *header, const char *key, const char *value);
void fl_header_number(struct fl_header *header, const char *key, uint64_t value);

/*
 * Close @header and write the record. To a file opened for appending, that is
 * one step, so threads and processes can share it. Returns 0, or -1 with errno.
 */
int fl_frame_write(int fd, struct fl_header *header, const void *payload, size_t size);

/* A job's record of any other kind than record.h has. By hand it is left out. */
void fl_record_header(struct fl_header *header, const void *payload, size_t size);

#endif /* FL_FRAME_H */
