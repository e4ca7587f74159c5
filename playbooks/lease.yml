# SPDX-License-Identifier: MIT
---
- name: Lease each board, and show what it told
  hosts: all
  remote_user: root
  gather_facts: false
  strategy: ansible.builtin.free  # noqa: run-once[play]
  roles:
    - futexlab_lease
  tasks:
    - name: Show the board's facts
      ansible.builtin.debug:
        msg: "{{ __futexlab_lease_board.facts }}"
