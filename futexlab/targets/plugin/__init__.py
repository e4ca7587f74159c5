"""Counting what the emulator's plugin has traced. The plugin is workloads/qemu-plugin/."""
