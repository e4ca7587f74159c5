import numpy as np
import pyarrow as pa
import pytest

from futexlab.errors import FutexlabError
from futexlab.results.bundle import Bundle, frame, write_bundle
from futexlab.results.records import Check, Count, Fact, FinishedJob, Rows, Samples


def job(variant, count=50):
    values = np.random.default_rng(1).integers(0, 2**32, count, dtype=np.uint32)
    records = [
        Samples("contended", "lock", "ns", values, apart="turn", divisor=2),
        Count("contended", "lost", 3),
        Rows("contended", "schedule", ("time", "thread"), np.array([[1, -2], [3, 4]])),
        Fact("policy", 'FIFO "50"\n'),
        Check("exclusion", variant, "passed"),
    ]
    return FinishedJob("demo", variant, 0, records=records)


@pytest.fixture(params=["compressed", "plain"])
def stored(request, tmp_path):
    path = tmp_path / "bundle"
    write_bundle(path, [job("a"), job("b")])
    if request.param == "plain":
        path.write_bytes(pa.CompressedInputStream(pa.OSFile(str(path)), "zstd").read())
    return path


def test_records_come_back_as_written(stored):
    bundle = Bundle(stored)
    first, second = bundle
    assert (bundle.damage, first.variant, second.variant) == (None, "a", "b")
    assert repr(first) == repr(job("a"))


def test_every_truncation_is_noticed_and_keeps_the_finished_jobs(stored):
    whole = stored.read_bytes()
    survivors = []
    for size in range(len(whole)):
        stored.unlink()  # ext4 would wait for the disk each time that it is overwritten.
        stored.write_bytes(whole[:size])
        bundle = Bundle(stored)
        survivors.append(len(list(bundle)))
        assert "truncated" in bundle.damage
    assert survivors == sorted(survivors)
    assert set(survivors) == {0, 1, 2}


def test_no_flipped_bit_changes_a_result_unnoticed(stored):
    whole = stored.read_bytes()
    intact = [repr(found) for found in Bundle(stored)]
    for index in range(0, len(whole), 5):
        stored.write_bytes(whole[:index] + bytes([whole[index] ^ 4]) + whole[index + 1 :])
        bundle = Bundle(stored)
        read = [repr(found) for found in bundle]
        assert read == (intact[: len(read)] if bundle.damage else intact)


def test_a_missing_file_is_damage(tmp_path):
    bundle = Bundle(tmp_path / "gone")
    assert not list(bundle)
    assert "gone cannot be read" in bundle.damage


def test_unknown_kinds_are_passed_over_and_newer_formats_refused(tmp_path):
    path = tmp_path / "bundle"
    path.write_bytes(frame({"kind": "novel"}, b"xyz") + frame({"kind": "end"}))
    bundle = Bundle(path)
    assert (list(bundle), bundle.damage) == ([], None)
    path.write_bytes(frame({"kind": "begin", "format": 2}))
    with pytest.raises(FutexlabError, match="newer futexlab"):
        list(bundle)


def test_near_constant_samples_take_under_a_byte_each(tmp_path):
    values = np.random.default_rng(1).choice([21, 21, 21, 24, 900], 200_000).astype(np.uint32)
    records = [Samples("uncontended", "lock", "instructions", values)]
    write_bundle(tmp_path / "bundle", [FinishedJob("demo", "a", 0, records=records)])
    assert (tmp_path / "bundle").stat().st_size < len(values)
