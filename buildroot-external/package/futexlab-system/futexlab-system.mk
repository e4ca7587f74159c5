################################################################################
#
# futexlab-system
#
################################################################################

FUTEXLAB_SYSTEM_SITE = $(FUTEXLAB_TOP)/images/overlay
FUTEXLAB_SYSTEM_SITE_METHOD = local
FUTEXLAB_SYSTEM_LICENSE = MIT
# Installed after these, whose files it replaces.
FUTEXLAB_SYSTEM_DEPENDENCIES = busybox dropbear

FUTEXLAB_SYSTEM_KEYS = $(call qstrip,$(BR2_PACKAGE_FUTEXLAB_SYSTEM_AUTHORIZED_KEYS))

define FUTEXLAB_SYSTEM_BUSYBOX_CONFIG_FIXUPS
	$(foreach applet,CTTYHACK DEPMOD FEATURE_INSTALLER FEATURE_STAT_FORMAT \
			FEATURE_TASKSET_CPULIST FEATURE_TASKSET_FANCY INIT NC PGREP STAT TASKSET TIMEOUT,
		$(call KCONFIG_ENABLE_OPT,CONFIG_$(applet)))
endef

define FUTEXLAB_SYSTEM_INSTALL_TARGET_CMDS
	find $(TARGET_DIR)/etc -maxdepth 1 -name dropbear -type l -delete
	mkdir -p $(TARGET_DIR)/etc/dropbear $(TARGET_DIR)/var/run $(TARGET_DIR)/var/log
	rsync -rl --perms --keep-dirlinks --exclude='.*' $(@D)/ $(TARGET_DIR)/
endef

# With every image, so that a key which was withdrawn is gone from the next one.
define FUTEXLAB_SYSTEM_INSTALL_KEYS
	$(FUTEXLAB_SYSTEM_PKGDIR)/install-keys.sh $(TARGET_DIR) "$(FUTEXLAB_SYSTEM_KEYS)"
endef
FUTEXLAB_SYSTEM_TARGET_FINALIZE_HOOKS += FUTEXLAB_SYSTEM_INSTALL_KEYS

# The init opens a shell only where this file exists. With every image, like the keys.
define FUTEXLAB_SYSTEM_SET_CONSOLE
	$(if $(BR2_PACKAGE_FUTEXLAB_SYSTEM_CONSOLE_SHELL),touch,rm -f) \
		$(TARGET_DIR)/etc/futexlab/console-shell
endef
FUTEXLAB_SYSTEM_TARGET_FINALIZE_HOOKS += FUTEXLAB_SYSTEM_SET_CONSOLE

$(eval $(generic-package))
