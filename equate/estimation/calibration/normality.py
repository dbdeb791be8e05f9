"""Test whether each group's abilities are normal.

The evidence is what a free shape gains in penalised log-likelihood. A score test predicts that
from the normal fit. Where guessing may hide it from that test, the free shape is fitted on trial.
"""

import math
from collections.abc import Mapping
from copy import copy
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array
from ...core.errors import EquateError
from .objective import Point
from .populations import SPLINE_TERMS, skewness
from .search import ROUGH, Search, Settled

# Twice this is the chi-squared of p = 0.001, on the spline's four degrees of freedom.
SIGNIFICANT_GAIN = 9.23
# In standard errors. Guessing absorbs most of a right skew, so this much of it earns a trial.
_SUSPECT_SKEW = 2.0
# Guessing that is luckier than the priors expect looks like right skew, however large the sample.
# So a free shape can gain this much an item in a normal group: for a c, or a latent category.
_ASYMPTOTE_ALLOWANCE, _LATENT_ALLOWANCE = 0.2, 0.4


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
    trial: Trial | None = None

    @property
    def p(self) -> float:
        return math.exp(-self.gain) * (1 + self.gain)

    @property
    def is_clear(self) -> bool:
        return self.gain >= SIGNIFICANT_GAIN + self.allowance

    @property
    def weight(self) -> float:
        """Of the free shape: from 0 where the gain is just significant, to 1 where it is clear."""
        if self.is_clear or self.gain <= SIGNIFICANT_GAIN:
            return float(self.is_clear)
        return (self.gain - SIGNIFICANT_GAIN) / self.allowance


def weigh_shapes(search: Search, fit: Settled) -> dict[str, Evidence]:
    """For each group that is still normal."""
    # A prior that pulls the items looks like a shape, so the test allows for its own error.
    covariance = fit.gradient_covariance + search.objective.prior_curvature(fit.point.vector)
    tests = {name: _score_test(search, fit, covariance, name) for name in search.normal_splines()}
    if any(test.is_clear for test in tests.values()):
        return tests
    return {
        name: _tried(search, fit, name, test) if test.weight or test.skew > _SUSPECT_SKEW else test
        for name, test in tests.items()
    }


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
    # The small addition keeps a term that a short test cannot see from adding anything.
    variance = efficient @ covariance @ efficient.T + np.eye(SPLINE_TERMS) / 100
    skew = skewness() @ gradient / np.sqrt(skewness() @ variance @ skewness())
    gain = gradient @ np.linalg.solve(variance, gradient) / 2
    return Evidence(float(gain), _allowance(search, group), float(skew))


def _allowance(search: Search, group: str) -> float:
    taken = search.problem.groups[list(search.design.groups).index(group)].taken
    return sum(
        len(items) * (_LATENT_ALLOWANCE if len(block.gaps) else _ASYMPTOTE_ALLOWANCE)
        for block, items in zip(search.problem.blocks, taken, strict=False)
        if search.objective.prior and block.layout.model.priors
    )


def _tried(search: Search, fit: Settled, group: str, test: Evidence) -> Evidence:
    trial = copy(search)
    try:
        point = trial.refine(trial.free_shapes([group], fit.point), search.objective.prior, ROUGH)
    except EquateError:  # responses that cannot determine a shape do not reject the normal
        return test
    gain = max(float(point.value - fit.point.value), 0)
    return test._replace(gain=gain, trial=Trial(trial, point))
