# SPDX-License-Identifier: GPL-2.0
obj-y += acquire.o asym.o family.o in_kernel.o locator.o lock.o queue.o step.o user_lock.o
obj-y += user_queue.o word.o

ifeq ($(CONFIG_KUNIT),y)
obj-y += fusyn_test.o test_actor.o
endif
