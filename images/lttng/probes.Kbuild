# SPDX-License-Identifier: MIT
# Replaces src/probes/Kbuild of lttng-modules. The other probes would take minutes to
# build, and the one for timers does not compile against recent stable kernels.

TOP_LTTNG_MODULES_DIR := $(src)/../..
include $(TOP_LTTNG_MODULES_DIR)/src/Kbuild.common
ccflags-y += -I$(TOP_LTTNG_MODULES_DIR)/include

obj-m += lttng-probe-sched.o lttng-probe-irq.o lttng-probe-statedump.o
obj-m += $(if $(CONFIG_RTFUTEX),lttng-probe-rtfutex.o)

# The tracer links against these if the kernel has the feature.
obj-m += $(if $(CONFIG_KPROBES),lttng-kprobes.o)
obj-m += $(if $(CONFIG_KRETPROBES),lttng-kretprobes.o)
obj-m += $(if $(CONFIG_UPROBES),lttng-uprobes.o)
