"""One board of the virtual rack: a QEMU that outlives the command which powered it on."""

from __future__ import annotations

import os
import signal
import subprocess
import time
import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from futexlab.errors import FutexlabError
from futexlab.model.boards import Board

U_BOOT = "u-boot.bin"
DISK = "/dev/vda"
"""The spare disk, which is the only one that Linux sees."""

_MEMORY_MIB = 1536
_DISK_BYTES = 256 << 20
_FLASH_BYTES = 64 << 20
_ENVIRONMENT_BYTES = 256 << 10
_DYING_SECONDS = 60


@dataclass(frozen=True)
class Emulator:
    folder: Path
    """It holds the board's own image: ``kernel`` and ``initramfs.cpio``, or U-Boot and a card."""

    @property
    def console(self) -> Path:
        return self.folder / "console.log"

    @property
    def card(self) -> Path:
        return self.folder / "card.img"

    @property
    def u_boot(self) -> Path:
        return self.folder / U_BOOT

    def install(self, board: Board, port: int, mac: str, tftp: Path | None) -> None:
        """With a TFTP folder it starts in U-Boot, which runs the card's boot script."""
        assert board.qemu
        with (self.folder / "disk").open("wb") as disk:
            disk.truncate(_DISK_BYTES)
        self.console.touch()
        # It can reach nothing but its own DHCP and TFTP servers, which are part of QEMU.
        network = f"user,id=net,restrict=on,hostfwd=tcp:127.0.0.1:{port}-:22"
        bus = board.architecture.virtio
        command = [
            board.architecture.qemu,
            *("-nodefaults", "-no-user-config", "-display", "none"),
            *("-daemonize", "-pidfile", str(self.folder / "pid")),
            *("-machine", board.qemu.machine, "-cpu", board.qemu.cpu),
            *("-smp", str(board.cpus), "-m", str(_MEMORY_MIB)),
            # Skipping idle time would keep the host busy, and make leases and SSH time out.
            *("-icount", "shift=0,sleep=on"),
            *board.architecture.emulation.options,
            *(self._from_card() if tftp else self._directly(board)),
            *("-chardev", f"file,id=console,append=on,path={_option(self.console)}"),
            *("-serial", "chardev:console"),
            *("-netdev", f"{network},tftp={_option(tftp)}" if tftp else network),
            *("-device", f"virtio-net-{bus},netdev=net,mac={mac}", "-device", f"virtio-rng-{bus}"),
            # For the experiment that reads a disk.
            *("-drive", f"if=none,id=disk,format=raw,file={_option(self.folder / 'disk')}"),
            *("-device", f"virtio-blk-{bus},drive=disk"),
        ]
        (self.folder / "command").write_bytes(b"\0".join(map(os.fsencode, command)))

    def _directly(self, board: Board) -> tuple[str, ...]:
        return (
            *("-kernel", str(self.folder / "kernel")),
            *("-initrd", str(self.folder / "initramfs.cpio")),
            *("-append", _own_arguments(board)),
        )

    def _from_card(self) -> tuple[str, ...]:
        """As on a real board, Linux has no driver for the card."""
        # U-Boot's defaults would do, but their countdown is slow while instructions are counted.
        # Like the SABRE Lite's, these have no load address but one.
        settings = {
            "bootdelay": "-2",
            "loadaddr": "0x40400000",
            "devtype": "nvme",
            "devnum": "0",
            "bootcmd": "pci enum; nvme scan; load nvme 0:1 ${loadaddr} boot.scr; "
            "source ${loadaddr}",
        }
        text = b"".join(f"{name}={value}\0".encode() for name, value in settings.items())
        text = text.ljust(_ENVIRONMENT_BYTES - 4, b"\0")
        with (self.folder / "flash").open("wb") as flash:
            flash.write(zlib.crc32(text).to_bytes(4, "little") + text)
            flash.truncate(_FLASH_BYTES)
        return (
            *("-bios", str(self.u_boot)),
            *("-drive", f"if=none,id=card,format=raw,readonly=on,file={_option(self.card)}"),
            *("-device", "nvme,drive=card,serial=card"),
            *("-drive", f"if=pflash,index=1,format=raw,file={_option(self.folder / 'flash')}"),
        )

    def pid(self) -> int | None:
        """``None`` if it is off, also where another process has been given its old number."""
        with suppress(OSError, ValueError):
            pid = int((self.folder / "pid").read_text())
            arguments = Path(f"/proc/{pid}/cmdline").read_bytes().split(b"\0")
            if os.fsencode(self.folder / "pid") in arguments:
                return pid
        return None

    def power_on(self) -> None:
        if self.pid():
            return
        command = (self.folder / "command").read_bytes().split(b"\0")
        with (self.folder / "qemu.log").open("w+") as log:
            if subprocess.run(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log).returncode:
                log.seek(0)
                raise FutexlabError(f"{self.folder.name} does not start: {log.read().strip()}")

    def power_off(self) -> None:
        """Returns once its port and its files are free again."""
        if not (pid := self.pid()):
            return
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
        deadline = time.monotonic() + _DYING_SECONDS
        while _holds_files(pid):
            if time.monotonic() > deadline:
                raise FutexlabError(f"the emulator of {self.folder.name} ({pid}) does not end")
            time.sleep(0.02)


def _holds_files(pid: int) -> bool:
    """Its first thread may be a zombie while the others still close them."""
    try:
        status = Path(f"/proc/{pid}/status").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return False
    return "\nState:\tZ" not in status or "\nThreads:\t1\n" not in status


def _own_arguments(board: Board) -> str:
    common = f"console={board.console} panic=-1 oops=panic printk.time=1 norandmaps"
    return " ".join([common, *board.architecture.emulation.counting])


def _option(path: Path) -> str:
    """In QEMU's options a comma is written twice."""
    return str(path).replace(",", ",,")
