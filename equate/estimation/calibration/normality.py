"""Test whether each group's abilities are normal.

The evidence is what a free shape gains in penalised log-likelihood. A score test predicts that
from the normal fit. Where that test may be misled, the free shape is fitted on trial.
"""

import math
from collections.abc import Mapping
from copy import copy
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array
from ...core.errors import EquateError
from .objective import Point
from .parameters import WorkingBlock
from .populations import SPLINE_SD, SPLINE_TERMS, skewness
from .search import ROUGH, Search, Settled

# Twice this is the chi-squared of p = 0.005, on the spline's six degrees of freedom.
SIGNIFICANT_GAIN = 9.27
# In standard errors. Guessing absorbs most of a right skew, so this much of it earns a trial.
_SUSPECT_SKEW = 1.0
# A free shape gains in a normal group too, by relieving the priors of multiple-choice items. It can
# win back about this share of their penalty, which is large where they suit the items badly.
_RELIEF = 0.2


class Trial(NamedTuple):
    search: Search
    point: Point


class Evidence(NamedTuple):
    """Against one group's being normal."""

    gain: float
    allowance: float
    """The part of a gain that could be due to the items' priors."""
    skew: float
    """The part of the score test that is due to right skew, in standard errors."""
    has_guessing: bool
    trial: Trial | None = None

    @property
    def p(self) -> float:
        return math.exp(-self.gain) * (1 + self.gain + self.gain**2 / 2)

    @property
    def needed(self) -> float:
        return SIGNIFICANT_GAIN + self.allowance

    @property
    def is_clear(self) -> bool:
        return self.gain >= self.needed

    @property
    def is_overwhelming(self) -> bool:
        return self.gain >= 2 * self.needed

    @property
    def weight(self) -> float:
        """Of the free shape. Where guessing can hide one, it starts at half the gain needed."""
        if self.is_clear or not self.has_guessing:
            return float(self.is_clear)
        return max(2 * self.gain / self.needed - 1, 0)

    @property
    def needs_trial(self) -> bool:
        """A small group can exaggerate the score test, and guessing can mislead it both ways."""
        if self.has_guessing:
            return self.weight > 0 or self.skew > _SUSPECT_SKEW
        return self.is_clear and not self.is_overwhelming


def weigh_shapes(search: Search, fit: Settled) -> dict[str, Evidence]:
    """For each group that is still normal."""
    # A prior that pulls the items looks like a shape, so the test allows for its own error.
    covariance = fit.gradient_covariance + search.objective.prior_error(fit.point.vector)
    tests = {name: _score_test(search, fit, covariance, name) for name in search.normal_splines()}
    for name, test in sorted(tests.items(), key=lambda entry: -entry[1].gain):
        if test.needs_trial:
            tests[name] = _tried(search, fit, name, test)
        if tests[name].is_clear:
            break
    return tests


def rejected(tests: Mapping[str, Evidence]) -> list[str]:
    """One group's skew bends the common items, and so makes the others look skewed too.

    Those whose evidence is much weaker are therefore left, to be tested again.
    """
    clear = {name: test.gain for name, test in tests.items() if test.is_clear}
    return [name for name, gain in clear.items() if gain >= 0.75 * max(clear.values())]


def _score_test(search: Search, fit: Settled, covariance: Array, group: str) -> Evidence:
    """From the gradient in the spline's terms, less what the free parameters could make up."""
    free, spline = search.problem.free, search.normal_splines()[group]
    efficient = np.zeros((SPLINE_TERMS, len(free)))
    efficient[:, spline] = np.eye(SPLINE_TERMS)
    efficient[:, free] = -fit.hessian[np.ix_(spline, free)] @ fit.inverse
    gradient = efficient @ fit.point.gradient
    # The spline's prior keeps a term that a short test or a small group cannot see from counting.
    variance = efficient @ covariance @ efficient.T + np.eye(SPLINE_TERMS) / SPLINE_SD**2
    skew = skewness() @ gradient / np.sqrt(skewness() @ variance @ skewness())
    gain = gradient @ np.linalg.solve(variance, gradient) / 2
    shares = _shares_with_priors(search, group)
    penalty = sum(-share * b.log_prior(fit.point.vector)[0] for b, share in shares if len(b.gaps))
    return Evidence(float(gain), _RELIEF * max(penalty, 0), float(skew), bool(shares))


def _shares_with_priors(search: Search, group: str) -> list[tuple[WorkingBlock, float]]:
    """The blocks with priors of which the group took any items, and the share that it took."""
    taken = search.problem.groups[list(search.design.groups).index(group)].taken
    return [
        (block, len(items) / len(block.table))
        for block, items in zip(search.problem.blocks, taken, strict=False)
        if search.objective.prior and block.layout.model.priors and len(items)
    ]


def _tried(search: Search, fit: Settled, group: str, test: Evidence) -> Evidence:
    trial, normal = copy(search), fit.point
    try:
        point = trial.refine(trial.free_shapes([group], normal), search.objective.prior, ROUGH)
        if search.objective.level.precisions.any():  # both fits get to choose their level
            _, normal = search.varied(normal, shifts_level=True)
    except EquateError:  # responses that cannot determine a shape do not reject the normal
        return test if test.is_overwhelming else test._replace(gain=0.0)
    return test._replace(gain=max(float(point.value - normal.value), 0), trial=Trial(trial, point))
