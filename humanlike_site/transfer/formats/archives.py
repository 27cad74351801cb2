"""ZIP files, with a cap on what they unpack to."""

import io
import lzma
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from memory.core import limits
from memory.core.errors import Problem, Reason

_MOST_MEMBERS = 10_000
_DAMAGE = (BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError, ValueError, OverflowError)


@contextmanager
def opened(raw: bytes) -> Iterator[ZipFile]:
    try:
        with ZipFile(io.BytesIO(raw)) as archive:
            members = archive.infolist()
            if len(members) > _MOST_MEMBERS:
                raise Problem.at("file", f"The archive holds over {_MOST_MEMBERS:,} files.", Reason.TOO_LARGE)
            # Python cannot bound the output of the other methods.
            if any(member.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for member in members):
                raise Problem.at("file", "The archive is compressed with another method than Deflate.")
            yield archive
    except _DAMAGE as error:
        raise Problem.at("file", f"The archive is damaged or encrypted: {error}") from None


def check_size(size: int, limit: int = limits.UNPACKED_BYTES) -> None:
    if size > limit:
        raise Problem.at("file", f"It unpacks to more than {limit // 2**20} MB.", Reason.TOO_LARGE)


def member(archive: ZipFile, name: str, limit: int) -> bytes:
    check_size(archive.getinfo(name).file_size, limit)
    with archive.open(name) as content:
        # In one piece, `read` would inflate everything before it looked at the stated size.
        return b"".join(iter(lambda: content.read(2**20), b""))
