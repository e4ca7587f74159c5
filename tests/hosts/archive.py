"""Small signed archives in folders, and a machine whose apt knows only those."""

import gzip
import hashlib
import os
import platform
import shutil
import subprocess
from email.utils import formatdate

from futexlab.builder import mirrors, packaged_source, packages
from futexlab.support.files import write_if_changed

NATIVE = mirrors.own_architecture()
FOREIGN = "armhf" if NATIVE != "armhf" else "arm64"


def run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, **options).stdout


class Key:
    def __init__(self, home):
        self._home = home
        self._gpg("--passphrase=", "--quick-generate-key", "archive", "ed25519", "sign", "never")
        self.public = self._gpg("--export")

    def sign(self, text):
        return self._gpg("--clearsign", input=text.encode())

    def close(self):
        run("gpgconf", f"--homedir={self._home}", "--kill", "gpg-agent")

    def _gpg(self, *arguments, **options):
        return run("gpg", f"--homedir={self._home}", "--batch", *arguments, **options)


class Archive:
    def __init__(self, folder, key, origin="Debian"):
        self.folder, self.uri = folder, f"file:{folder}/"
        self._key, self._origin = key, origin

    def publish(self, suite, *offers, codename=None, component="main", arch=NATIVE, key=None):
        """An offer is ``NAME=VERSION``. The package's one file holds that text."""
        index = gzip.compress("\n".join(map(self._package, offers)).encode())
        release = [
            f"Origin: {self._origin}",
            f"Suite: {suite}",
            f"Codename: {codename or suite}",
            f"Date: {formatdate(0, usegmt=True)}",
            f"Architectures: {arch}",
            "Components: main universe",
            *(["NotAutomatic: yes"] if suite.endswith(("-backports", "experimental")) else []),
            "SHA256:",
        ]
        files = {}
        for name in ("main", "universe"):
            packed = index if name == component else gzip.compress(b"")
            files[f"{name}/binary-{arch}/Packages.gz"] = packed
            files[f"{name}/binary-{arch}/Packages"] = gzip.decompress(packed)
        release += [f" {hashlib.sha256(d).hexdigest()} {len(d)} {n}" for n, d in files.items()]
        files["InRelease"] = (key or self._key).sign("\n".join(release) + "\n")
        for folder in {suite, codename or suite}:
            for name, data in files.items():
                write_if_changed(self.folder / "dists" / folder / name, data)

    def _package(self, offer):
        name, version = offer.split("=")
        control = f"Package: {name}\nVersion: {version}\nArchitecture: all\nDescription: a test\n"
        tree, deb = self.folder / "trees" / offer, self.folder / f"{name}_{version}_all.deb"
        write_if_changed(tree / "DEBIAN/control", control.encode())
        (tree / "DEBIAN").chmod(0o755)
        write_if_changed(tree / f"usr/src/{name}.tar.xz", offer.encode())
        run("dpkg-deb", "-Znone", "--build", tree, deb)
        data = deb.read_bytes()
        checks = f"Size: {len(data)}\nSHA256: {hashlib.sha256(data).hexdigest()}\n"
        return f"{control}Filename: {deb.name}\n{checks}"


class Machine:
    """It has no package installed, and no source until ``use`` gives it some."""

    def __init__(self, folder, monkeypatch, key):
        self.folder, self._monkeypatch = folder, monkeypatch
        self.installed = {"dpkg": "1"}
        for name in ("etc/apt/apt.conf.d", "etc/apt/sources.list.d", "etc/apt/trusted.gpg.d"):
            (folder / name).mkdir(parents=True)
        for name in ("etc/apt/preferences.d", "var/lib/apt/lists/partial", "var/cache/apt", "bin"):
            (folder / name).mkdir(parents=True)
        for vendor in ("debian", "ubuntu"):
            write_if_changed(folder / f"keyrings/{vendor}-archive-keyring.gpg", key.public)
        settings = f'Dir "{folder}"; Dir::State::status "/dev/null"; APT::Sandbox::User "root";\n'
        (folder / "apt.conf").write_text(settings)
        monkeypatch.setenv("APT_CONFIG", str(folder / "apt.conf"))
        monkeypatch.setenv("PATH", str(folder / "bin"), prepend=os.pathsep)
        monkeypatch.setattr(mirrors, "KEYRINGS", folder / "keyrings")
        monkeypatch.setattr(packaged_source, "INSTALLED", folder / "usr/src")
        monkeypatch.setattr(packages, "installed_versions", self._versions)
        self.runs(ID="debian", VERSION_CODENAME="ours")

    def runs(self, **release):
        self._monkeypatch.setattr(platform, "freedesktop_os_release", lambda: release)

    def use(self, *sources, update=False):
        keyring = self.folder / "keyrings/debian-archive-keyring.gpg"
        lines = (f"deb [signed-by={keyring}] {source}\n" for source in sources)
        (self.folder / "etc/apt/sources.list").write_text("".join(lines))
        if update:
            run("apt-get", "update")

    def configure(self, text):
        (self.folder / "etc/apt/apt.conf.d/own").write_text(text)

    def script(self, name, body):
        write_if_changed(self.folder / "bin" / name, f"#!/bin/sh\n{body}\n".encode())

    def forbid_installing(self):
        """Returns the file that notes each attempt."""
        asked = self.folder / "asked"
        real = f'exec {shutil.which("apt-get")} "$@"'
        self.script("apt-get", f'case "$*" in *install*) echo "$*" >>{asked}; exit 9; esac; {real}')
        self._monkeypatch.setattr(os, "geteuid", lambda: 0)
        self._monkeypatch.delenv("FUTEXLAB_NO_INSTALL", raising=False)
        return asked

    def _versions(self, names):
        return {name: self.installed[name] for name in names if name in self.installed}
