# SPDX-License-Identifier: GPL-2.0
obj-y += counter.o device.o events.o turns.o
obj-$(CONFIG_X86_64) += arch/x86.o arch/x86_spinlocks.o

# A guard is a declaration. Before 6.5, Linux wants those first.
ccflags-y += -Wno-declaration-after-statement

# The version would not tell: a commit of a merge window has that of the release before.
rtfutex-old-timers := $(shell grep -w 'void hrtimer_init' $(srctree)/include/linux/hrtimer.h)
ccflags-y += $(if $(rtfutex-old-timers),,-DRTFUTEX_NO_HRTIMER_INIT)
