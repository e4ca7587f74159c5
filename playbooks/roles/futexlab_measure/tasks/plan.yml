# SPDX-License-Identifier: MIT
---
- name: Send the plan
  futexlab_script:
    script: load.sh
    args:
      - "{{ __futexlab_measure_name }}"
      - "{{ __futexlab_measure_plan | splitext | last }}"
      - "{{ futexlab_resume | bool | lower }}"
      - "{{ lookup('ansible.builtin.file', 'detached.sh') }}"
    send: "{{ __futexlab_measure_plan | expanduser | realpath }}"
    receive: "{{ futexlab_output }}/{{ __futexlab_measure_name }}.flr"
    retry_for: "{{ futexlab_reconnect_seconds }}"
  timeout: "{{ (futexlab_boot_seconds | int) + (futexlab_reconnect_seconds | int) }}"

- name: Measure and collect
  futexlab_script:
    script: collect.sh
    args: ["{{ __futexlab_measure_name }}", "{{ futexlab_buffer_kib | int }}", "{{ futexlab_overdue }}"]
    receive: "{{ futexlab_output }}/{{ __futexlab_measure_name }}.flr"
    save: "{{ futexlab_output }}/{{ __futexlab_measure_name }}.json"
    retry_for: "{{ futexlab_reconnect_seconds }}"
