"""The board descriptions in images/boards/."""

from __future__ import annotations

from typing import Literal

from pydantic import BaseModel, ConfigDict, PositiveInt, field_validator

from futexlab.model.platforms import ARCHITECTURES, Architecture

KVM = "kvm"
"""The target that runs an emulated board's image in a virtual machine."""


class _Description(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class QemuModel(_Description):
    machine: str
    cpu: str
    console: str


class Board(_Description):
    name: str
    description: str
    arch: str
    cpus: PositiveInt
    most_cpus: PositiveInt | None = None
    """If boards of this type differ, how many its kernel takes. ``cpus`` is then the default."""
    fragments: tuple[str, ...]
    """Files in kernel-configs/. A later one overrides an earlier one."""
    console: str = "ttyAMA0"
    device_tree: str | None = None
    """Its name in the kernel's boot/dts/. An emulator makes its own."""
    deploy: tuple[Literal["kexec", "netboot"], ...] = ("kexec", "netboot")
    """The ways in which it can boot a new image, the best first."""
    stand_in: str | None = None
    """An emulated board on which its image runs, too."""
    qemu: QemuModel | None = None
    same_kernel_as: str | None = None
    """The board whose kernel build it shares. It then has no Buildroot image of its own."""
    compile_for: str | None = None
    """GCC's name for its CPU, if the programs are to use more than the base instruction set."""

    @field_validator("arch")
    @classmethod
    def _is_known(cls, arch: str) -> str:
        if arch not in ARCHITECTURES:
            raise ValueError(f"it must be one of: {', '.join(ARCHITECTURES)}")
        return arch

    @property
    def architecture(self) -> Architecture:
        return ARCHITECTURES[self.arch]
