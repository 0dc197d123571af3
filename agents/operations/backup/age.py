"""Files in the age format with a passphrase, a chunk at a time: https://c2sp.org/age.

The ciphers are `cryptography`'s, and only the framing is here. pyrage holds such a file in memory
and derives its key with about 1 GB, and the `age` program wants the passphrase from a terminal.
"""

import hmac
import io
import os
import re
from base64 import b64decode, b64encode
from typing import IO, Any

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

MAGIC = b"age-encryption.org/v1\n"
# Those of the `age` program. Deriving a key takes 2 ** work kB, which at 18 is 256 MB.
WORK, MOST_WORK = 18, 22
CHUNK, TAG, NONCE = 64 * 1024, 16, 16  # bytes
HEADER = re.compile(
    rb"(?P<signed>%b-> scrypt (?P<salt>[A-Za-z0-9+/]{22}) (?P<work>[1-9]\d?)\n"
    rb"(?P<key>[A-Za-z0-9+/]{43})\n---) (?P<mac>[A-Za-z0-9+/]{43})\n" % re.escape(MAGIC)
)


class Unreadable(ValueError):
    """Its text completes a sentence that starts with the file's name."""


class Writer:
    """Encrypts what is written to it. The file is whole only after `finish`."""

    def __init__(self, file: IO[bytes], passphrase: str) -> None:
        key, salt, nonce = os.urandom(16), os.urandom(16), os.urandom(NONCE)
        wrapped = _wrapper(passphrase, salt, WORK).encrypt(bytes(12), key, None)
        signed = b"%b-> scrypt %b %d\n%b\n---" % (MAGIC, _encode(salt), WORK, _encode(wrapped))
        file.write(b"%b %b\n%b" % (signed, _mac(key, signed), nonce))
        self.file, self.cipher = file, ChaCha20Poly1305(_derive(key, nonce, b"payload"))
        self.pending, self.number = bytearray(), 0

    def write(self, data: bytes, /) -> int:
        self.pending += data
        while len(self.pending) > CHUNK:  # a full chunk may yet be the last
            self._write_chunk(last=False)
        return len(data)

    def flush(self) -> None:
        """ZipFile calls this, but only the last chunk may be short."""

    def finish(self) -> None:
        self._write_chunk(last=True)

    def _write_chunk(self, *, last: bool) -> None:
        self.file.write(self.cipher.encrypt(_nonce(self.number, last), self.pending[:CHUNK], None))
        del self.pending[:CHUNK]
        self.number += 1


class Reader(io.RawIOBase):
    """Decrypts from any position, as a ZIP needs. It gives out only what it has authenticated."""

    def __init__(self, file: IO[bytes], passphrase: str) -> None:
        if not (header := HEADER.match(file.read(256))):
            raise Unreadable("is damaged, or was not encrypted with a passphrase")
        key = _unwrap(header, passphrase)
        file.seek(header.end())
        self.file, self.cipher = file, ChaCha20Poly1305(_derive(key, file.read(NONCE), b"payload"))
        self.start = header.end() + NONCE
        stored = file.seek(0, os.SEEK_END) - self.start
        self.last = max(0, stored - 1) // (CHUNK + TAG)
        self.size, self.position = self.last * CHUNK + len(self._chunk(self.last)), 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        position = offset + (0, self.position, self.size)[whence]
        if position < 0:
            raise OSError("Cannot seek before the start")
        self.position = position
        return position

    def readinto(self, buffer: Any, /) -> int:
        if self.position >= self.size:
            return 0
        number, skipped = divmod(self.position, CHUNK)
        data = self._chunk(number)[skipped : skipped + len(buffer)]
        buffer[: len(data)] = data
        self.position += len(data)
        return len(data)

    def _chunk(self, number: int) -> bytes:
        self.file.seek(self.start + number * (CHUNK + TAG))
        sealed = self.file.read(CHUNK + TAG)
        try:
            return self.cipher.decrypt(_nonce(number, number == self.last), sealed, None)
        except InvalidTag:
            raise Unreadable("is damaged") from None


def _unwrap(header: re.Match[bytes], passphrase: str) -> bytes:
    if (work := int(header["work"])) > MOST_WORK:
        raise Unreadable(f"is damaged, or its work factor of {work} is over {MOST_WORK}")
    try:
        wrapper = _wrapper(passphrase, b64decode(header["salt"] + b"=="), work)
        key = wrapper.decrypt(bytes(12), b64decode(header["key"] + b"="), None)
    except MemoryError:
        raise Unreadable(f"needs {2**work // 1024} MB of free memory to open") from None
    except InvalidTag:
        raise Unreadable("is damaged, or the passphrase is wrong") from None
    if not hmac.compare_digest(_mac(key, header["signed"]), header["mac"]):
        raise Unreadable("is damaged")
    return key


def _wrapper(passphrase: str, salt: bytes, work: int) -> ChaCha20Poly1305:
    scrypt = Scrypt(b"age-encryption.org/v1/scrypt" + salt, length=32, n=2**work, r=8, p=1)
    return ChaCha20Poly1305(scrypt.derive(passphrase.encode()))


def _derive(key: bytes, salt: bytes, purpose: bytes) -> bytes:
    return HKDF(SHA256(), 32, salt, purpose).derive(key)


def _mac(key: bytes, header: bytes) -> bytes:
    return _encode(hmac.digest(_derive(key, b"", b"header"), header, "sha256"))


def _nonce(number: int, last: bool) -> bytes:
    return number.to_bytes(11, "big") + bytes([last])


def _encode(data: bytes) -> bytes:
    return b64encode(data).rstrip(b"=")
