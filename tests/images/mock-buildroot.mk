# SPDX-License-Identifier: MIT
# Stands in for Buildroot's Makefile. It notes its goals, and "builds" by copying its inputs.
export BR2_VERSION := 2026.02.1
LINUX := $(O)/build/linux
$(shell mkdir -p $(O) && echo $(MAKECMDGOALS) >>$(O)/goals)

defconfig:
	grep -v ^BR2_UNKNOWN $(BR2_DEFCONFIG) >$(O)/.config

all:
	@printf '>>> busybox 1 Configuring\n'; seq -f 'Harmless error: %g' 50
	@printf '\033[7m>>> numactl 2 Building\033[27m\n'
	! grep -q BR2_BROKEN $(O)/.config || { echo "a.c: error: broken"; false; }
	mkdir -p $(O)/images $(O)/host/bin $(LINUX)/include/config
	ln -sf /bin/cat $(O)/host/bin/arm-linux-gcc
	echo 6.12.1 >$(LINUX)/include/config/kernel.release
	sed -n s/^BR2_arm=/CONFIG_ARM=/p $(O)/.config >$(LINUX)/.config
	[ ! -d target ] || cp -R target $(O)/
	cd $(O)/images && echo made | tee kernel board.dtb sdcard.img >build-id
	! grep -qx BR2_TARGET_UBOOT=y $(O)/.config || echo loader >$(O)/images/u-boot.bin
	cp $(BR2_EXTERNAL)/../authorized_keys $(O)/images/initramfs.cpio

show-info:
	@echo '{"linux": {"type": "target", "version": "custom", "build_dir": "build/linux"},' \
		'"host-m4": {"type": "host", "version": "1"}}'

%-dirclean %-clean-for-rebuild:
	@:
