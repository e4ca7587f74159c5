import base64
import io

import pytest

from futexlab.builder.ssh_keys import read_public_keys
from futexlab.support.text import decode, decode_blocks
from tests import tool_output as tool

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
BODIES = [tool.status([[1, 2]]), tool.histogram([[1, 2]], 40), "a,m,1,5,us\n" * 3]


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("words", ["", "µs", "é", "Größe – “x” €", "\x1b[0m\x1b[3A", "a\0\0"])
def test_every_encoding_gives_the_same_text(encoding, words):
    for body in BODIES:
        for text in (f"{words}\n{body}", body + words, f"{body} {words}"):
            data = text.encode(encoding)
            assert decode(data) == text
            assert "".join(decode_blocks([data])) == text


@pytest.mark.parametrize("encoding", ENCODINGS[:-1])
def test_other_scripts(encoding):
    text = f"Задержка 測定\n{BODIES[0]}"
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_the_first_block_need_not_show_the_encoding(encoding):
    text = f"{BODIES[1]}für µs\n"
    assert "".join(decode_blocks(io.BytesIO(text.encode(encoding)))) == text


def test_a_public_key_that_windows_saved(tmp_path):
    blob = b"\0\0\0\x0bssh-ed25519\0\0\0\x20" + bytes(range(32))
    line = f"ssh-ed25519 {base64.b64encode(blob).decode()} me@pc"
    (tmp_path / "key.pub").write_bytes(f"{line}\r\n".encode("utf-16"))
    assert read_public_keys(tmp_path / "key.pub") == f"{line}\n".encode()


def test_line_noise_costs_only_its_own_characters():
    assert decode(b"\x81\xff\0" + BODIES[0].encode()).endswith(BODIES[0])


def test_zeros_from_a_power_cut_are_not_taken_for_utf_16():
    for threads in range(1, 30):
        text = tool.status([[1, 2]] * threads)
        for zeros in ("\0" * 300, "\0" * 4001):
            for damaged in (text + zeros, f"{text}{zeros}\n{text}"):
                assert decode(damaged.encode()) == damaged


def test_a_file_that_began_as_ascii_does_not_turn_into_utf_16():
    blocks = [BODIES[0], "\x1b[A" + "a line of an even length.\0\r\n" * 99, BODIES[1]]
    assert "".join(decode_blocks(block.encode() for block in blocks)) == "".join(blocks)
