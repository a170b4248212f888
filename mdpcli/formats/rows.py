"""The one reader of tables: CSV as people save it, rows in YAML, and arrays in an .npz."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import numpy as np

from mdpcli.errors import Faults, InputError, in_file, listing, quoted, suggestion
from mdpcli.formats import files
from mdpcli.formats.nodes import as_entries, as_list
from mdpcli.formats.numbers import NumberReader
from mdpcli.formats.tree import Node, Text, collector_paused, parse_yaml, text_at
from mdpcli.model.arrays import Indices, Number, Numbers, numbers
from mdpcli.model.names import Names

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".npz")
SEPARATORS = ",;\t|"
_MOST_TITLE_LINES = 30
_COMMA_NUMBER = re.compile(r"[-+−]?\d*,\d+(?:[eE][-+]?\d+)?\s*%?")
_GROUPED = r"[-+−]?[1-9]\d{{0,2}}{}\d{{3}}"
_SHIELDED = tuple(f"'{start}" for start in "=+-@'")


@dataclass(frozen=True)
class Header:
    """The columns that a kind of table has, in lower case."""

    required: Collection[str]
    optional: Collection[str] = ()
    synonyms: Mapping[str, str] = field(default_factory=dict)  # accepted in place of a column
    allows_others: bool = False  # keep unknown columns, where they would be errors

    def spelling(self, title: str) -> str:
        lower = re.sub(r"[\s_-]+", "_", title.strip().lower())
        return self.synonyms.get(lower, lower)

    def knows(self, column: str) -> bool:
        return column in self.required or column in self.optional

    def check(self, titles: Sequence[str], at: object) -> list[str]:
        """The columns that `titles` name. An unknown one, if allowed, keeps its own spelling."""
        faults = Faults()
        spelt = [self.spelling(title) for title in titles]
        columns = [c if self.knows(c) else t.strip() for c, t in zip(spelt, titles, strict=True)]
        seen: set[str] = set()
        for column in filter(None, columns):
            if column in seen:
                faults.add(f"the column {quoted(column)} is repeated", at)
            elif not (self.knows(column) or self.allows_others):
                hint = suggestion(column, [*self.required, *self.optional], self.synonyms)
                faults.add(f"unknown column {quoted(column)}{hint}", at)
            seen.add(column)
        for column in self.required:
            if column not in seen:
                faults.add(f"the column {quoted(column)} is missing", at)
        faults.check()
        return columns


@dataclass(frozen=True)
class Rows:
    """Columns of trimmed text. An empty cell is ""."""

    columns: dict[str, Sequence[str]]
    lines: Sequence[int | None]
    separator: str | None = None  # None unless the rows come from CSV

    def __len__(self) -> int:
        return len(self.lines)

    def cell(self, column: str, row: int) -> Text:
        return text_at(self.columns[column][row], self.lines[row])

    def take(self, rows: Sequence[int]) -> "Rows":
        columns = {title: [cells[row] for row in rows] for title, cells in self.columns.items()}
        return Rows(dict(columns), [self.lines[row] for row in rows], self.separator)

    def indices(self, column: str, names: Names, kind: str, empty: int | None = None) -> Indices:
        """A column of names as their positions. An empty cell gives `empty`, if that is given."""
        cells = self.columns[column]
        position = {name: names.find(name) if name else empty for name in set(cells)}
        if None in position.values():
            faults = Faults()
            for row, name in enumerate(cells):
                if position[name] is None:
                    position[name] = 0
                    with faults:
                        names.require(self._filled(column, row), kind)
            faults.check()
        return np.fromiter(map(position.__getitem__, cells), np.int64, len(cells))

    def numbers(self, column: str, read: NumberReader, empty: Number | None = None) -> Numbers:
        """A column of numbers. An empty cell gives `empty`, if that is given."""
        cells = self.with_decimal_points(column)
        try:
            values = [read(cell) if cell or empty is None else empty for cell in cells]
        except InputError:
            faults = Faults()
            for row, cell in enumerate(cells):
                with faults:
                    if cell or empty is None:
                        read(text_at(cell or self._filled(column, row), self.lines[row]))
            faults.check()
            raise
        return numbers(values, read.exact)

    def with_decimal_points(self, column: str) -> Sequence[str]:
        """A column of numbers with its decimal commas made points, unless that is a guess."""
        cells = self.columns[column]
        if self.separator is None or "," not in "".join(cells):
            if self.separator == ";" and any(map(self._has_comma, self.columns.values())):
                self._refuse_grouping(cells, r"\.", "the file has decimal commas")
            return cells
        commas = list(filter(_COMMA_NUMBER.fullmatch, cells))
        if commas:
            self._refuse_grouping(cells, r"\.", "the column has decimal commas")
            unclear = all(re.fullmatch(_GROUPED.format(","), cell) for cell in commas)
            if (unclear and self.separator != ";") or any("." in cell for cell in cells):
                self._refuse_grouping(cells, ",", "its comma may be a decimal one")
        return [cell.replace(",", ".") if _COMMA_NUMBER.fullmatch(cell) else cell for cell in cells]

    @staticmethod
    def _has_comma(cells: Sequence[str]) -> bool:
        return "," in "".join(cells) and any(map(_COMMA_NUMBER.fullmatch, cells))

    def _refuse_grouping(self, cells: Sequence[str], mark: str, reason: str) -> None:
        grouped = re.compile(_GROUPED.format(mark))
        for cell, line in zip(cells, self.lines, strict=True):
            if grouped.fullmatch(cell):
                fix = "use one decimal mark throughout, and no separator of thousands"
                raise InputError(f"{quoted(cell)} is ambiguous, since {reason}; {fix}", line)

    def _filled(self, column: str, row: int) -> Text:
        if not self.columns[column][row]:
            raise InputError(f"the {column} is missing", self.lines[row])
        return self.cell(column, row)


def read_rows(path: str | Path, header: Header) -> Rows:
    """The table in a file, by its extension: YAML or JSON rows, an .npz, or else CSV."""
    suffix = Path(path).suffix.lower()
    with in_file(str(path)):
        if suffix == ".npz":
            from mdpcli.formats.npz import read_columns

            arrays = read_columns(path, header)
            columns = {name: list(map(str, array.tolist())) for name, array in arrays.items()}
            return Rows(dict(columns), [None] * len(next(iter(columns.values()))))
        text = files.read_text(path)
        if suffix in (".yaml", ".yml", ".json"):
            return rows_from_tree(parse_yaml(text), header)
        return parse_csv(text, header)


def rows_from_tree(node: Node, header: Header) -> Rows:
    """A list of mappings as a table. A key that a row leaves out is an empty cell."""
    listed = as_list(node, "the rows")
    columns: dict[str, list[str]] = {column: [""] * len(listed) for column in header.required}
    checked: dict[tuple[str, ...], list[list[str]]] = {}
    faults = Faults()
    for row, item in enumerate(listed):
        with faults:
            entries = as_entries(item, "a row")
            titles = tuple(entries)
            if titles not in checked:
                checked[titles] = [
                    columns.setdefault(column, [""] * len(listed))
                    for column in header.check(titles, item)
                ]
            for cells, (title, cell) in zip(checked[titles], entries.items(), strict=True):
                if not isinstance(cell, Text):
                    raise InputError(f"a row's {title} must be a single value", cell)
                cells[row] = cell
    faults.check()
    return Rows(dict(columns), [item.line for item in listed])


def records(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each record of CSV text that is not empty, with the line on which it starts."""
    stream = io.StringIO(text, newline="")
    reader = csv.reader(stream, delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for record in reader:
            if "".join(record).strip():
                yield line, record
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"not valid CSV: {error}; is a quote left open?", line) from None


def parse_csv(text: str, header: Header) -> Rows:
    """CSV with any common separator. Empty rows, and titles above the header, are passed over."""
    separator, header_line, titles = _find_header(text, header)
    columns = header.check(titles, header_line)
    width = len(columns)
    lines: list[int] = []
    table: list[list[str]] = []
    with collector_paused():
        for line, record in records(text, separator):
            if line > header_line and record != titles:
                if len(record) != width:
                    _fit(record, width, line, separator)
                lines.append(line)
                table.append(record)
        found: dict[str, Sequence[str]] = {}
        for position, column in enumerate(columns):
            cells = [record[position].strip() for record in table]
            if column:
                found[column] = _unshielded(cells) if "'" in text else cells
            elif any(cells) and not header.allows_others:
                line = next(line for line, cell in zip(lines, cells, strict=True) if cell)
                raise InputError(f"column {position + 1} holds a value but has no title", line)
    return Rows(found, lines, separator)


def _fit(record: list[str], width: int, line: int, separator: str) -> None:
    if any(cell.strip() for cell in record[width:]):
        hint = "; put quotes round a cell that holds a comma" if separator == "," else ""
        raise InputError(f"the row has {len(record)} cells, and the header {width}{hint}", line)
    record += [""] * (width - len(record))


def _unshielded(cells: list[str]) -> list[str]:
    """Drop the apostrophe that keeps a spreadsheet from running a cell as a formula."""
    return [cell[1:] if cell.startswith(_SHIELDED) else cell for cell in cells]


def _find_header(text: str, header: Header) -> tuple[str, int, list[str]]:
    """The separator, line and titles of the early record that names the most known columns."""
    best: tuple[str, int, list[str]] | None = None
    most = (False, 0, 0)
    for separator in SEPARATORS:
        for line, record in islice(records(text[:100_000], separator), _MOST_TITLE_LINES):
            known = {c for c in map(header.spelling, record) if header.knows(c)}
            complete = known >= set(header.required)
            score = (complete, len(known), len(record) if best and best[1] == line else 0)
            if known and score > most:
                best, most = (separator, line, record), (complete, len(known), len(record))
    if best is None:
        if "\0" in text:
            raise InputError("the file is not UTF-8 text; save it again with the UTF-8 encoding")
        wanted = listing([*header.required, *header.optional])
        raise InputError(f"no header row was found; it should name the columns: {wanted}", 1)
    return best
