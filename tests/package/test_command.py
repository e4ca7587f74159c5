"""`futexlab kernel-package` on a toy Linux. librtfutex's packages are the real ones."""

import os
import shlex
import subprocess

import pytest
from click.testing import CliRunner

from futexlab.builder import packages, ports
from futexlab.builder.tree import KernelTree
from futexlab.cli.main import main
from futexlab.model.platforms import native_architecture
from futexlab.support import assets

MAKEFILE = """VERSION = 6
PATCHLEVEL = 12
RELEASE = 6.12.0$$(sed -n 's/CONFIG_LOCALVERSION="\\(.*\\)"/\\1/p' $(O)/.config)
olddefconfig:
	sed -i /CONFIG_OBSOLETE/d $(O)/.config
bindeb-pkg:
	! grep CONFIG_BROKEN $(O)/.config
	mkdir -p $(O)/include/config && echo $(RELEASE) > $(O)/include/config/kernel.release
	for name in image-$(RELEASE) headers-$(RELEASE) libc-dev; do \\
		cp $(O)/.config linux-$${name}_$(KDEB_PKGVERSION)_$$(dpkg --print-architecture).deb; done
"""
CONFIG = "CONFIG_SMP=y\nCONFIG_SCHED_CORE=y\nCONFIG_OBSOLETE=m\nCONFIG_MINE=y\n"
PROGRAM = """#include <rtfutex.h>
#include <rtfutex_np.h>
int main(void)
{
	const struct rtf_mutex_attr attr = { .variant = rtf_variant_by_name("prio-inherit") };
	static rtf_mutex_t lock;

	return rtf_mutex_init(&lock, &attr) ?: rtf_mutex_open(&lock) ?: rtf_mutex_lock(&lock) ?: 42;
}
"""
FOLDER = "my packages/6.12.0-futexlab"


def kernel_package(folder, config=CONFIG, makefile=MAKEFILE):
    (folder / "linux").mkdir(exist_ok=True)
    (folder / "linux" / "Makefile").write_text(makefile)
    (folder / "linux" / "Kconfig").touch()
    (folder / "config").write_text(config)
    options = {"kernel-src": "linux", "kernel-config": "config", "output": "my packages"}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(KernelTree, "lay_over", lambda *arguments: {})
        patch.setattr(ports, "patches_for", lambda *arguments, hooks: {})
        patch.setattr(packages, "_run", lambda command: pytest.fail(f"it ran {command}"))
        arguments = [f"--{name}={folder / value}" for name, value in options.items()]
        environment = {"FUTEXLAB_CACHE": str(folder / "cache"), "FUTEXLAB_NO_INSTALL": None}
        return CliRunner(env=environment).invoke(main, ["kernel-package", *arguments])


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    result = kernel_package(folder)
    assert result.exit_code == 0, result.output
    return folder, result.output


def unpacked(built, name, root):
    (package,) = (built[0] / FOLDER).glob(f"{name}_*.deb")
    subprocess.run(["dpkg-deb", "--raw-extract", package, root], check=True)
    return root


def test_the_printed_commands_name_four_packages_and_not_the_c_librarys_headers(built):
    folder, output = built
    (install,) = (line for line in output.splitlines() if "apt install" in line)
    words = subprocess.check_output(["sh", "-c", f"printf '%s\\n' {install}"], text=True)
    names = [os.path.relpath(word, folder / FOLDER) for word in words.splitlines()[3:]]
    expected = "librtfutex linux-headers-6.12.0-futexlab linux-image-6.12.0-futexlab rtfutex-access"
    assert [name.partition("_")[0] for name in names] == expected.split()
    assert f"sudo apt purge {expected}\n" in output
    assert list((folder / "my packages").iterdir()) == [folder / FOLDER]
    assert not list(folder.glob("cache/linux/*/*.deb"))


def test_it_says_what_it_changed_and_keeps_the_rest(built):
    folder, output = built
    assert "scheduler hooks.\n  CONFIG_SCHED_CORE: y -> n\n" in output
    assert "CONFIG_SMP" not in output
    assert "CONFIG_OBSOLETE: m -> n" in (folder / FOLDER / "config-changes.txt").read_text()
    (image,) = (folder / FOLDER).glob("linux-image-*")
    assert {"CONFIG_MINE=y", "CONFIG_RTFUTEX_RESTRICTED=y"} < set(image.read_text().splitlines())
    assert (folder / "config").read_text() == CONFIG


def test_a_failed_build_leaves_the_earlier_packages(built):
    folder, _ = built
    before = sorted((folder / "my packages").rglob("*"))
    result = kernel_package(folder, CONFIG + "CONFIG_BROKEN=y\n")
    (folder / "config").write_text(CONFIG)
    assert result.exit_code == 1
    assert "building the kernel for package failed" in result.output
    assert sorted((folder / "my packages").rglob("*")) == before


def test_a_missing_tool_is_named_and_not_installed(tmp_path, monkeypatch):
    absent = {"debhelper", "lzop"}
    monkeypatch.setattr(packages, "installed_versions", lambda names: set(names) - absent)
    result = kernel_package(tmp_path, CONFIG + "CONFIG_KERNEL_LZO=y\n")
    assert result.exit_code == 1
    assert result.output.endswith("apt-get install --no-install-recommends debhelper lzop\n")


def test_make_does_not_install_python_either():
    probe = "show: ; @echo $$FUTEXLAB_NO_INSTALL\nvenv: show"
    command = ["make", "-s", "FUTEXLAB_CONTAINER=1", "FUTEXLAB=true", f"--eval={probe}"]
    clean = {"PATH": os.environ["PATH"]}
    for goal, said in (("kernel-package", b"1\n"), ("list", b"\n")):
        assert subprocess.check_output([*command, goal], cwd=assets.root(), env=clean) == said


def test_a_program_builds_and_runs_with_the_packaged_library(built, tmp_path):
    root = unpacked(built, "librtfutex", tmp_path / "root")
    assert f"Architecture: {native_architecture().debian}" in (root / "DEBIAN/control").read_text()
    environment = os.environ | {
        "PKG_CONFIG_SYSROOT_DIR": str(root),
        "PKG_CONFIG_LIBDIR": str(root / "usr/lib/pkgconfig"),
        "LD_LIBRARY_PATH": str(root / "usr/lib"),
    }
    query = ["pkg-config", "--cflags", "--libs", "librtfutex"]
    flags = shlex.split(subprocess.check_output(query, env=environment, text=True))
    (tmp_path / "a.c").write_text(PROGRAM)
    subprocess.run(["gcc", "a.c", *flags], cwd=tmp_path, check=True)
    assert subprocess.run(tmp_path / "a.out", env=environment).returncode == 42

    preload = {"LD_PRELOAD": "librtfutex-preload.so", "RTFUTEX_VARIANT": "no-such"}
    refused = subprocess.run("true", env=environment | preload, capture_output=True, text=True)
    assert refused.returncode and "no-such" in refused.stderr


def test_the_devices_get_groups_and_nobody_is_put_into_them(built, tmp_path):
    root = unpacked(built, "rtfutex-access", tmp_path / "root")
    (rules,) = root.glob("**/udev/rules.d/*.rules")
    assert 'KERNEL=="rtfutex", GROUP="rtfutex", MODE="0660"' in rules.read_text()
    assert (root / "DEBIAN/conffiles").read_text() == "/etc/security/limits.d/rtfutex.conf\n"
    assert "adduser" not in (root / "DEBIAN/postinst").read_text()


def test_another_series_is_refused_before_anything_is_written(tmp_path):
    result = kernel_package(tmp_path, makefile=MAKEFILE.replace("= 12", "= 18"))
    assert "is Linux 6.18, but kernel packages are built from Linux 6.12 only" in result.output
    assert result.exit_code == 1 and not (tmp_path / "my packages").exists()
