"""The configuration of a packaged kernel: the user's own, and what we change in it."""

from __future__ import annotations

import gzip
import lzma
import platform
import textwrap
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from futexlab.builder import kconfig
from futexlab.builder.cache import Cache
from futexlab.builder.rootfs import unpack_packages
from futexlab.errors import FutexlabError
from futexlab.model.platforms import ARCHITECTURES, DEFAULT_SERIES, Architecture
from futexlab.support.text import decode

Options = Mapping[str, str]

BOOT = Path("/boot")
_UNPACKERS = {b"\x1f\x8b": gzip.decompress, b"\xfd7zXZ\0": lzma.decompress}
_KEY_FILES = {
    "CONFIG_MODULE_SIG_KEY": '"certs/signing_key.pem"',
    "CONFIG_SYSTEM_TRUSTED_KEYS": '""',
    "CONFIG_SYSTEM_REVOCATION_KEYS": '""',
    "CONFIG_SYSTEM_BLACKLIST_HASH_LIST": '""',
}
_TOOLS = {
    "CONFIG_KERNEL_BZIP2": "bzip2",
    "CONFIG_KERNEL_LZ4": "lz4",
    "CONFIG_KERNEL_LZO": "lzop",
    "CONFIG_KERNEL_ZSTD": "zstd",
    "CONFIG_MODULE_COMPRESS_ZSTD": "zstd",
    "CONFIG_MODULE_SIG": "openssl",
}


@dataclass(frozen=True)
class Need:
    reason: str
    options: Options


def usual_config(cache: Cache, arch: Architecture) -> Path:
    """The running kernel's is known to boot this machine. Debian's boots most."""
    running = BOOT / f"config-{platform.release()}"
    return running if running.is_file() else debians_config(cache, arch)


def debians_config(cache: Cache, arch: Architecture) -> Path:
    package = DEFAULT_SERIES.debian_configs
    folder = unpack_packages(cache, [package], arch.debian, security=True)
    return folder / "root/usr/src" / package / arch.debian_config


def read_config(path: Path, arch: Architecture) -> dict[str, str]:
    """It may be compressed, as /proc/config.gz and Debian's are."""
    try:
        data = path.read_bytes()
        for magic, unpack in _UNPACKERS.items():
            data = unpack(data) if data.startswith(magic) else data
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        why = getattr(error, "strerror", None) or error
        raise FutexlabError(f"cannot read the kernel config {path}: {why}") from error
    options = kconfig.parse(decode(data), str(path))
    if "y" not in options.values():
        raise FutexlabError(f"{path} is not a kernel config: it turns no option on")
    for other in ARCHITECTURES.values():
        if other != arch and options.get(f"CONFIG_{other.kernel.upper()}") == "y":
            raise FutexlabError(f"{path} is for {other.debian}, but this machine is {arch.debian}")
    return options


def tools_for(config: Options) -> set[str]:
    """Debian's packages that only some configurations are built with."""
    return {package for option, package in _TOOLS.items() if config.get(option) == "y"}


def needs(config: Options, preempt_rt: bool) -> list[Need]:
    """``config`` is the user's, as Kconfig has completed it."""
    preempt_rt = preempt_rt or config.get("CONFIG_PREEMPT_RT") == "y"
    suffix = "-futexlab-rt" if preempt_rt else "-futexlab"
    tracers = {} if config.get("CONFIG_TRACEPOINTS") == "y" else _on("ENABLE_DEFAULT_TRACERS")
    signing = _on("MODULE_SIG_ALL") if config.get("CONFIG_MODULE_SIG") == "y" else {}
    keys = {name: ours for name, ours in _KEY_FILES.items() if _is_lacking(config.get(name))}
    return [
        Need(
            "A name of its own, so that it is installed beside your kernel.",
            {"CONFIG_LOCALVERSION": f'"{suffix}"'} | _off("LOCALVERSION_AUTO"),
        ),
        Need(
            "The variants and the probe, for root until granted.",
            _on("RTFUTEX", "RTFUTEX_PROBE", "RTFUTEX_RESTRICTED"),
        ),
        Need(
            "A waiter's bound needs a kernel that can be preempted.",
            _on("EXPERT") | kconfig.requested(["preempt-rt"]) if preempt_rt else _on("PREEMPT"),
        ),
        Need("The variants build on these.", _on("SMP", "FUTEX")),
        Need(
            "These would overrule the variants' scheduler hooks.",
            _off("RT_GROUP_SCHED", "SCHED_CORE", "SCHED_CLASS_EXT"),
        ),
        Need("The hooks are patched out while nobody uses them.", _on("JUMP_LABEL")),
        Need("The probe listens to tracepoints.", _on("FTRACE") | tracers),
        Need(
            "perf's driver would reprogram the probe's counter. perf loses its hardware events.",
            _off("ARM_PMU"),
        ),
        Need(
            "The checks and experiments use precise timers, and forbid system calls.",
            _on("HIGH_RES_TIMERS", "SECCOMP"),
        ),
        Need("Linux packages its headers only if it can load modules.", _on("MODULES")),
        Need(
            "Debug information takes tens of gigabytes. BTF goes with it, which some BPF tools "
            "need.",
            _on("DEBUG_INFO_NONE"),
        ),
        Need(
            "A distribution's keys are not on this machine. The build signs its modules itself.",
            keys | signing,
        ),
    ]


def wanted_by(all_needs: Sequence[Need]) -> dict[str, str]:
    return {name: value for need in all_needs for name, value in need.options.items()}


def explain(all_needs: Sequence[Need], before: Options, after: Options) -> str:
    """Each option that we changed, under its reason."""
    text = ""
    for need in all_needs:
        if changed := _differences(list(need.options), before, after):
            text += f"{need.reason}\n{changed}"
    return text


def side_effects(all_needs: Sequence[Need], given: Options, before: Options, after: Options) -> str:
    """What Kconfig made of our changes, and of a config from another version or compiler."""
    others = sorted((before.keys() | after.keys()) - wanted_by(all_needs).keys())
    lost = [n for n, value in given.items() if value in ("y", "m") and before.get(n, "n") == "n"]
    sections = {
        "These followed from the changes above.": _differences(others, before, after),
        "This Linux, with this compiler, does not have or allow these.": _differences(
            lost, given, after
        ),
    }
    return "".join(f"{title}\n{lines}" for title, lines in sections.items() if lines)


def _differences(names: Sequence[str], before: Options, after: Options) -> str:
    pairs = ((name, before.get(name, "n"), after.get(name, "n")) for name in names)
    lines = "".join(f"{name}: {old} -> {new}\n" for name, old, new in pairs if old != new)
    return textwrap.indent(lines, "  ")


def _is_lacking(setting: str | None) -> bool:
    """A relative path led into the distribution's build tree. The user's own key is kept."""
    if setting is None or setting.startswith('"pkcs11:'):
        return False
    path = Path(setting.strip('"'))
    return not (path.is_absolute() and path.is_file())


def _on(*names: str) -> dict[str, str]:
    return {f"CONFIG_{name}": "y" for name in names}


def _off(*names: str) -> dict[str, str]:
    return {f"CONFIG_{name}": "n" for name in names}
