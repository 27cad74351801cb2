"""Memories from a table or from JSON, held to the same rules as the API's."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice
from typing import Any

from django.utils.translation import gettext_noop as _
from rest_framework.exceptions import ValidationError

from humanlike_site.files import columns
from humanlike_site.files.columns import EXACT, FIELDS, MemoryRow, column_named, is_blank
from humanlike_site.files.json_text import storable
from humanlike_site.files.sheets import DELIMITERS, csv_rows
from humanlike_site.files.skipped import Skipped
from humanlike_site.files.times import order_shown_by, time_of
from memory import limits
from memory.api.fields import Time
from memory.api.problems import as_problem
from memory.api.views import validated
from memory.errors import Problem, Reason
from memory.language.decoding import tidy
from memory.memories import triggers
from memory.memories.models import Memory

Record = tuple[str, dict[str, Any]]
NO_HEADER = "No header names a 'content' column in the first 30 rows. Add a row such as: content,userId,date"
_HEADER_WITHIN = 30
# Where a record keeps the cells of its other columns, by their titles.
_UNKNOWN = ""
_LIKE_AN_ID = re.compile(r"\+?\d{5,}|@?[^\W\d][\w.@:-]{0,63}|[A-Z]\w+ [A-Z]\w+")
_TIMES = [name for name, field in FIELDS.items() if isinstance(field, Time)]
# What the API's lists add, and the service works out for itself.
_DERIVED = {"evidence", "updatedAt", "lastAccessedAt", "accessCount"}


@dataclass(frozen=True)
class Row:
    where: str
    # By the model's field names. A time may still lack its zone.
    values: dict[str, Any]
    # A column that is not known, and may be naming the user. None if the row states its kind.
    suspect: str | None = None


def row_of(where: str, given: Mapping[str, Any], times: Mapping[str, datetime] | None = None) -> Row:
    try:
        values = validated(MemoryRow, given)
        triggers.check(values.get("triggers", {}))
    except (ValidationError, Problem) as error:
        field, message = (as_problem(error) or error).details[0]  # type: ignore[union-attr]
        shown = f" It has '{given[field]}'." if 0 < len(str(given.get(field, ""))) <= 40 else ""
        raise Problem.at(f"{where}, {field}", message + shown) from None
    person, scene = values.get("person"), values.get("scene")
    kind = Memory.Kind.INTERACTION if person else Memory.Kind.SCENE if scene else Memory.Kind.SELF
    if values.setdefault("kind", kind) != kind or ("group" in values and not person):
        message = (
            "An interaction memory needs a userId, a scene memory only an eraId, and a self memory neither."
        )
        raise Problem.at(f"{where}, memoryType", message)
    return Row(where, values | {str(FIELDS[name].source): moment for name, moment in (times or {}).items()})


def rows_of(records: Iterable[Record], date_order: str | None) -> list[Row]:
    records = list(islice(records, limits.IMPORT_ROWS + 1))
    if len(records) > limits.IMPORT_ROWS:
        raise Problem.at(
            "file", f"It has more than {limits.IMPORT_ROWS:,} memories. Split it.", Reason.TOO_LARGE
        )
    order = date_order or order_shown_by(cells.get(name) for _where, cells in records for name in _TIMES)
    return [_row(where, cells, order) for where, cells in records]


def _row(where: str, cells: dict[str, Any], order: str | None) -> Row:
    cells = {name: cell for name, cell in cells.items() if not is_blank(name, cell)}
    if "content" not in cells:
        raise Problem.at(f"{where}, content", "Is empty, but the row is not. Fill it in, or remove the row.")
    times, given = {}, {}
    for name, cell in cells.items():
        try:
            if name in _TIMES:
                times[name] = time_of(cell, order)
            elif name != _UNKNOWN:
                given[name] = columns.value_of(name, cell)
        except ValueError as error:
            raise Problem.at(f"{where}, {name}", str(error)) from None
    if "createdAt" in times:
        times.setdefault("interactionTime", times["createdAt"])
    others = cells.get(_UNKNOWN, {}) | (given["metadata"] if isinstance(given.get("metadata"), dict) else {})
    return replace(
        row_of(where, given, times), suspect=None if "memoryType" in given else _possible_user(others)
    )


def _possible_user(cells: Mapping[str, Any]) -> str:
    """A column that is not known, and that holds a name, an id or a speaker rather than a remark or a row number."""
    for title, cell in cells.items():
        text = "" if cell is None or isinstance(cell, dict | list | bool) else str(cell).strip()
        if text and (columns.LIKE_A_USER.search(title) or _LIKE_AN_ID.fullmatch(text)):
            return str(storable(title))[:60] or "(no header)"
    return ""


def header_in(rows: Iterable[list[Any]]) -> tuple[int, int]:
    """How many known columns the likeliest header has, and its row number. (0, 0) if there is none."""
    best = (0, 0)
    with suppress(Problem):
        for number, row in enumerate(islice(rows, _HEADER_WITHIN), 1):
            names = {column_named(cell) for cell in row} - {None}
            # Of two rows with one known column, the first may be a title, such as "Memories".
            is_title = (
                best[0] == 1
                and number <= best[1] + 3
                and any(str(c).strip().lower() == "content" for c in row)
            )
            if "content" in names and (len(names) > best[0] or is_title):
                best = (len(names), number)
    return best


def delimiter_of(text: str) -> tuple[int, str]:
    """How many known columns the best delimiter finds, and that delimiter."""
    scores = ((header_in(csv_rows(text[:200_000], delimiter))[0], delimiter) for delimiter in DELIMITERS)
    return max(scores, key=lambda score: score[0])


def table_records(rows: list[list[Any]], prefix: str, skipped: Skipped) -> Iterator[Record]:
    header_at = header_in(rows)[1]
    header = [str(cell or "").strip() for cell in rows[header_at - 1]]
    names = _columns(header, skipped)
    for number, row in enumerate(rows, 1):
        where = f"{prefix}row {number}"
        cells = [tidy(cell).strip() if isinstance(cell, str) else cell for cell in row]
        if all(cell in (None, "") for cell in cells) or number == header_at or cells == header:
            continue
        if number < header_at:
            skipped.add(_("Rows above the header"), where)
        elif any(cell not in (None, "") for cell in cells[len(header) :]):
            raise Problem.at(
                where, "Has more cells than the header. Put quotation marks around a text with commas."
            )
        else:
            plain = [columns.from_text(cell) if isinstance(cell, str) else cell for cell in cells]
            yield where, _record(zip(header, names, plain, strict=False))


def json_records(values: list[tuple[str, Any]], skipped: Skipped) -> Iterator[Record]:
    objects = [(where, {"content": value} if isinstance(value, str) else value) for where, value in values]
    if wrong := next((where for where, value in objects if not isinstance(value, dict)), None):
        raise Problem.at(wrong, 'A memory is an object such as {"content": "…"}.')
    header = list(dict.fromkeys(key for _where, value in objects for key in value if key not in _DERIVED))
    names = dict(zip(header, _columns(header, skipped, may_repeat=True), strict=True))
    for where, value in objects:
        keys = [key for key in value if names.get(key) and value[key] is not None]
        _columns(keys, Skipped())
        yield (
            where,
            _record(
                (key, names[key], value[key]) for key in value if key in names and value[key] is not None
            ),
        )


def _record(cells: Iterable[tuple[str, str | None, Any]]) -> dict[str, Any]:
    """From each cell's title, the column that this means, and its value."""
    record: dict[str, Any] = {_UNKNOWN: {}}
    for title, name, cell in cells:
        if name:
            record[name] = cell
        elif cell not in (None, ""):
            record[_UNKNOWN][title] = cell
    return _exactly(record)


def _columns(header: list[str], skipped: Skipped, may_repeat: bool = False) -> list[str | None]:
    names = [column_named(title) for title in header]
    for place, (title, name) in enumerate(zip(header, names, strict=True)):
        if name and name in names[:place] and not may_repeat:
            raise Problem.at(
                "header", f"'{header[names.index(name)]}' and '{title}' both mean {name}. Remove one."
            )
        if title and not name:
            skipped.add(_("Columns that are not known"), storable(title))
    return names


def _exactly(cells: dict[str, Any]) -> dict[str, Any]:
    """The exact content stands only while the cell beside it has not been edited."""
    with suppress(ValueError, TypeError, RecursionError):
        if isinstance(exact := json.loads(cells.pop(EXACT, "")), str) and tidy(exact).strip() == cells.get(
            "content"
        ):
            cells["content"] = exact
    return cells
