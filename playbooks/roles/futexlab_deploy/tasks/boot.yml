# SPDX-License-Identifier: MIT
---
- name: Restart
  futexlab_script:
    script: restart.sh
    args: ["{{ __futexlab_deploy_method }}", "{{ __futexlab_deploy_arguments | split | join(' ') }}"]
    hang_up: true
  timeout: "{{ futexlab_boot_seconds | int }}"

- name: Wait for the new boot
  futexlab_script:
    script: confirm.sh
    args:
      - "{{ __futexlab_lease_board.facts.boot_id }}"
      - "{{ __futexlab_deploy_manifest.build_id }}"
      - "{{ __futexlab_deploy_manifest.kernel.release }}"
      - "{{ __futexlab_deploy_mac if __futexlab_deploy_method == 'netboot' else '' }}"
    retry_for: "{{ futexlab_boot_seconds }}"
    save: "{{ futexlab_output }}/boot.json"
    shared: false
  timeout: "{{ (futexlab_boot_seconds | int) + 60 }}"
