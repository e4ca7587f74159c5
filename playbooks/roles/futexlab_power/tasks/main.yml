# SPDX-License-Identifier: MIT
---
- name: Make sure that the run still holds its labgrid place
  ansible.builtin.command:
    argv:
      - "{{ ansible_playbook_python }}"
      - -m
      - futexlab.targets.rack.labgrid_keeper
      - require
      - "{{ futexlab_labgrid_place }}"
      - "{{ __futexlab_power_run }}"
    chdir: "{{ __futexlab_power_folder }}"
  delegate_to: localhost
  when: futexlab_labgrid_place | length > 0 and __futexlab_power_run | length > 0
  changed_when: false

- name: Power cycle the board with the user's command
  ansible.builtin.shell:  # noqa: command-instead-of-shell
    cmd: "{{ futexlab_power_command }}"
    chdir: "{{ __futexlab_power_folder }}"
  delegate_to: localhost
  when: futexlab_power_command | length > 0
  changed_when: true
  timeout: "{{ futexlab_boot_seconds | int }}"

# With LG_STATE, a strategy would first boot the board its own way.
- name: Power cycle the board through labgrid
  ansible.builtin.command:
    argv: [labgrid-client, --state=, --initial-state=, "--place={{ futexlab_labgrid_place }}", power, cycle]
    chdir: "{{ __futexlab_power_folder }}"
  delegate_to: localhost
  when: futexlab_power_command | length == 0 and futexlab_labgrid_place | length > 0
  changed_when: true
  timeout: "{{ futexlab_boot_seconds | int }}"

- name: Allow for the boot
  ansible.builtin.set_fact:
    __futexlab_power_cycled: true
