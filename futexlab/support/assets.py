"""Where the C sources, kernel configs and board descriptions are."""

from pathlib import Path


def root() -> Path:
    """The folder that holds drivers/, images/, kernel-configs/, playbooks/ and workloads/.

    A wheel carries them inside the package. In a checkout they lie beside it.
    """
    package = Path(__file__).resolve().parents[1]
    bundled = package / "_assets"
    return bundled if bundled.is_dir() else package.parent
