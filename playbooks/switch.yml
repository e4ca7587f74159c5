# SPDX-License-Identifier: MIT
---
- name: Switch each board on or off, whoever has leased it
  hosts: all
  remote_user: root
  gather_facts: false
  strategy: ansible.builtin.free  # noqa: run-once[play]
  roles:
    - futexlab
  pre_tasks:
    - name: Withdraw the image of a deployment that was cut short
      ansible.builtin.import_role:
        name: futexlab_deploy
        tasks_from: withdraw
      when: futexlab_switch == 'off'
  tasks:
    - name: Switch the board with the user's command
      ansible.builtin.shell: "{{ commands[futexlab_switch] }}"  # noqa: command-instead-of-shell
      vars:
        commands:
          "on": "{{ futexlab_power_on_command }}"
          "off": "{{ futexlab_power_off_command }}"
      delegate_to: localhost
      changed_when: true
      timeout: "{{ futexlab_boot_seconds | int }}"
