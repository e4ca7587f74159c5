"""A rack of emulated boards on loopback, with its keys and its inventory."""

from __future__ import annotations

import random
import shlex
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import yaml

from futexlab.builder import packages
from futexlab.builder.board_image import SD_CARD
from futexlab.builder.cache import Cache
from futexlab.builder.image import INITRAMFS, KERNEL, Image
from futexlab.builder.remote import for_rack
from futexlab.errors import FutexlabError
from futexlab.model.boards import Board
from futexlab.model.catalogue import Catalogue
from futexlab.support.choices import require_known
from futexlab.support.progress import step
from futexlab.targets.rack.card import assemble_card, personalise
from futexlab.targets.rack.emulator import DISK, U_BOOT, Emulator
from futexlab.targets.rack.identity import Identity, new_identity
from futexlab.targets.rack.images import ImageChoice, ImageFinder

_MARK = ".virtual-rack"
_OURS = (_MARK, "boards", "tftp", "inventory.yml", "known_hosts", "id_ed25519", "id_ed25519.pub")
# Below the ports that Linux hands out by itself, so that one is still free after a power cycle.
_PORTS = range(20000, 32000)
_BOOT_SECONDS = 900


@dataclass(frozen=True)
class VirtualRack:
    folder: Path

    @classmethod
    def up(
        cls,
        catalogue: Catalogue,
        folder: Path,
        kexec: int = 1,
        netboot: int = 1,
        board_type: str = "qemu-arm64",
        image: Path | None = None,
    ) -> VirtualRack:
        """The boards are board-1 and so on, those for kexec first. Returns once all answer."""
        board = emulated_board(catalogue, board_type)
        if netboot and not can_netboot(board):
            raise FutexlabError(
                f"a {board.name} takes a new image only by kexec, so NETBOOT= (--netboot) must be 0"
            )
        rack = cls(folder.expanduser().resolve())
        rack._require_free()
        emulator = board.architecture.qemu_package
        packages.ensure([emulator, *packages.SSH, *(packages.U_BOOT if netboot else ())])
        built = ImageFinder(catalogue, ImageChoice(image)).find(board)()
        own = for_rack(Cache.default(), built, board)
        rack._remove()
        try:
            rack._install(board, own, ["kexec"] * kexec + ["netboot"] * netboot, image)
            with step(f"Booting {kexec + netboot} emulated boards"):
                for name in rack.names:
                    rack.power(name, "on")
                for name in rack.names:
                    rack.wait_for(name)
        except BaseException:
            for name in rack.names:
                rack.power(name, "off")
            raise
        return rack

    @classmethod
    def open(cls, folder: Path) -> VirtualRack:
        if not (folder.expanduser() / _MARK).exists():
            raise FutexlabError(f"there is no virtual rack in {folder}")
        return cls(folder.expanduser().resolve())

    def __enter__(self) -> VirtualRack:
        return self

    def __exit__(self, *_: object) -> None:
        self.down()

    @property
    def inventory(self) -> Path:
        return self.folder / "inventory.yml"

    @property
    def names(self) -> list[str]:
        found = (path.name for path in self.folder.glob("boards/*"))
        return sorted(found, key=lambda name: (len(name), name))

    def emulator(self, name: str) -> Emulator:
        require_known("board", [name], self.names)
        return Emulator(self.folder / "boards" / name)

    def power(self, name: str, action: str) -> None:
        require_known("action", [action], ("on", "off", "cycle"))
        if action != "on":
            self.emulator(name).power_off()
        if action != "off":
            self.emulator(name).power_on()

    def ssh_command(self, name: str) -> list[str]:
        port = (self.emulator(name).folder / "port").read_text()
        key = ["-i", str(self.folder / "id_ed25519"), "-oStrictHostKeyChecking=yes"]
        return ["ssh", *self._ssh_options(), *key, "-oBatchMode=yes", "-p", port, "root@127.0.0.1"]

    def wait_for(self, name: str) -> None:
        emulator, deadline = self.emulator(name), time.monotonic() + _BOOT_SECONDS
        ssh, *options = self.ssh_command(name)
        while True:
            probe = [ssh, "-oConnectTimeout=15", *options, "true"]
            answer = subprocess.run(probe, stdin=subprocess.DEVNULL, capture_output=True, text=True)
            if not answer.returncode:
                return
            if not emulator.pid() or time.monotonic() > deadline:
                raise FutexlabError(
                    f"{name} did not come up: {answer.stderr.strip()} (see {emulator.console})"
                )
            time.sleep(1)

    def down(self) -> None:
        for name in self.names:
            self.power(name, "off")
        self._remove()
        if self.folder.exists() and not any(self.folder.iterdir()):
            self.folder.rmdir()

    def _require_free(self) -> None:
        if set(str(self.folder)) & set('"%$\\{\n'):
            raise FutexlabError(f"SSH or Ansible would misread the path {self.folder}")
        if not (self.folder / _MARK).exists():
            if self.folder.exists() and any(self.folder.iterdir()):
                raise FutexlabError(f"{self.folder} is not empty, and is no virtual rack")
        elif any(self.emulator(name).pid() for name in self.names):
            raise FutexlabError(f"the rack in {self.folder} is up. `make rack-down` ends it")

    def _remove(self) -> None:
        for path in (self.folder / name for name in reversed(_OURS)):
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)

    def _install(self, board: Board, own: Image, methods: list[str], image: Path | None) -> None:
        tftp, key = self.folder / "tftp", self.folder / "id_ed25519"
        tftp.mkdir(parents=True)
        (self.folder / _MARK).touch()
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
        hosts, known = {}, []
        for number, (method, port) in enumerate(zip(methods, _free_ports(), strict=False), 1):
            name = f"board-{number}"
            emulator = Emulator(self.folder / "boards" / name)
            emulator.folder.mkdir(parents=True, mode=0o700)
            identity = new_identity(key.with_suffix(".pub").read_bytes())
            if method == "netboot":
                _give_card(emulator, board, own, identity)
            else:
                shutil.copyfile(own.folder / KERNEL, emulator.folder / KERNEL)
                initramfs = identity.appended_to((own.folder / INITRAMFS).read_bytes())
                (emulator.folder / INITRAMFS).write_bytes(initramfs)
            (emulator.folder / "port").write_text(str(port))
            mac, served = f"52:54:00:00:00:{number:02x}", tftp if method == "netboot" else None
            emulator.install(board, port, mac, served)
            known.append(f"[127.0.0.1]:{port} {identity.public_key}\n")
            power = [sys.executable, "-m", "futexlab", "rack", "power", f"--folder={self.folder}"]
            console = ["tail", "--lines=0", "--follow=name", str(emulator.console)]
            hosts[name] = {
                "ansible_port": port,
                "futexlab_deploy": method,
                "futexlab_power_command": shlex.join([*power, name, "cycle"]),
                "futexlab_power_on_command": shlex.join([*power, name, "on"]),
                "futexlab_console_command": shlex.join(console),
            } | ({"futexlab_tftp_folder": str(served)} if served else {})
        (self.folder / "known_hosts").write_text("".join(known))
        shared = {
            "ansible_host": "127.0.0.1",
            "ansible_ssh_private_key_file": str(key),
            "ansible_ssh_common_args": shlex.join(self._ssh_options()),
            "futexlab_board": board.name,
            "futexlab_disk": DISK,
            # Many emulators may share few CPUs.
            "futexlab_boot_seconds": _BOOT_SECONDS,
            "futexlab_lease_seconds": _BOOT_SECONDS,
        } | ({"futexlab_image": str(own.folder)} if image else {})
        inventory = {"all": {"vars": shared, "hosts": hosts}}
        self.inventory.write_text(yaml.safe_dump(inventory, sort_keys=False, width=1000))

    def _ssh_options(self) -> list[str]:
        """The user's ssh_config, agent and known hosts have no part in this."""
        known = f'-oUserKnownHostsFile="{self.folder / "known_hosts"}"'
        # QEMU emulates AES in half the time of ChaCha20.
        return ["-F/dev/null", "-oIdentitiesOnly=yes", "-oCiphers=^aes128-ctr", known]


def emulated_board(catalogue: Catalogue, name: str) -> Board:
    emulated = {name: board for name, board in catalogue.boards.items() if board.qemu}
    require_known("emulated board", [name], emulated)
    return emulated[name]


def can_netboot(board: Board) -> bool:
    return "netboot" in board.deploy and bool(board.architecture.u_boot)


def _give_card(emulator: Emulator, board: Board, image: Image, identity: Identity) -> None:
    """The image's own U-Boot and card if it has them for this board, or else Debian's and ours."""
    if image.manifest.board == board.name and {U_BOOT, SD_CARD} <= image.manifest.checksums.keys():
        shutil.copyfile(image.folder / U_BOOT, emulator.u_boot)
        shutil.copyfile(image.folder / SD_CARD, emulator.card)
    else:
        shutil.copyfile(f"/usr/lib/u-boot/{board.architecture.u_boot}/{U_BOOT}", emulator.u_boot)
        assemble_card(emulator.card, image.folder, board)
    personalise(emulator.card, image.folder, identity)


def _free_ports() -> Iterator[int]:
    for port in random.SystemRandom().sample(_PORTS, len(_PORTS)):
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
        yield port
