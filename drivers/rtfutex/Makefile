# SPDX-License-Identifier: GPL-2.0

subdir-ccflags-y += -I$(src) -I$(srctree)/kernel -Werror
# A kernel with frame pointers turns these off. The hooks are chains of short functions.
subdir-ccflags-y += -foptimize-sibling-calls

# Every other folder with a Makefile is the core or a family of variants.
rtfutex-folders := $(patsubst $(src)/%/Makefile,%,$(wildcard $(src)/*/Makefile))

obj-$(CONFIG_RTFUTEX)		+= $(addsuffix /,$(sort $(filter-out probe,$(rtfutex-folders))))
obj-$(CONFIG_RTFUTEX_PROBE)	+= probe/
