// SPDX-License-Identifier: GPL-2.0
/* /dev/rtfutex: each open file is a domain. */

#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/mm.h>
#include <linux/nospec.h>

#include "core/private.h"

int rtfutex_map_page(struct vm_area_struct *vma, void *page)
{
	if (vma_pages(vma) != 1)
		return -EINVAL;
	return vm_insert_page(vma, vma->vm_start, virt_to_page(page));
}

static long core_ioctl(struct rtfutex_domain *domain, struct rtfutex_thread *self,
		       unsigned int cmd, unsigned long arg)
{
	unsigned int id, mask = 0;

	switch (cmd) {
	case RTFUTEX_IOC_VERSION:
		return RTFUTEX_ABI_VERSION;
	case RTFUTEX_IOC_FAMILIES:
		for (id = 0; id < RTFUTEX_MAX_FAMILIES; id++)
			mask |= rtfutex_families[id] ? BIT(id) : 0;
		return mask;
	case RTFUTEX_IOC_DOMAIN_ID:
		return domain->id;
	case RTFUTEX_IOC_REGISTER:
		self = rtfutex_register_current(domain);
		return IS_ERR(self) ? PTR_ERR(self) : self->cookie;
	case RTFUTEX_IOC_UNREGISTER:
		if (!self)
			return -ENXIO;
		rtfutex_unregister_current();
		return 0;
	case RTFUTEX_IOC_RENEW:
		return self ? rtfutex_lazy_renew(self) : -ENXIO;
	}
	return -ENOTTY;
}

static int core_mmap(struct rtfutex_domain *domain, struct rtfutex_thread *self,
		     struct vm_area_struct *vma)
{
	if (!self)
		return -ENXIO;
	vm_flags_set(vma, VM_DONTCOPY);
	vma->vm_private_data = self->state[RTFUTEX_CORE];
	self->mapped[RTFUTEX_CORE] = vma->vm_start;
	return rtfutex_map_page(vma, self->page);
}

static long core_preempt(struct rtfutex_thread *self, const struct rtfutex_call *call)
{
	rtfutex_preempt(self);
	return 0;
}

static const struct rtfutex_command core_commands[] = {
	{ RTFUTEX_PREEMPT, false, core_preempt },
};

static const struct rtfutex_family core_family = {
	.id = RTFUTEX_CORE,
	.commands = core_commands,
	.nr_commands = ARRAY_SIZE(core_commands),
	.ioctl = core_ioctl,
	.mmap = core_mmap,
};
rtfutex_family_initcall(core_family);

static const struct rtfutex_family *family_of(unsigned long id)
{
	if (id >= RTFUTEX_MAX_FAMILIES)
		return NULL;
	return rtfutex_families[array_index_nospec(id, RTFUTEX_MAX_FAMILIES)];
}

static struct rtfutex_thread *caller_in(struct rtfutex_domain *domain)
{
	struct rtfutex_thread *self = current->rtfutex;

	return self && self->domain == domain ? self : NULL;
}

static long device_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	const struct rtfutex_family *family = family_of(_IOC_NR(cmd) / 16);
	struct rtfutex_domain *domain = file->private_data;

	if (_IOC_TYPE(cmd) != RTFUTEX_IOC_TYPE || !family || !family->ioctl)
		return -ENOTTY;
	return family->ioctl(domain, caller_in(domain), cmd, arg);
}

static int device_mmap(struct file *file, struct vm_area_struct *vma)
{
	const unsigned long stride = 1UL << (RTFUTEX_MMAP_SHIFT - PAGE_SHIFT);
	const struct rtfutex_family *family = family_of(vma->vm_pgoff / stride);
	struct rtfutex_domain *domain = file->private_data;

	if (vma->vm_pgoff % stride || !family || !family->mmap || !(vma->vm_flags & VM_SHARED))
		return -EINVAL;
	vm_flags_set(vma, VM_DONTEXPAND | VM_DONTDUMP);
	return family->mmap(domain, caller_in(domain), vma);
}

static int device_open(struct inode *inode, struct file *file)
{
	struct rtfutex_domain *domain = rtfutex_domain_create();

	if (IS_ERR(domain))
		return PTR_ERR(domain);
	file->private_data = domain;
	return nonseekable_open(inode, file);
}

static int device_release(struct inode *inode, struct file *file)
{
	rtfutex_domain_put(file->private_data);
	return 0;
}

static const struct file_operations device_fops = {
	.open = device_open,
	.release = device_release,
	.unlocked_ioctl = device_ioctl,
	/* No argument has a field whose size depends on the word size. */
	.compat_ioctl = compat_ptr_ioctl,
	.mmap = device_mmap,
};

/*
 * A thread gets no priority here that it could not set itself, so a lab leaves this open to
 * all, like futex(). It is the only way in: our futex commands refuse a thread that has not
 * registered through it.
 */
static struct miscdevice rtfutex_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "rtfutex",
	.fops = &device_fops,
	.mode = IS_ENABLED(CONFIG_RTFUTEX_RESTRICTED) ? 0600 : 0666,
};
builtin_misc_device(rtfutex_device);
