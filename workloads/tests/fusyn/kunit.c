// SPDX-License-Identifier: MIT
/* The verdicts of the KUnit suites, which run at boot with kunit.enable=1. */

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "bench/faults.h"
#include "tests/check.h"

#define KUNIT "/sys/kernel/debug/kunit"

static bool kunit_was_enabled(void)
{
	FILE *file = fopen("/proc/cmdline", "r");
	char line[2048] = "";
	bool enabled = file && fgets(line, sizeof(line), file) && strstr(line, "kunit.enable=1");

	if (file)
		fclose(file);
	return enabled;
}

static void expect_suite_passed(const char *suite)
{
	char path[128], line[256];
	int passed = 0;
	FILE *results;

	if (access(KUNIT, F_OK) && !fl_in_lab_image())
		check_skip("needs a kernel with CONFIG_KUNIT_DEBUGFS, and root");
	if (!kunit_was_enabled())
		check_skip("the kernel was booted without kunit.enable=1");
	snprintf(path, sizeof(path), KUNIT "/%s/results", suite);
	results = fopen(path, "r");
	EXPECT(results, "%s: %s", path, strerror(errno));

	while (fgets(line, sizeof(line), results)) {
		line[strcspn(line, "\n")] = '\0';
		EXPECT(!strstr(line, "not ok") && !strstr(line, "FAILED") && !strstr(line, "# SKIP"),
		       "%s", line);
		passed += !strncmp(line, "    ok ", 7);
	}
	fclose(results);
	EXPECT(passed, "no case of %s ran", suite);
}

CHECK(fusyn_kunit_in_kernel_interface, .variants = "fulock", .extended = true)
{
	expect_suite_passed("rtfutex_fusyn");
}

CHECK(fusyn_kunit_donation_graph, .variants = "fulock", .extended = true)
{
	expect_suite_passed("rtfutex_graph");
}
