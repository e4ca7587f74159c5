import tempfile

import pytest

from futexlab.builder.cache import Cache
from tests.hosts.archive import Archive, Key, Machine


def _key():
    # The path of the agent's socket must be short.
    with tempfile.TemporaryDirectory() as home:
        key = Key(home)
        yield key
        key.close()


key = pytest.fixture(_key, scope="module", name="key")
strangers_key = pytest.fixture(_key, scope="module", name="strangers_key")


@pytest.fixture
def machine(tmp_path, monkeypatch, key):
    return Machine(tmp_path / "machine", monkeypatch, key)


@pytest.fixture
def debian(tmp_path, machine, key):
    """The machine's mirror. It runs the suite `oldstable`, whose code name is `ours`."""
    archive = Archive(tmp_path / "debian", key)
    archive.publish("oldstable", "linux-source-6.1=6.1.9-1", codename="ours")
    machine.use(f"{archive.uri} ours main")
    return archive


@pytest.fixture
def cache(tmp_path):
    return Cache(tmp_path / "a cache")
