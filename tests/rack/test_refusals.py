"""What is wrong with an inventory is said by name, before any board is touched."""

import hashlib
import json
import socket
import subprocess

import pytest
import yaml
from click.testing import CliRunner

from futexlab.cli.main import main
from futexlab.targets.rack.ansible import ansible_for
from futexlab.targets.rack.identity import new_identity
from futexlab.targets.rack.inventory import read_inventory
from tests.catalogue import CATALOGUE


@pytest.fixture
def listener():
    """It stands where the boards would be."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        yield server.getsockname()[1]
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.fixture
def futexlab(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def refused(*arguments):
        result = CliRunner().invoke(main, arguments)
        assert result.exit_code == 1 and isinstance(result.exception, SystemExit), result.output
        assert not (tmp_path / "results").exists()
        return result.output

    return refused


@pytest.fixture
def problems(futexlab, listener, tmp_path, monkeypatch):
    """Takes each board's variables and the words expected for it, or None if it is in order."""
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
    subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", tmp_path / "key"], check=True)
    (tmp_path / "known").write_text(f"[127.0.0.1]:{listener} {new_identity().public_key}\n")
    shared = {
        "ansible_host": "127.0.0.1",
        "ansible_port": listener,
        "ansible_ssh_private_key_file": "{{ inventory_dir }}/key",
        "ansible_ssh_args": f"-F/dev/null -oUserKnownHostsFile={tmp_path}/known",
        "futexlab_board": "qemu-arm64",
    }

    def check(boards):
        hosts = {name: variables for name, (variables, _) in boards.items()}
        (tmp_path / "hosts.yml").write_text(yaml.dump({"rack": {"vars": shared, "hosts": hosts}}))
        output = futexlab("eval", "--target=rack", "--inventory=hosts.yml")
        said = dict(line.strip().partition(": ")[::2] for line in output.splitlines()[1:])
        for name, (_, words) in boards.items():
            assert words in said.get(name, "") if words else name not in said, output

    return check


def image(folder, board, damaged=False):
    folder.mkdir()
    for name in ("kernel", "initramfs.cpio"):
        (folder / name).write_text("other" if damaged else "")
    manifest = {
        "board": board,
        "kernel": {"release": "6.12"},
        "versions": {},
        "checksums": dict.fromkeys(("kernel", "initramfs.cpio"), hashlib.sha256().hexdigest()),
    }
    (folder / "manifest.json").write_text(json.dumps(manifest))
    return str(folder)


def test_wrong_settings(problems):
    pi = {"futexlab_board": "raspberrypi4"}
    pc = {"futexlab_board": "pc-x86_64"}
    problems(
        {
            "fine": ({}, None),
            "alien": ({"futexlab_board": "raspberrypi5"}, "unknown board type 'raspberrypi5'"),
            "untyped": ({"futexlab_board": ""}, "it has no futexlab_board"),
            "spinning": (pi | {"futexlab_deploy": "kexec"}, "takes a new image only by netboot"),
            "serverless": (pi, "no futexlab_tftp_folder"),
            "typo": ({"futexlab_retrys": 1}, "Did you mean 'futexlab_retries'?"),
            "wordy": ({"futexlab_retries": "often"}, "futexlab_retries is 'often'"),
            "wide": ({"futexlab_irq_cpus": 4}, "has 4 CPUs"),
            "fixed": ({"futexlab_cpus": 5}, "every qemu-arm64 has 4"),
            "sparing": ({"futexlab_cpus": 3, "futexlab_irq_cpus": 3}, None),
            "diskless": ({"futexlab_disk": "sda"}, "futexlab_disk is 'sda'"),
            "one-way": ({"futexlab_power_off_command": "true"}, "no way to be switched on"),
            "big-pc": (pc | {"futexlab_cpus": 8, "futexlab_irq_cpus": 7}, None),
            "small-pc": (pc | {"futexlab_cpus": 2, "futexlab_irq_cpus": 3}, "a spare one it has 3"),
            "huge-pc": (pc | {"futexlab_cpus": 65}, "at most 64"),
            "pxe-pc": (pc | {"futexlab_deploy": "netboot"}, "only by kexec"),
            "local": ({"ansible_connection": "local"}, "ansible_connection is not ssh"),
            "user": ({"ansible_user": "pi"}, "an image has only root"),
            "template": ({"futexlab_image": "{{ nowhere }}"}, "'nowhere' is undefined"),
            "a/b": ({}, "name has only letters"),
            "rack": ({}, "a group has the same name"),
        }
    )


def test_missing_keys_and_wrong_images(problems, listener, tmp_path):
    def alias(number, **variables):
        """Another board, as far as SSH can tell."""
        return {"ansible_ssh_common_args": f"-oProxyCommand=false{number}"} | variables

    stranger = {"ansible_ssh_common_args": "-oHostKeyAlias=unheard-of"}
    problems(
        {
            "fine": ({}, None),
            "twin": ({}, "it is the same board as fine"),
            "keyless": ({"ansible_ssh_private_key_file": "lost"}, "lost is missing"),
            "public": ({"ansible_ssh_private_key_file": "key.pub"}, "key.pub is unusable"),
            "stranger": (stranger, "its host key is missing"),
            "unbuilt": (alias(1, futexlab_board="sabrelite"), "`make image BOARD=sabrelite`"),
            "foreign": (
                alias(2, futexlab_image=image(tmp_path / "v7", "qemu-armv7")),
                "is for qemu-armv7, not for qemu-arm64",
            ),
            "damaged": (
                alias(3, futexlab_image=image(tmp_path / "bad", "qemu-arm64", damaged=True)),
                "kernel does not match its checksum",
            ),
        }
    )


@pytest.mark.parametrize(
    ("text", "more", "words"),
    [
        ("", (), "the inventory hosts.yml is empty"),
        ("all: {hosts: [\n", (), "hosts.yml:2:1"),
        ("all: {hosts: {a: {ansible_host: 127.0.0.1}}}", ("--limit=b",), "matches the limit 'b'"),
    ],
)
def test_an_inventory_without_boards(futexlab, tmp_path, text, more, words):
    (tmp_path / "hosts.yml").write_text(text)
    assert words in futexlab("eval", "--target=rack", "--inventory=hosts.yml", *more)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("eval --target=rack", "needs an Ansible inventory"),
        ("eval --target=rack --inventory=absent", "the inventory absent does not exist"),
        ("eval --target=host --inventory=absent", "for the target rack, not for host"),
        ("eval --target=rack --inventory=absent --trace", "cannot be traced"),
        ("eval --resume=. --seed=2", "it takes no --seed"),
        ("eval --resume=.", "is not a run"),
        ("check --target=rack", "only `futexlab eval`"),
        ("rack up --board=sabrelite", "unknown emulated board 'sabrelite'"),
        ("rack up --board=qemu-x86_64 --netboot=1", "only by kexec, so NETBOOT="),
        ("rack up --board=qemu-x86_64 --folder=.", "is not empty"),
        ("rack up --folder=.", "is not empty, and is no virtual rack"),
        ("rack down --folder=.", "there is no virtual rack"),
    ],
)
def test_wrong_options(futexlab, tmp_path, arguments, words):
    (tmp_path / "inventory.yml").write_text("mine")
    assert words in futexlab(*arguments.split())
    assert (tmp_path / "inventory.yml").read_text() == "mine"


def test_an_ini_inventory_with_groups_and_variable_files(tmp_path):
    (tmp_path / "hosts").write_text(
        "[servers]\ntftp ansible_connection=local\n"
        "[bones]\nbone[1:2] ansible_host=127.0.0.1\n"
        "[bones:vars]\nfutexlab_board=beaglebone-black\nfutexlab_boot_each_plan=yes\n"
    )
    (tmp_path / "group_vars").mkdir()
    (tmp_path / "group_vars" / "bones.yml").write_text(
        "futexlab_power_command: pdu cycle {{ inventory_hostname }}\nfutexlab_irq_cpus: 0\n"
    )
    boards = read_inventory(tmp_path / "hosts", CATALOGUE.boards, "bones")
    assert [(b.power_command, b.method, b.irq_cpus, b.boot_each_plan) for b in boards] == [
        (f"pdu cycle bone{number}", "kexec", "0", True) for number in (1, 2)
    ]


def test_texts_reach_a_playbook_as_they_are(tmp_path):
    (tmp_path / "hosts").write_text("one ansible_host=127.0.0.1\n")
    texts = ("on", "0123456701234567", "1e5", "null", "{{ 1 + 1 }}", "a: 'ü' # b")
    given = {f"futexlab_text_{number}": text for number, text in enumerate(texts)}
    with ansible_for(tmp_path / "hosts") as ansible:
        assert ansible.run("settings.yml", variables=given).shown["one"].items() >= given.items()
