// SPDX-License-Identifier: MIT
/* The system settings that bear on a measurement. Each is read back, never assumed. */
#include "runner.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "bench/arch.h"
#include "bench/proc.h"

#define VALUE_MAX 512

static const struct setting {
	const char *name;
	/* May match a file for each CPU. */
	const char *pattern;
	/* What a dedicated system gets, or NULL to only read. */
	const char *wanted;
	/* Whether a dedicated system may lack it. */
	bool optional;
} settings[] = {
	/* Either would let other work run in the midst of real-time threads. */
	{ "fair_server_runtime_ns", "/sys/kernel/debug/sched/fair_server/cpu*/runtime", "0", false },
	{ "rt_runtime_us", "/proc/sys/kernel/sched_rt_runtime_us", "-1", false },
	{ "rt_period_us", "/proc/sys/kernel/sched_rt_period_us", NULL, false },
	{ "governor", "/sys/devices/system/cpu/cpufreq/policy*/scaling_governor", "performance",
	  true },
	{ "clocksource", "/sys/devices/system/clocksource/clocksource0/current_clocksource", NULL,
	  true },
	{ "cpus_online", "/sys/devices/system/cpu/online", NULL, false },
	{ "cmdline", "/proc/cmdline", NULL, false },
};

static bool read_line(const char *path, char value[VALUE_MAX])
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t size;

	if (fd < 0)
		return false;
	size = read(fd, value, VALUE_MAX - 1);
	close(fd);
	if (size < 0)
		return false;
	value[size] = '\0';
	value[strcspn(value, "\n")] = '\0';
	return true;
}

static void request(const char *path, const char *wanted)
{
	int err = (strstr(path, "/fair_server/") ? fl_write_fair_server : fl_write_file)(path, wanted);
	char value[VALUE_MAX] = "nothing";

	if (err)
		give_up("cannot set %s to %s: %s", path, wanted, strerror(err));
	if (!read_line(path, value) || strcmp(value, wanted))
		give_up("%s was set to %s, but reads %s", path, wanted, value);
}

/*
 * Linux 6.12 stops the fair server before it changes it, and warns of a
 * bandwidth underflow if it had stopped already, as it does on an idle CPU.
 * While we run on that CPU as a fair task, its server is active.
 */
static bool visit_its_cpu(const char *path)
{
	const char *name = strstr(path, "/fair_server/cpu") ?: strstr(path, "/cpufreq/policy");

	return !name || cpus_visit(atoi(strpbrk(name, "0123456789")));
}

/* The fair server came with Linux 6.12. Before that there is only RT throttling to turn off. */
static bool may_lack(const struct setting *setting)
{
	struct utsname system;
	int major, minor;

	return setting->optional ||
	       (strstr(setting->pattern, "/fair_server/") && !uname(&system) &&
		sscanf(system.release, "%d.%d", &major, &minor) == 2 &&
		(major < 6 || (major == 6 && minor < 12)));
}

/* One value if all CPUs agree, and otherwise each change of value in their order. */
static void settle(const struct setting *setting, bool dedicated)
{
	char value[VALUE_MAX], previous[VALUE_MAX] = "", all[FL_FRAME_TEXT_MAX] = "";
	glob_t found = { 0 };
	size_t length = 0;

	if (glob(setting->pattern, 0, NULL, &found) && dedicated && !may_lack(setting))
		give_up("this kernel has no %s", setting->pattern);
	for (size_t i = 0; i < found.gl_pathc && length < sizeof(all); i++) {
		/* A CPU that is off keeps its files, which then take no setting. */
		if (dedicated && !visit_its_cpu(found.gl_pathv[i]))
			continue;
		if (dedicated && setting->wanted)
			request(found.gl_pathv[i], setting->wanted);
		cpus_return();
		if (!read_line(found.gl_pathv[i], value) || !strcmp(value, previous))
			continue;
		length += snprintf(all + length, sizeof(all) - length, "%s%s", length ? ", " : "",
				   value);
		strcpy(previous, value);
	}
	globfree(&found);
	fl_record_fact(setting->name, "%s", length ? all : "not available");
}

/* The request lasts while the file is open, so a dedicated system never closes it. */
static void settle_dma_latency(bool dedicated)
{
	int fd = open("/dev/cpu_dma_latency", (dedicated ? O_RDWR : O_RDONLY) | O_CLOEXEC);
	int32_t latency = 0;
	bool known;

	if (dedicated && (fd < 0 || write(fd, &latency, sizeof(latency)) < 0))
		give_up("cannot set /dev/cpu_dma_latency: %s", strerror(errno));
	known = fd >= 0 && read(fd, &latency, sizeof(latency)) == sizeof(latency);
	if (dedicated && (!known || latency))
		give_up("/dev/cpu_dma_latency was set to 0, but does not read so");
	if (known)
		fl_record_fact("cpu_dma_latency_us", "%d", latency);
	else
		fl_record_fact("cpu_dma_latency_us", "not available");
	if (!dedicated && fd >= 0)
		close(fd);
}

static void report_preemption(const char *version)
{
	const char *model = strstr(version, "PREEMPT");
	char modes[VALUE_MAX];
	const char *mode;

	/* A kernel that chooses at boot lists its modes, with the chosen one in brackets. */
	if (model && read_line("/sys/kernel/debug/sched/preempt", modes) && strchr(modes, '(')) {
		mode = strchr(modes, '(');
		fl_record_fact("preemption", "%.*s %.*s)", (int)strcspn(model, " "), model,
			       (int)strcspn(mode, ")"), mode);
	} else if (model) {
		fl_record_fact("preemption", "%.*s", (int)strcspn(model, " "), model);
	} else {
		fl_record_fact("preemption", "none or voluntary");
	}
}

void system_set_up(bool dedicated)
{
	struct utsname system;
	cpu_set_t cpus;

	if (uname(&system) || sched_getaffinity(0, sizeof(cpus), &cpus))
		give_up("cannot identify the system: %s", strerror(errno));
	fl_record_fact("kernel_release", "%s", system.release);
	fl_record_fact("kernel_version", "%s", system.version);
	fl_record_fact("machine", "%s", system.machine);
#ifdef FL_INSTRUCTION_SET
	fl_record_fact("instruction_set", FL_INSTRUCTION_SET);
#endif
	fl_record_fact("cpus", "%d", CPU_COUNT(&cpus));
	report_preemption(system.version);
	for (size_t i = 0; i < sizeof(settings) / sizeof(*settings); i++)
		settle(&settings[i], dedicated);
	settle_dma_latency(dedicated);
}
