"""Packages are chosen by what apt offers. Ubuntu is an archive in its layout, not the real one."""

import json

import pytest

from futexlab.builder import mirrors, packages
from futexlab.builder.packaged_source import packaged_source
from futexlab.builder.rootfs import unpack_packages
from futexlab.errors import FutexlabError
from tests.hosts.archive import FOREIGN, NATIVE, Archive


def fetched(cache, *names, arch=None):
    return json.loads((unpack_packages(cache, names, arch) / "packages.json").read_text())


@pytest.fixture
def ubuntu(machine, debian, key, tmp_path):
    """The machine has a mirror of the main archive. mmdebstrap knows the ports, and Debian."""
    archive, ports, ppa = (
        Archive(tmp_path / name, key, origin)
        for name, origin in (("ubuntu", "Ubuntu"), ("ports", "Ubuntu"), ("ppa", "LP-PPA"))
    )
    archive.publish("animal", "musl=1-native", component="universe")
    archive.publish("animal-updates", codename="animal-updates")
    ports.publish("animal", "musl=1-port", component="universe", arch=FOREIGN)
    ppa.publish("animal", "musl=2-ppa")
    machine.runs(ID="mint", ID_LIKE="ubuntu debian", VERSION_CODENAME="m", UBUNTU_CODENAME="animal")
    machine.script(
        "mmdebstrap",
        f"""case "$*" in
        *" stable "*) line="{debian.uri} stable" ;;
        *"={NATIVE} animal "*) line="file:/nowhere animal" ;;
        *) line="{ports.uri} animal" ;;
        esac
        for root; do :; done
        mkdir -p "$root/etc/apt" && echo "deb $line main" >"$root/etc/apt/sources.list" """,
    )
    ours = (f"{archive.uri} {suite} main universe" for suite in ("animal", "animal-updates"))
    return [f"{ppa.uri} animal main", *ours]


@pytest.mark.parametrize("update", [False, True])
def test_ubuntu_gives_universe_and_its_ports_but_no_ppa(machine, ubuntu, cache, update):
    machine.use(*ubuntu, update=update)
    assert fetched(cache, "musl") == {"musl": "1-native"}
    assert fetched(cache, "musl", arch=FOREIGN) == {"musl": "1-port"}


def test_ubuntu_gets_the_kernel_from_debian(machine, ubuntu, cache):
    machine.use(*ubuntu)
    asked = machine.forbid_installing()
    packages.ensure(["linux-source-6.1"])
    assert not asked.exists()
    assert packaged_source(cache, "6.1").version == "6.1.9-1"


def test_mmdebstrap_tells_its_mirrors_without_asking_them():
    main, ports = (mirrors._usual_mirrors("jammy", arch)["jammy"] for arch in ("amd64", "arm64"))
    assert main.endswith("/ubuntu") and ports.endswith("/ubuntu-ports")
    assert mirrors._usual_mirrors("stable", NATIVE)["stable-security"].endswith("/debian-security")


def test_a_kernel_source_that_apt_offers_is_installed(machine, debian):
    asked = machine.forbid_installing()
    with pytest.raises(FutexlabError, match="could not be installed"):
        packages.ensure(["linux-source-6.1", "linux-source-7.3"])
    assert asked.read_text().endswith("--no-install-recommends linux-source-6.1\n")


def test_a_package_that_apt_does_not_offer_is_named(machine, debian):
    machine.forbid_installing()
    with pytest.raises(FutexlabError, match=r"apt offers no mmdebstrap\. .*universe.*docker-eval"):
        packages.ensure(["linux-source-6.1", "mmdebstrap"])


def test_a_library_is_taken_under_the_name_that_it_has(debian, cache):
    debian.publish("ours", "libold1=1", "libnew1t64=2", "libboth1=3", "libboth1t64=4")
    versions = fetched(cache, "libold1", "libnew1", "libboth1")
    assert versions == {"libold1": "1", "libnew1t64": "2", "libboth1": "3"}


def test_sources_may_name_the_release_by_its_role(machine, debian, cache):
    machine.use(f"{debian.uri} oldstable main", update=True)
    assert fetched(cache, "linux-source-6.1") == {"linux-source-6.1": "6.1.9-1"}


def test_a_sites_own_key_is_trusted_if_the_machine_trusts_it(machine, debian, cache, strangers_key):
    debian.publish("ours", "musl=1", key=strangers_key)
    with pytest.raises(FutexlabError, match="fetching musl failed"):
        fetched(cache, "musl")
    (machine.folder / "etc/apt/trusted.gpg.d/site.gpg").write_bytes(strangers_key.public)
    assert fetched(cache, "musl") == {"musl": "1"}


def test_without_a_source_the_container_is_the_way(machine, cache):
    with pytest.raises(FutexlabError, match=r"no source for 'ours main'.*docker-eval"):
        fetched(cache, "musl")
