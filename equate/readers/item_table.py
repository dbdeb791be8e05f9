"""Find the header of a table of items, and read the rows below it."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from ..core.errors import MAX_ITEMS, EquateError, listing
from ..core.models import Span
from . import mirt
from .contents import Cells, Contents
from .headings import (
    IGNORED,
    holds_numbers,
    is_error,
    is_known,
    is_ours,
    mapped_headings,
    model_name,
    name_columns,
    plain_name,
    spans,
    usual_name,
)
from .options import OptionError
from .tables import Row, lacks_corner, misfit, numeral, require_unique, split_at_header

_SUMMARIES = ("total", "totals", "sum", "mean", "average", "sd")


def has_header(rows: list[Row]) -> bool:
    return sum(map(is_known, split_at_header(rows, is_known)[0].cells)) > 1


@contextmanager
def naming_unknown(unknown: Sequence[str], headings: Sequence[str] = ()) -> Iterator[None]:
    """End any refusal with the headings that were not understood, as they may be its cause."""
    advice = (
        f"These headings were not understood, and columns= can map them: {listing(unknown, 30)}."
    )
    try:
        yield
    except OptionError as error:
        if error.options.get("columns") == ():  # one row's checks do not know the headings
            error.options["columns"] = headings
        if not unknown:
            raise
        raise OptionError(
            error.finding, f"{error.advice} {advice}".lstrip(), **error.options
        ) from None
    except EquateError as error:
        if not unknown:
            raise
        raise OptionError(str(error), advice, columns=unknown) from None


def read(rows: list[Row], columns: Any = None, group: Any = None) -> Contents:
    mapped = mapped_headings(columns)
    header, body = _split(rows, mapped)
    if len(body) > MAX_ITEMS:
        raise EquateError(f"it has more than {MAX_ITEMS:,} items, which is the limit.")
    if _starts_with_row_names(header, body):
        header = Row(header.line, ["", *header.cells])
    header, body, stated = mirt.one_of_groups(header, body, group)
    width = len(header.cells)
    cells = [[row.cells[at] if at < len(row.cells) else "" for row in body] for at in range(width)]
    names = name_columns(header.cells, cells, mapped)
    filled = [at for at in range(width) if any(map(numeral, cells[at]))]
    unused = [at for at in filled if names[at] and not is_ours(names[at])]
    unknown = [at for at in unused if names[at] != IGNORED and not is_error(header.cells[at])]
    with naming_unknown([header.cells[at] for at in unknown]):
        if not any(map(is_ours, names)):
            raise EquateError(
                "it is not an item table, whose header is like item,model,scaling,a,b,c, nor a "
                "file of flexMIRT, mirt, BILOG-MG, PARSCALE or Winsteps."
            )
        for row in body:
            if any(row.cells[width:]):
                raise misfit(row, header)
        _name_ids(names, cells, body)
        require_unique(filter(is_ours, names), header)
        used = [at for at in range(width) if is_ours(names[at]) and at in filled]
        items = [{names[at]: numeral(cells[at][n]) for at in used} for n in range(len(body))]
        for item, id, row in zip(items, cells[names.index("item")], body, strict=True):
            if not id:
                raise EquateError(f"line {row.line} has no item id.")
            if id.lower() in _SUMMARIES and row is body[-1] and not item.get("model"):
                raise EquateError(
                    f"line {row.line}, {id}, looks like a summary of the items. Delete it, or "
                    "state its model if it is an item."
                )
            item["item"] = id
        contents = _contents(items, names)
    numeric = (at for at in unknown if holds_numbers(cells[at]) and not _counts_rows(cells[at]))
    return replace(
        contents,
        grouped=stated.grouped,
        finish=stated.finish,
        headings=tuple(header.cells[at] for at in filled if header.cells[at]),
        left_out=tuple(header.cells[at] for at in unused),
        unknown=tuple(header.cells[at] for at in unknown),
        unknown_numbers=tuple(header.cells[at] for at in numeric if not usual_name(names[at])),
    )


def _split(rows: list[Row], mapped: Collection[str]) -> tuple[Row, list[Row]]:
    def is_heading(cell: str) -> bool:
        return cell in mapped or is_known(cell) or bool(mirt.GROUPED.fullmatch(cell))

    header, body = split_at_header(rows, is_heading)
    if sum(map(is_heading, header.cells)) > 1:
        return header, body
    # One known word may be an id, such as A. The header is then the first row that is full.
    return split_at_header(rows, bool)


def _contents(items: list[Cells], names: list[str]) -> Contents:
    for item in items:
        if item.get("model"):
            item["model"] = model_name(item["model"])
    if mirt.wrote(names):
        return mirt.read(items)
    if any(item.get("d") for item in items) and Span.ONE not in spans("d"):
        raise EquateError(
            "its column d may be the scaling constant (call it scaling), an intercept (call the "
            "slope a1, as mirt does, and leave out b) or an upper asymptote (call it u)."
        )
    # mirt's graded and gpcm items with IRTpars=TRUE cannot be told from any other table.
    return Contents(items, convert=None if "scaling" in names else mirt.covariance)


def _starts_with_row_names(header: Row, body: list[Row]) -> bool:
    """Beside a column of ids, one cell too many is more often a decimal comma."""
    if not lacks_corner(header, body):
        return False
    names = list(map(plain_name, header.cells))
    ids = [at for at, name in enumerate(names) if "item" in (name, usual_name(name))]
    return not ids or not holds_numbers([row.cells[ids[0] + 1] for row in body])


def _counts_rows(column: list[str]) -> bool:
    numbers = ([str(n + first) for n in range(len(column))] for first in (0, 1))
    return column in numbers and len(column) > 2


def _name_ids(names: list[str], cells: list[list[str]], body: list[Row]) -> None:
    """Take row names for ids. Any other column with values needs a heading."""
    first_named = next(place for place, name in enumerate(names) if name)
    # Row numbers would make every item an anchor.
    numbers = [[str(n + first) for n in range(len(body))] for first in (0, 1)]
    for place in [place for place, name in enumerate(names) if not name]:
        column = cells[place]
        if not any(column) or column in numbers:
            continue
        if "item" not in names:
            names[place] = "item"
        elif place > first_named:
            line, cell = next((r.line, cell) for r, cell in zip(body, column, strict=True) if cell)
            raise EquateError(f"line {line} has {cell} in a column with no heading.")
    if "item" not in names:
        raise EquateError(
            "it has no column of item ids. Head that column 'item'; row numbers do not count."
        )
