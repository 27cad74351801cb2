"""A stream under a passphrase: scrypt, then AES-256-GCM in frames.

A frame's nonce is its number and whether it is the last, so none can be moved, dropped or added.
"""

import os
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import count
from typing import IO

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

MAGIC = b"humanlike-encrypted-1\n"
_SALT, _TAG, _FRAME = 16, 16, 2**16


class CannotDecrypt(Exception):
    pass


def encrypted(pieces: Iterable[bytes], passphrase: str) -> Iterator[bytes]:
    yield MAGIC + (salt := os.urandom(_SALT))
    cipher, numbers, held = _cipher(passphrase, salt), count(), bytearray()
    for piece in pieces:
        held += piece
        while len(held) >= _FRAME:
            yield cipher.encrypt(_nonce(next(numbers), last=False), bytes(held[:_FRAME]), None)
            del held[:_FRAME]
    yield cipher.encrypt(_nonce(next(numbers), last=True), bytes(held), None)


def decrypted(file: IO[bytes], passphrase: str) -> Iterator[bytes]:
    """`file` has been read as far as the end of MAGIC."""
    cipher = _cipher(passphrase, file.read(_SALT))
    for number in count():
        is_last = len(frame := file.read(_FRAME + _TAG)) < _FRAME + _TAG
        try:
            yield cipher.decrypt(_nonce(number, is_last), frame, None)
        except InvalidTag:
            raise CannotDecrypt(
                "It is damaged." if number else "The passphrase is wrong, or it is damaged."
            ) from None
        if is_last:
            return


def _cipher(passphrase: str, salt: bytes) -> AESGCM:
    secret = unicodedata.normalize("NFC", passphrase).encode(errors="surrogateescape")
    return AESGCM(Scrypt(salt, 32, n=2**17, r=8, p=1).derive(secret))


def _nonce(number: int, last: bool) -> bytes:
    return number.to_bytes(11) + bytes([last])
