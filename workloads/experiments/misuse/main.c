// SPDX-License-Identifier: MIT
/* fl-misuse --seed N --seconds N, where the time is that of the random calls. */

#include "bench/args.h"
#include "misuse.h"

int main(int argc, char **argv)
{
	uint64_t length;

	fl_args_init(argc, argv);
	fl_random_seed(fl_arg_number("seed", 0, UINT64_MAX));
	length = fl_arg_number("seconds", 1, UINT32_MAX) * FL_S;
	fl_args_done();

	fl_need_cpus(3);
	fl_stress_begin();
	run_apart("wrong arguments", wrong_arguments);
	run_apart("missing rights", missing_rights);
	run_apart("failing allocations", failing_allocations);
	random_calls(length);
	run_apart("exhaustion", exhaustion);
	fl_stress_end();
	return 0;
}
