"""Reading the user's kernel config, and choosing what to change in it."""

import codecs
import gzip
import lzma
import platform

import pytest

from futexlab.builder import package_config
from futexlab.builder.package_config import needs, read_config, usual_config, wanted_by
from futexlab.errors import FutexlabError
from futexlab.model.platforms import ARCHITECTURES

PC = ARCHITECTURES["x86_64"]
TEXT = '# Zoë\'s\nCONFIG_X86=y\n# CONFIG_KUNIT is not set\nCONFIG_CMDLINE="a=b c"\nCONFIG_DRM=m\n'
DATA = TEXT.encode()


@pytest.mark.parametrize(
    "data",
    [
        DATA,
        DATA.rstrip(),
        gzip.compress(DATA),
        lzma.compress(DATA),
        codecs.BOM_UTF8 + DATA.replace(b"\n", b" \r\n"),
        TEXT.encode("utf-16"),
        TEXT.encode("cp1252"),
    ],
    ids=["plain", "unended", "gzip", "xz", "notepad", "utf-16", "cp1252"],
)
def test_a_config_is_read_however_it_was_saved(tmp_path, data):
    (tmp_path / "config").write_bytes(data)
    assert read_config(tmp_path / "config", PC) == {
        "CONFIG_X86": "y",
        "CONFIG_KUNIT": "n",
        "CONFIG_CMDLINE": '"a=b c"',
        "CONFIG_DRM": "m",
    }


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (None, "cannot read the kernel config .*: No such file"),
        (b"", "is not a kernel config"),
        (gzip.compress(DATA)[:-9], "cannot read the kernel config"),
        (gzip.compress(DATA)[:10] + b"\xff" * 40, "cannot read the kernel config"),
        (lzma.compress(DATA)[:-9], "cannot read the kernel config"),
        (b"CONFIG_X86=y\n<html>\n", "line 2: '<html>' is not a config option"),
        (b"CONFIG_ARM64=y\n", "is for arm64, but this machine is amd64"),
    ],
    ids=["missing", "empty", "short-gzip", "bad-gzip", "short-xz", "html", "foreign"],
)
def test_anything_else_is_refused(tmp_path, data, message):
    if data is not None:
        (tmp_path / "config").write_bytes(data)
    with pytest.raises(FutexlabError, match=message):
        read_config(tmp_path / "config", PC)


def test_the_running_kernels_config_comes_before_debians(tmp_path, monkeypatch):
    monkeypatch.setattr(package_config, "BOOT", tmp_path)
    monkeypatch.setattr(package_config, "unpack_packages", lambda *names, **options: tmp_path)
    (tmp_path / "config-0.1-another").touch()
    assert usual_config(None, PC).name == "config.amd64_none_amd64.xz"
    (running := tmp_path / f"config-{platform.release()}").touch()
    assert usual_config(None, PC) == running


def test_a_distributions_keys_go_and_the_users_own_stay(tmp_path):
    (tmp_path / "mine.pem").touch()
    config = {
        "CONFIG_MODULE_SIG": "y",
        "CONFIG_MODULE_SIG_KEY": '"/build/linux/output/signing_key.pem"',
        "CONFIG_SYSTEM_REVOCATION_KEYS": '"debian/canonical-revoked-certs.pem"',
        "CONFIG_SYSTEM_TRUSTED_KEYS": f'"{tmp_path}/mine.pem"',
    }
    wanted = wanted_by(needs(config, False))
    assert {name: value for name, value in wanted.items() if "KEY" in name or "SIG" in name} == {
        "CONFIG_MODULE_SIG_ALL": "y",
        "CONFIG_MODULE_SIG_KEY": '"certs/signing_key.pem"',
        "CONFIG_SYSTEM_REVOCATION_KEYS": '""',
    }


@pytest.mark.parametrize(
    ("config", "flavour", "preempt", "suffix"),
    [
        ({}, False, "y", '"-futexlab"'),
        ({}, True, "n", '"-futexlab-rt"'),
        ({"CONFIG_PREEMPT_RT": "y"}, False, "n", '"-futexlab-rt"'),
    ],
)
def test_a_real_time_config_stays_one_and_is_named_so(config, flavour, preempt, suffix):
    wanted = wanted_by(needs(config, flavour))
    assert (wanted["CONFIG_PREEMPT"], wanted["CONFIG_LOCALVERSION"]) == (preempt, suffix)
    assert ("CONFIG_PREEMPT_RT" in wanted) == (preempt == "n")
