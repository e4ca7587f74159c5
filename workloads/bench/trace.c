// SPDX-License-Identifier: MIT

#include "bench/trace.h"

#include <stdlib.h>
#include <unistd.h>

#include "bench/frame.h"

bool fl_traced;

__attribute__((constructor)) static void detect_tracing(void)
{
	fl_traced = getenv("FUTEXLAB_TRACED") && getenv(FL_RECORD_FD_ENV);
}

/* The samples are kept in falling order. A @tid of 0 is the caller's. */
void fl_worst_keep(struct fl_worst *worst, uint32_t value, struct fl_window window, pid_t tid)
{
	struct fl_worst_sample *samples = worst->samples;
	int at = FL_WORST_KEPT - 1;

	if (!window.began || value <= samples[at].value)
		return;
	for (; at && samples[at - 1].value < value; at--)
		samples[at] = samples[at - 1];
	samples[at] = (struct fl_worst_sample){ value, tid ?: gettid(), window };
}

void fl_worst_record(const struct fl_worst *worst, const struct fl_series *series)
{
	for (int i = 0; i < FL_WORST_KEPT && worst->samples[i].tid; i++) {
		const struct fl_worst_sample *sample = &worst->samples[i];
		struct fl_header header;

		fl_header_begin(&header, "worst");
		fl_header_text(&header, "case", series->case_name);
		fl_header_text(&header, "metric", series->metric);
		fl_header_text(&header, "unit", series->unit);
		fl_header_number(&header, "sample", sample->value);
		fl_header_number(&header, "divisor", series->divisor ?: 1);
		fl_header_number(&header, "tid", sample->tid);
		fl_header_number(&header, "began", sample->window.began);
		fl_header_number(&header, "ended", sample->window.ended);
		fl_record_header(&header, NULL, 0);
	}
}

void fl_trace_name(const char *name)
{
	struct fl_header header;

	if (!fl_traced)
		return;
	fl_header_begin(&header, "thread");
	fl_header_number(&header, "tid", gettid());
	fl_header_text(&header, "name", name);
	fl_record_header(&header, NULL, 0);
}
