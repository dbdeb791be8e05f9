"""Test whether each group's abilities are normal."""

import math
from copy import copy
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array
from ...core.errors import EquateError
from .objective import Point
from .populations import SPLINE_TERMS, skewness
from .search import ROUGH, Search

NOT_NORMAL = 0.001
# Guessing absorbs most of a right skew, which weakens the score test. So above this many standard
# errors of skew, the free shape is fitted and compared.
_SUSPECT_SKEW = 2.5
# In log-likelihood. A shape that gains less than this only relieves the items' priors.
_LEAST_GAIN = 2.0


def not_normal(
    search: Search, point: Point, hessian: Array, spread: Array, p_values: dict[str, float]
) -> list[str]:
    """Test the groups that are still normal, and note their ``p_values``."""
    free, normal = search.problem.free, search.normal_splines()
    # A prior that pulls the items looks like a shape, so the test allows for its own error.
    doubt = spread + search.objective.prior_curvature(point.vector)
    tests = {}
    for name, spline in normal.items():
        efficient = np.zeros((len(spline), len(free)))
        efficient[:, spline] = np.eye(len(spline))
        efficient[:, free] = -hessian[np.ix_(spline, free)] @ search.inverse
        tests[name] = _score_test(efficient @ point.gradient, efficient @ doubt @ efficient.T)
        p_values[name] = tests[name].p
    # Under the multiple-choice model a comparison would often take lucky guessing for skew.
    has_latent_category = any(len(block.gaps) for block in search.problem.blocks)
    if not has_latent_category and all(test.p > NOT_NORMAL for test in tests.values()):
        for name in (name for name in tests if tests[name].skew > _SUSPECT_SKEW):
            p_values[name] = min(p_values[name], _ratio_test(search, point, name))
    # One group's skew bends the common items, and so makes the others look skewed too.
    # Those whose evidence is much weaker are therefore tested again afterwards.
    clearest = min((p_values[name] for name in normal), default=1)
    return [name for name in normal if p_values[name] <= min(NOT_NORMAL, clearest**0.75)]


def _ratio_test(search: Search, point: Point, group: str) -> float:
    """The p-value of what the penalised likelihood gains from a free shape for this group."""
    trial = copy(search)
    trial.free_shapes([group])
    try:
        freed = trial.refine(point, search.objective.prior, ROUGH)
    except EquateError:  # responses that cannot determine a shape do not reject the normal
        return 1.0
    if freed.log_likelihood - point.log_likelihood < _LEAST_GAIN:
        return 1.0
    return _p_value(2 * max(freed.value - point.value, 0))


class _ScoreTest(NamedTuple):
    p: float
    skew: float
    """The part of the statistic that is due to right skew, in standard errors."""


def _score_test(gradient: Array, variance: Array) -> _ScoreTest:
    """From the spline terms' gradient at the normal fit."""
    # So a term that a short test cannot see adds nothing.
    variance = variance + np.eye(SPLINE_TERMS) / 100
    skew = skewness() @ gradient / np.sqrt(skewness() @ variance @ skewness())
    return _ScoreTest(_p_value(float(gradient @ np.linalg.solve(variance, gradient))), float(skew))


def _p_value(chi_squared: float) -> float:
    """On the spline's four degrees of freedom."""
    return math.exp(-chi_squared / 2) * float(1 + chi_squared / 2)
