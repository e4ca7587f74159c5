# SPDX-License-Identifier: GPL-2.0
obj-y += cleanup.o device.o domain.o family.o floor.o graph.o lazy.o propagate.o quota.o
obj-y += sleep.o thread.o

ifeq ($(CONFIG_KUNIT),y)
obj-y += graph_test.o
endif
