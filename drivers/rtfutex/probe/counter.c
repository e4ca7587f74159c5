// SPDX-License-Identifier: GPL-2.0
/*
 * Starts each CPU's cycle counter. While rtfutex.user_counter is set, user space
 * can read it, which is a timing side channel for every user.
 */

#include <linux/cpu.h>
#include <linux/cpu_pm.h>
#include <linux/cpuhotplug.h>
#include <linux/moduleparam.h>
#include <linux/notifier.h>

#include "probe/probe.h"

#undef MODULE_PARAM_PREFIX
#define MODULE_PARAM_PREFIX "rtfutex."

bool rtfutex_counter_works __ro_after_init;
static bool user_counter = !IS_ENABLED(CONFIG_RTFUTEX_RESTRICTED);

static void start_counter(void *unused)
{
	rtfutex_start_counter(READ_ONCE(user_counter));
}

#ifdef RTFUTEX_COUNTER_HAS_GATE
/* A CPU that is waking from idle with the old value takes the interrupt before any user code. */
static int set_user_counter(const char *text, const struct kernel_param *param)
{
	int err = param_set_bool(text, param);

	/* The command line is read before any counter is started. */
	if (err || !rtfutex_counter_works)
		return err;
	cpus_read_lock();
	on_each_cpu(start_counter, NULL, true);
	cpus_read_unlock();
	return 0;
}

static const struct kernel_param_ops user_counter_ops = {
	.flags = KERNEL_PARAM_OPS_FL_NOARG,
	.set = set_user_counter,
	.get = param_get_bool,
};
module_param_cb(user_counter, &user_counter_ops, &user_counter, 0644);
#endif

static int counter_cpu_online(unsigned int cpu)
{
	start_counter(NULL);
	return 0;
}

/* A CPU that was powered down while idle has forgotten the settings. */
static int counter_cpu_pm(struct notifier_block *block, unsigned long action, void *unused)
{
	if (action == CPU_PM_EXIT)
		start_counter(NULL);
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
