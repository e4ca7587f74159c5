################################################################################
#
# linux-ext-rtfutex
#
################################################################################

# An extension is there to change the variables of the linux package, so they are no typos.
ifeq ($(BR2_LINUX_KERNEL_EXT_RTFUTEX),y)

# Buildroot appends "_defconfig" to every name, but Linux calls this one otherwise.
ifeq ($(LINUX_KCONFIG_DEFCONFIG),tiny_defconfig)
# check-package TypoInPackageVariable
LINUX_KCONFIG_DEFCONFIG = tinyconfig
endif

ifeq ($(BR2_LINUX_KERNEL_EXT_RTFUTEX_PREEMPT_RT),y)
# check-package TypoInPackageVariable
LINUX_KCONFIG_FRAGMENT_FILES += $(BR2_EXTERNAL_FUTEXLAB_PATH)/../kernel-configs/preempt-rt.config
endif

RTFUTEX_SERIES = $(shell sed -n 's/^default_series = "\(.*\)"/\1/p' \
	$(FUTEXLAB_TOP)/kernel-configs/platforms.toml)

# The source says which series it is, since a custom tarball has no version in Buildroot.
# Of the patches for any series, the first form of each is the one for the default series.
define RTFUTEX_APPLY_PATCHES
	series=$$(sed -n -E 's/^(VERSION|PATCHLEVEL) = //p' $(@D)/Makefile | paste -s -d .); \
	patches=$(FUTEXLAB_TOP)/kernel-configs/patches; \
	test $$series = $(RTFUTEX_SERIES) || \
		{ echo "futexlab's images have Linux $(RTFUTEX_SERIES), not $$series" >&2; exit 1; }; \
	$(APPLY_PATCHES) $(@D) $$patches/$$series \*.patch && \
	$(APPLY_PATCHES) $(@D) $$patches/any \*.1.patch
endef
LINUX_POST_PATCH_HOOKS += RTFUTEX_APPLY_PATCHES

# Also before every build, so that linux-rebuild compiles what was edited, and only that.
define RTFUTEX_COPY_DRIVERS
	rsync -rc --delete --exclude='.*' --exclude='*.[oa]' \
		$(FUTEXLAB_TOP)/drivers/rtfutex/ $(@D)/drivers/rtfutex/
	rsync -rc $(FUTEXLAB_TOP)/drivers/rtfutex/include/ $(@D)/include/
endef
LINUX_POST_PATCH_HOOKS += RTFUTEX_COPY_DRIVERS
# check-package TypoInPackageVariable
LINUX_PRE_BUILD_HOOKS += RTFUTEX_COPY_DRIVERS

define RTFUTEX_CHECK_CONFIG
	awk -f $(BR2_EXTERNAL_FUTEXLAB_PATH)/linux/check-config.awk \
		$(LINUX_KCONFIG_FRAGMENT_FILES) $(@D)/.config
endef
# check-package TypoInPackageVariable
LINUX_PRE_BUILD_HOOKS += RTFUTEX_CHECK_CONFIG

endif
