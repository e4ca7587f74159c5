"""A user's folder: what the scaffold writes, where its files go, and what is refused."""

import subprocess

import pytest
from click.testing import CliRunner

from futexlab.catalogue.graft import graft
from futexlab.catalogue.own_variants import declared_variants, own_families
from futexlab.catalogue.scaffold import new_variant
from futexlab.cli.main import main
from futexlab.errors import FutexlabError
from futexlab.support import assets
from futexlab.support.files import read_files, write_if_changed

MINE, OTHER = "variants/mine/mine.h", "variants/my-other/my-other.h"
OTHER_ABI = "variants/my-other/kernel/abi.h"


@pytest.fixture
def files(tmp_path):
    new_variant("mine", tmp_path, kernel=True)
    new_variant("my-other", tmp_path, kernel=True)
    return read_files(tmp_path)


def new(folder, *words):
    return CliRunner().invoke(main, ["new", "variant", *words, "--in", str(folder)])


def refusal(files):
    with pytest.raises(FutexlabError) as caught:
        graft(files)
    return str(caught.value)


def test_the_scaffold_picks_free_numbers(tmp_path):
    for words in (["a", "--kernel"], ["b"], ["c", "--kernel"]):
        assert new(tmp_path / "lab", *words).exit_code == 0
    files = read_files(tmp_path / "lab")
    numbers = [(f.table.entries[0].number, f.kernel_family) for f in own_families(files)]
    assert numbers == [(64, 0), (65, None), (66, 1)]
    declared = [(variant.name, variant.stock) for variant in declared_variants(files)]
    assert declared == [("a", False), ("b", True), ("c", False)]


def test_a_ninth_kernel_half_is_refused(tmp_path):
    for number in range(8):
        new_variant(f"lock{number}", tmp_path, kernel=True)
    assert "room for 8 kernel halves" in new(tmp_path, "more", "--kernel").output


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("mine", "exists already"),
        ("../up", "cannot be a name"),
        ("Mine", "cannot be a name"),
        ("fulock", "the name 'fulock' is taken"),
        ("musl", "the name 'musl' is taken"),
        ("spin", "rtf_spin_lock is taken"),
        ("shared", "RTF_SHARED is taken"),
    ],
)
def test_the_scaffold_refuses_and_writes_nothing(tmp_path, files, name, words):
    result = new(tmp_path, name)
    assert result.exit_code == 1
    assert words in result.output
    assert read_files(tmp_path) == files


def test_each_file_goes_to_its_place_and_replaces_nothing(files):
    others = "experiments/one.c experiments/two/main.c experiments/two/two.h boards/fast.config"
    ignored = "README.md experiments/one.py boards/fast.toml variants/mine/notes.txt"
    added = graft(files | dict.fromkeys([*others.split(), *ignored.split()], b""))

    assert {name for name in added if "my-other" not in name} == {
        "drivers/rtfutex/variants/Makefile",
        "drivers/rtfutex/variants/mine/kernel/abi.h",
        "drivers/rtfutex/variants/mine/kernel/family.c",
        "kernel-configs/fast.config",
        "workloads/experiments/one.c",
        "workloads/experiments/two/main.c",
        "workloads/experiments/two/two.h",
        "workloads/librtfutex/include/rtfutex/own.h",
        "workloads/variants/mine/checks/chain.c",
        "workloads/variants/mine/kernel/abi.h",
        "workloads/variants/mine/lock.c",
        "workloads/variants/mine/mine.h",
    }
    assert not [name for name in added if (assets.root() / name).exists()]
    assert graft({"README.md": b""}) == {}


def test_one_table_may_have_several_variants_and_comments():
    table = b"""
        /* #define RTF_OLD_VARIANTS(X) X(1, OLD, old, "old", RTF_GONE) */
        #define RTF_PAIR_VARIANTS(X) \\\r
            X(71, SECOND, pair, "second", 0) /* slow */ \\
            X( 70, FIRST, pair, "first", RTF_STOCK|RTF_NESTS )
    """
    found = declared_variants({"variants/pair/pair.h": table})
    assert [(variant.name, variant.family, variant.traits) for variant in found] == [
        ("first", "pair", {"stock", "nests"}),
        ("second", "pair", set()),
    ]


@pytest.mark.parametrize(
    ("path", "old", "new", "words"),
    [
        (OTHER, '"my-other"', '"mine"', f"the name 'mine' is taken by {MINE}"),
        (OTHER, '"my-other"', '"pcp"', "the name 'pcp' is taken by futexlab itself"),
        (OTHER, '"my-other"', '"my other"', "'my other' cannot be a name"),
        (OTHER, "X(65", "X(64", f"the number 64 is taken by {MINE}. 65 is free"),
        (OTHER, "X(65", "X(23", "are 64 to 127"),
        (OTHER, "X(65", "X(128", "are 64 to 127"),
        (OTHER, "X(65", "X(NEXT", "is not of the form"),
        (OTHER, " my_other,", " mine,", f"rtf_mine_lock is taken by {MINE}"),
        (OTHER, "RTF_BOUNDED", "RTF_BOUND", "trait 'RTF_BOUND'."),
        (OTHER, "RTF_BOUNDED", "RTF_SHARED", "unknown trait 'RTF_SHARED'"),
        (OTHER, "RTF_BOUNDED", "RTF_LIBC_MUTEX", "for the C library's mutexes only"),
        (OTHER, "RTF_BOUNDED", "RTF_ONE_CPU", "needs RTF_PINNED"),
        (OTHER, "RTF_BOUNDED", "RTF_STOCK | RTF_IN_KERNEL", "cannot have both"),
        (OTHER, "_VARIANTS(X)", "_TABLE(X)", "needs exactly one table"),
        (OTHER_ABI, "FAMILY(1)", "FAMILY(0)", "by variants/mine/kernel/abi.h. 1 is free"),
        (OTHER_ABI, "FAMILY(1)", "FAMILY(8)", "must give the kernel half one number"),
    ],
)
def test_a_bad_declaration_is_refused_with_its_file(files, path, old, new, words):
    message = refusal(files | {path: files[path].replace(old.encode(), new.encode())})
    assert message.startswith(f"{path}: ")
    assert words in message


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("variants/third/lock.c", "variants/third/third.h: is missing"),
        ("variants/Third/Third.h", "variants/Third: 'Third' cannot be a name"),
        ("variants/loose.c", "variants/loose.c: would not be built"),
        ("variants/mine/src/more.c", "variants/mine/src/more.c: would not be built"),
        ("variants/mine/a copy.c", "variants/mine/a copy.c: make needs a name"),
        ("experiments/inversion.c", "experiments/inversion.c: futexlab has a program"),
        ("experiments/check/main.c", "experiments/check/main.c: futexlab has a program"),
        ("experiments/common.h", "experiments/common.h: is part of no program"),
        ("boards/base.config", "boards/base.config: futexlab has a kernel config fragment"),
    ],
)
def test_a_misplaced_file_is_refused(files, path, message):
    assert refusal(files | {path: b""}).startswith(message)


def test_a_compilers_error_names_the_users_file_and_line(files, tmp_path):
    sources = read_files(assets.root() / "workloads", "workloads/")
    uapi = "drivers/rtfutex/include/uapi/"
    sources |= read_files(assets.root() / uapi, uapi)
    lock = "variants/mine/lock.c"
    for name, data in (sources | graft(files | {lock: b"\n\nnonsense;\n"})).items():
        write_if_changed(tmp_path / "root" / name, data)

    def make(name):
        command = ["make", "-C", tmp_path / "root/workloads", "O=out", f"out/pic/{name}"]
        return subprocess.run(command, capture_output=True, text=True)

    assert make("variants/my-other/lock.o").returncode == 0
    assert make("variants/mine/lock.o").stderr.startswith(f"{lock}:3:")
