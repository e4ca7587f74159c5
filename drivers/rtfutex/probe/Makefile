# SPDX-License-Identifier: GPL-2.0
obj-y += counter.o device.o events.o turns.o
obj-$(CONFIG_X86_64) += arch/x86.o arch/x86_spinlocks.o

# A guard is a declaration. Before 6.5, Linux wants those first.
ccflags-y += -Wno-declaration-after-statement
