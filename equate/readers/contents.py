"""What each format's reader hands to ``read_form``."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..core.arrays import Array
from ..core.errors import MAX_CATEGORIES, EquateError, number
from ..core.forms import Form
from ..core.population import Population
from .rows import parameter

Cells = dict[str, Any]


class Matrix(NamedTuple):
    """A square matrix. ``labels`` is empty where the file has none."""

    labels: Sequence[str]
    values: Array


@dataclass(frozen=True)
class Contents:
    rows: list[Cells]
    """Rows of an item table."""
    inferred: bool = False
    """Whether the models follow from a program's values, so ``model=`` may restate them."""
    grouped: bool = False
    """Whether the format has groups, so that ``group=`` had a meaning."""
    convert: Callable[[Form, Matrix], Array] | None = None
    """Turns the program's own covariance into that of ``form.parameters``."""
    covariance: Sequence[Matrix] = ()
    finish: Callable[[Any], Any] = lambda form: form
    """Adds to the form what else the file states, such as its population."""
    headings: tuple[str, ...] = ()
    """The headings of a table's filled columns."""
    left_out: tuple[str, ...] = ()
    """Those of them that were not read."""
    unknown: tuple[str, ...] = ()
    """Those of them that were neither understood nor ignored by the user."""
    unknown_numbers: tuple[str, ...] = ()
    """Those of the unknown ones that could be parameters."""


def normal_population(mean: str, variance: str) -> Population:
    sd = math.sqrt(number("the group's variance", variance, positive=True))
    return Population(parameter("the group's mean", mean), parameter("the group's SD", sd))


def numbered(name: str, values: Any, start: int = 1) -> Cells:
    return {f"{name}{k}": value for k, value in enumerate(values, start)}


def category_count(cell: str) -> int:
    count = number("the number of categories", cell)
    if count not in range(2, MAX_CATEGORIES + 1):
        raise EquateError(f"it has {count:g} categories, and may have 2 to {MAX_CATEGORIES}.")
    return int(count)


def right_wrong(a: float, b: float, c: float = 0.0) -> Cells:
    return {"model": "3pl" if c else "2pl", "a": a, "b": b, "c": c}
