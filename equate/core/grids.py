"""Abilities and weights: the points at which curves are compared or averaged."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np

from .arrays import Array, frozen, numbers
from .errors import MAX_GRID_POINTS, MAX_MAGNITUDE, EquateError

_FORMS = "'uniform:LO:HI:N', 'normal:LO:HI:N', 'hermite:N' or a pair (points, weights)"
# numpy's Gauss-Hermite weights overflow soon after.
_MAX_HERMITE_POINTS = 300


@dataclass(frozen=True, eq=False)
class Grid:
    points: Array
    weights: Array
    """These sum to 1."""
    text: str | None = None

    @property
    def setting(self) -> str | tuple[list[float], list[float]]:
        """What to pass as ``grid=`` to get this grid again."""
        return self.text or (self.points.tolist(), self.weights.tolist())

    @cached_property
    def powers(self) -> Array:
        """(3, points): the weights times 1, θ and θ²."""
        return self.weights * np.vander(self.points, 3, increasing=True).T

    @cached_property
    def ends(self) -> tuple[float, float]:
        return float(self.points.min()), float(self.points.max())

    def moved(self, slope: float, intercept: float) -> Self:
        if (slope, intercept) == (1, 0):
            return self
        return type(self)(frozen(slope * self.points + intercept), self.weights)

    def reaches(self, mean: float, sd: float) -> bool:
        """Whether any of its range lies within 4 SDs of the mean."""
        return self.ends[0] - 4 * sd <= mean <= self.ends[1] + 4 * sd

    def __str__(self) -> str:
        return self.text or "{} given points from {:g} to {:g}".format(len(self.points), *self.ends)


def as_grid(grid: Any, mean: float = 0.0, sd: float = 1.0) -> Grid:
    """Normal weights and Gauss-Hermite points are those of this ``mean`` and ``sd``."""
    if isinstance(grid, Grid):
        return grid
    if isinstance(grid, str):
        return _parse(grid.strip().lower(), mean, sd)
    try:
        points, weights = grid
    except (TypeError, ValueError):
        raise EquateError(f"grid must be {_FORMS}.") from None
    return _checked(numbers("The grid's points", points), numbers("The grid's weights", weights))


@lru_cache(maxsize=64)
def _parse(text: str, mean: float, sd: float) -> Grid:
    kind, *fields = text.split(":")
    try:
        *ends, count = *map(float, fields[:-1]), int(fields[-1])
    except (ValueError, IndexError):
        raise EquateError(f"grid must be {_FORMS}, not {text!r}.") from None
    if (kind, len(ends)) not in {("uniform", 2), ("normal", 2), ("hermite", 0)}:
        raise EquateError(f"grid must be {_FORMS}, not {text!r}.")
    most = _MAX_HERMITE_POINTS if kind == "hermite" else MAX_GRID_POINTS
    if not 2 <= count <= most:
        raise EquateError(f"The grid {text!r} must have from 2 to {most:,} points.")
    if kind == "hermite":
        points, weights = np.polynomial.hermite_e.hermegauss(int(count))
        return _checked(mean + sd * points, weights, text)
    if not -MAX_MAGNITUDE <= ends[0] < ends[1] <= MAX_MAGNITUDE:
        raise EquateError(f"The grid {text!r} must have finite ends, with LO below HI.")
    points = np.linspace(ends[0], ends[1], int(count))
    squares = ((points - mean) / sd) ** 2 if kind == "normal" else np.zeros(len(points))
    return _checked(points, np.exp(np.maximum((squares.min() - squares) / 2, -700)), text)


def _checked(points: Array, weights: Array, text: str | None = None) -> Grid:
    if len(points) != len(weights) or len(points) > MAX_GRID_POINTS:
        raise EquateError(f"A grid has one weight a point, and at most {MAX_GRID_POINTS:,} points.")
    if weights.min() < 0 or len(set(points[weights > 0].tolist())) < 2:
        raise EquateError("A grid needs no negative weight, and weight on two or more points.")
    return Grid(frozen(points), frozen(weights / weights.sum()), text)
