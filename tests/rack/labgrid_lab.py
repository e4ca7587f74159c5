"""A real labgrid coordinator and exporter on loopback, with an imitated switch and serial port."""

import os
import socketserver
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import yaml

from futexlab.support import processes

TOOLS = Path(sys.executable).parent
ME = "desk/ann"


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


class Lab(ExitStack):
    """The place ``bench`` has the switch and the port. ``shelf-10`` has nothing."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.address = folder, "127.0.0.1:0"
        self.switched, self.on_switch = [], lambda state: None
        self.console = folder / "console"
        self.console.touch()
        match = {"exporter": "exporter", "group": "bench", "cls": "*"}
        places = {
            "bench": {"aliases": ["pi"], "matches": [match], "tags": {"board": "pi"}},
            "shelf-10": {"matches": []},
            "unplugged": {"matches": [match | {"exporter": "absent"}]},
        }
        (folder / "places.yaml").write_text(yaml.safe_dump(places))

    @property
    def environment(self):
        path = f"{TOOLS}{os.pathsep}{os.environ['PATH']}"
        host, user = ME.split("/")
        mine = {"LG_COORDINATOR": self.address, "LG_HOSTNAME": host, "LG_USERNAME": user}
        return mine | {"PATH": path, "no_proxy": "127.0.0.1"}

    def client(self, *words, user="ann"):
        others = {name: value for name, value in os.environ.items() if name[:3] != "LG_"}
        environment = others | self.environment | {"LG_USERNAME": user}
        command = [TOOLS / "labgrid-client", *words]
        return subprocess.check_output(command, env=environment, text=True, timeout=120)

    def holder(self, place="bench"):
        return self.client("-p", place, "show").partition("\n  acquired: ")[2].split()[0]

    def is_idle(self):
        return self.client("reservations") == "" and self.client("places", "--acquired") == ""

    def start_coordinator(self):
        self.coordinator, log = self._start("coordinator", "--listen", self.address)
        eventually(lambda: "listening on" in log.read_text())
        self.address = log.read_text().partition("listening on ")[2].split()[0]

    def start_exporter(self):
        lab = self

        class Switch(BaseHTTPRequestHandler):
            def do_PUT(self):
                state = "on" if self.rfile.read(1) == b"1" else "off"
                lab.on_switch(state)
                lab.switched.append(state)
                self.send_response(200)
                self.end_headers()

        class Port(socketserver.BaseRequestHandler):
            def handle(self):
                self.request.settimeout(0.1)
                with lab.console.open("rb") as console, suppress(ConnectionError):
                    console.seek(0, os.SEEK_END)
                    while True:
                        with suppress(TimeoutError):
                            self.request.sendall(console.read())
                            if not self.request.recv(4096):
                                return

        switch = self._serve(HTTPServer(("127.0.0.1", 0), Switch))
        port = self._serve(socketserver.ThreadingTCPServer(("127.0.0.1", 0), Port))
        url = f"http://127.0.0.1:{switch}/relay"
        resources = {
            "NetworkPowerPort": {"model": "rest", "host": url, "index": 1},
            "NetworkSerialPort": {"host": "127.0.0.1", "port": port},
        }
        (self.folder / "exports.yaml").write_text(yaml.safe_dump({"bench": resources}))
        names = "--name=exporter", "--hostname=127.0.0.1"
        self._start("exporter", *names, "--coordinator", self.address, "exports.yaml")
        eventually(lambda: len(self.client("resources").split()) == len(resources))

    def _serve(self, server):
        server.daemon_threads = True
        self.enter_context(server)
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        self.callback(server.shutdown)
        return server.server_address[1]

    def _start(self, name, *words):
        log = self.folder / f"{name}.log"
        with log.open("wb") as output:
            process = processes.start([TOOLS / f"labgrid-{name}", *words], output, cwd=self.folder)
        self.callback(processes.stop, process, 0.1)
        return process, log
