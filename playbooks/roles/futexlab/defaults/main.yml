# SPDX-License-Identifier: MIT
# Every setting of a board. The other roles depend on this one for them.
---
# The board's type: a file name in images/boards/, such as raspberrypi4. It is required.
futexlab_board: ""

# The folder that `make image` wrote for that type.
futexlab_image: ""

# kexec or netboot. Empty means the first that the board's description lists.
futexlab_deploy: ""

# For netboot: the TFTP server's root folder, as the controller sees it.
futexlab_tftp_folder: ""

# For netboot: the address with which U-Boot asks, if it is not the one that it reported at the last boot.
futexlab_mac: ""

# Added to the kernel's command line, such as "isolcpus=1-3".
futexlab_kernel_arguments: ""

# A shell command, run on the controller, that turns the board off and on again.
futexlab_power_command: ""

# For a lab that keeps its boards off: shell commands that a run begins and ends with.
# The first must do nothing to a board that is on.
futexlab_power_on_command: ""
futexlab_power_off_command: ""

# A shell command, run on the controller, that prints the board's console until it is killed.
futexlab_console_command: ""

# A labgrid place. It stands in for futexlab_power_command and futexlab_console_command, where they are empty.
futexlab_labgrid_place: ""

# How long a run queues for that place while others have it.
futexlab_labgrid_wait_seconds: 3600

# A block device on the board, such as /dev/sda, that the case disk-load may read. It is never written.
futexlab_disk: ""

# How many CPUs it measures on. Any further one is spare. 0 means the type's number.
futexlab_cpus: 0

# The CPUs that take interrupts, such as "0" or "2-3". Empty means the last one, which is spare if any is.
futexlab_irq_cpus: ""

# How long a board may take to receive an image, and again to boot it.
futexlab_boot_seconds: 300

# How long a board may be unreachable before it counts as dead.
futexlab_reconnect_seconds: 120

# How long a measuring board may be silent. 0 derives it from the jobs' time limits.
futexlab_hang_seconds: 0

# How often in one run a board that hung or died is power cycled and tried again.
futexlab_retries: 2

# Whether each repetition gets a boot of its own, which its experiments share.
futexlab_boot_each_repetition: true

# Whether each experiment of each repetition does.
futexlab_boot_each_plan: false

# A board that holds more samples than this pauses after its job, until they are collected.
futexlab_buffer_kib: 32768

# How long a lease outlasts its holder's last command, or the end of its measurement.
futexlab_lease_seconds: 600

# Where the controller keeps its lock files. Empty means ~/.local/state/futexlab/locks.
futexlab_lock_folder: ""

# Whether everybody who uses the board has that same folder, so that a silent one is nobody's.
futexlab_exclusive: false

# Who holds the lease: one word that identifies it, and a text for those who find it taken.
futexlab_lease_id: "{{ lookup('ansible.builtin.pipe', 'echo $(id -u)@$(uname -n)') }}"
futexlab_lease_holder: "a playbook of user {{ futexlab_lease_id }}"

# Whether site.yml and measure.yml give the lease back at their end.
futexlab_release: true

# The plans to run, as paths: files for fl-runner, or tar archives of `plan` and other files.
futexlab_plans: []

# Where the records and what was read back go.
futexlab_output: "{{ lookup('ansible.builtin.env', 'PWD') }}/collected/{{ inventory_hostname }}"

# Whether a plan that the board has already is continued, instead of started again.
futexlab_resume: false

# The name of a plan that has had its time. It fails if the board is still busy with it.
futexlab_overdue: ""
