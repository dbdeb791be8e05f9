"""A true-score table under many pairs of constants, for little more than the cost of one."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from numpy.polynomial import polynomial

from ...core.arrays import Array
from ...core.scoring.curve import TestCurve
from ...core.scoring.true_score import TrueScoreEquating, equate_curves
from .conversion import Conversion

# At this spacing, interpolation is off by less than 1e-11 for each item.
_NODES_A_WIDTH = 40
_MOST_NODES = 4_000
# From a quintic's value and two derivatives, at 0 and then at 1, to its coefficients.
_HERMITE = np.linalg.inv(
    [
        polynomial.polyval(t, polynomial.polyder(np.eye(6), order))
        for t in (0, 1)
        for order in range(3)
    ]
)


class _Remembered(TestCurve):
    """The new form's curve. The abilities of its scores do not depend on the constants."""

    def __init__(self, curve: TestCurve) -> None:
        vars(self).update(vars(curve))
        self._abilities: dict[bytes, Array] = {}

    def ability(self, scores: Array) -> Array:
        if (key := scores.tobytes()) not in self._abilities:
            self._abilities[key] = super().ability(scores)
        return self._abilities[key]


class _Interpolated(TestCurve):
    """The old form's curve: by Hermite interpolation around ``theta``, and exact beyond."""

    def __init__(self, curve: TestCurve, theta: Array) -> None:
        vars(self).update(vars(curve))
        self._step = self.resolution / _NODES_A_WIDTH
        margin, widest = 2 * self.resolution, _MOST_NODES / 2 * self._step
        self._low = max(theta.min() - margin, np.median(theta) - widest)
        high = min(theta.max() + margin, np.median(theta) + widest)
        nodes = self._low + self._step * np.arange((high - self._low) // self._step)
        known = np.array(self.derivatives(nodes, 2)) * self._step ** np.arange(3)[:, None]
        self._coefficients = _HERMITE @ np.vstack([known[:, :-1], known[:, 1:]])

    def __call__(self, theta: Array) -> Array:
        piece, t = np.divmod((theta - self._low) / self._step, 1)
        inside = (piece >= 0) & (piece < self._coefficients.shape[1])
        coefficients = self._coefficients[:, np.where(inside, piece, 0).astype(int)]
        heights = polynomial.polyval(t, coefficients, tensor=False)
        if not inside.all():
            heights[~inside] = super().__call__(theta[~inside])
        return heights


class TabulatedConversion(Conversion):
    """A conversion that is asked for its table under many constants near the link's own."""

    @cached_property
    def _curves(self) -> tuple[TestCurve, TestCurve]:
        found = self._equating
        assert isinstance(found, TrueScoreEquating)
        return _Remembered(found.X), _Interpolated(found.Y, found.to_old(found.theta))

    def at(self, slope: float, intercept: float) -> Array:
        if not isinstance(self._equating, TrueScoreEquating) or not self._equating.solved.any():
            return super().at(slope, intercept)
        (X, Y), metric = self._curves, self._equating.metric
        reach = (Y.ends - intercept) / slope
        found = equate_curves(X, Y, lambda theta: slope * theta + intercept, reach, metric)
        return metric.formula_score(found.equated, metric.old_top)
