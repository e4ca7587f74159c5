# SPDX-License-Identifier: MIT
---
- name: Offer the image for one boot
  block:
    - name: Fetch the keys and the lease for the next image
      futexlab_script:
        script: identity.sh
        args: [send]
        receive: "{{ __futexlab_deploy_tftp }}/{{ __futexlab_deploy_folder }}/identity.cpio"
        retry_for: "{{ futexlab_reconnect_seconds }}"
      timeout: "{{ futexlab_boot_seconds | int }}"

    - name: Put the image into the TFTP folder
      ansible.builtin.command:
        chdir: "{{ __futexlab_deploy_tftp }}"
        argv: "{{ __futexlab_deploy_command + __futexlab_deploy_files | zip(__futexlab_deploy_sums) | map('join', '=') }}"
        expand_argument_vars: false
      vars:
        __futexlab_deploy_command:
          - sh
          - "{{ role_path }}/files/publish.sh"
          - "{{ __futexlab_deploy_image }}"
          - "{{ __futexlab_deploy_folder }}"
          - "{{ __futexlab_deploy_entry }}"
          - "{{ __futexlab_deploy_arguments | split | join(' ') }}"
      delegate_to: localhost
      changed_when: true

    - name: Boot the image
      ansible.builtin.import_tasks: boot.yml
  always:
    - name: Withdraw the image
      ansible.builtin.import_tasks: withdraw.yml
