// SPDX-License-Identifier: GPL-2.0
/*
 * Starts each CPU's cycle counter and lets user space read it. That is a timing
 * side channel for every user, which is why this belongs in lab kernels only.
 */

#include <linux/cpu_pm.h>
#include <linux/cpuhotplug.h>
#include <linux/notifier.h>

#include "probe/probe.h"

bool rtfutex_counter_works __ro_after_init;

static int counter_cpu_online(unsigned int cpu)
{
	rtfutex_start_counter();
	return 0;
}

/* A CPU that was powered down while idle has forgotten the settings. */
static int counter_cpu_pm(struct notifier_block *block, unsigned long action, void *unused)
{
	if (action == CPU_PM_EXIT)
		rtfutex_start_counter();
	return NOTIFY_OK;
}

static struct notifier_block counter_pm_block = { .notifier_call = counter_cpu_pm };

static int __init counter_init(void)
{
	int err;

	if (!rtfutex_has_counter())
		return 0;
	err = cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "rtfutex/counter:online",
				counter_cpu_online, NULL);
	if (err < 0)
		return err;
	rtfutex_counter_works = true;
	return cpu_pm_register_notifier(&counter_pm_block);
}
subsys_initcall(counter_init);
