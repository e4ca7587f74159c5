#!/bin/sh
# shellcheck shell=dash
# SPDX-License-Identifier: MIT
# identity.sh kexec|netboot: packs what the next image inherits into a cpio archive. BusyBox's
# cpio cannot always write one. For kexec it stays on the board. For netboot it is printed and
# will be public, so it has no host key: the card's boot script adds that.
# shellcheck disable=SC2154 # common.sh sets the variables.

# What the card's boot script last said: why it booted the card, its Ethernet address, its server.
CARD=/etc/futexlab/card

member() {
	printf '070701%08x%08x%08x%08x%08x%08x%08x' 0 "$2" 0 0 1 0 "$3"
	printf '%08x' 0 0 0 0 $((${#1} + 1)) 0
	printf '%s\0' "$1"
	pad $((110 + ${#1} + 1))
}

pad() {
	head -c $((-$1 & 3)) /dev/zero
}

pack() {
	for folder in etc/dropbear root root/.ssh; do
		member "$folder" $((040700)) 0
	done
	for file in /root/.ssh/authorized_keys "$LEASE" "$CARD" "$@"; do
		size=$(stat -c %s "$file") || return
		member "${file#/}" $((0100600)) "$size"
		cat "$file"
		pad "$size"
	done
	member 'TRAILER!!!' 0 0
}

require_lease
get /proc/cmdline
case $value in
*" futexlab.card="*) value=${value#* futexlab.card=} ;;
*) get "$CARD" ;;
esac
card=${value%% *}
echo "$card" >"$CARD"

if [ "$1" = netboot ]; then
	remedy="Make a new card with \`futexlab rack card\`, and replace its line in known_hosts"
	case $card in
	'') fail "it was not started by a card whose boot script adds the host key to a network boot. Build the image again with \`make image\`. $remedy" "$UNFIT" ;;
	no-key,*) fail "its card has no host key for a network boot. $remedy" "$UNFIT" ;;
	esac
fi

forget_plan
mkdir -p "$WORK"
if [ "$1" = netboot ]; then
	pack >"$WORK/identity.cpio" || fail "cannot read its keys"
	card=${card#*,}
	printf 'mac=%s\noffset=0\n\n' "${card%,*}"
	cat "$WORK/identity.cpio"
else
	pack /etc/dropbear/*_host_key >"$WORK/identity.cpio" || fail "cannot read its keys"
fi
