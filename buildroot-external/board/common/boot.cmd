# U-Boot runs this from the card. An image on the network wins over the card's own, so the card
# is written only once. The role futexlab_deploy offers that image, and docs/netboot.md has more.
#
# `run` stops at the first step that fails, and fl_why then says which one that was.

setenv fl_card "${devtype} ${devnum}:1"

# U-Boot's own addresses will do if it has all three, and nothing lies above the initramfs.
# TI's boards have such addresses, and no setexpr.
setenv fl_kernel_at "${kernel_addr_r}"
setenv fl_tree_at "${fdt_addr_r}"
setenv fl_initramfs_at "${ramdisk_addr_r}"
if test -z "${fl_kernel_at}"; then
	setenv fl_kernel_at "${loadaddr}"
	setenv fl_tree_at
fi
if test -n "${fl_tree_at}" && test -n "${fl_initramfs_at}" && itest ${fl_tree_at} -lt ${fl_initramfs_at}; then
	true
else
	setexpr fl_tree_at ${fl_kernel_at} + 6000000
	setexpr fl_initramfs_at ${fl_kernel_at} + 6100000
fi
# The initramfs stays there. TI's boards would look for room for a copy in their first 256 MiB.
setenv initrd_high 0xffffffffffffffff

setenv autoload no
setenv autostart no
setenv netretry no
if test -z "${bootpretryperiod}"; then
	setenv bootpretryperiod 20000
fi
setenv bootpretransmitperiodmax 2000
setenv tftptimeout 1000
setenv tftptimeoutcountmax 9

setenv fl_get_key 'setenv fl_why no-key; test -e ${fl_card} host-key.cpio'
setenv fl_get_address 'setenv fl_why no-dhcp; dhcp'
setenv fl_get_server 'setenv fl_why no-server; test -n "${serverip}"'
# The entry is data. It sets bootargs, which no command here expands. Older U-Boots take whatever
# precedes a name's first colon for the server.
setenv fl_get_entry 'setenv fl_why no-entry; tftpboot ${fl_initramfs_at} ${serverip}:futexlab/${ethaddr} && env import -t ${fl_initramfs_at} ${filesize} && test -n "${fl_folder}"'

# U-Boot checks no UDP checksum, and takes any short block for a file's end. The byte order in
# which crc32 stores its result depends on U-Boot's configuration.
setenv fl_transfer 'setenv fl_why no-file; tftpboot ${fl_at} ${serverip}:${fl_folder}/${fl_name}'
setenv fl_sum 'setenv fl_why damaged; crc32 ${fl_at} ${filesize} ${fl_initramfs_at}'
setenv fl_compare 'itest.l *${fl_initramfs_at} == ${fl_little} || itest.l *${fl_initramfs_at} == ${fl_big}'
setenv fl_get_kernel 'setenv fl_name kernel; setenv fl_at ${fl_kernel_at}; setenv fl_little ${fl_kernel_little}; setenv fl_big ${fl_kernel_big}; run fl_transfer fl_sum fl_compare'
setenv fl_get_own_tree 'setenv fl_name board.dtb; setenv fl_at ${fl_tree_at}; setenv fl_tree ${fl_tree_at}; setenv fl_little ${fl_board_little}; setenv fl_big ${fl_board_big}; run fl_transfer fl_sum fl_compare'
# An emulated board has no device tree but the one that U-Boot was given.
setenv fl_get_tree 'setenv fl_tree ${fdtcontroladdr}; test -z "${fl_board_little}" || run fl_get_own_tree'
setenv fl_get_initramfs 'setenv fl_name initramfs.cpio; setenv fl_at ${fl_initramfs_at}; setenv fl_little ${fl_initramfs_little}; setenv fl_big ${fl_initramfs_big}; run fl_transfer fl_sum fl_compare'
# That initramfs begins with zeros, which Linux skips. The host key goes there, and so never
# leaves the board.
setenv fl_add_key 'setenv fl_why no-key; setenv fl_size ${filesize}; load ${fl_card} ${fl_initramfs_at} host-key.cpio'
setenv fl_boot 'setenv fl_why no-boot; @BOOT@ ${fl_kernel_at} ${fl_initramfs_at}:${fl_size} ${fl_tree}'

run fl_get_key fl_get_address fl_get_server fl_get_entry fl_get_kernel fl_get_tree fl_get_initramfs fl_add_key fl_boot

echo "Booting the image on the card (${fl_why})"
setenv bootargs "console=@CONSOLE@,115200 futexlab.card=${fl_why},${ethaddr},${serverip}"
setenv fl_load_tree 'setenv fl_tree ${fdtcontroladdr}; if test -e ${fl_card} board.dtb; then setenv fl_tree ${fl_tree_at}; load ${fl_card} ${fl_tree_at} board.dtb; else true; fi'
setenv fl_load_kernel 'load ${fl_card} ${fl_kernel_at} kernel'
setenv fl_load_initramfs 'load ${fl_card} ${fl_initramfs_at} initramfs.cpio && setenv fl_size ${filesize}'
run fl_load_tree fl_load_kernel fl_load_initramfs fl_boot
