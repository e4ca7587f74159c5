# SPDX-License-Identifier: MIT
---
- name: Tune the board and read it back
  futexlab_script:
    script: tune.sh
    args: ["{{ futexlab_irq_cpus | string }}", "{{ __futexlab_job_cpus | string }}"]
    retry_for: "{{ futexlab_reconnect_seconds }}"
    save: "{{ futexlab_output }}/tuning.json"
  timeout: "{{ futexlab_boot_seconds | int }}"
