"""librtfutex as its users get it: installed, and found through pkg-config."""

import os
import re
import shlex
import subprocess

import pytest

from futexlab.support import assets
from tests.catalogue import CATALOGUE

PROGRAM = """
#include <rtfutex.h>
#include <stdio.h>

int main(void)
{
    struct rtf_mutex_attr attr = { RTF_PRIO_INHERIT, 0, 0, 0 };
    rtf_mutex_t mutex;

    if (rtf_mutex_init(&mutex, &attr) || rtf_mutex_open(&mutex) ||
        rtf_mutex_lock_as(RTF_PRIO_INHERIT, &mutex) || rtf_mutex_trylock(&mutex) != EBUSY ||
        rtf_mutex_unlock(&mutex) || rtf_mutex_destroy(&mutex))
        return 1;
    for (int number = 0; number < 128; number++) {
        enum rtf_variant variant = (enum rtf_variant)number;

        if (rtf_variant_name(variant))
            printf("%s %d\\n", rtf_variant_name(variant), rtf_variant_traits(variant) & RTF_STOCK);
    }
    return 0;
}
"""


def output(*command, **env):
    done = subprocess.run(command, env=os.environ | env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    root = tmp_path_factory.mktemp("library")
    workloads = assets.root() / "workloads"
    output("make", "-C", workloads, "install", f"O={root / 'build'}", f"PREFIX={root}")
    return root


def flags(prefix):
    found = str(prefix / "lib" / "pkgconfig")
    return shlex.split(
        output("pkg-config", "--cflags", "--libs", "librtfutex", PKG_CONFIG_PATH=found)
    )


@pytest.mark.parametrize(("compiler", "source"), [("gcc", "app.c"), ("g++", "app.cpp")])
def test_a_program_links_and_sees_the_same_variants_as_python(prefix, tmp_path, compiler, source):
    (tmp_path / source).write_text(PROGRAM)
    program = tmp_path / "app"
    output(
        compiler, "-Wall", "-Wextra", "-Werror", tmp_path / source, "-o", program, *flags(prefix)
    )

    listed = output(program, LD_LIBRARY_PATH=str(prefix / "lib")).splitlines()
    assert listed == [
        f"{variant.name} {variant.stock:d}" for variant in CATALOGUE.variants.values()
    ]


def test_the_manuals_example_compiles(prefix, tmp_path):
    manual = (assets.root() / "docs" / "library.md").read_text()
    (tmp_path / "example.c").write_text(re.search(r"```c\n(.*?)```", manual, re.DOTALL)[1])
    library = tmp_path / "example.so"
    output(
        "gcc", "-Werror", "-shared", "-fPIC", tmp_path / "example.c", "-o", library, *flags(prefix)
    )
    assert "rtf_mutex_open" in output("nm", "-D", "--undefined-only", library)
