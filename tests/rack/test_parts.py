"""The parts of a rack's run that need no board."""

import base64
import csv
import json
import shutil
import subprocess
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from click.testing import CliRunner

from futexlab.builder import cpio
from futexlab.cli.main import main
from futexlab.model.request import Request
from futexlab.results.folder import create_folder
from futexlab.results.rack import BoardState, RackFolder, RackManifest
from futexlab.support.files import sha256_of
from futexlab.targets.rack.console import Console
from tests.rack.helpers import wait_until
from tests.synthetic import SyntheticRun


def test_the_report_sets_only_like_units_side_by_side(tmp_path):
    started = datetime.now(UTC)
    folder = RackFolder(create_folder(tmp_path / "results", started, "rack", "smoke").absolute())
    measured = {"a": ("cycles", 100), "b": ("instructions", 7), "c": ("cycles", 150)}
    for name, (unit, value) in measured.items():
        run = SyntheticRun(tmp_path / name, unit=unit).samples("pcp", "one", "pair", [value] * 3)
        shutil.copytree(run.write(), folder.board(name).path)
    state = BoardState(type="sabrelite", deploy="kexec", image=tmp_path, build_id="1")
    folder.write(
        RackManifest(
            run=folder.name,
            started=started,
            errors=["c: <b>it hung</b>"],
            inventory=tmp_path,
            request=Request(),
            lease_id="",
            boards=dict.fromkeys(measured, state),
        )
    )
    result = CliRunner().invoke(main, ["report", str(folder.path)])
    assert result.exit_code == 0 and "is incomplete" in result.output, result.output
    report = tmp_path / "reports" / folder.name
    with (report / "demo" / "p50.csv").open() as file:
        columns = ("unit", "a", "b", "c", "c change %")
        rows = [[row[name] for name in columns] for row in csv.DictReader(file)]
    assert rows == [["cycles", "100", "", "150", "50"], ["instructions", "", "7", "", ""]]
    assert "c: &lt;b&gt;it hung" in (report / "index.html").read_text()


def test_a_console_command_is_started_again_and_ends_with_its_pipeline(tmp_path, monkeypatch):
    monkeypatch.setattr("futexlab.targets.rack.console._RESTART_SECONDS", 0.2)
    log = tmp_path / "log"
    command = f"[ -s {log} ] || exec echo dropped; sh -c 'echo $$; exec sleep 1000' | cat"
    with closing(Console(command, log)) as console:
        lines = []
        wait_until(lambda: lines.extend(console.read().split()) or len(lines) == 2)
    assert lines[0] == "dropped"

    def ended():
        try:
            return not Path(f"/proc/{lines[1]}/cmdline").read_bytes()
        except OSError:
            return True

    wait_until(ended)


def test_each_card_gets_a_host_key_of_its_own(tmp_path):
    image = tmp_path / "image"
    image.mkdir()
    original = cpio.archive({"init": cpio.file(b"")})
    (image / "kernel").touch()
    (image / "initramfs.cpio").write_bytes(original)
    boot_record = bytes(454) + (2048).to_bytes(4, "little")
    (image / "sdcard.img").write_bytes(boot_record.ljust(4 << 20, b"\0"))
    for tool, *arguments in (["mformat", "-T", "4096"], ["mcopy", "initramfs.cpio"]):
        subprocess.run([tool, "-i", "sdcard.img@@1M", *arguments, "::"], cwd=image, check=True)
    checksums = {path.name: sha256_of(path) for path in image.iterdir()}
    manifest = {"board": "sabrelite", "kernel": {"release": "6.12"}, "versions": {}}
    (image / "manifest.json").write_text(json.dumps(manifest | {"checksums": checksums}))

    def card(name):
        return CliRunner().invoke(main, ["rack", "card", str(image), "lab1", str(tmp_path / name)])

    line = card("first.img").stdout
    assert line.startswith("lab1 ssh-ed25519 ") and line != card("second.img").stdout
    assert "exists already" in card("first.img").output
    assert (tmp_path / "first.img").stat().st_mode & 0o077 == 0
    read = ["mtype", "-i", f"{tmp_path}/first.img@@1M", "::initramfs.cpio"]
    on_card = subprocess.check_output(read)
    assert on_card.startswith(original) and base64.b64decode(line.split()[2])[-32:] in on_card
    assert "etc/dropbear/dropbear_ed25519_host_key" in cpio.contents(on_card[len(original) :])
    alone = subprocess.check_output([*read[:-1], "::host-key.cpio"])
    assert alone == on_card[len(original) :]
