"""Building the emulator's plugin, for the version of the interface that this QEMU serves."""

from __future__ import annotations

import subprocess
from pathlib import Path

from futexlab.builder.cache import Cache
from futexlab.errors import FutexlabError
from futexlab.support import assets
from futexlab.support.files import key_of, read_files
from futexlab.support.processes import run_logged, version_of

# Those of Debian 12's QEMU 7.2 and of Debian 13's QEMU 10.0.
_API_VERSIONS = (1, 4)
_FLAGS = ("-std=gnu11", "-D_GNU_SOURCE", "-O2", "-shared", "-fPIC", "-fvisibility=hidden")
_WARNINGS = ("-Wall", "-Wextra", "-Werror", "-Wshadow", "-Wmissing-prototypes")


class PluginRefusedError(FutexlabError):
    """This QEMU takes no plugin, or none of our versions."""


def plugin_option(plugin: Path, folder: str) -> tuple[str, str]:
    """QEMU's arguments that load it, to trace into ``folder``."""
    return _loading(plugin, f"folder={folder}")


def side_by_side_option(plugin: Path) -> tuple[str, str]:
    """The same, to give each CPU a time of its own."""
    return _loading(plugin, "clock=side-by-side")


def _loading(plugin: Path, argument: str) -> tuple[str, str]:
    # In QEMU's options a comma is written twice.
    return "-plugin", f"file={str(plugin).replace(',', ',,')},{argument}"


def build_plugin(cache: Cache, qemu: str, part: str = "") -> Path:
    """A shared library that this emulator was seen to load. Use it with the cache locked.

    ``part`` is a folder of the plugin's sources that makes a plugin of its own.
    """
    sources = assets.root() / "workloads" / "qemu-plugin"

    def build(folder: Path) -> None:
        files = sorted(str(path.relative_to(sources)) for path in (sources / part).glob("*.c"))
        for version in _API_VERSIONS:
            command = ["gcc", *_FLAGS, *_WARNINGS, f"-DAPI_VERSION={version}", *files]
            output = folder / f"api-{version}.so"
            run_logged(
                "building QEMU's plugin", [*command, "-o", output], cache.log("plugin"), cwd=sources
            )

    key = key_of(version_of("gcc"), repr((_FLAGS, _API_VERSIONS, part)), read_files(sources))
    complaints = []
    for plugin in sorted(cache.product("plugins", key, build).iterdir()):
        if not (complaint := _complaint(qemu, plugin)):
            return plugin
        complaints.append(complaint.replace(str(plugin), plugin.name))
    raise PluginRefusedError(
        f"needs a QEMU that loads plugins, as 7.2 and 10.0 do in Debian. {version_of(qemu)} "
        f"says: {'; '.join(dict.fromkeys(complaints))}"
    )


def _complaint(qemu: str, plugin: Path) -> str | None:
    empty = "-nodefaults", "-no-user-config", "-display", "none", "-machine", "none"
    command = [qemu, *empty, "-monitor", "stdio", *plugin_option(plugin, ".")]
    done = subprocess.run(command, input="quit\n", capture_output=True, text=True)
    if not done.returncode:
        return None
    return done.stderr.strip().partition("\n")[0] or f"exit status {done.returncode}"
