# SPDX-License-Identifier: MIT
---
- name: Lease the board
  futexlab_script:
    script: take.sh
    args: ["{{ futexlab_lease_seconds | int }}", "{{ futexlab_lease_holder }}"]
    retry_for: "{{ futexlab_boot_seconds if __futexlab_power_cycled | default(false) else futexlab_reconnect_seconds }}"
  register: __futexlab_lease_board
  timeout: "{{ (futexlab_boot_seconds | int) + (futexlab_reconnect_seconds | int) + 60 }}"
