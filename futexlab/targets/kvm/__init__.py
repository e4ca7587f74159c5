"""The target ``kvm``: the emulated board's image, in a virtual machine on this machine's cores."""
