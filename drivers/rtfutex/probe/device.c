// SPDX-License-Identifier: GPL-2.0
/* /dev/rtfutex-probe: owns the probe's buffer and maps it. */

#include <linux/capability.h>
#include <linux/cred.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/mm.h>
#include <linux/pid_namespace.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#include "probe/probe.h"

static_assert(sizeof(struct rtfutex_probe_header) <= RTFUTEX_PROBE_RINGS_OFFSET);

/* The other events come from stock tracepoints. */
#define NEEDS_HOOKS \
	(RTFUTEX_PROBE_PRIOS | RTFUTEX_PROBE_SCHED | RTFUTEX_PROBE_SPANS | RTFUTEX_PROBE_CALLS)

/* Serialises changes of the owner and the buffer. */
static DEFINE_MUTEX(probe_mutex);
static struct file *owner;
static void *buffer;

static long probe_start(struct file *file, const struct rtfutex_probe_start *start)
{
	unsigned int max_cpus = start->flags & RTFUTEX_PROBE_TURNS ?
				RTFUTEX_PROBE_MAX_TURN_CPUS : RTFUTEX_PROBE_MAX_CPUS;
	size_t rings;
	int err;

	if (start->flags & ~RTFUTEX_PROBE_ALL || start->order > RTFUTEX_PROBE_MAX_ORDER)
		return -EINVAL;
	if (!IS_ENABLED(CONFIG_RTFUTEX) && start->flags & NEEDS_HOOKS)
		return -EOPNOTSUPP;
	if (nr_cpu_ids > max_cpus)
		return -ERANGE;
	rings = array_size(nr_cpu_ids, sizeof(struct rtfutex_event) << start->order);
	if (rings >> PAGE_SHIFT > totalram_pages() / 8 && !capable(CAP_SYS_RESOURCE))
		return -ENOMEM;

	rtfutex_guard_mutex(&probe_mutex);

	if (owner)
		return -EBUSY;
	buffer = vmalloc_user(size_add(RTFUTEX_PROBE_RINGS_OFFSET, rings));
	if (!buffer)
		return -ENOMEM;

	err = rtfutex_events_start(buffer, start->flags, start->order);
	if (err) {
		vfree(buffer);
		return err;
	}
	/* Pairs with the acquiring load in probe_mmap(). */
	smp_store_release(&owner, file);
	return nr_cpu_ids;
}

static long probe_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	struct rtfutex_probe_start start;
	u32 ns;

	if (cmd == RTFUTEX_PROBE_IOC_BOUND_TURNS)
		return get_user(ns, (u32 __user *)arg) ?: rtfutex_turns_bound(file, ns);
	if (cmd != RTFUTEX_PROBE_IOC_START)
		return -ENOTTY;
	if (copy_from_user(&start, (void __user *)arg, sizeof(start)))
		return -EFAULT;
	return probe_start(file, &start);
}

/*
 * Without the mutex: its holders take the hotplug lock, which ranks above mmap_lock.
 * The buffer cannot go while its owner is in use.
 */
static int probe_mmap(struct file *file, struct vm_area_struct *vma)
{
	/* Pairs with the releasing store in probe_start(). */
	if (smp_load_acquire(&owner) != file || !(vma->vm_flags & VM_SHARED))
		return -EINVAL;
	return remap_vmalloc_range(vma, buffer, vma->vm_pgoff);
}

bool __rtfutex_probe_is_callers(void)
{
	rtfutex_guard_mutex(&probe_mutex);

	return owner && uid_eq(owner->f_cred->euid, current_euid());
}

static int probe_open(struct inode *inode, struct file *file)
{
	if (task_active_pid_ns(current) != &init_pid_ns)
		return -EXDEV;
	return rtfutex_counter_works ? nonseekable_open(inode, file) : -ENODEV;
}

static int probe_release(struct inode *inode, struct file *file)
{
	rtfutex_turns_release(file);

	rtfutex_guard_mutex(&probe_mutex);

	if (owner == file) {
		rtfutex_events_stop();
		vfree(buffer);
		WRITE_ONCE(owner, NULL);
	}
	return 0;
}

static const struct file_operations probe_fops = {
	.open = probe_open,
	.release = probe_release,
	.unlocked_ioctl = probe_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.mmap = probe_mmap,
};

/* It shows what every thread does. Root grants it by changing the permissions of the file. */
static struct miscdevice probe_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "rtfutex-probe",
	.fops = &probe_fops,
	.mode = 0600,
};
builtin_misc_device(probe_device);
