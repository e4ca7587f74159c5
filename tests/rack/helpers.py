"""Driving a virtual rack as its user would: by the command, by playbooks and by SSH."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import yaml

from futexlab.results.rack import RackFolder
from futexlab.support import assets
from tests.pipeline.command import finish, start_eval

TIMEOUT_SECONDS = 900
# A job that says so on the console, and waits until the test lets it go.
HOLD = "echo now held; until [ -e /tmp/go ]; do sleep 0.2; done"


def inventory(rack, path, hosts, **shared):
    """The rack's inventory with only these hosts, and with further variables."""
    document = yaml.safe_load(rack.inventory.read_text())
    group = document["all"]
    group["hosts"] = {name: group["hosts"][name] | more for name, more in hosts.items()}
    group["vars"] |= shared
    path.write_text(yaml.safe_dump(document))
    return path


def start(folder, inventory, then="true", *arguments, **environment):
    """The experiment demo, whose second job runs ``then`` and may take long."""
    folder.mkdir(exist_ok=True)
    demo = "--experiments=demo", f"--set=demo.then={then}", "--set=demo.seconds=1000"
    rack = "--target=rack", f"--inventory={inventory}"
    return start_eval(folder, *rack, *demo, *arguments, **environment)


def run(*arguments, **environment):
    return finish(start(*arguments, **environment))


def only_run(folder):
    (path,) = (folder / "results").glob("2*")
    return RackFolder.open(path)


def start_playbook(playbook, inventory, **variables):
    command = [Path(sys.executable).with_name("ansible-playbook"), "-i", inventory]
    playbooks = assets.root() / "playbooks"
    return subprocess.Popen(
        [*command, "-e", json.dumps(variables, default=str), playbooks / playbook],
        env=os.environ
        | {
            "LC_ALL": "C.UTF-8",
            "ANSIBLE_CONFIG": str(playbooks / "ansible.cfg"),
            "ANSIBLE_ROLES_PATH": str(playbooks / "roles"),
            "PYTHONPATH": str(assets.root()),
        },
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def roles(inventory, *names, **variables):
    """Run a playbook of the user's own, which has these roles of ours."""
    play = {"hosts": "all", "remote_user": "root", "gather_facts": False}
    playbook = inventory.with_name("mine.yml")
    playbook.write_text(yaml.safe_dump([play | {"roles": [f"futexlab_{n}" for n in names]}]))
    return finish(start_playbook(playbook, inventory, **variables))


def on(rack, name, command):
    arguments = [*rack.ssh_command(name), command]
    return subprocess.check_output(arguments, text=True, timeout=TIMEOUT_SECONDS).strip()


def boot_id(rack, name):
    return on(rack, name, "cat /proc/sys/kernel/random/boot_id")


def wait_until(condition, process=None):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert not process or process.poll() is None, process.communicate()[0]
        assert time.monotonic() < deadline
        time.sleep(0.2)


class Holds:
    """Counts the jobs that were held on a board from now on."""

    def __init__(self, rack, name):
        self._console = rack.emulator(name).console
        self._before = self._console.stat().st_size

    def wait_for(self, count, process):
        def seen():
            return self._console.read_bytes()[self._before :].count(b"\nnow held") >= count

        wait_until(seen, process)
