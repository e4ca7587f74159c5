"""Installed outside the checkout, futexlab does the same job."""

import pytest

from futexlab.results.folder import RunFolder
from tests.board.installing import call, install

pytestmark = pytest.mark.install


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_an_installed_copy_gives_the_checkouts_results(way, smoke_eval, tmp_path):
    futexlab = install(tmp_path, way)

    # It takes the playbooks to read an inventory.
    (tmp_path / "hosts").write_text("pi ansible_host=127.0.0.1 futexlab_board=raspberrypi4\n")
    rack = [futexlab, "eval", "--target=rack", "--inventory=hosts"]
    assert "pi: it boots from the network" in call(*rack, cwd=tmp_path, status=1)

    choice = "--profile=smoke", "--experiments=lock-overhead", "--variants=pcp"
    call(futexlab, "eval", *choice, cwd=tmp_path)
    installed = RunFolder.open(tmp_path / "results" / "latest")
    checkout = smoke_eval("lock-overhead", variants=("pcp",), seed=1)
    assert installed.manifest().checksums == checkout.manifest().checksums
    assert installed.summary_path.read_bytes() == checkout.summary_path.read_bytes()
    assert (tmp_path / "reports" / installed.name / "index.html").is_file()
