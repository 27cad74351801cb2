"""The rows of a CSV or XLSX file, as they stand."""

import csv
import io
import re
import warnings
from collections.abc import Iterator
from itertools import islice
from typing import Any
from zipfile import ZipFile

from django.utils.translation import gettext_noop as _

from humanlike_site.transfer.formats.archives import check_size
from humanlike_site.transfer.formats.skipped import Skipped
from memory.core import limits
from memory.core.errors import Problem, Reason

Sheet = Iterator[list[Any]]
DELIMITERS = ",;\t|，；"
# No decoded text holds this character.
_END = "\x01"
_MERGE = re.compile(rb'mergeCell ref="([A-Z]{1,2})(\d+):[A-Z]+(\d+)"')
_MOST_COLUMNS = 200
csv.field_size_limit(limits.FILE_BYTES)


def csv_rows(text: str, delimiter: str) -> Sheet:
    """Raises a Problem at the end if a quote was never closed, and so has swallowed the rows after it."""
    last, number = None, 0
    for row in csv.reader(io.StringIO(f"{text}\n{_END}"), delimiter=delimiter, skipinitialspace=True):
        if last is not None:
            yield last
        last, number = row, number + 1
    if last != [_END]:
        raise Problem.at(f"row {number}", "A quotation mark is opened and never closed.")


def workbook_sheets(archive: ZipFile, raw: bytes, skipped: Skipped) -> dict[str, list[list[Any]]]:
    import openpyxl  # Slow to import, and seldom needed.

    check_size(sum(member.file_size for member in archive.infolist()))
    try:
        with warnings.catch_warnings(action="ignore"):  # They are about styles.
            book = openpyxl.load_workbook(io.BytesIO(raw), read_only=True, data_only=True, keep_links=False)
            for sheet in book.worksheets:
                if sheet.sheet_state != "visible":
                    skipped.add(_("Hidden sheets"), sheet.title)
            return {s.title: _unmerged(_cells(s), s) for s in book.worksheets if s.sheet_state == "visible"}
    except Problem:
        raise
    except Exception as error:  # It has no error type of its own for a damaged file.
        raise Problem.at("file", f"The workbook is damaged: {type(error).__name__}: {error}"[:300]) from None


def _cells(sheet: Any) -> list[list[Any]]:
    sheet.reset_dimensions()  # Some programs state a wrong size.
    rows = [list(row[:_MOST_COLUMNS]) for row in islice(sheet.iter_rows(values_only=True), 2**20 + 1)]
    if len(rows) > 2**20:
        raise Problem.at("file", "A sheet has more rows than a workbook can.", Reason.TOO_LARGE)
    return rows


def _unmerged(rows: list[list[Any]], sheet: Any) -> list[list[Any]]:
    """A cell that is merged down over several rows, such as a user, holds for each of them."""
    from openpyxl.utils import column_index_from_string

    with sheet._get_source() as source:  # A read-only sheet does not tell of them.
        merges = _MERGE.findall(source.read())
    budget = len(rows) * _MOST_COLUMNS
    for letters, first, last in merges:
        column, (top, *below) = (
            column_index_from_string(letters.decode()) - 1,
            rows[int(first) - 1 : int(last)] or [[]],
        )
        if (budget := budget - len(below)) < 0:
            raise Problem.at("file", "The workbook is damaged: its merged cells overlap.")
        for row in below if column < len(top) else ():
            row += [None] * (column + 1 - len(row))
            row[column] = top[column]
    return rows
