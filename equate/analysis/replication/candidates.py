"""What someone else may have done: their method and grid, and their reading of the forms."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations, product
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import frozen
from ...core.errors import EquateError
from ...core.forms import Form
from ...core.grids import Grid, as_grid
from ...core.linking.anchors import Anchors
from ...core.linking.methods import DEFAULT_GRID, HAEBARA, PRESETS, Method
from ...core.population import STANDARD
from ...readers.anchors import find_anchors
from ..tables import Link

USUAL_GRIDS = (DEFAULT_GRID, *PRESETS.values(), "uniform:-4:4:41")
_LIMITS = (2, 2.5, 3, 3.5, 4, 5, 6)
_STEPS = (1, 0.5, 0.25, 0.2, 0.1, 0.05)
_COUNTS = (10, 11, 15, 20, 21, 25, 30, 31, 40, 41, 49, 50, 51, 61, 81, 100, 101, 201)
_HERMITE_COUNTS = (10, 11, 15, 20, 21, 25, 31, 40, 41, 49, 50, 61)
_SCALINGS = (1.0, 1.7, 1.702)
# The pairs of anchors grow with the square of their number.
MOST_ANCHORS_FOR_PAIRS = 100
MOST_ANCHORS_TO_DROP = 500
_FEWEST_KEPT = 2

WAYS = ("symmetric", "one way", "inverted")


class Reading(NamedTuple):
    """The forms as they may have been read, and how that departs from what was given."""

    anchors: Anchors
    departures: tuple[str, ...] = ()


class Candidate(NamedTuple):
    reading: Reading
    method: Method
    way: str
    """One of ``WAYS``, or nothing for a moment method."""
    dropped: tuple[str, ...]

    @property
    def departures(self) -> tuple[str, ...]:
        return (*self.reading.departures, *(f"without {id}" for id in self.dropped))

    def link(self) -> Link:
        anchors, method = self.reading.anchors, self.method
        if self.dropped:
            exclude = [*anchors.excluded, *self.dropped]
            anchors = find_anchors(anchors.new, anchors.old, anchors.common, exclude)
        if self.way:
            method = replace(method, symmetric=self.way == "symmetric")
        if self.way == "inverted":
            return Link.estimate(anchors.swapped(), method).inverse()
        return Link.estimate(anchors, method)


class GridChoice(NamedTuple):
    setting: str | Grid | None
    """As a method holds it."""
    grids: list[Grid]
    """The abilities on the old scale, and on the new one."""
    is_usual: bool


def _other_grids() -> list[str]:
    texts = [f"hermite:{count}" for count in _HERMITE_COUNTS]
    for kind, limit in product(("uniform", "normal"), _LIMITS):
        counts = {*_COUNTS, *(round(2 * limit / step) + 1 for step in _STEPS)}
        texts += [f"{kind}:-{limit}:{limit}:{count}" for count in sorted(counts)]
    return [text for text in texts if text not in USUAL_GRIDS]


def grid_choices(anchors: Anchors) -> list[GridChoice]:
    """The usual grids and then the others, less those that miss the forms' abilities."""
    settings: list[tuple[Any, bool]] = [(text, True) for text in USUAL_GRIDS]
    if anchors.populations != (STANDARD, STANDARD):
        # A text follows the population. Other programs keep the standard normal, or count in SDs.
        _, old = anchors.populations
        standard = [replace(as_grid(text), text=None) for text in USUAL_GRIDS]
        in_sds = [grid.moved(old.sd, old.mean) for grid in standard]
        settings += [(grid, True) for grid in (None, *standard, *in_sds)]
    settings += [(text, False) for text in _other_grids()]
    choices = []
    for setting, is_usual in settings:
        try:
            method = replace(HAEBARA, grid=setting)
            grids = [method.grid_of(anchors), method.grid_of(anchors, "new")]
        except EquateError:
            continue
        choices.append(GridChoice(setting, grids, is_usual))
    return choices


def dropped_sets(count: int, size: int) -> list[tuple[int, ...]]:
    """The ways to drop ``size`` of so many anchors."""
    most = MOST_ANCHORS_FOR_PAIRS if size == 2 else MOST_ANCHORS_TO_DROP
    if size and (count - size < _FEWEST_KEPT or count > most):
        return []
    return list(combinations(range(count), size))


def readings(anchors: Anchors) -> Iterator[Reading]:
    """The forms as given and as restated, each linked in both directions."""
    for departures, new, old in _restatements(anchors):
        matched = find_anchors(new, old, anchors.common, list(anchors.excluded))
        yield Reading(matched, departures)
        yield Reading(matched.swapped(), (*departures, "reversed"))


def _restatements(anchors: Anchors) -> Iterator[tuple[tuple[str, ...], Form, Form]]:
    new, old = anchors.new, anchors.old
    yield (), new, old
    if anchors.fixes_slope:
        yield ("slope estimated",), _with_free_slope(new), _with_free_slope(old)
    in_new, in_old = (
        {D for block in blocks if block.model.scaled for D in block.scaling.tolist()}
        for _, blocks in anchors.sides
    )
    for D in _SCALINGS:
        if (in_new | in_old) - {D}:
            yield (f"D = {D:g}",), _with_scaling(new, D), _with_scaling(old, D)
        # In one form alone, the mistake is to confuse the logistic and the normal metric.
        if D != 1.702 and in_new - {D} and in_old - {D}:
            yield (f"D = {D:g} in the new form",), _with_scaling(new, D), old
            yield (f"D = {D:g} in the old form",), new, _with_scaling(old, D)


def _with_scaling(form: Form, D: float) -> Form:
    blocks = tuple(
        replace(block, scaling=frozen(np.full(len(block), D))) if block.model.scaled else block
        for block in form.blocks
    )
    return replace(form, blocks=blocks, name=f"{form.name} with D = {D:g}")


def _with_free_slope(form: Any) -> Form:
    """The same curves, in models whose unit a link may change."""
    general = {"rasch": "2pl", "pcm": "gpcm"}
    rows = [
        row | {"model": general[row["model"]], "a": 1, "scaling": 1}
        if row["model"] in general
        else row
        for row in form.rows()
    ]
    return replace(form.from_rows(rows, f"{form.name} with a = 1"), population=form.population)
