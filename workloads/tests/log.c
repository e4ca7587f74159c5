// SPDX-License-Identifier: MIT

#include "tests/log.h"

#include <stdio.h>
#include <string.h>

#define MAX_EVENTS 64

static const char *events[MAX_EVENTS];
static int nr_events;

void log_event(const char *event)
{
	events[__atomic_fetch_add(&nr_events, 1, __ATOMIC_SEQ_CST) % MAX_EVENTS] = event;
}

int log_length(void)
{
	return __atomic_load_n(&nr_events, __ATOMIC_SEQ_CST);
}

void log_clear(void)
{
	memset(events, 0, sizeof(events));
	nr_events = 0;
}

const char *log_text(void)
{
	static char text[400];
	size_t used = 0;

	*text = '\0';
	for (int i = 0; i < nr_events && i < MAX_EVENTS && used < sizeof(text); i++)
		used += snprintf(text + used, sizeof(text) - used, "%s%s", i ? " " : "", events[i]);
	return text;
}

void log_expect(const char *expected)
{
	EXPECT(!strcmp(log_text(), expected), "saw \"%s\", not \"%s\"", log_text(), expected);
	log_clear();
}
