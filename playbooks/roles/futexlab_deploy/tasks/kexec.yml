# SPDX-License-Identifier: MIT
---
- name: Pack the keys and the lease for the next image
  futexlab_script:
    script: identity.sh
    args: [kexec]
    retry_for: "{{ futexlab_reconnect_seconds }}"
  timeout: "{{ futexlab_boot_seconds | int }}"

- name: Send the image
  futexlab_script:
    script: receive.sh
    args: ["{{ item }}", "{{ __futexlab_deploy_manifest.checksums[item] }}"]
    send: "{{ __futexlab_deploy_image }}/{{ item }}"
    retry_for: "{{ futexlab_reconnect_seconds }}"
  loop: [kernel, initramfs.cpio]
  timeout: "{{ futexlab_boot_seconds | int }}"

- name: Boot the image
  ansible.builtin.import_tasks: boot.yml
