#!/bin/sh
# shellcheck shell=dash
# SPDX-License-Identifier: MIT
# confirm.sh OLD_BOOT_ID BUILD_ID RELEASE [MAC]: succeeds in a new boot of the requested build.
# MAC is the address to which that was offered for a network boot.
# shellcheck disable=SC2154 # common.sh sets the variables.

# The card's boot script leaves its reason on the kernel's command line.
why_the_card() {
	get /proc/cmdline
	value=${value#* futexlab.card=}
	IFS=, read -r why mac server <<-END
		${value%% *}
	END
	case $why in
	no-key) echo "U-Boot could not read the host key. Make a new card with \`futexlab rack card\`" ;;
	no-dhcp) echo "U-Boot had no link or no answer by DHCP. Check the DHCP server, and that the switch's port forwards at once" ;;
	no-server) echo "DHCP named no TFTP server to U-Boot. Set next-server in the DHCP server" ;;
	no-entry)
		if [ "$mac" = "$1" ]; then
			echo "U-Boot did not get futexlab/$mac from $server. Check that DHCP's next-server is the TFTP server, that it runs, and that futexlab_tftp_folder is its root"
		else
			echo "U-Boot asked as ${mac:-no address}, but the image was offered to $1. Correct futexlab_mac, or save a lasting ethaddr in U-Boot"
		fi
		;;
	no-file) echo "U-Boot's transfer from $server broke off or was refused. Check the network, and that the TFTP server sends large files" ;;
	damaged) echo "What U-Boot got from $server did not match its checksum. Check the network and the TFTP server" ;;
	no-boot) echo "U-Boot could not start the kernel or its device tree. Its console says why" ;;
	esac
}

get /proc/sys/kernel/random/boot_id
[ "$value" != "$1" ] || fail "it did not reboot" "$NOT_YET"
echo "boot_id=$value"

# Only the image that was sent has the lease. A boot loader that fell back may do better next time.
read_lease
get /etc/futexlab/build-id
if [ -z "$holder" ]; then
	why=${4:+$(why_the_card "$4")}
	fail "it runs the wrong image: its own (build ${value:-unknown}), not the one sent. ${why:-That may have panicked, which its console would show}"
fi
[ "$value" = "$2" ] || fail "it runs the wrong image: build ${value:-unknown} instead of $2" "$UNFIT"
[ "$(uname -r)" = "$3" ] || fail "it runs the wrong image: Linux $(uname -r) instead of $3" "$UNFIT"
require_lease
echo "build_id=$2"
