"""Restate the rows of item banks, which list parameters by position or as location and steps."""

from __future__ import annotations

import re

from ..core.errors import EquateError, blaming, number
from ..core.models import model_named
from .contents import Cells, numbered
from .options import OptionError
from .rows import is_empty, parameter

SIGNS = {"plus": 1, "minus": -1}
STEPPED = ("grm", "gpcm", "pcm")
RIGHT_WRONG = ("rasch", "1pl", "2pl", "3pl")
_STEP = re.compile(r"(b|d|tau)\d+")


def has_steps(row: Cells) -> bool:
    """Beside a location, a row of zeros marks a right/wrong item."""
    steps = [cell for name, cell in row.items() if _STEP.fullmatch(name) and not is_empty(cell)]
    if is_empty(row.get("b")):
        return bool(steps)
    return any(parameter("each step", step) for step in steps)


def restate(rows: list[Cells], sign: str | None) -> None:
    """Rewrite the rows with the item table's own columns. ``sign`` is a key of SIGNS."""
    located, has_slopes = False, any(not is_empty(row.get("a")) for row in rows)
    for row in rows:
        with blaming(f"item {row.get('item')}"):
            _name_positions(row)
            model = _model(row)
            if model in (None, *STEPPED, *RIGHT_WRONG) and not is_empty(row.get("b")):
                located |= _add_location(row, sign, "gpcm" if has_slopes else "pcm")
            elif model in RIGHT_WRONG and "b1" in row:  # a bank's first threshold
                row["b"] = row.pop("b1")
            if any(name.startswith("tau") and not is_empty(cell) for name, cell in row.items()):
                raise OptionError(
                    "its steps tau are deviations from a location b, which it lacks.",
                    "If they are the steps themselves, map them to b1, b2, ... with columns=.",
                    columns=(),
                )
            if _model(row) in STEPPED:
                _check_stepped(row)
    if sign is not None and not located:
        raise OptionError(
            "steps= would be ignored, as no item has both a location and steps.", steps=()
        )
    if not has_slopes and any(_model(row) == "pcm" for row in rows):
        for row in rows:
            if _model(row) is None and not has_steps(row):
                row["model"] = "rasch"


def _model(row: Cells) -> str | None:
    return None if is_empty(row.get("model")) else model_named(row["model"]).name


def _take(row: Cells, stem: str) -> list[float]:
    """Remove the values stem1, stem2, ... from the row."""
    cells = {name: row.pop(name) for name in list(row) if re.fullmatch(rf"{stem}\d+", name)}
    values = {name: parameter(name, cell) for name, cell in cells.items() if not is_empty(cell)}
    if values.pop(f"{stem}0", 0):
        raise EquateError(f"{stem}0 must be empty or 0.")
    names = list(numbered(stem, values))
    if missing := [name for name in names if name not in values]:
        raise EquateError(f"it needs a value for {missing[0]}, as later ones are filled.")
    return [values[name] for name in names]


def _name_positions(row: Cells) -> None:
    """TestDesign and irtQ list the slope, and then b and c or the steps."""
    if not (values := _take(row, "par")):
        return
    model = _model(row)
    if model in ("rasch", "1pl") and len(values) == 1:
        row["model"], cells = "rasch", {"b": values[0]}
    elif model in RIGHT_WRONG and len(values) <= 4:
        cells = dict(zip("abcu", values, strict=False))
    elif model == "pcm":
        cells = numbered("b", values)
    elif model in STEPPED:
        cells = {"a": values[0]} | numbered("b", values[1:])
    else:
        raise OptionError(
            f"its {len(values)} values par1, par2, ... need a right/wrong, graded or "
            "partial-credit model that has so many.",
            "Fill in a model column, or give model=.",
            model=(),
        )
    if twice := [name for name in cells if not is_empty(row.get(name))]:
        raise EquateError(f"it states {twice[0]} twice: by name, and among par1, par2, ...")
    row |= cells


def _add_location(row: Cells, sign: str | None, usual_model: str) -> bool:
    """Turn a location and deviations into steps. Says whether the row had both."""
    is_stepped = has_steps(row) or _model(row) in STEPPED
    found = [values for stem in ("b", "d", "tau") if (values := _take(row, stem))]
    if not (found and is_stepped):
        return bool(found)
    if len(found) > 1:
        raise OptionError("it has two sets of steps.", "Leave one out with columns=.", columns=())
    if _model(row) in RIGHT_WRONG:
        raise EquateError(f"it has steps, and a {_model(row)} item has none.")
    if sign is None:
        raise OptionError(
            "it has a location and steps, whose sign differs between programmes.",
            'Give steps="plus" if a step is the location plus its value, as in PISA, or '
            'steps="minus", as in PARSCALE. If the values are the steps themselves, ignore the '
            "location with columns=.",
            steps=(),
        )
    (deviations,) = found
    if not is_empty(row.get("categories")):
        while len(deviations) >= max(2, number("categories", row["categories"])):
            if deviations[-1]:
                break
            deviations.pop()
    elif len(deviations) > 1 and not deviations[-1]:
        raise EquateError(
            "its last step is 0, which may only fill an unused cell. Empty such cells, or add a "
            "column with the number of categories."
        )
    location = parameter("b", row.pop("b"))
    row |= numbered("b", [location + SIGNS[sign] * deviation for deviation in deviations])
    row["model"] = _model(row) or usual_model
    return True


def _check_stepped(row: Cells) -> None:
    if not has_steps(row):
        raise EquateError(
            f"it is a {_model(row)} item, but has no steps. Give them in the columns b1, b2, ..."
        )
    if not is_empty(row.get("c")) and parameter("c", row["c"]) == 0:
        del row["c"]
