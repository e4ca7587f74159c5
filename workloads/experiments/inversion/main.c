// SPDX-License-Identifier: MIT
/*
 * fl-inversion --variant NAME --case progress --slice-us N --slices N
 * fl-inversion --variant NAME --case three-threads --section-us N --middle-us N --rounds N
 * fl-inversion --variant NAME --case inversion --section-us N --middle-us N --rounds N --seed N
 */

#include <string.h>

#include "bench/args.h"
#include "bench/record.h"
#include "bench/task.h"
#include "inversion.h"

int main(int argc, char **argv)
{
	struct rtf_mutex_attr attr = { 0 };
	static rtf_mutex_t mutex;
	const char *name;

	fl_args_init(argc, argv);
	attr.variant = fl_arg_variant();
	name = fl_arg_text("case");
	if (rtf_variant_traits(attr.variant) & RTF_NEEDS_CEILING)
		attr.ceiling = HIGH_PRIO;

	fl_lock_memory();
	fl_become(CONTROL_PRIO, 0);
	FL_MUST(rtf_mutex_init(&mutex, &attr));

	if (!strcmp(name, "progress"))
		run_progress(&mutex);
	else if (!strcmp(name, "three-threads"))
		run_three_threads(&mutex);
	else if (!strcmp(name, "inversion"))
		run_phased(&mutex);
	else
		fl_fail("--case is progress, three-threads or inversion, not \"%s\"", name);
	return 0;
}
