"""Writing a working start into a user's folder, from the templates beside this module."""

from __future__ import annotations

from pathlib import Path

import jinja2

from futexlab.catalogue import own_variants
from futexlab.errors import FutexlabError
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
    present = read_files(folder / "variants", "variants/")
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
