#!/bin/sh
# SPDX-License-Identifier: MIT
# post-image.sh BINARIES_DIR CONSOLE [FILE...]
#
# Gives the outputs the names that they have on every board, and makes the image of its SD card
# or USB stick. Each FILE is firmware in BINARIES_DIR, or a folder of it, that goes onto the card, too.
set -eu

here="$(dirname "$(realpath "$0")")"
work="$BUILD_DIR/futexlab-card"
card="$work/root"
console="$2"
shift 2

setting() {
	sed -n "s/^$1=\"\(.*\)\"\$/\1/p" "$BR2_CONFIG"
}

publish() {
	cp "$1" "$2"
	cp "$2" "$card/"
}

for_u_boot() {
	sed -e "s/@CONSOLE@/$console/" -e "s/@BOOT@/$1/" "$here/boot.cmd" >"$work/boot.cmd"
	mkimage -A arm -T script -C none -d "$work/boot.cmd" "$card/boot.scr"
}

for_grub() {
	mkdir -p "$card/EFI/BOOT"
	sed "s/@CONSOLE@/$console/" "$here/grub.cfg" >"$card/EFI/BOOT/grub.cfg"
}

rm -rf "$work"
mkdir -p "$card"
cd "$BINARIES_DIR"

publish rootfs.cpio initramfs.cpio
tree="$(setting BR2_LINUX_KERNEL_INTREE_DTS_NAME)"
[ -z "$tree" ] || publish "${tree##*/}.dtb" board.dtb
[ $# -eq 0 ] || cp -R "$@" "$card/"

case "$(setting BR2_ARCH)" in
aarch64)
	publish Image kernel
	for_u_boot booti
	;;
arm)
	publish zImage kernel
	for_u_boot bootz
	;;
*) # Buildroot names a 64-bit PC by its CPU, if the configuration chooses one.
	publish bzImage kernel
	for_grub
	;;
esac
genimage --config "$here/genimage.cfg" --rootpath "$card" --tmppath "$work/tmp" \
	--inputpath "$BINARIES_DIR" --outputpath "$BINARIES_DIR"
