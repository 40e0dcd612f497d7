"""The rows of a CSV or TSV file, under the header's names."""

import csv
import json
import re
from collections import Counter, deque
from collections.abc import Iterator, Mapping
from itertools import chain, islice
from statistics import median_high
from typing import IO, Any, NamedTuple

from memstream.core import limits
from memstream.core.errors import InvalidInput
from memstream.readers import names
from memstream.readers.entries import Notice, Problem
from memstream.readers.json_values import JsonItem
from memstream.readers.unknown import UNKNOWN_FORMAT, WAYS_TO_READ

_SEPARATORS = ",;\t|"
_HEADER_WITHIN_LINES = 50
_COLUMNS_NAMED = 12


class _Line(NamedTuple):
    number: int  # from 0
    separator: str
    cells: list[str]


def read_table(
    text: IO[str], name: str, columns: Mapping[str, str], *, as_records: bool
) -> Iterator[JsonItem | Problem]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_RECORD_BYTES))
    head = list(islice(text, _HEADER_WITHIN_LINES))
    above, separator, header = _header(head, columns, as_records)
    renamed = names.renamed({column: column for column in header}, columns)
    known = {renamed[key] for keys in names.match(renamed).values() for key in keys}
    if not as_records and (unknown := [repr(column) for column in header if column and column not in known]):
        yield Notice(f"{name}:{above + 1}", f"note: these columns are not read: {', '.join(unknown)}")
    for number, cells in _rows(chain(head[above + 1 :], text), separator, above + 2):
        where = f"{name}:{number}"
        if cells is None:
            yield Problem(where, 'has a quote that is not closed: inside a quoted cell, write a quote as ""')
        elif any(cells) and cells != header:
            try:
                record = _record(header, cells)
                yield JsonItem(where, record if as_records else _with_json_cells(record))
            except InvalidInput as error:
                yield Problem(where, str(error))


def _header(lines: list[str], columns: Mapping[str, str], as_records: bool) -> _Line:
    """The line and separator that name the most fields, a text column among them."""
    candidates = [
        _Line(index, separator, [cell[: limits.MAX_NAME_CHARS] for cell in cells])
        for index, line in enumerate(lines)
        for separator in _SEPARATORS
        for _, cells in _rows(iter([line]), separator, 0)
        if cells and any(cells)
    ]

    def fields(line: _Line) -> dict[str, list[str]]:
        return names.match(names.renamed(dict.fromkeys(line.cells), columns))

    if not candidates:
        raise InvalidInput(f"{UNKNOWN_FORMAT}: it is neither JSON nor a table")
    with_text = [] if as_records else [line for line in candidates if "text" in fields(line)]
    best = max(with_text, key=lambda line: len(fields(line))) if with_text else _first_full_line(candidates)
    listed = ", ".join(f"{cell!r:.30}" for cell in best.cells[:_COLUMNS_NAMED] if cell)
    if missing := [name for field, name in columns.items() if field not in fields(best)]:
        raise InvalidInput(f"has no column {missing[0]!r}: its columns are {listed}")
    if not (with_text or as_records):
        raise InvalidInput(
            f"{UNKNOWN_FORMAT}: it has no header with a column called text, content or message, "
            f"and line {best.number + 1} has {listed}; {WAYS_TO_READ}"
        )
    for keys in [best.cells] if as_records else names.match(best.cells).values():
        if twice := [key for key, count in Counter(keys).items() if key and count > 1]:
            raise InvalidInput(f"line {best.number + 1} has the column {twice[0]!r} twice: rename one")
    return best


def _first_full_line(lines: list[_Line]) -> _Line:
    """Where no name tells the header. The right separator gives most lines the same number of cells."""
    widths = Counter((line.separator, len(line.cells)) for line in lines if len(line.cells) > 1)
    separator, _ = max(widths, key=lambda shape: (widths[shape], shape[1]), default=(_SEPARATORS[0], 1))
    rows = [line for line in lines if line.separator == separator] or lines
    filled = [sum(map(bool, line.cells)) for line in rows]
    # A title above the header fills fewer cells than the rows do.
    fullest = median_high([count for count in filled if count > 1] or filled)
    return next(line for line, count in zip(rows, filled, strict=True) if count >= fullest)


def _rows(lines: Iterator[str], separator: str, number: int) -> Iterator[tuple[int, list[str] | None]]:
    """None for a row with broken quotes. Reading resumes on its second line, so it swallows no others."""
    again: deque[str] = deque()
    taken: list[str] = []

    def feed() -> Iterator[str]:
        while line := again.popleft() if again else next(lines, ""):
            taken.append(line)
            yield line

    while True:
        taken.clear()
        cells: list[str] | None
        try:
            cells = next(csv.reader(feed(), delimiter=separator, skipinitialspace=True, strict=True))
        except StopIteration:
            return
        except csv.Error:
            again.extendleft(reversed(taken[1:]))
            del taken[1:]
            # Plain TSV has no quoting: there a quote is an ordinary character.
            cells = taken[0].split("\t") if separator == "\t" else None
        yield number, cells and [cell.strip() for cell in cells]
        number += len(taken)


def _record(header: list[str], cells: list[str]) -> dict[str, Any]:
    width = max(index for index, column in enumerate(header, 1) if column)
    if len(cells) > len(header) and any(cells[width:]):
        raise InvalidInput(
            f"has {len(cells)} cells under {len(header)} columns: quote text that holds the separator"
        )
    return {column: cell for column, cell in zip(header, cells, strict=False) if cell}


def _with_json_cells(record: dict[str, Any]) -> dict[str, Any]:
    for column in names.match(record).get("tags", ()):
        record[column] = [
            tag.strip(" \"'") for tag in re.split("[,;]", record[column].strip("[]")) if tag.strip()
        ]
    for column in names.match(record).get("metadata", ()):
        try:
            record[column] = json.loads(record[column])
        except (ValueError, RecursionError):
            raise InvalidInput(f"{column}: is not a JSON object") from None
    return record
