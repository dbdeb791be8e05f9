"""The distribution of ability in the group that a form was calibrated on."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from .arrays import Array
from .grids import Grid, as_grid

# A population suits a form if the median item lies within this many SDs of its mean, and is
# this wide in SDs. An item's width is 1 / (D a).
_FARTHEST_ITEM, _NARROWEST_ITEM, _WIDEST_ITEM = 2.0, 0.2, 4.0
_USUAL_SLOPE = 1.5


class ItemScale(NamedTuple):
    """The width and the location of the median item's curves."""

    unit: float
    centre: float


@dataclass(frozen=True, repr=False)
class Population:
    """Abilities with this ``mean`` and ``sd``. They are normal unless there is a ``shape``."""

    mean: float = 0.0
    sd: float = 1.0
    shape: Grid | None = None
    """Standard scores and their weights."""
    source: str = ""
    """Where it came from, if no form states it and the standard normal does not suit the items."""

    @classmethod
    def of_grid(cls, grid: Grid) -> Self:
        mean = float(grid.weights @ grid.points)
        sd = float(np.sqrt(grid.weights @ (grid.points - mean) ** 2))
        return cls(mean, sd, grid.moved(1 / sd, -mean / sd))

    @property
    def inputs(self) -> int:
        """How many estimates it adds to its form's: the mean, the SD and any weights."""
        return 2 if self.shape is None else 2 + len(self.shape.weights)

    def rescaled(self, slope: float, intercept: float) -> Self:
        return replace(self, mean=slope * self.mean + intercept, sd=slope * self.sd)

    def abilities(self, standard_scores: Any) -> Array:
        return self.mean + self.sd * np.asarray(standard_scores)

    def grid(self, if_normal: Any) -> Grid:
        """Its own points and weights or, if it is normal, this grid of standard scores."""
        return (self.shape or as_grid(if_normal)).moved(self.sd, self.mean)

    def suits(self, items: ItemScale) -> bool:
        is_near = abs(items.centre - self.mean) <= _FARTHEST_ITEM * self.sd
        return is_near and _NARROWEST_ITEM <= items.unit / self.sd <= _WIDEST_ITEM

    def __repr__(self) -> str:
        shape = "normal" if self.shape is None else f"on {len(self.shape.points)} points"
        return f"{shape}, mean {round(self.mean, 3):zg}, SD {round(self.sd, 3):g}"


STANDARD = Population()


def assumed(items: ItemScale, other: Population | None) -> Population:
    """For a form that states none: the standard normal, the other form's, or one from the items."""
    if STANDARD.suits(items) or not np.isfinite(items).all():
        return STANDARD
    if other is not None and other.suits(items):
        return replace(other, source="taken from the other form")
    return Population(items.centre, _USUAL_SLOPE * items.unit, source="placed from its items")
