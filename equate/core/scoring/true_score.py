"""True-score equating: from a score to its ability, and on to the other form's score."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._kernels import curve_step
from ..arrays import Array, frozen
from ..blocks import score_variance
from ..errors import EquateError
from ..linking.transformation import Transformation
from .curve import TestCurve
from .equating import Derivatives, Equating
from .table import Metric, ScoreTable

_SAME_SCORE = 1e-9


class TrueScores(NamedTuple):
    equated: Array
    extrapolated: Array
    solved: Array
    """The scores that have an ability. The others are extrapolated, or are a curve's limit."""
    theta: Array
    """The abilities of those scores, on the new scale."""


def equate_curves(
    X: TestCurve, Y: TestCurve, to_old: Callable[[Array], Array], reach: Array, metric: Metric
) -> TrueScores:
    """``reach`` is the range of new-scale abilities over which the curves after X all rise."""
    ends = np.array([max(X.ends[0], reach[0]), min(X.ends[1], reach[1])])
    (x_low, x_high), scores = X(ends), metric.raw
    if ends[0] >= ends[1] or x_high - x_low < 1e-6:
        raise EquateError(
            f"The expected scores of {X.form.name} and {Y.form.name} rise over no common range "
            "of ability. Check the keys."
        )
    solved = (scores > x_low + _SAME_SCORE) & (scores < x_high - _SAME_SCORE)
    theta = X.ability(scores[solved])
    heights = Y(np.clip(to_old(np.concatenate([ends, theta])), *Y.ends))
    (y_low, y_high), x_top, y_top = heights[:2], metric.new_top, metric.old_top
    equated = np.interp(scores, [0, x_low, x_high, x_top], [0, y_low, y_high, y_top])
    equated[solved] = heights[2:]
    zero, perfect = scores <= _SAME_SCORE, scores >= x_top - _SAME_SCORE
    equated[zero], equated[perfect] = 0, y_top
    if (np.diff(equated[np.argsort(scores)]) < -1e-6).any():
        raise EquateError(
            f"The expected score on {X.form.name}, {Y.form.name} or their anchor falls in the "
            "middle of its range, so the table would too. Look for a negative slope or a wrong key."
        )
    reaches_zero = zero & (x_low + y_low < _SAME_SCORE)
    reaches_top = perfect & (x_high + y_high > x_top + y_top - _SAME_SCORE)
    return TrueScores(equated, ~(solved | reaches_zero | reaches_top), solved, theta)


def with_abilities(
    table: ScoreTable, X: TestCurve, solved: Array, theta: Array, theta_old: Array
) -> ScoreTable:
    columns, stretch = np.full((2, len(solved)), np.nan), 1 + table.settings.get("formula", 0)
    columns[:, solved] = theta_old, stretch * np.sqrt(score_variance(X.blocks, theta))
    return replace(table, theta=frozen(columns)[0], csem=columns[1])


class TrueScoreEquating(Equating):
    name = "True-score"
    extrapolation_note = (
        "Extrapolated scores have no true-score equivalent. They lie on a straight line to the end "
        "of the score range, and have no standard error."
    )

    def __init__(self, link: Transformation, scores: Any, anchor: str, **metric: Any) -> None:
        super().__init__(link, scores, anchor, **metric)
        self.X, self.Y = TestCurve(link.new, self.new_blocks), TestCurve(link.old, self.old_blocks)
        self.reach = (self.Y.ends - link.intercept) / link.slope
        found = equate_curves(self.X, self.Y, self.to_old, self.reach, self.metric)
        self.equated, self.extrapolated, self.solved, self.theta = found

    def to_old(self, theta: Array) -> Array:
        return self.link.slope * theta + self.link.intercept

    def table(self) -> ScoreTable:
        theta = self.theta
        return with_abilities(super().table(), self.X, self.solved, theta, self.to_old(theta))

    @cached_property
    def derivatives(self) -> Derivatives:
        X, Y, theta, theta_old = self.X, self.Y, self.theta, self.to_old(self.theta)
        step = curve_step(theta[:, None], self.link.slope, X.slope(theta), Y.slope(theta_old))

        def in_forms(rows: slice) -> list[Array]:
            in_new = step.in_X[rows] * X.gradient(theta[rows])
            return [in_new, step.in_Y * Y.gradient(theta_old[rows])]

        return Derivatives(in_forms, np.hstack([step.in_slope, step.in_intercept]))
