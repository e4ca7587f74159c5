import pytest

from tests.junit.reader import GREEN


@pytest.fixture
def file(tmp_path, monkeypatch):
    """What an earlier, successful command has left."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "junit.xml").write_text(GREEN)
    return tmp_path / "junit.xml"
