# SPDX-License-Identifier: MIT
---
# The working folder. Ansible would look for LG_ENV and the user's scripts beside the playbook.
__futexlab_power_folder: "{{ '.' | realpath }}"

# Which run of futexlab this is. It is empty for a playbook that is run by hand.
__futexlab_power_run: "{{ lookup('ansible.builtin.env', '__FUTEXLAB_LABGRID_RUN') }}"
