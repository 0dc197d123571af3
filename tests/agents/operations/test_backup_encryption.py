"""The age format, against pyrage as an independent implementation of it."""

import random
import tracemalloc
from zipfile import ZipFile

import pyrage
import pytest

from agents.operations.backup import age, encryption
from governance.errors import Invalid

PASSPHRASE = "zeven stille ßchepen"
SEALED = age.CHUNK + age.TAG


@pytest.fixture
def encrypted(tmp_path, monkeypatch):
    monkeypatch.setattr(age, "WORK", 2)

    def encrypted(content):
        path = tmp_path / "inkader.backup"
        with path.open("wb") as file, encryption.encrypting(file, PASSPHRASE) as target:
            target.write(content[:100])
            target.write(content[100:])
        return path

    return encrypted


def decrypted(path):
    with encryption.decrypting(path, PASSPHRASE) as content:
        return content.read()


@pytest.mark.parametrize("size", [0, 1, age.CHUNK - 1, age.CHUNK, age.CHUNK + 1, 3 * age.CHUNK])
def test_another_implementation_opens_what_is_written(encrypted, size):
    content = random.Random(size).randbytes(size)
    path = encrypted(content)

    assert pyrage.passphrase.decrypt(path.read_bytes(), PASSPHRASE) == content
    assert decrypted(path) == content


@pytest.mark.slow
def test_what_another_implementation_wrote_is_read_from_any_position(tmp_path):
    content, path = random.Random(0).randbytes(2 * age.CHUNK + 7), tmp_path / "theirs.age"
    path.write_bytes(pyrage.passphrase.encrypt(content, PASSPHRASE))

    with encryption.decrypting(path, PASSPHRASE) as reader:
        for position in (len(content) - 3, age.CHUNK - 5, 0, len(content) + 1):
            reader.seek(position)
            assert reader.read(age.CHUNK + 9) == content[position : position + age.CHUNK + 9]


def test_no_changed_byte_or_moved_or_missing_chunk_goes_unnoticed(encrypted):
    path = encrypted(bytes(3 * age.CHUNK))
    whole = path.read_bytes()
    start = len(whole) - 3 * SEALED
    head, (one, two, three) = (
        whole[:start],
        (whole[start + n * SEALED :][:SEALED] for n in range(3)),
    )
    places = [*range(len(age.MAGIC), start + 2), start + SEALED + 9, len(whole) - 1]
    flipped = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in places]
    cut = [whole[:length] for length in (30, start - 3, start, start + 2 * SEALED, -1)]

    for damaged in (*flipped, *cut, head + two + one + three, head + one + three, whole + b"\0"):
        path.write_bytes(damaged)
        with pytest.raises(Invalid, match="is damaged"):
            decrypted(path)


def test_a_key_that_would_take_all_memory_is_refused(encrypted):
    path = encrypted(b"")
    path.write_bytes(path.read_bytes().replace(b" 2\n", b" 40\n", 1))

    with pytest.raises(Invalid, match="work factor of 40"):
        decrypted(path)


def test_memory_does_not_grow_with_the_file(encrypted):
    path, megabyte = encrypted(b""), bytes(2**20)
    tracemalloc.start()
    try:
        with (
            path.open("wb") as file,
            encryption.encrypting(file, PASSPHRASE) as target,
            ZipFile(target, "w") as archive,
            archive.open("large", "w") as member,
        ):
            for _ in range(30):
                member.write(megabyte)
        with encryption.decrypting(path, PASSPHRASE) as content, ZipFile(content) as archive:
            assert archive.testzip() is None
        _now, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()

    assert path.stat().st_size > 30 * 2**20 > 5 * peak
