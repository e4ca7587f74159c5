# SPDX-License-Identifier: MIT
# So that a power cycle leads to the board's own image.
---
- name: Take the image out of the TFTP folder
  futexlab_tftp:
    root: "{{ __futexlab_deploy_tftp }}"
    folder: "{{ __futexlab_deploy_folder }}"
  when: futexlab_tftp_folder | length > 0 and (__futexlab_deploy_tftp ~ '/' ~ __futexlab_deploy_folder) is exists
