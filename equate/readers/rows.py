"""One row of the item table, checked."""

import math
import re
import unicodedata
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..core.errors import MAX_CATEGORIES, MAX_MAGNITUDE, EquateError, listing, number
from ..core.items import Item, Layout, layout_of
from ..core.models import Model, Span, model_named
from .options import OptionError

PARAMETER_COLUMN = re.compile(r"([abcd])(\d*)")
_MAX_WEIGHT = 100
_NUMERAL = re.compile(r"[+-]?[0-9]{1,9}(\.[0-9]*)?(E[+-]?0*[0-9])?")
_UNSEEN = str.maketrans("\u00a0\u202f", "  ", "\u200b\ufeff")


def tidy(text: str) -> str:
    """Ids that look the same must be the same, or an anchor would be lost unseen."""
    return unicodedata.normalize("NFC", text.translate(_UNSEEN)).strip()


def is_empty(cell: Any) -> bool:
    if isinstance(cell, str):
        return not tidy(cell)
    return cell is None or (isinstance(cell, float) and math.isnan(cell))


def parameter(name: str, cell: Any) -> float:
    """A finite number, small enough that converting it cannot overflow."""
    if abs(value := number(name, cell)) > MAX_MAGNITUDE:
        raise EquateError(f"{name} must be within ±{MAX_MAGNITUDE:g}, not {cell}.")
    return value


def parse_item(row: Mapping[str, Any], D: float | None = None, model: str | None = None) -> Item:
    """Read a row whose column names are in lower case. Columns of other names are ignored."""
    cells = {column: cell for column, cell in row.items() if not is_empty(cell)}
    kind = _model(row, cells, model)
    layout = layout_of(kind, _categories(kind, cells))
    if "u" not in layout.columns and number("u", cells.get("u", 1)) != 1:
        raise EquateError(f"its upper asymptote u is {cells['u']}, but a {kind} item's is 1.")
    if missing := [column for column in layout.columns if column not in cells]:
        raise EquateError(f"a {kind.name} item needs a value for {listing(missing)}.")
    for column in cells:
        if PARAMETER_COLUMN.fullmatch(column) and column not in layout.columns:
            _require_fixed(kind, column, cells[column], kind.fixed.get(column))
    values = np.array([number(column, cells[column]) for column in layout.columns])
    scaling = _scaling(kind, cells.get("scaling"), D)
    key = parse_key(layout, cells.get("key"))
    weight = _weight(cells, layout)
    return Item(tidy(str(row["item"])), layout, values, scaling, key, weight).checked()


def _weight(cells: Mapping[str, Any], layout: Layout) -> int:
    """The scoring weight, checked with what else the row says of the item's scores."""
    categories, top_score = layout.categories, 1 if layout.model.keyed else layout.categories - 1
    weight = number("weight", cells.get("weight", 1))
    if weight not in range(1, _MAX_WEIGHT + 1):
        raise EquateError(
            f"its weight is {weight:g}, and must be a whole number from 1 to {_MAX_WEIGHT}. "
            "Multiply all the weights by one number, and leave out items that do not count."
        )
    if number("categories", cells.get("categories", categories)) != categories:
        raise OptionError(
            f"it is said to have {cells['categories']} categories, but has the parameters of "
            f"{categories}.",
            "Add its steps, or ignore that column with columns=.",
            columns=(),
        )
    if "maxscore" in cells:
        top = number("the top score", cells["maxscore"])
        if top not in (top_score, weight * top_score):
            raise OptionError(
                f"its top score is said to be {top:g}, but it has {categories} categories.",
                "Add its steps or a weight, or ignore that column with columns=.",
                columns=(),
            )
    return int(weight)


def is_extreme(row: Mapping[str, Any]) -> bool:
    if is_empty(cell := row.get("extreme")):
        return False
    if (flag := number("extreme", cell)) not in (0, 1):
        raise EquateError(f"extreme must be 0 or 1, not {cell}.")
    return bool(flag)


def _model(row: Mapping[str, Any], cells: Mapping[str, Any], default: str | None) -> Model:
    if "model" in cells:
        return model_named(cells["model"])
    if default is not None:
        return model_named(default)
    columns = {column for column in cells if PARAMETER_COLUMN.fullmatch(column)}
    if "model" not in row and columns in ({"a", "b"}, {"a", "b", "c"}):
        return model_named(f"{len(columns)}pl")
    alike = " (grm and gpcm have the same columns)" if {"a", "b1"} <= set(cells) else ""
    raise OptionError(
        f"its model is not stated{alike}.", "Fill in a model column, or give model=.", model=()
    )


def _categories(model: Model, cells: Mapping[str, Any]) -> int:
    counts = [2]
    for name, span in model.parameters.items():
        if span is not Span.ONE:
            suffixes = [column[len(name) :] for column in cells if column.startswith(name)]
            last = max((int(s) for s in suffixes if s.isdecimal() and len(s) < 9), default=0)
            counts.append(last + (span is Span.STEPS))
    if max(counts) > MAX_CATEGORIES:
        raise EquateError(f"it has {max(counts)} categories, and the limit is {MAX_CATEGORIES}.")
    return max(counts)


def _require_fixed(model: Model, column: str, cell: Any, fixed: float | None) -> None:
    if fixed is None or number(column, cell) != fixed:
        allowed = "empty" if fixed is None else f"empty or {fixed:g}"
        raise EquateError(f"{column} is {cell}, but for a {model.name} item it must be {allowed}.")


def _scaling(model: Model, stated: Any, given: float | None) -> float:
    if not model.scaled:
        if stated is not None:
            _require_fixed(model, "scaling", stated, 1.0)
        return 1.0
    if stated is None and given is None:
        raise OptionError(
            "the scaling constant D is not stated.",
            "Programs use 1 (as mirt does), 1.7 (BILOG-MG's default) or 1.702: give D=, or add a "
            "scaling column to a table.",
            D=(),
        )
    scaling = number("scaling", given if stated is None else stated, positive=True)
    if given is not None and not math.isclose(scaling, given, rel_tol=1e-6):
        raise OptionError(f"its scaling is {scaling:g}, which contradicts D={given:g}.", D=())
    if not 1e-3 <= scaling <= 1e3:
        finding = f"its scaling is {scaling:g}; D is usually 1, 1.7 or 1.702."
        raise OptionError(finding, D=()) if stated is None else EquateError(finding)
    return scaling


def option_number(cell: Any) -> int | None:
    """The option that a letter or a whole number names, with A as 1, or else None."""
    text = str(cell).strip().upper()
    if re.fullmatch("[A-Z]", text):
        return ord(text) - ord("A") + 1
    if _NUMERAL.fullmatch(text) and float(text).is_integer():
        return int(float(text))
    return None


def parse_key(layout: Layout, cell: Any) -> int:
    # Tables of scored items often carry the answer key too. It plays no part in their model.
    if is_empty(cell) or not layout.model.keyed:
        return 0
    if not 1 <= (key := option_number(cell) or 0) <= layout.categories:
        raise EquateError(f"its key is {cell}, but its options are 1 to {layout.categories}.")
    return key
