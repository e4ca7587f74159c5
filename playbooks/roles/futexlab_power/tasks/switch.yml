# SPDX-License-Identifier: MIT
---
- name: Switch the board with the user's command
  ansible.builtin.shell:  # noqa: command-instead-of-shell
    cmd: "{{ {'on': futexlab_power_on_command, 'off': futexlab_power_off_command}[futexlab_switch] }}"
    chdir: "{{ __futexlab_power_folder }}"
  delegate_to: localhost
  changed_when: true
  timeout: "{{ futexlab_boot_seconds | int }}"
