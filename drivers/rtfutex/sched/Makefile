# SPDX-License-Identifier: GPL-2.0

rtfutex-series := $(VERSION).$(PATCHLEVEL)

# Cleaning reads this file too, without a configuration.
ifdef CONFIG_RTFUTEX
ifeq ($(wildcard $(src)/$(rtfutex-series).c),)
$(error rtfutex is not ported to Linux $(rtfutex-series): there is no $(src)/$(rtfutex-series).c)
endif
endif

obj-y += $(rtfutex-series).o
