// SPDX-License-Identifier: GPL-2.0
/*
 * Under any hypervisor, QEMU's emulator included, Linux turns every spinlock into a
 * test-and-set lock. A CPU can then be passed without bound, which does not happen on
 * the PC that the guest stands for. This turns them back while only one CPU is up.
 *
 * A kernel with paravirtual spinlocks, such as a distribution's, is not changed.
 */

#include <linux/init.h>
#include <linux/jump_label.h>
#include <linux/spinlock.h>

#if defined(CONFIG_SMP) && defined(CONFIG_PARAVIRT) && !defined(CONFIG_PARAVIRT_SPINLOCKS)
static int __init keep_spinlocks_fair(void)
{
	static_branch_disable(&virt_spin_lock_key);
	return 0;
}
early_initcall(keep_spinlocks_fair);
#endif
