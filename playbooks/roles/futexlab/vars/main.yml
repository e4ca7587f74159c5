# SPDX-License-Identifier: MIT
---
__futexlab_boards: "{{ role_path }}/../../../images/boards"
__futexlab_description: >-
  {{ lookup('ansible.builtin.file', __futexlab_boards ~ '/' ~ futexlab_board ~ '.toml') | futexlab_from_toml }}
__futexlab_platforms: >-
  {{ lookup('ansible.builtin.file', role_path ~ '/../../../kernel-configs/platforms.toml') | futexlab_from_toml }}
__futexlab_job_cpus: "{{ (futexlab_cpus | int) or __futexlab_description.cpus }}"
# How many it boots: one more, for the interrupts. Empty for a type whose boards all have the same CPUs.
__futexlab_cpus: "{{ (__futexlab_job_cpus | int) + 1 if 'most_cpus' in __futexlab_description else '' }}"
