"""A backup file: gzip of JSON Lines, which may be encrypted. It is the same for every database.

The first line names the format and the migrations. Each table has a line with its columns, then its rows.
"""

import json
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from humanlike_site.operations.atomic_files import atomic_write
from humanlike_site.operations.backups.encryption import MAGIC, CannotDecrypt, decrypted, encrypted
from memory.core.errors import Problem, Reason

FORMAT = 1
_GZIP = 16 + zlib.MAX_WBITS
_encode = json.JSONEncoder(separators=(",", ":")).encode


def write(path: Path, records: Iterable[Any], passphrase: str) -> None:
    packer = zlib.compressobj(3, wbits=_GZIP)

    def packed() -> Iterator[bytes]:
        for record in records:
            yield packer.compress(f"{_encode(record)}\n".encode())
        yield packer.flush()

    with atomic_write(path) as file:
        file.writelines(encrypted(packed(), passphrase) if passphrase else packed())


def is_encrypted(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(MAGIC)) == MAGIC


def looks_like_one(path: Path) -> bool:
    with suppress(Problem, TypeError):
        return is_encrypted(path) or "humanlike_backup" in next(read(path, ""), ())
    return False


def read(path: Path, passphrase: str) -> Iterator[Any]:
    """Damage may show only at the end, where gzip has its checksum."""
    with path.open("rb") as file:
        start = file.read(len(MAGIC))
        if start != MAGIC and not start.startswith(b"\x1f\x8b"):
            raise refusal("It is not a Humanlike backup.")
        pieces = (
            decrypted(file, passphrase)
            if start == MAGIC
            else chain([start], iter(partial(file.read, 2**16), b""))
        )
        try:
            yield from map(json.loads, _lines(pieces))
        except CannotDecrypt as error:
            raise refusal(str(error)) from None
        except (zlib.error, ValueError, RecursionError):
            raise refusal("It is damaged, or is not a Humanlike backup.") from None


def refusal(cause: str, reason: Reason = Reason.INVALID) -> Problem:
    return Problem(reason, f"{cause} Nothing was restored.")


def _lines(pieces: Iterable[bytes]) -> Iterator[bytes]:
    unpacker, started = zlib.decompressobj(_GZIP), list[bytes]()
    for piece in pieces:
        *lines, rest = unpacker.decompress(piece).split(b"\n")
        for line in lines:
            yield b"".join([*started, line])
            started = []
        started.append(rest)
    if not unpacker.eof or any(started) or unpacker.unused_data:
        raise refusal("It is damaged: it is cut short, or has something after its end.")
