"""What can be measured: the package's own, and what a user's folder adds."""

from __future__ import annotations

import hashlib
from dataclasses import replace
from pathlib import Path

from futexlab.catalogue.boards import board_additions, boards_in
from futexlab.catalogue.graft import graft
from futexlab.catalogue.modules import experiments_in, readers_in
from futexlab.catalogue.own_variants import declared_variants
from futexlab.errors import FutexlabError
from futexlab.model.catalogue import Catalogue, Extension
from futexlab.model.sources import Sources
from futexlab.model.variant_tables import library_tables
from futexlab.model.variants import Variant
from futexlab.support.files import Files, read_files

_PARTS = ("variants", "experiments", "boards", "readers")


def load_catalogue(folder: Path | None = None) -> Catalogue:
    """Ours, and that of the user's ``folder``, whose Python files this runs."""
    folder = folder and folder.expanduser()
    files = _read(folder) if folder else {}
    try:
        own_variants = [replace(variant, own=True) for variant in declared_variants(files)]
        variants = {variant.name: variant for variant in [*_library_variants(), *own_variants]}
        sources = Sources(graft(files) | board_additions(files))
        boards = boards_in(sources)
        experiments, own_experiments = experiments_in(folder, variants)
        readers = readers_in(folder)
    except FutexlabError as error:
        if not folder:
            raise
        raise FutexlabError(f"in {folder}: {error}") from error
    extension = None
    if folder:
        names = tuple(variant.name for variant in own_variants)
        extension = Extension(folder.resolve().name, _digest(files), names, own_experiments)
    return Catalogue(variants, experiments, boards, readers, sources, extension)


def _library_variants() -> list[Variant]:
    numbered = {
        entry.number: Variant(entry.name, family, entry.traits)
        for family, table in library_tables().items()
        for entry in table.entries
    }
    return [numbered[number] for number in sorted(numbered)]


def _read(folder: Path) -> dict[str, bytes]:
    """Only our parts of it, so that results and notes may lie beside them."""
    if not folder.is_dir():
        raise FutexlabError(f"{folder} is not a folder. `futexlab new` starts one")
    files: dict[str, bytes] = {}
    for part in _PARTS:
        files |= read_files(folder / part, f"{part}/", follow=True)
    if not files:
        parts = ", ".join(f"{part}/" for part in _PARTS)
        raise FutexlabError(f"{folder} has no files in any of {parts}. `futexlab new` writes some")
    return files


def _digest(files: Files) -> str:
    """Of what ``sha256sum`` prints for the files, in the order of their paths."""
    lines = (f"{hashlib.sha256(files[name]).hexdigest()}  {name}\n" for name in sorted(files))
    return hashlib.sha256("".join(lines).encode(errors="surrogateescape")).hexdigest()
