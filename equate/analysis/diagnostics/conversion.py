"""The conversion table that a diagnostic watches, and how it moves with the constants."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ...core.arrays import Array
from ...core.errors import EquateError, one_of
from ...core.link import Link
from ...core.linking.transformation import Transformation
from ...core.scoring.equating import Equating
from ...core.scoring.observed_score import ObservedScoreEquating
from ...core.scoring.table import ScoreTable
from ...core.scoring.true_score import TrueScoreEquating
from ..tables import true_score
from .cuts import Cuts
from .relinking import require_link

_USUAL: dict[str, Any] = {"equating": "true-score", "anchor": "internal"}
_OPTIONS = (*_USUAL, "formula", "scale", "weight", "population", "cut_on")


class Conversion:
    """A link's table at every score, and any cut scores on the old form.

    ``table`` is None where the forms allow none and the caller asked for nothing that needs one.
    ``notes`` then says why. With ``placed``, the link may also be one of several forms' placements.
    """

    def __init__(self, link: Link, cut: Any, options: dict[str, Any], placed: bool = False) -> None:
        if not (placed and isinstance(link, Transformation)):
            require_link(link)
        for name in options:
            one_of("An option of the table", name, _OPTIONS)
        self.options = _USUAL | {name: v for name, v in options.items() if v is not None}
        equating = one_of("equating", self.options["equating"], ("true-score", "observed-score"))
        if equating == "true-score" and {"weight", "population"} & set(self.options):
            raise EquateError("weight and population apply to equating='observed-score' alone.")
        table = {name: value for name, value in self.options.items() if name != "cut_on"}
        scale = table.get("scale")
        on_scale = one_of("cut_on", self.options.get("cut_on", "raw"), ("raw", "reported")) != "raw"
        if on_scale and (scale is None or cut is None):
            raise EquateError('cut_on="reported" needs a cut and a scale.')
        # The scale plays no part in the equated scores, or in how they move.
        self._keywords: dict[str, Any] = table | {"scale": None}
        self.link = link
        self.cuts: Cuts | None = None
        self.table: ScoreTable | None = None
        self.notes: list[str] = []
        try:
            if equating == "true-score" and scale is not None:
                self._equating = _equating(link, **self._keywords)
                self.table = true_score(link, **{k: v for k, v in table.items() if k != "equating"})
            else:
                self._equating = _equating(link, **table)
                self.table = self._equating.table()
        except EquateError as error:
            if cut is not None or self.options != _USUAL:
                raise
            self.notes.append(f"Nothing is given in score points. {error}")
            return
        if cut is not None:
            self.cuts = Cuts(cut, scale if on_scale else None, self._equating, self.table)
            self.notes += self.cuts.notes
        # A table without errors is much quicker.
        self._forms = tuple(replace(form, samples=()) for form in link.forms)

    @property
    def cut(self) -> float | list[float] | None:
        return self.cuts.setting if self.cuts else None

    @property
    def settings(self) -> dict[str, Any]:
        scale = {"scale": self.options["scale"].keywords()} if "scale" in self.options else {}
        return {"cut": self.cut} | self.options | scale

    def at(self, slope: float, intercept: float) -> Array:
        """The equated scores under other constants."""
        assert self.table is not None
        moved = replace(self.link, forms=self._forms, slope=slope, intercept=intercept)
        population = getattr(self._equating, "grids", None)
        same: dict[str, Any] = {"population": population}
        return _equating(moved, **self._keywords | same).table().equated

    def in_constants(self) -> Array:
        """The derivatives of the equated scores in the slope and the intercept: (2, scores)."""
        equating = self._equating
        rates = np.zeros((len(equating.solved), 2))
        rates[equating.solved] = equating.derivatives.in_constants
        return (1 + equating.metric.penalty) * rates.T


def _equating(
    link: Link,
    equating: str,
    anchor: str,
    formula: float | None = None,
    scale: Any = None,
    weight: float = 0.5,
    population: Any = None,
) -> Equating:
    metric = {"formula": formula, "scale": scale}
    if equating == "true-score":
        return TrueScoreEquating(link, None, anchor, **metric)
    return ObservedScoreEquating(link, None, anchor, weight, population, **metric)
