"""A file or a DataFrame as rows of text: what every reader starts from."""

from __future__ import annotations

import csv
import io
import os
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from ..core.errors import EquateError, listing
from .options import OptionError
from .rows import tidy
from .uploads import Upload
from .writing import unguarded

MAX_FILE_BYTES = 500_000_000
MAX_WORKBOOK_BYTES = 10_000_000
# How many rows are searched for the separator and the header.
TOP = 50

_ZIP = b"PK\x03\x04"
_SEPARATORS = ",\t;|"
_DECIMAL_COMMA = re.compile(r"[-+]?\d*,\d+(e[-+]?\d+)?", re.IGNORECASE)
_NO_VALUE = {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", ".", "-", "–", "—"}
_HOW_TO_SAVE = (
    "it is neither UTF-8 text nor an .xlsx workbook. Save it as .xlsx or as 'CSV UTF-8' from a "
    "spreadsheet, or with the encoding UTF-8 from a text editor."
)


class Row(NamedTuple):
    line: int
    cells: list[str]


@dataclass(frozen=True)
class Table:
    """``text`` is the content of a text file. A workbook or a DataFrame has a ``grid`` instead."""

    text: str = ""
    grid: Sequence[list[str]] = ()

    @property
    def is_spaced(self) -> bool:
        return bool(self.text) and _separator(self.text) == " "

    def raw_rows(self) -> Iterator[Row]:
        """The rows that are not empty, before :meth:`clean`."""
        rows = _split(self.text) if self.text else enumerate(self.grid, start=1)
        return (Row(line, cells) for line, cells in rows if any(map(str.strip, cells)))

    def clean(self, cell: str) -> str:
        return unguarded(tidy(cell)) if self.text else tidy(cell)

    def rows(self, most: int | None = None) -> list[Row]:
        rows = islice(self.raw_rows(), most)
        return [Row(line, self._cleaned(cells)) for line, cells in rows]

    def _cleaned(self, cells: list[str]) -> list[str]:
        # Only blanks can need removing from such a row, and that is several times as quick.
        is_plain = (text := "".join(cells)).isascii() and "'" not in text
        return list(map(str.strip if is_plain else self.clean, cells))


def is_frame(source: Any) -> bool:
    return hasattr(source, "iloc") and hasattr(source, "columns")


def name_of(source: Any, otherwise: str = "the table") -> str:
    if isinstance(source, Upload):
        return source.name
    return (str(source) if isinstance(source, str | os.PathLike) else "") or otherwise


def open_table(source: Any, sheet: str | None = None) -> Table:
    """Open a file or a DataFrame. An index that may hold ids becomes the first column."""
    table = Table(grid=_frame(source)) if is_frame(source) else _file(source, sheet)
    if sheet is not None and (table.text or is_frame(source)):
        raise EquateError("sheet= would be ignored, as this is not a workbook.")
    return table


def _opened(source: Any) -> BinaryIO:
    if isinstance(source, Upload):
        return io.BytesIO(source.content)
    path = Path(os.path.expanduser(source))
    if (size := path.stat().st_size) > MAX_FILE_BYTES:
        raise OSError(f"it has {size:,} bytes, and the limit is {MAX_FILE_BYTES:,}")
    if not path.is_file():
        raise OSError("it is not a regular file")
    return path.open("rb")


def _file(source: Any, sheet: str | None) -> Table:
    if not isinstance(source, str | os.PathLike | Upload):
        raise EquateError(f"give a path or a DataFrame, not {type(source).__name__}.")
    try:
        with _opened(source) as file:
            if file.read(len(_ZIP)) == _ZIP:
                if file.seek(0, os.SEEK_END) > MAX_WORKBOOK_BYTES:
                    raise OSError(
                        f"a workbook may have {MAX_WORKBOOK_BYTES:,} bytes. Save it as CSV"
                    )
                return Table(grid=_sheet(file, sheet))
            file.seek(0)
            with io.TextIOWrapper(file, encoding="utf-8-sig") as lines:
                text = lines.read()
    except UnicodeError:
        raise EquateError(_HOW_TO_SAVE) from None
    except EquateError:
        raise
    except (OSError, ValueError) as error:
        raise EquateError(f"cannot read it: {getattr(error, 'strerror', '') or error}.") from None
    if "\0" in text:
        raise EquateError(_HOW_TO_SAVE)
    return Table(text)


def as_text(value: Any) -> str:
    """A cell of a workbook or a DataFrame. Nothing of a float is lost, and 7.0 is 7."""
    if isinstance(value, float):
        return repr(float(value)).removesuffix(".0")
    return "" if value is None else str(value)


def _frame(frame: Any) -> list[list[str]]:
    if frame.index.names != [None] or frame.index.dtype.kind not in "iu":
        names = [name or "" for name in frame.index.names]
        frame = frame.reset_index(names=names, allow_duplicates=True)
    cells = frame.to_numpy(dtype=object, copy=True)
    cells[frame.isna().to_numpy(dtype=bool)] = None
    return [[as_text(cell) for cell in row] for row in (frame.columns, *cells)]


def _sheet(file: BinaryIO, name: str | None) -> list[list[str]]:
    import openpyxl
    from openpyxl.cell.read_only import EMPTY_CELL

    def text(cell: Any) -> str:
        # An id that shows as 007 may be the number 7 in the format 000.
        padded = type(cell.value) is int and not cell.number_format.strip("0")
        return as_text(cell.value).zfill(len(cell.number_format) if padded else 0)

    def grid(sheet: Any) -> list[list[str]]:
        sheet.reset_dimensions()  # some programs state too small a range
        return [[text(cell) for cell in row] for row in sheet.rows]

    def uncalculated(sheet: Any) -> list[str]:
        """Formulas that were saved without a value, which would read as blanks."""
        cells = (cell for row in sheet.rows for cell in row if cell is not EMPTY_CELL)
        blank = {c.coordinate for c in cells if c.value is None and c.data_type == "n"}
        if not blank:
            return []
        written = openpyxl.load_workbook(file, read_only=True)[sheet.title]
        written.reset_dimensions()
        formulas = (c.coordinate for row in written.rows for c in row if c.data_type == "f")
        return [place for place in formulas if place in blank]

    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            shown = [sheet.title for sheet in book.worksheets if sheet.sheet_state == "visible"]
            sheets = [book[title] for title in shown if name in (None, title)]
            grids = [grid(sheet) for sheet in sheets]
            unknown = [f"{s.title}!{place}" for s in sheets for place in uncalculated(s)]
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise
        raise EquateError(f"it is not a readable .xlsx workbook ({error}).") from None
    if unknown:
        raise EquateError(
            f"the formulas in {listing(unknown)} were never calculated. Open it in a spreadsheet "
            "and save it again."
        )
    # A sheet of notes has no two rows of several cells.
    tables = [rows for rows in grids if sum(len(trimmed(row)) > 1 for row in rows) > 1] or grids
    if len(tables) != 1:
        raise OptionError(
            f"its sheets are {listing(shown)}.", "Name one of them with sheet=.", sheet=shown
        )
    return tables[0]


def _lines(text: str) -> Iterator[str]:
    return (line[0] for line in re.finditer(r".*\n|.+", text))


def _separator(text: str) -> str:
    top = [line[:10_000] for line in islice(filter(str.strip, _lines(text)), TOP)]

    def plain_cells(separator: str) -> int:
        """The wrong separator leaves the right one inside the cells."""
        rows = (next(csv.reader([line], delimiter=separator)) for line in top)
        cells = (cell.strip() for row in rows if len(row) > 1 for cell in row)
        return sum(set(cell).isdisjoint(_SEPARATORS) for cell in map(numeral, cells))

    separator = max(_SEPARATORS, key=plain_cells)
    # Ids and titles hold blanks too, so blanks count only where most lines have nothing else.
    is_rare = 2 * sum(separator in line for line in top) < len(top)
    is_spaced = is_rare and 2 * sum(" " in line.strip() for line in top) > len(top)
    return " " if is_spaced else separator


def _split(text: str) -> Iterator[tuple[int, list[str]]]:
    separator = _separator(text)
    lines = map(str.strip, _lines(text)) if separator == " " else _lines(text)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise EquateError(f"line {line}: check its quotation marks ({error}).") from None


def numeral(cell: str) -> str:
    """A cell that should hold a number, as ``float`` reads it; empty where it says 'no value'."""
    if cell.lower() in _NO_VALUE:
        return ""
    cell = cell.replace("−", "-")
    return cell.replace(",", ".") if _DECIMAL_COMMA.fullmatch(cell) else cell


def is_number(cell: str) -> bool:
    try:
        float(cell)
    except ValueError:
        return False
    return True


def lacks_corner(header: Row, body: Sequence[Row]) -> bool:
    """Whether the rows start with names that have no heading, as R's write.table leaves them."""
    is_longer = all(len(row.cells) == len(header.cells) + 1 for row in body)
    names = {row.cells[0] for row in body}
    return is_longer and len(names) == len(body) and any(row.cells[-1] for row in body)


def trimmed(cells: Sequence[str]) -> list[str]:
    """Without the empty cells at either end."""
    filled = [place for place, cell in enumerate(cells) if cell]
    return list(cells[filled[0] : filled[-1] + 1]) if filled else []


def split_at_header(rows: list[Row], known: Callable[[str], Any]) -> tuple[Row, list[Row]]:
    """The row with the most ``known`` names, and the rows below it. Titles may stand above it."""
    if not rows:
        raise EquateError("it is empty.")
    counts = [sum(bool(known(cell)) for cell in row.cells) for row in rows[:TOP]]
    at = counts.index(max(counts))
    return rows[at], rows[at + 1 :]


def require_unique(names: Iterable[str], header: Row) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise EquateError(
            f"line {header.line} must be a header that names each column once, "
            f"but it repeats {listing(repeated)}."
        )


def misfit(row: Row, header: Row) -> EquateError:
    return EquateError(
        f"line {row.line} has {len(row.cells)} cells, but the header on line {header.line} has "
        f"{len(header.cells)}. Look for a lost cell, or for a comma in an id or a number."
    )


def one_group(groups: Sequence[Sequence[str]], wanted: Any, kind: str = "groups") -> int:
    """The place of the ``wanted`` group. Each group is given by the names that it answers to."""
    if wanted is None and len(groups) == 1:
        return 0
    word = str(wanted).strip().lower()
    found = [place for place, names in enumerate(groups) if word in map(str.lower, names)]
    if wanted is None or len(found) != 1:
        names = [names[0] for names in groups]
        raise OptionError(
            f"its {kind} are {listing(names)}.", "Name one of them with group=.", group=names
        )
    return found[0]
