# SPDX-License-Identifier: MIT
---
__futexlab_deploy_manifest: "{{ lookup('ansible.builtin.file', __futexlab_deploy_image ~ '/manifest.json') | from_json }}"
__futexlab_deploy_image: "{{ futexlab_image | expanduser | realpath }}"
__futexlab_deploy_methods: "{{ __futexlab_description.deploy | default(['kexec', 'netboot']) }}"
__futexlab_deploy_method: "{{ futexlab_deploy or __futexlab_deploy_methods[0] }}"
__futexlab_deploy_types: >-
  {{ [__futexlab_deploy_manifest.board,
      (lookup('ansible.builtin.file', __futexlab_boards ~ '/' ~ __futexlab_deploy_manifest.board ~ '.toml')
       | futexlab_from_toml).stand_in | default('')] }}
__futexlab_deploy_emulated: "{{ 'qemu' in __futexlab_description }}"
__futexlab_deploy_counting: "{{ __futexlab_platforms.architectures[__futexlab_description.arch].emulation.counting | default([]) }}"

# A panic reboots into the board's own image. Real-time threads may starve RCU for long, and its
# report would be measured. QEMU translates a program again for each address that it is loaded at.
__futexlab_deploy_arguments: >-
  console={{ __futexlab_description.console | default('ttyAMA0') }},115200
  panic=-1 oops=panic printk.time=1 rcupdate.rcu_cpu_stall_suppress=1
  {{ (['norandmaps'] + __futexlab_deploy_counting) | join(' ') if __futexlab_deploy_emulated else '' }}
  {{ 'nr_cpus=' ~ __futexlab_cpus if __futexlab_cpus else '' }}
  {{ __futexlab_lease_board.facts.ip }} {{ futexlab_kernel_arguments }}

__futexlab_deploy_tftp: "{{ futexlab_tftp_folder | expanduser | realpath }}"
# U-Boot spells its address as it was typed there, in either case.
__futexlab_deploy_own_mac: "{{ __futexlab_deploy_card.facts.mac or __futexlab_lease_board.facts.mac }}"
__futexlab_deploy_given_mac: "{{ futexlab_mac | lower | replace('-', ':') }}"
__futexlab_deploy_mac: >-
  {{ __futexlab_deploy_own_mac if __futexlab_deploy_given_mac in ['', __futexlab_deploy_own_mac | lower] else __futexlab_deploy_given_mac }}
# This becomes part of U-Boot's commands, in which a file's name has at most 127 bytes.
__futexlab_deploy_name: "{{ inventory_hostname[:64] | regex_replace('[^A-Za-z0-9._-]', '_') }}"
__futexlab_deploy_address: "{{ ansible_host | default('') }}{{ ansible_port | default('') }}"
__futexlab_deploy_folder: futexlab/{{ __futexlab_deploy_name }}-{{ (__futexlab_deploy_address | string | checksum)[:8] }}
__futexlab_deploy_files: "{{ ['kernel', 'initramfs.cpio'] + (['board.dtb'] if 'device_tree' in __futexlab_description else []) }}"
__futexlab_deploy_sums: "{{ __futexlab_deploy_files | map('extract', __futexlab_deploy_manifest.checksums) }}"
