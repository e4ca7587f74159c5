// SPDX-License-Identifier: MIT
/*
 * Records go to the descriptor that the runner names. A program that was
 * started by hand prints a line for each instead.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "frame.h"
#include "record.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "payloads are little-endian");

/* Bounds what a reader must hold before it can verify a checksum. */
#define PAYLOAD_MAX (4u << 20)

static uint32_t crc_table[256];

__attribute__((constructor(101))) static void make_crc_table(void)
{
	for (uint32_t byte = 0; byte < 256; byte++) {
		uint32_t crc = byte;

		for (int bit = 0; bit < 8; bit++)
			crc = (crc >> 1) ^ (crc & 1 ? 0xedb88320 : 0);
		crc_table[byte] = crc;
	}
}

static uint32_t crc32(uint32_t crc, const void *data, size_t size)
{
	const uint8_t *bytes = data;

	crc = ~crc;
	while (size--)
		crc = crc_table[(crc ^ *bytes++) & 0xff] ^ (crc >> 8);
	return ~crc;
}

/* A header that does not fit stays full, and fl_frame_write() refuses it. */
__attribute__((format(printf, 2, 3)))
static void append(struct fl_header *header, const char *format, ...)
{
	size_t room = sizeof(header->text) - header->length;
	va_list args;
	size_t length;

	va_start(args, format);
	length = vsnprintf(header->text + header->length, room, format, args);
	va_end(args);
	header->length += length < room ? length : room;
}

void fl_header_begin(struct fl_header *header, const char *kind)
{
	header->length = 0;
	append(header, "{\"kind\":\"%s\"", kind);
}

void fl_header_text(struct fl_header *header, const char *key, const char *value)
{
	if (!value) {
		append(header, ",\"%s\":null", key);
		return;
	}
	append(header, ",\"%s\":\"", key);
	for (size_t i = 0; value[i] && i < FL_FRAME_TEXT_MAX; i++) {
		unsigned char c = value[i];

		if (c < ' ' || c == '"' || c == '\\')
			append(header, "\\u%04x", c);
		else if (header->length < sizeof(header->text))
			header->text[header->length++] = c;
	}
	append(header, "\"");
}

void fl_header_number(struct fl_header *header, const char *key, uint64_t value)
{
	append(header, ",\"%s\":%" PRIu64, key, value);
}

static int write_parts(int fd, struct iovec *parts, int count)
{
	while (count) {
		ssize_t written = writev(fd, parts, count);

		if (written < 0 && errno == EINTR)
			continue;
		if (written < 0)
			return -1;
		for (; count && (size_t)written >= parts->iov_len; parts++, count--)
			written -= parts->iov_len;
		if (count) {
			parts->iov_base = (char *)parts->iov_base + written;
			parts->iov_len -= written;
		}
	}
	return 0;
}

int fl_frame_write(int fd, struct fl_header *header, const void *payload, size_t size)
{
	char prefix[FL_FRAME_PREFIX_BYTES + 1];

	append(header, "}\n");
	if (header->length == sizeof(header->text)) {
		errno = EMSGSIZE;
		return -1;
	}
	snprintf(prefix, sizeof(prefix), FL_FRAME_PREFIX_FORMAT,
		 crc32(crc32(0, header->text, header->length), payload, size),
		 (unsigned int)header->length, (unsigned int)size);
	return write_parts(fd, (struct iovec[]){
		{ prefix, FL_FRAME_PREFIX_BYTES },
		{ header->text, header->length },
		{ (void *)payload, size },
	}, size ? 3 : 2);
}

static bool by_hand(void)
{
	return !getenv(FL_RECORD_FD_ENV);
}

static void emit(struct fl_header *header, const void *payload, size_t size)
{
	if (fl_frame_write(atoi(getenv(FL_RECORD_FD_ENV)), header, payload, size)) {
		perror("cannot hand over a record");
		_exit(EXIT_FAILURE);
	}
}

void fl_record_header(struct fl_header *header, const void *payload, size_t size)
{
	if (!by_hand())
		emit(header, payload, size);
}

static void print_samples(const struct fl_series *series, const uint32_t *samples, size_t count)
{
	double scale = (double)(series->divisor ?: 1) * (series->loop ?: 1);
	uint32_t min = UINT32_MAX, max = 0;
	uint64_t sum = 0;

	for (size_t i = 0; i < count; i++) {
		sum += samples[i];
		min = samples[i] < min ? samples[i] : min;
		max = samples[i] > max ? samples[i] : max;
	}
	dprintf(STDOUT_FILENO, "%s %s: n %zu", series->case_name, series->metric, count);
	if (count)
		dprintf(STDOUT_FILENO, ", mean %.1f %s", sum / scale / count, series->unit);
	if (count && !series->loop)
		dprintf(STDOUT_FILENO, ", min %.1f, max %.1f", min / scale, max / scale);
	if (series->thread)
		dprintf(STDOUT_FILENO, ", thread %s", series->thread);
	if (series->apart)
		dprintf(STDOUT_FILENO, ", apart: %s", series->apart);
	dprintf(STDOUT_FILENO, "\n");
}

void fl_record_samples(const struct fl_series *series, const uint32_t *samples, size_t count)
{
	const size_t most = PAYLOAD_MAX / sizeof(*samples);
	struct fl_header header;

	if (by_hand()) {
		print_samples(series, samples, count);
		return;
	}
	/* An empty series is recorded too: that none arose is a result. */
	do {
		size_t now = count < most ? count : most;

		fl_header_begin(&header, "samples");
		fl_header_text(&header, "case", series->case_name);
		fl_header_text(&header, "metric", series->metric);
		fl_header_text(&header, "unit", series->unit);
		fl_header_text(&header, "apart", series->apart);
		fl_header_text(&header, "thread", series->thread);
		fl_header_number(&header, "divisor", series->divisor ?: 1);
		fl_header_number(&header, "loop", series->loop);
		emit(&header, samples, now * sizeof(*samples));
		samples += now;
		count -= now;
	} while (count);
}

void fl_record_count(const char *case_name, const char *name, uint64_t count)
{
	struct fl_header header;

	if (by_hand()) {
		dprintf(STDOUT_FILENO, "%s %s: %" PRIu64 "\n", case_name, name, count);
		return;
	}
	fl_header_begin(&header, "count");
	fl_header_text(&header, "case", case_name);
	fl_header_text(&header, "name", name);
	fl_header_number(&header, "count", count);
	emit(&header, NULL, 0);
}

void fl_record_rows(const char *case_name, const char *table, const char *columns,
		    const int64_t *cells, size_t rows)
{
	struct fl_header header;
	size_t width = 1, most;

	if (by_hand()) {
		dprintf(STDOUT_FILENO, "%s %s: %zu rows of %s\n", case_name, table, rows, columns);
		return;
	}
	for (const char *c = columns; *c; c++)
		width += *c == ',';
	most = PAYLOAD_MAX / (width * sizeof(*cells));
	do {
		size_t now = rows < most ? rows : most;

		fl_header_begin(&header, "rows");
		fl_header_text(&header, "case", case_name);
		fl_header_text(&header, "table", table);
		fl_header_text(&header, "columns", columns);
		emit(&header, cells, now * width * sizeof(*cells));
		cells += now * width;
		rows -= now;
	} while (rows);
}

void fl_record_fact(const char *name, const char *format, ...)
{
	char value[FL_FRAME_TEXT_MAX];
	struct fl_header header;
	va_list args;

	va_start(args, format);
	vsnprintf(value, sizeof(value), format, args);
	va_end(args);
	if (by_hand()) {
		dprintf(STDOUT_FILENO, "%s = %s\n", name, value);
		return;
	}
	fl_header_begin(&header, "fact");
	fl_header_text(&header, "name", name);
	fl_header_text(&header, "value", value);
	emit(&header, NULL, 0);
}

void fl_record_check(const char *name, const char *variant, const char *outcome,
		     const char *detail)
{
	struct fl_header header;

	detail = detail ?: "";
	if (by_hand()) {
		dprintf(STDOUT_FILENO, "%-7s %s %s %s\n", outcome, variant, name, detail);
		return;
	}
	fl_header_begin(&header, "check");
	fl_header_text(&header, "name", name);
	fl_header_text(&header, "variant", variant ?: "");
	fl_header_text(&header, "outcome", outcome);
	fl_header_text(&header, "detail", detail);
	emit(&header, NULL, 0);
}

/* Other threads may hold stdio's locks or be stuck, hence dprintf() and _exit(). */
static _Noreturn void leave(int status, const char *format, va_list args)
{
	char reason[FL_FRAME_TEXT_MAX];
	struct fl_header header;

	vsnprintf(reason, sizeof(reason), format, args);
	if (!by_hand()) {
		fl_header_begin(&header, FL_FRAME_REASON);
		emit(&header, reason, strlen(reason));
	}
	if (!ftrylockfile(stdout))
		fflush(stdout);
	dprintf(STDERR_FILENO, "%s: %s\n", status == EXIT_FAILURE ? "failed" : "unsupported", reason);
	_exit(status);
}

void fl_fail(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	leave(EXIT_FAILURE, format, args);
}

void fl_unsupported(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	leave(FL_EXIT_UNSUPPORTED, format, args);
}
