# SPDX-License-Identifier: MIT
---
- name: End each board's plan and give its lease back
  hosts: all
  remote_user: root
  gather_facts: false
  strategy: ansible.builtin.free  # noqa: run-once[play]
  tasks:
    - name: Withdraw the image of a deployment that was cut short
      ansible.builtin.import_role:
        name: futexlab_deploy
        tasks_from: withdraw
      # A run that never had the board would take away another's.
      when: __futexlab_ours | default(true)

    - name: Give the board back
      ansible.builtin.import_role:
        name: futexlab_lease
        tasks_from: release
