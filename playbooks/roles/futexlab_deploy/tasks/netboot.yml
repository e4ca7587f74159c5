# SPDX-License-Identifier: MIT
---
- name: Offer the image for one boot
  block:
    - name: Fetch the authorized keys and the lease for the next image
      futexlab_script:
        script: identity.sh
        args: [netboot]
        receive: "{{ __futexlab_deploy_tftp }}/{{ __futexlab_deploy_folder }}/identity.cpio"
        retry_for: "{{ futexlab_reconnect_seconds }}"
      register: __futexlab_deploy_card
      timeout: "{{ futexlab_boot_seconds | int }}"

    - name: Put the image into the TFTP folder
      futexlab_tftp:
        root: "{{ __futexlab_deploy_tftp }}"
        folder: "{{ __futexlab_deploy_folder }}"
        image: "{{ __futexlab_deploy_image }}"
        checksums: "{{ dict(__futexlab_deploy_files | zip(__futexlab_deploy_sums)) }}"
        mac: "{{ __futexlab_deploy_mac }}"
        arguments: "{{ __futexlab_deploy_arguments }}"

    - name: Boot the image
      ansible.builtin.import_tasks: boot.yml
  always:
    - name: Withdraw the image
      ansible.builtin.import_tasks: withdraw.yml
