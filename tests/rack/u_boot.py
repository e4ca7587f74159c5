"""Debian's U-Boot in QEMU with a card, and a cable on which a test can lose or alter frames."""

import socket
import subprocess
import threading
import time
import zlib
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

MAC = "52:54:00:00:00:2a"
_LIMIT_SECONDS = 120
_LAST_WORDS = (b"Dentry cache hash", b"\n=> ")


def machine(board):
    return ["-machine", board.qemu.machine, "-cpu", board.qemu.cpu, "-m", "512"]


def boot(board, card, tftp, *, environment=None, cable=None, without=None):
    """The console up to Linux's command line, and how many seconds the boot script took.

    ``environment`` replaces U-Boot's own, and ``without`` is a command that it shall not have.
    ``cable`` maps each frame to what arrives. Without ``tftp`` there is no Ethernet port.
    """
    folder, arch = card.parent, board.architecture
    program = Path(f"/usr/lib/u-boot/{arch.u_boot}/u-boot.bin").read_bytes()
    if without:
        program = program.replace(f"{without}\0".encode(), f"{without.upper()}\0".encode())
    (folder / "u-boot.bin").write_bytes(program)
    console = folder / "console"
    console.write_bytes(b"")
    command = [
        *(arch.qemu, "-nodefaults", "-display", "none", *machine(board), "-bios", "u-boot.bin"),
        *("-serial", "file:console", "-drive", f"if=none,id=card,format=raw,file={card.name}"),
        *("-device", "virtio-blk-device,drive=card"),
        *(_flash(folder, environment) if environment else ()),
    ]
    servers = "-netdev", f"user,id=servers,restrict=on,tftp={tftp}"
    port = f"virtio-net-device,mac={MAC},netdev="
    with _relay(cable) if cable else nullcontext(()) as ends:
        if cable:
            command += [
                *("-netdev", f"socket,id=board,fd={ends[0]}", "-device", f"{port}board"),
                *("-netdev", f"socket,id=switch,fd={ends[1]}", *servers),
                *("-netdev", "hubport,id=a,hubid=0,netdev=switch"),
                *("-netdev", "hubport,id=b,hubid=0,netdev=servers"),
            ]
        elif tftp:
            command += [*servers, "-device", f"{port}servers"]
        with subprocess.Popen(command, cwd=folder, pass_fds=ends) as qemu:
            try:
                began = _wait(qemu, console, (b"## Executing script",))
                seconds = _wait(qemu, console, (b"Starting kernel", *_LAST_WORDS)) - began
                _wait(qemu, console, _LAST_WORDS)
            finally:
                qemu.kill()
    return console.read_text(errors="replace"), seconds


def _flash(folder, environment):
    start = "virtio scan; load virtio 0:1 40200000 boot.scr; source 40200000"
    settings = {"bootdelay": "-2", "devtype": "virtio", "devnum": "0", "bootcmd": start}
    text = "".join(f"{name}={value}\0" for name, value in (settings | environment).items())
    data = text.encode().ljust((256 << 10) - 4, b"\0")
    with (folder / "flash").open("wb") as flash:
        flash.write(zlib.crc32(data).to_bytes(4, "little") + data)
        flash.truncate(64 << 20)
    return "-drive", "if=pflash,index=1,format=raw,file=flash"


def _wait(qemu, console, signs):
    deadline = time.monotonic() + _LIMIT_SECONDS
    while not any(sign in console.read_bytes() for sign in signs):
        assert qemu.poll() is None and time.monotonic() < deadline, console.read_bytes()[-2000:]
        time.sleep(0.05)
    return time.monotonic()


@contextmanager
def _relay(cable):
    """Two descriptors for QEMU, which puts its length before each frame."""
    (near, board), (far, switch) = socket.socketpair(), socket.socketpair()

    def carry(source, target):
        with suppress(OSError), source.makefile("rb") as frames:
            while length := frames.read(4):
                if frame := cable(frames.read(int.from_bytes(length))):
                    target.sendall(len(frame).to_bytes(4) + frame)

    threads = [threading.Thread(target=carry, args=way) for way in ((near, far), (far, near))]
    with near, far:
        with board, switch:
            for thread in threads:
                thread.start()
            yield board.fileno(), switch.fileno()
        for thread in threads:
            thread.join()
