#!/bin/bash
# SPDX-License-Identifier: MIT
# What test_guest.py does in the guest, with one function for each boot.
# shellcheck disable=SC2016

export DEBIAN_FRONTEND=noninteractive

# step NAME USER COMMAND: after a login, so that the user has their groups and limits.
step() {
	echo "=== $1"
	su --login "$2" --command "$3" 2>&1 </dev/null | cat # no terminal, so no spinner
	printf '\n=== %d\n' "${PIPESTATUS[0]}"
}

boot_to_install() {
	step kernel-before root 'uname -r'
	step install root 'apt install --yes /job/packages/*.deb'
	for user in member other; do useradd --create-home --shell /bin/bash "$user"; done
	adduser member rtfutex
}

set_up_futexlab() {
	cp -r lab/futexlab /usr/local/bin/
	for home in /root /home/member /home/other; do
		mkdir -p "$home/.cache"
		cp -r lab/cache "$home/.cache/futexlab"
		chown -R --reference="$home" "$home/.cache"
	done
}

write_programs() {
	cat >app.c <<-'END'
		#include <rtfutex.h>
		#include <stdio.h>
		#include <string.h>
		static rtf_mutex_t lock;
		int main(void)
		{
			const struct rtf_mutex_attr attr = { .variant = rtf_variant_by_name("fulock-pi") };

			puts(strerror(rtf_mutex_init(&lock, &attr) ?: rtf_mutex_open(&lock) ?:
				      rtf_mutex_lock(&lock)));
		}
	END
	mkdir -p module
	echo 'obj-m := hello.o' >module/Kbuild
	printf '%s\n' '#include <linux/module.h>' 'MODULE_LICENSE("GPL");' >module/hello.c
}

boot_to_use() {
	set_up_futexlab
	write_programs
	step kernel root 'uname -r'
	step modes root 'stat -c "%a %U %G" /dev/rtfutex /dev/rtfutex-probe'
	step compile root 'cd /job && gcc app.c -o app $(pkg-config --cflags --libs librtfutex)'
	for user in other member root; do
		step "program-$user" "$user" /job/app
		step "check-$user" "$user" 'futexlab check --target host'
	done

	measure='futexlab eval --target host --profile smoke --experiments lock-hold'
	step probe-before member "$measure"
	adduser member rtfutex-probe
	step probe member "$measure && cat results/latest/summary.csv"
	step probe-contained root "unshare --pid --fork --mount-proc $measure"
	deluser member rtfutex-probe
	step probe-revoked member ': </dev/rtfutex-probe'

	step module root 'make -C /lib/modules/$(uname -r)/build M=/job/module &&
		insmod /job/module/hello.ko && grep hello /proc/modules'
	choose_debians_kernel
}

choose_debians_kernel() {
	entry="Debian GNU/Linux, with Linux $(linux-version list | grep -v futexlab)"
	echo "GRUB_DEFAULT='Advanced options for Debian GNU/Linux>$entry'" \
		>/etc/default/grub.d/futexlab.cfg
	update-grub
}

boot_to_remove() {
	step kernel-chosen root 'uname -r'
	step remove root "rm -f /etc/default/grub.d/futexlab.cfg &&
		apt purge --yes 'linux-*-futexlab*' librtfutex rtfutex-access &&
		delgroup rtfutex && delgroup rtfutex-probe"
}

boot_to_afterwards() {
	step kernel-afterwards root 'uname -r'
	step left root 'find /boot /etc /usr -path /usr/local -prune -o -name "*futexlab*" -print \
		-o -name "*rtfutex*" -print; grep -e futexlab -e rtfutex /boot/grub/grub.cfg /etc/group'
}
