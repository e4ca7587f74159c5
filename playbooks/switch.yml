# SPDX-License-Identifier: MIT
---
- name: Switch each board on or off, whoever has leased it
  hosts: all
  remote_user: root
  gather_facts: false
  strategy: ansible.builtin.free  # noqa: run-once[play]
  pre_tasks:
    - name: Withdraw the image of a deployment that was cut short
      ansible.builtin.import_role:
        name: futexlab_deploy
        tasks_from: withdraw
      when: futexlab_switch == 'off'
  tasks:
    - name: Switch the board
      ansible.builtin.import_role:
        name: futexlab_power
        tasks_from: switch
