"""Running on a rack of boards, through the Ansible roles in playbooks/."""
