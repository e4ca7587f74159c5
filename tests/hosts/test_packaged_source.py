"""Debian's source of a series, through the real apt."""

import shutil

import pytest

from futexlab.builder.packaged_source import PackagedSource, packaged_source
from futexlab.errors import FutexlabError
from futexlab.support.files import read_files, write_if_changed
from tests.hosts.archive import Archive

NEW = "linux-source-7.3"


def test_an_installed_package_is_used_as_it_is(machine, cache):
    tarball = machine.folder / f"usr/src/{NEW}.tar.xz"
    write_if_changed(tarball, b"")
    machine.installed[NEW] = "7.3.1-1"
    assert packaged_source(cache, "7.3") == PackagedSource(tarball, NEW, "7.3.1-1")
    assert not cache.path.exists()


def test_the_newest_release_of_any_suite_wins_and_the_machine_stays_as_it_is(
    machine, debian, cache
):
    debian.publish("testing", f"{NEW}=7.3.2-1")
    debian.publish("experimental", f"{NEW}=7.3~rc7-1~exp1")
    debian.publish("stable-backports", *(f"{NEW}=7.3.{n}-1~bpo1" for n in (4, 10, 9)))
    hook = f'APT::Update::Post-Invoke {{ "touch {machine.folder}/hooked"; }};'
    machine.configure(f'{hook} APT::Default-Release "another";')
    before = read_files(machine.folder)
    source = packaged_source(cache, "7.3")
    assert (source.package, source.version) == (NEW, "7.3.10-1~bpo1")
    assert source.tarball.read_text() == f"{NEW}=7.3.10-1~bpo1"
    assert read_files(machine.folder) == before


def test_a_series_may_be_among_the_security_updates_alone(machine, debian, cache, key, tmp_path):
    security = Archive(tmp_path / "security", key)
    security.publish("oldstable-security", "linux-source-6.12=6.12.5-1", codename="ours-security")
    machine.use(f"{debian.uri} ours main", f"{security.uri} ours-security main")
    assert packaged_source(cache, "6.12").version == "6.12.5-1"


def test_it_is_fetched_again_only_after_the_named_folder_is_deleted(debian, cache, capfd):
    debian.publish("experimental", f"{NEW}=7.3~rc7-1")
    first = packaged_source(cache, "7.3")
    (told,) = (line for line in capfd.readouterr().err.splitlines() if "you delete" in line)
    shutil.rmtree(debian.folder)
    assert packaged_source(cache, "7.3") == first
    debian.publish("unstable", f"{NEW}=7.3.1-1")
    shutil.rmtree(told.partition("you delete ")[2])
    assert (first.version, packaged_source(cache, "7.3").version) == ("7.3~rc7-1", "7.3.1-1")


def test_an_unknown_series_gets_those_on_offer(debian, cache):
    offers = "linux-source-6.12=1", "linux-source-6.2=1", "linux-source-5.10=1", "linux-source=1"
    debian.publish("testing", *offers, "linux-source-9.91=1")
    with pytest.raises(
        FutexlabError, match=r"source-9\.9\. It offers Linux 6.1, 6.2, 6.12, 9.91\."
    ):
        packaged_source(cache, "9.9")
    assert not list((cache.path / "linux-source").iterdir())


def test_a_suite_with_a_strangers_signature_is_named_and_not_used(
    machine, debian, cache, strangers_key, capfd
):
    debian.publish("testing", f"{NEW}=7.3.1-1")
    debian.publish("unstable", f"{NEW}=7.3.2-1", key=strangers_key)
    machine.configure('Acquire::AllowInsecureRepositories "1"; APT::Get::AllowUnauthenticated "1";')
    assert packaged_source(cache, "7.3").version == "7.3.1-1"
    (told,) = (line for line in capfd.readouterr().err.splitlines() if "not be read" in line)
    assert "unstable" in told and "testing" not in told


def test_a_package_that_was_changed_after_signing_is_refused(debian, cache):
    (deb,) = debian.folder.glob("*.deb")
    deb.write_bytes(deb.read_bytes().replace(b"=6.1.9-1", b"=6.1.0-0"))
    with pytest.raises(FutexlabError, match=r"(?s)fetching linux-source-6\.1 failed.*Hash Sum"):
        packaged_source(cache, "6.1")


def test_a_mirror_that_is_gone_is_not_taken_for_one_without_the_series(debian, cache):
    shutil.rmtree(debian.folder)
    with pytest.raises(FutexlabError, match="reading Debian's lists of packages failed"):
        packaged_source(cache, "6.1")


@pytest.mark.parametrize("series", ["", "7", "7.3.8", "../7.3", "7.*", "7.3\n"])
def test_only_a_series_is_looked_for(machine, cache, series):
    with pytest.raises(FutexlabError, match="is not a series"):
        packaged_source(cache, series)
