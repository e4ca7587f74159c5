"""Writing a working start into a user's folder, from the templates beside this module."""

from __future__ import annotations

from pathlib import Path

import jinja2

from futexlab.builder.buildroot_config import defconfig_of
from futexlab.catalogue import load_catalogue, own_variants
from futexlab.catalogue.boards import board_additions
from futexlab.catalogue.graft import graft
from futexlab.errors import FutexlabError
from futexlab.model.boards import Board
from futexlab.model.experiment import MADE_BY
from futexlab.model.sources import OURS
from futexlab.support.files import Files, read_files

_TEMPLATES = Path(__file__).with_name("templates")


def render(template: str, name: str, **values: object) -> dict[str, bytes]:
    """The files below ``templates/<template>/``, by their paths in the user's folder.

    Each is a Jinja template that sees ``name`` and ``values``. In its path ``NAME`` becomes
    ``name``, and ``.j2`` is dropped.
    """
    jinja = jinja2.Environment(undefined=jinja2.StrictUndefined, keep_trailing_newline=True)
    return {
        path.replace("NAME", name).removesuffix(".j2"): jinja.from_string(source.decode())
        .render(name=name, **values)
        .encode()
        for path, source in read_files(_TEMPLATES / template).items()
    }


def write_new(folder: Path, files: Files) -> list[Path]:
    """Write all of them, or none if any exists."""
    paths = {folder / name: data for name, data in files.items()}
    for path in paths:
        if path.exists() or path.is_symlink():
            raise FutexlabError(f"{path} exists already, and nothing was written")
    for path, data in paths.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    return list(paths)


def new_variant(name: str, folder: Path, *, kernel: bool = False) -> list[Path]:
    """A lock with numbers that are free in ``folder``, and on request with a kernel half."""
    own_variants.require_valid_name(name)
    if (folder / "variants" / name).exists():
        raise FutexlabError(f"{folder / 'variants' / name} exists already, and nothing was written")
    present = read_files(folder / "variants", "variants/", follow=True)
    families = own_variants.own_families(present)
    prefix = name.replace("-", "_")
    values: dict[str, object] = {
        "prefix": prefix,
        "constant": prefix.upper(),
        "number": own_variants.free_number(families),
    }
    if kernel:
        values["family"] = own_variants.free_kernel_family(families)
    files = render("variant/kernel" if kernel else "variant/stock", name, **values)
    files |= render("variant/common", name, **values)
    try:
        own_variants.own_families(present | files)
    except FutexlabError as error:
        raise FutexlabError(f"choose another name than {name!r}, because of {error}") from None
    return write_new(folder, files)


def new_experiment(name: str, folder: Path) -> list[Path]:
    """A program for the board, with its plan and its analysis."""
    own_variants.require_valid_name(name)
    files = render("experiment", name)
    if name in (*load_catalogue().experiments, *MADE_BY):
        raise FutexlabError(f"futexlab has an experiment {name} already")
    graft(files)
    return write_new(folder, files)


def new_board(name: str, folder: Path, like: Board) -> list[Path]:
    """A copy of ``like``. A real board also gets a config fragment and Buildroot's options."""
    own_variants.require_valid_name(name)
    fragments = [*like.fragments, *([] if like.qemu else [name])]
    files = render("board", name, board=like, fragments=fragments)
    if not like.qemu:
        options = OURS.file(defconfig_of(like.name)) or b""
        last = f"/kernel-configs/{like.fragments[-1]}.config".encode()
        own = f" $(BR2_EXTERNAL_FUTEXLAB_PATH)/../kernel-configs/{name}.config".encode()
        files[f"boards/{name}.defconfig"] = options.replace(last, last + own)
        files[f"boards/{name}.config"] = b"# Further kernel options, as lines like CONFIG_SMP=y\n"
    board_additions(files)
    graft(files)
    return write_new(folder, files)
