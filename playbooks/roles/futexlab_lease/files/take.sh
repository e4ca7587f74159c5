#!/bin/sh
# shellcheck shell=dash
# SPDX-License-Identifier: MIT
# take.sh SECONDS TEXT: leases the board, unless another's lease is live.
# shellcheck disable=SC2154 # common.sh sets the variables.

[ -e /etc/futexlab/lab-image ] || fail "it does not run a futexlab image" "$LEASED"
note_login
mkdir "$LEASE.lock" 2>/dev/null || fail "another run is leasing it" "$NOT_YET"
trap 'rmdir "$LEASE.lock"' EXIT

read_lease
if [ -n "$holder" ] && [ "$holder" != "$LEASE_ID" ]; then
	! measuring || fail "it is leased to $about, which is measuring" "$LEASED"
	clock
	# A lease that came with the image dates from the boot.
	get "$LEASE.renewed"
	left=$((${value:-0} + length - now))
	[ "$left" -le 0 ] || fail "it is leased to $about, for $left s more" "$LEASED"
	forget_plan
fi
renew
printf '%s %s %s\n' "$LEASE_ID" "$1" "$2" >"$LEASE.new" && mv "$LEASE.new" "$LEASE" || exit

[ "$holder" != "$LEASE_ID" ] || echo was_ours=yes
get /proc/sys/kernel/random/boot_id
echo "boot_id=$value"
get /sys/class/net/eth0/address
echo "mac=$value"
# A board with a fixed address keeps it in the next image.
echo "ip=$(grep -oE '(^| )ip=[^ ]*' /proc/cmdline | head -n 1)"
