// SPDX-License-Identifier: MIT
/*
 * fl-check --variant NAME [--extended] [--only PATTERN]
 * fl-check --controls [--only PATTERN]
 *
 * The first form runs a variant's checks. The second runs every check on its
 * controls, and passes where the check fails.
 */

#include <fnmatch.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/isolate.h"

extern const struct check *const __start_fl_checks[], *const __stop_fl_checks[];

#define for_each_check(entry) \
	for (const struct check *const *entry = __start_fl_checks; entry < __stop_fl_checks; entry++)

static const char *only = "*";
static int failures;

static bool is_listed(const char *list, const char *name)
{
	size_t length = strlen(name);

	for (const char *at = list; (at = strstr(at, name)); at++)
		if ((at == list || at[-1] == ' ') && (!at[length] || at[length] == ' '))
			return true;
	return false;
}

static bool applies(const struct check *check, enum rtf_variant variant)
{
	unsigned int traits = rtf_variant_traits(variant);

	return (traits & check->traits) == check->traits && !(traits & check->without) &&
	       (!check->variants || is_listed(check->variants, rtf_variant_name(variant)));
}

static bool is_selected(const struct check *check)
{
	return !fnmatch(only, check->name, 0) || strstr(check->name, only);
}

static void report(const char *name, const char *variant, const struct result *result, bool good)
{
	if (result->outcome == SKIPPED) {
		fl_record_check(name, variant, "skipped", result->detail);
		return;
	}
	fl_record_check(name, variant, good ? "passed" : "failed", result->detail);
	failures += !good;
}

static void run_checks(const char *name, bool extended)
{
	enum rtf_variant variant = rtf_variant_by_name(name);
	struct result result;

	if (!variant)
		fl_fail("unknown variant \"%s\"", name);
	if (!variant_is_available(variant))
		fl_unsupported("the running kernel does not have %s", name);
	fl_become(WATCHER_PRIO, FL_ANY_CPU);

	for_each_check(entry) {
		const struct check *check = *entry;

		if (!applies(check, variant) || !is_selected(check) || (check->extended && !extended))
			continue;
		run_isolated(check, variant, &result);
		report(check->name, name, &result, result.outcome == HELD);
	}
}

/* Whether the kernel lacks every variant that @check is for. Its set-up may need their family. */
static bool is_for_absent_variants(const struct check *check)
{
	bool absent = false;

	for (int variant = 1; variant < RTF_NUMBERS; variant++) {
		if (!rtf_variant_name(variant) || !applies(check, variant))
			continue;
		if (variant_is_available(variant))
			return false;
		absent = true;
	}
	return absent;
}

static void run_control(const struct check *check, const char *name)
{
	enum rtf_variant variant = rtf_variant_by_name(name);
	struct result result = { SKIPPED, "the running kernel does not have it" };
	char title[128];

	if (!variant && strcmp(name, "none"))
		fl_fail("check %s names the unknown control \"%s\"", check->name, name);
	if (is_for_absent_variants(check))
		strcpy(result.detail, "the running kernel has no variant that the check is for");
	else if (!variant || variant_is_available(variant))
		run_isolated(check, variant, &result);
	if (result.outcome == HELD)
		strcpy(result.detail, "the check holds without the protocol, so it proves nothing");

	snprintf(title, sizeof(title), "control/%s", check->name);
	report(title, name, &result, result.outcome == VIOLATED);
}

static void run_controls(void)
{
	fl_become(WATCHER_PRIO, FL_ANY_CPU);

	for_each_check(entry) {
		char *names, *rest, *name;

		if (!(*entry)->controls || !is_selected(*entry))
			continue;
		rest = names = strdup((*entry)->controls);
		while ((name = strsep(&rest, " ")))
			run_control(*entry, name);
		free(names);
	}
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "variant", required_argument, NULL, 'v' },
		{ "only", required_argument, NULL, 'o' },
		{ "controls", no_argument, NULL, 'c' },
		{ "extended", no_argument, NULL, 'e' },
		{ 0 },
	};
	bool controls = false, extended = false, bad = false;
	const char *variant = NULL;
	int option;

	while ((option = getopt_long(argc, argv, "", options, NULL)) != -1) {
		variant = option == 'v' ? optarg : variant;
		only = option == 'o' ? optarg : only;
		controls |= option == 'c';
		extended |= option == 'e';
		bad |= option == '?';
	}
	if (bad || optind < argc || controls == !!variant)
		fl_fail("usage: fl-check {--variant NAME [--extended] | --controls} [--only PATTERN]");

	if (controls)
		run_controls();
	else
		run_checks(variant, extended);
	return !!failures;
}
