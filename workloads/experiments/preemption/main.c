// SPDX-License-Identifier: MIT
/*
 * fl-preemption --variant NAME [--form NAME] [--scene NAME]... [--kernel 0|1]
 *
 * Sweeps the variant's lock and unlock with each scene, or with those that are named.
 */

#include <stdio.h>
#include <string.h>

#include "bench/args.h"
#include "bench/record.h"
#include "bench/task.h"
#include "preemption.h"

static bool read_flag(const char *option)
{
	const char *text = fl_arg_next(option) ?: "0";

	if (strcmp(text, "0") && strcmp(text, "1"))
		fl_fail("--%s takes 0 or 1, not \"%s\"", option, text);
	return *text == '1';
}

static bool suits(const struct scene *scene, enum rtf_variant variant)
{
	return !(rtf_variant_traits(variant) & RTF_ONE_CPU && is_remote(preemptors_of(scene)));
}

/* A mask of indices. */
static unsigned int read_scenes(enum rtf_variant variant)
{
	unsigned int named = 0, suitable = 0;
	const char *name;

	for (size_t i = 0; i < nr_scenes; i++)
		suitable |= suits(&scenes[i], variant) ? BIT(i) : 0;
	while ((name = fl_arg_next("scene"))) {
		size_t i = 0;

		while (i < nr_scenes && strcmp(name, scenes[i].name))
			i++;
		if (i == nr_scenes)
			fl_fail("unknown scene \"%s\"", name);
		if (!(suitable & BIT(i)))
			fl_unsupported("%s needs two CPUs, and %s keeps to one", name,
				       rtf_variant_name(variant));
		named |= BIT(i);
	}
	return named ?: suitable;
}

static unsigned int sweep_operation(enum rtf_variant variant, const struct operation *operation,
				    unsigned int chosen, bool into_kernel)
{
	static struct path path;
	char case_name[32];
	const struct sweep sweep = { variant, case_name, operation, &path, into_kernel };
	unsigned int failures = 0;

	snprintf(case_name, sizeof(case_name), "%s%s", operation->sampled ? "sampled-" : "",
		 operation->is_unlock ? "unlock" : "lock");
	survey(operation, &path);
	fl_record_count(case_name, "instructions", path.instructions);
	fl_record_count(case_name, "boundaries", path.nr_boundaries);
	fl_record_count(case_name, "enters the kernel", !!path.after_kernel);

	for (size_t i = 0; i < nr_scenes; i++)
		if (chosen & BIT(i))
			failures += sweep_scene(&sweep, &scenes[i]);
	return failures;
}

int main(int argc, char **argv)
{
	struct operation operation;
	unsigned int chosen, failures = 0;
	enum rtf_variant variant;
	const char *form;
	bool into_kernel;

	fl_args_init(argc, argv);
	variant = fl_arg_variant();
	form = fl_arg_next("form") ?: "library";
	operation.form = form_by_name(form, variant);
	into_kernel = read_flag("kernel");
	chosen = read_scenes(variant);
	fl_args_done();

	fl_record_fact("form", "%s", form);
	fl_record_fact("instruction", "%u ns", 1U << instruction_shift());
	fl_lock_memory();
	start_threads(variant);
	for (int sampled = 0; sampled < 2; sampled++) {
		for (int is_unlock = 0; is_unlock < 2; is_unlock++) {
			operation.sampled = sampled;
			operation.is_unlock = is_unlock;
			failures += sweep_operation(variant, &operation, chosen, into_kernel);
		}
	}
	if (failures)
		fl_fail("a rule was broken at %u points", failures);
	return 0;
}
