"""Reading what the plugins of workloads/qemu-plugin/ have traced or counted in the emulator."""
