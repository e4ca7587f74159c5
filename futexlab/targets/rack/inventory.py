"""The boards of an inventory, with their settings as Ansible works them out."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from futexlab.errors import FutexlabError
from futexlab.model.boards import Board
from futexlab.support.choices import require_known
from futexlab.targets.rack.ansible import ansible_for

_PREFIX = "futexlab_"
# They are for running the playbooks by hand. futexlab sets them itself.
_OURS = ("lease_id", "lease_holder", "release", "plans", "output", "resume", "overdue")
_DERIVED = ("name", "connection", "description")
# A name becomes a folder, and a pattern for --limit.
_NAME = re.compile(r"\w[\w.-]{0,99}", re.ASCII)


class Connection(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    host: str
    port: int | None
    key: str | None
    ssh_options: str


class Settings(BaseModel):
    """playbooks/roles/futexlab/defaults/main.yml explains each, and has its default."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    name: str
    connection: Connection
    board: str
    description: Board
    """Its type's, with the number of CPUs that its jobs get."""
    image: str
    deploy: str
    tftp_folder: str
    mac: str = Field(pattern=r"^$|^([0-9a-fA-F]{2}[:-]){5}[0-9a-fA-F]{2}$")
    kernel_arguments: str
    power_command: str
    power_on_command: str
    power_off_command: str
    console_command: str
    labgrid_place: str
    labgrid_wait_seconds: int = Field(ge=0)
    disk: str = Field(pattern=r"^$|^/dev/\S+$")
    cpus: int = Field(ge=0)
    irq_cpus: str = Field(pattern=r"^$|^\d+(-\d+)?(,\d+(-\d+)?)*$")
    boot_seconds: int = Field(ge=1)
    reconnect_seconds: int = Field(ge=0)
    hang_seconds: float = Field(ge=0)
    retries: int = Field(ge=0)
    boot_each_repetition: bool
    boot_each_plan: bool
    buffer_kib: int = Field(ge=1, le=1 << 20)
    lease_seconds: int = Field(ge=1)
    lock_folder: str
    exclusive: bool

    @property
    def method(self) -> str:
        return self.deploy or self.description.deploy[0]

    @property
    def can_power_cycle(self) -> bool:
        return bool(self.power_command or self.labgrid_place)

    @property
    def has_console(self) -> bool:
        return bool(self.console_command or self.labgrid_place)

    @property
    def is_exclusive(self) -> bool:
        """Whether its lock, or its place, keeps everybody else off it."""
        return self.exclusive or bool(self.labgrid_place)


def read_inventory(
    path: Path, types: Mapping[str, Board], limit: str | None = None
) -> list[Settings]:
    """Connects to nothing. One error names every board whose settings are wrong."""
    if not path.exists():
        raise FutexlabError(f"the inventory {path} does not exist")
    with ansible_for(path) as ansible:
        play = ansible.run("settings.yml", limit)
    if any("no hosts to target" in line for line in play.output):
        raise FutexlabError(f"no board of the inventory {path} matches the limit {limit!r}")
    if not play.succeeded and not play.failures:
        raise FutexlabError(f"Ansible cannot read the inventory {path}:\n{play.complaint()}")
    if not play.shown and not play.failures:
        raise FutexlabError(f"the inventory {path} is empty: it lists no board")
    boards = []
    problems = {name: failure.message for name, failure in play.failures.items()}
    for name in sorted(play.shown.keys() - problems.keys()):
        try:
            boards.append(_settings(name, play.shown[name], types))
        except FutexlabError as error:
            problems[name] = str(error)
    refuse(path, problems)
    return boards


def refuse(inventory: Path, problems: Mapping[str, str]) -> None:
    if problems:
        lines = "".join(f"\n  {name}: {problem}" for name, problem in sorted(problems.items()))
        raise FutexlabError(f"the boards in {inventory} cannot be used as they are:{lines}")


def _settings(name: str, shown: Mapping[str, Any], types: Mapping[str, Board]) -> Settings:
    if not _NAME.fullmatch(name):
        raise FutexlabError("a board's name has only letters, digits, '.', '_' and '-'")
    if shown["also_a_group"]:
        raise FutexlabError("a group has the same name")
    fields = [field for field in Settings.model_fields if field not in _DERIVED]
    given = [key for key in shown if key.startswith(_PREFIX)]
    require_known(
        "variable",
        (key for key in given if key.removeprefix(_PREFIX) not in _OURS),
        [_PREFIX + field for field in fields],
    )
    values = {key.removeprefix(_PREFIX): value for key, value in shown.items()}
    if not (board := str(values["board"] or "")):
        raise FutexlabError(f"it has no futexlab_board. The types are: {', '.join(types)}")
    require_known("board type", [board], types)
    try:
        settings = Settings.model_validate(values | {"name": name, "description": types[board]})
    except ValidationError as error:
        first = error.errors()[0]
        prefix = "ansible_" if first["loc"][0] == "connection" else _PREFIX
        variable = f"{prefix}{first['loc'][-1]}"
        raise FutexlabError(f"{variable} is {first['input']!r}. {first['msg']}") from error
    settings = settings.model_copy(update={"description": _with_cpus(types[board], settings.cpus)})
    _check(settings, types[board])
    return settings


def _with_cpus(board: Board, cpus: int) -> Board:
    if cpus in (0, board.cpus):
        return board
    if not board.most_cpus and cpus > board.cpus:
        raise FutexlabError(f"futexlab_cpus is {cpus}, but every {board.name} has {board.cpus}")
    if board.most_cpus and cpus > board.most_cpus:
        raise FutexlabError(
            f"futexlab_cpus is {cpus}, but a {board.name} can use at most {board.most_cpus}"
        )
    return board.model_copy(update={"cpus": cpus})


def _check(settings: Settings, board: Board) -> None:
    if settings.method not in board.deploy:
        raise FutexlabError(
            f"futexlab_deploy is {settings.deploy!r}, but a {board.name} takes a new image only "
            f"by {' or '.join(board.deploy)}"
        )
    if settings.method == "netboot":
        if not settings.tftp_folder:
            raise FutexlabError("it boots from the network, but has no futexlab_tftp_folder")
        if not Path(settings.tftp_folder).expanduser().is_dir():
            raise FutexlabError(f"its futexlab_tftp_folder {settings.tftp_folder} is no folder")
    if settings.power_off_command and not (settings.power_on_command or settings.can_power_cycle):
        raise FutexlabError("it has a futexlab_power_off_command, but no way to be switched on")
    booted = settings.description.cpus + 1 if board.most_cpus else board.cpus
    if any(int(cpu) >= booted for cpu in re.findall(r"\d+", settings.irq_cpus)):
        whose = (
            "with its futexlab_cpus and a spare one it" if board.most_cpus else f"a {board.name}"
        )
        raise FutexlabError(
            f"futexlab_irq_cpus is {settings.irq_cpus}, but {whose} has {booted} CPUs"
        )
