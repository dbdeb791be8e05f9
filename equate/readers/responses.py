"""Read a table of responses, as text."""

from __future__ import annotations

from array import array
from collections import defaultdict
from collections.abc import Iterable
from itertools import count
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..core.arrays import Array
from ..core.errors import MAX_ITEMS, EquateError, blaming
from .rows import tidy
from .tables import (
    TOP,
    Row,
    Table,
    as_text,
    is_frame,
    is_number,
    lacks_corner,
    misfit,
    name_of,
    open_table,
    require_unique,
)

if TYPE_CHECKING:
    import pandas as pd

# Beside the items, a file may describe its examinees.
_MAX_COLUMNS = MAX_ITEMS + 100


def read_responses(source: Any, *, sheet: str | None = None) -> pd.DataFrame:
    """Read a table with a header of item ids and a row for each examinee.

    Parameters
    ----------
    source
        A DataFrame, or the path of a CSV, TSV or Excel file.
    sheet
        The sheet to read, where a workbook has several.

    Returns
    -------
    DataFrame
        Categorical columns of stripped text, in which only blank cells are missing.
        :func:`calibrate` turns them into scores or options. A first column that has no
        heading, as R and pandas write row names, is called ``id``. A file with blanks between
        its cells may have no header, as for flexMIRT. Its columns are then v1, v2, ...
    """
    import pandas as pd

    columns = {name: _categorical(*column) for name, column in _named(source, sheet).items()}
    return pd.DataFrame(columns, index=source.index if is_frame(source) else None)


def stack_responses(sources: Iterable[Any], sheet: str | None) -> tuple[pd.DataFrame, list[int]]:
    """The tables one below another, with blanks for the items that one lacks, and their sizes."""
    import pandas as pd

    tables = [_named(source, sheet) for source in sources]
    sizes = [len(next(iter(table.values())).codes) for table in tables]

    def stacked(name: str) -> pd.Categorical[Any]:
        parts, texts = [], [""]
        for table, size in zip(tables, sizes, strict=True):
            codes, own = table.get(name) or (np.full(size, -1), [])
            parts.append(np.where(codes < 0, 0, codes.astype(np.intc) + len(texts)))
            texts += own
        return _categorical(np.concatenate(parts), texts)

    names = dict.fromkeys(name for table in tables for name in table)
    return pd.DataFrame({name: stacked(name) for name in names}), sizes


class _Column(NamedTuple):
    codes: Array
    """These point into ``texts``, which may repeat. -1 and empty text are missing."""
    texts: list[str]


def _named(source: Any, sheet: str | None) -> dict[str, _Column]:
    with blaming(name_of(source, "the responses")):
        if is_frame(source) and sheet is None:
            header = Row(1, [tidy(as_text(name)) for name in source.columns])
            _check_width(header)
            columns = [_Column(*_distinct(column)) for _, column in source.items()]
        else:
            header, columns = _columns(open_table(source, sheet))
        named: list[tuple[str, _Column]] = []
        for place, (name, column) in enumerate(zip(header.cells, columns, strict=True), start=1):
            if not name and any(column.texts) and (named or "id" in header.cells):
                raise EquateError(f"column {place} holds values, but has no heading.")
            if name or any(column.texts):
                named.append((name or "id", column))
        require_unique((name for name, _ in named), header)
        if not named or not len(columns[0].codes):
            raise EquateError("it needs a header of item ids, and then a row for each examinee.")
        return dict(named)


def _check_width(header: Row) -> None:
    if len(header.cells) > _MAX_COLUMNS:
        raise EquateError(
            f"it has {len(header.cells):,} columns, and the limit is {MAX_ITEMS:,} items."
        )


def _distinct(column: pd.Series) -> tuple[Array, list[str]]:
    try:
        codes, values = column.factorize()
    except TypeError:
        raise EquateError(f"the column {column.name} must hold numbers or text.") from None
    return codes.astype(np.intc), [tidy(as_text(value)) for value in values.tolist()]


def _categorical(codes: Array, texts: list[str]) -> pd.Categorical[Any]:
    import pandas as pd

    categories = sorted(set(texts) - {""})
    place = {text: code for code, text in enumerate(categories)}
    recode = np.array([place.get(text, -1) for text in (*texts, "")])
    return pd.Categorical.from_codes(recode[codes], pd.Index(categories, dtype=str))


def _holds_responses(cells: list[str]) -> bool:
    """Whether a first row is no header. Its first cell may be an id, and items may be numbered."""
    rest = cells[1:]
    if not all(is_number(cell) or len(cell) == 1 or cell == "NA" for cell in rest):
        return False
    return len(set(cells)) < len(cells) or "0" in rest or (cells[0] == "0" and len(cells) < 10)


def _columns(table: Table) -> tuple[Row, list[_Column]]:
    import pandas as pd

    top = table.rows(TOP)
    if not top:
        raise EquateError("it is empty.")
    # A title fills few cells, and the header fills nearly all.
    filled = [sum(map(bool, row.cells)) for row in top]
    header = next(row for row, n in zip(top, filled, strict=True) if 2 * n > max(filled))
    body = [row for row in top if row.line > header.line]
    if table.is_spaced and _holds_responses(header.cells):
        header = Row(header.line - 1, [f"v{n + 1}" for n in range(len(header.cells))])
    elif table.text and len(body) > 1 and lacks_corner(header, body):
        header = Row(header.line, ["", *header.cells])
    _check_width(header)
    width = len(header.cells)
    named = max(place for place, name in enumerate(header.cells, start=1) if name)

    # Each distinct text is kept once, and a cell is its number.
    numbers: dict[str, int] = defaultdict(count().__next__)
    codes = array("i")
    for row in table.raw_rows():
        if row.line <= header.line:
            continue
        cells = row.cells
        if len(cells) != width:
            # In a text file, a short row may have lost any of its cells, not just the last.
            if any(map(str.strip, cells[width:])) or (table.text and len(cells) < named):
                raise misfit(row, header)
            cells = (cells + [""] * width)[:width]
        codes.fromlist(list(map(numbers.__getitem__, cells)))
    texts = [table.clean(text) for text in numbers]
    columns = map(pd.factorize, np.frombuffer(codes, dtype=np.intc).reshape(-1, width).T)
    return header, [
        _Column(local.astype(np.min_scalar_type(-len(used))), [texts[n] for n in used])
        for local, used in columns
    ]
