# SPDX-License-Identifier: GPL-2.0

# Before Linux 6.10, $(src) does not lead here from a build folder.
rtfutex-src := $(srctree)/drivers/rtfutex

subdir-ccflags-y += -I$(rtfutex-src) -I$(srctree)/kernel
# The probe alone is also built in series that we have not seen, whose headers may warn.
subdir-ccflags-$(CONFIG_RTFUTEX) += -Werror
# A kernel with frame pointers turns these off. The hooks are chains of short functions.
subdir-ccflags-y += -foptimize-sibling-calls

# Every other folder with a Makefile is the core or a family of variants.
rtfutex-folders := $(patsubst $(rtfutex-src)/%/Makefile,%,$(wildcard $(rtfutex-src)/*/Makefile))

obj-$(CONFIG_RTFUTEX)		+= $(addsuffix /,$(sort $(filter-out probe,$(rtfutex-folders))))
obj-$(CONFIG_RTFUTEX_PROBE)	+= probe/
