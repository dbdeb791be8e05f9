"""Winsteps item files (IFILE), with the steps of a structure file (SFILE)."""

from __future__ import annotations

import math
import re
from typing import Any, NamedTuple

from ..core.errors import EquateError, blaming, listing, number
from .contents import Cells, Contents, numbered
from .options import OptionError, about
from .rows import parameter
from .tables import (
    Row,
    is_number,
    misfit,
    name_of,
    numeral,
    open_table,
    require_unique,
    split_at_header,
    trimmed,
)

_SYNONYMS = {"STATUS": "ST", "ERROR": "MODLSE", "GROUPING": "G", "MODEL": "M"}
_SPACED_HEADER = re.compile(r"^[; ]*(ENTRY +MEASURE\b.*)", re.MULTILINE | re.IGNORECASE)
_DELETED = -3
_EXTREME = (0, -1)
_LARGEST_LOGIT = 12


class _Scale(NamedTuple):
    """The Andrich thresholds that lead up from the lowest category."""

    lowest: float
    thresholds: list[float]


def _names(cells: list[str]) -> list[str]:
    names = (cell.lstrip("; ").upper() for cell in cells)
    return [_SYNONYMS.get(name, name) for name in names]


def spaced_rows(text: str) -> list[Row]:
    """The rows of an IFILE whose columns are set apart by blanks, or none for any other text."""
    if not (header := _SPACED_HEADER.search(text)):
        return []
    # The name comes last, and may hold blanks.
    splits = len(header[1].split()) - 1
    lines = (line.strip().lstrip(";") for line in text.splitlines())
    return [Row(n, line.split(maxsplit=splits)) for n, line in enumerate(lines, start=1) if line]


def _is_heading(cell: str) -> bool:
    return _names([cell])[0] in ("ENTRY", "MEASURE")


def wrote(rows: list[Row]) -> bool:
    return sum(map(_is_heading, split_at_header(rows, _is_heading)[0].cells)) > 1


def _items(rows: list[Row], confirmed: bool) -> list[dict[str, str]]:
    header, body = split_at_header(rows, _is_heading)
    names, title = _names(header.cells), " ".join(rows[0].cells).lstrip("; ").upper()
    # Both files have the fit statistics, but only that of items has a grouping and a model.
    of_items = title.startswith("ITEM") or not {"G", "M", "DISCRIM"}.isdisjoint(names)
    if title.startswith("PERSON") or (not of_items and "IN.MSQ" in names):
        raise EquateError(
            "it lists persons (a PFILE), as its title or its lack of GROUPING and MODEL columns "
            "shows. Give Winsteps's file of items (IFILE)."
        )
    if not of_items and not confirmed:
        raise OptionError(
            "nothing shows whether it lists items or persons.",
            "If they are right/wrong items, say so with model='rasch'.",
            model=["rasch"],
            sfile=(),
        )
    require_unique(filter(None, names), header)
    for row in body:
        if len(row.cells) != len(names):
            raise misfit(row, header)
    return [dict(zip(names, row.cells, strict=True)) for row in body]


def read(table: list[Row], confirmed: bool, sfile: Any = None) -> Contents:
    """``confirmed`` is whether the user has named a model, and so says that all are right/wrong."""
    items = _items(table, confirmed or sfile is not None)
    scales: list[_Scale | None] = [None] * len(items)
    if sfile is not None:
        with about("sfile"), blaming(name_of(sfile, "the SFILE")):
            scales = _scales_of(items, _structure(sfile))
    rows: list[Cells] = []
    unusable = []
    for item, scale in zip(items, scales, strict=True):
        id = item.get("NAME") or item["ENTRY"].lstrip("; ")
        with blaming(f"item {id}"):
            status = _number(item, "ST") if "ST" in item else 1
            is_extreme = status in _EXTREME and ("COUNT" not in item or _number(item, "COUNT") > 0)
            if status > 0 or is_extreme:
                row = {"item": id, "scaling": 1.0, "a": 1.0, "extreme": int(is_extreme)}
                row["weight"] = numeral(item.get("WEIGHT", ""))
                rows.append(row | _parameters(item, scale, status, confirmed))
            elif status != _DELETED:
                unusable.append(id)
    if unusable:
        raise EquateError(
            f"Winsteps could not estimate the items {listing(unusable)}, and gives them no "
            "measure. Delete their lines to read the form without them."
        )
    return Contents(rows, inferred=True)


def _parameters(
    item: dict[str, str], scale: _Scale | None, status: float, confirmed: bool
) -> Cells:
    b = _difficulty(item)
    if scale is None:
        _require_right_wrong(item, status, confirmed)
        return {"model": "rasch", "b": b}
    top = scale.lowest + len(scale.thresholds)
    if {"COUNT", "SCORE"} <= set(item) and _number(item, "SCORE") > top * _number(item, "COUNT"):
        raise OptionError(
            "its SCORE is too high for the SFILE's steps. Are both from one run?", sfile=()
        )
    steps = [b + threshold for threshold in scale.thresholds]
    if len(steps) == 1:
        return {"model": "rasch", "b": steps[0]}
    return {"model": "pcm"} | numbered("b", steps)


def _structure(sfile: Any) -> dict[float | None, _Scale]:
    """By entry number. Rows are entry, category, threshold; one scale for all has no entry."""
    table = open_table(sfile)
    rows = table.rows()
    if table.text and (table.is_spaced or all(len(row.cells) == 1 for row in rows)):
        lines = enumerate(table.text.splitlines(), start=1)
        rows = [Row(n, line.partition(";")[0].split()) for n, line in lines]
    found: dict[float | None, _Scale] = {}
    for line, cells in rows:
        cells = [numeral(cell) for cell in trimmed(cells)]
        if not cells or not (found or all(map(is_number, cells))):
            continue  # a title, the header or a comment
        values = [parameter(f"each value on line {line}", cell) for cell in cells]
        if len(values) not in (2, 3) or (found and (None in found) != (len(values) == 2)):
            raise EquateError(f"line {line} must hold an item's entry, a category and a threshold.")
        *entry, category, threshold = values
        if (scale := found.get(key := entry[0] if entry else None)) is None and not threshold:
            found[key] = _Scale(category, [])
        elif scale is not None and category == scale.lowest + len(scale.thresholds) + 1:
            scale.thresholds.append(threshold)
        else:
            raise EquateError(
                f"line {line}: a scale must start with a threshold of 0, and skip no category."
            )
    if not found or not all(scale.thresholds for scale in found.values()):
        raise EquateError("it is not an SFILE, which has a threshold for each category.")
    return found


def _scales_of(
    items: list[dict[str, str]], scales: dict[float | None, _Scale]
) -> list[_Scale | None]:
    """Items of one grouping share the scale of any of them. In grouping 0 each has its own."""
    if None in scales:
        if len(items) > 1 and {item.get("G") for item in items} != {items[0].get("G")} - {"0"}:
            raise EquateError("it has one scale, and the items have several. Is it their SFILE?")
        return [scales[None]] * len(items)
    entries = [number("ENTRY", item["ENTRY"].lstrip("; ")) for item in items]
    groups = [item.get("G", "0") for item in items]
    shared = {
        g: scales[e] for e, g in zip(entries, groups, strict=True) if e in scales and g != "0"
    }
    found = [scales.get(e, shared.get(g)) for e, g in zip(entries, groups, strict=True)]
    if not any(found):
        raise EquateError("it has the steps of none of the items. Is it their SFILE?")
    return found


def _number(item: dict[str, str], name: str) -> float:
    return number(name, numeral(item[name]))


def _difficulty(item: dict[str, str]) -> float:
    if abs(measure := _number(item, "MEASURE")) > _LARGEST_LOGIT:
        raise EquateError(f"its measure {measure:g} is not in logits. Use UMEAN=0 and USCALE=1.")
    if item.get("M", "R").upper() != "R":
        raise EquateError(f"its Winsteps model is {item['M']}, and only R is supported.")
    return measure


def _require_right_wrong(item: dict[str, str], status: float, confirmed: bool) -> None:
    """An IFILE holds neither the steps nor the number of categories, so look for their traces."""
    remedy = "An IFILE has no steps: give the path of its SFILE as steps=."
    if not {"COUNT", "SCORE", "MODLSE"} <= set(item):
        doubt = "the file lacks COUNT, SCORE or MODLSE"
    else:
        count, score, error = (_number(item, name) for name in ("COUNT", "SCORE", "MODLSE"))
        if not 0 <= score <= count:
            raise OptionError(
                "its SCORE is above its COUNT, so it is not scored 0 and 1.", remedy, sfile=()
            )
        # At the estimate, right/wrong responses hold no more information than n p (1 - p).
        most = score * (1 - score / count) if status == 1 and count else count / 4
        if (1.05 * error + 0.005) * math.sqrt(most) < 1:
            doubt = "its standard error is too small for a right/wrong item in logits"
        elif item.get("G") == "0":
            doubt = "it has a rating scale of its own (ISGROUPS=0)"
        else:
            return
    if not confirmed:
        raise OptionError(
            f"it may have more than two categories, as {doubt}.",
            f"{remedy} If every item is right/wrong, say so with model='rasch'.",
            model=["rasch"],
            sfile=(),
        )
