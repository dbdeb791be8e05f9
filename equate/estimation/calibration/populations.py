"""Each group's distribution of ability, as weights on the grid.

The log of a weight is linear in the group's parameters: two for a normal distribution, and six
more for a natural cubic spline that bends it into another shape.
"""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple, Self

import numpy as np

from ...core.arrays import Array
from ...core.grids import as_grid

_KNOTS = np.linspace(-2.5, 2.5, 9)
NORMAL_TERMS, SPLINE_TERMS = 2, len(_KNOTS) - 3
# The SD of a normal prior on each spline term, which holds the shape where there are no data.
SPLINE_SD = 0.5
_PRECISION = np.repeat([0, SPLINE_SD**-2], [NORMAL_TERMS, SPLINE_TERMS])
# A tail that flattens out would hold a class of guessers and inflate the SD. So at these standard
# scores the log density is penalised for any upward curvature.
_CONCAVE_AT = np.outer([-1, 1], np.arange(1, 3.3, 0.25)).ravel()
_CONCAVITY = 100.0


def _cubics(z: Array) -> Array:
    """1, z, z², and cubic splines that are linear beyond the outer knots: (terms, abilities)."""
    cubes = np.maximum(z - _KNOTS[:, None], 0) ** 3
    differences = (cubes[:-1] - cubes[-1]) / (_KNOTS[-1] - _KNOTS[:-1, None])
    return np.vstack([z**0, z, z**2, differences[:-1] - differences[-1]])


@cache
def _orthonormal() -> Array:
    """The combinations of cubics that differ most from any quadratic under a normal density."""
    grid = as_grid("normal:-6:6:121")
    cubics = _cubics(grid.points)
    inner = cubics * grid.weights @ cubics.T
    rest = np.hstack([-np.linalg.solve(inner[:3, :3], inner[:3, 3:]).T, np.eye(len(inner) - 3)])
    values, vectors = np.linalg.eigh(rest @ inner @ rest.T)
    return (vectors / np.sqrt(values))[:, -SPLINE_TERMS:].T @ rest


@cache
def skewness() -> Array:
    """The combination of the spline terms that comes closest to z³."""
    grid = as_grid("normal:-6:6:121")
    closest = _orthonormal() @ _cubics(grid.points) @ (grid.weights * grid.points**3)
    return closest / np.linalg.norm(closest)


class Density(NamedTuple):
    weights: Array
    log_weights: Array
    scores: Array
    """(terms, abilities): the derivatives of the log weights."""

    def moments(self, points: Array) -> tuple[float, float]:
        mean = float(self.weights @ points)
        return mean, float(np.sqrt(self.weights @ (points - mean) ** 2))

    @property
    def information(self) -> Array:
        """In one examinee of known ability."""
        return self.scores * self.weights @ self.scores.T


@dataclass(frozen=True, eq=False)
class WorkingPopulation:
    """``index`` holds its places in the vector. At zero it is standard normal."""

    index: Array
    tails: tuple[float, float]
    """The standard scores beyond which the spline terms are straight."""
    centre: float = 0.0
    spread: float = 1.0
    """Where the spline's knots lie: the mean and the SD of the best normal fit."""

    def centred(self, vector: Array, points: Array) -> Self:
        """With the knots at the present estimates, unless the spline is in use already."""
        if vector[self.index[NORMAL_TERMS:]].any():
            return self
        centre, spread = self.density(vector, self.basis(points)).moments(points)
        return replace(self, centre=centre, spread=spread)

    def basis(self, points: Array) -> Array:
        z = (points - self.centre) / self.spread
        cubics = _cubics(z)
        cubics[2] -= (z - np.clip(z, *self.tails)) ** 2
        splines = _orthonormal() @ cubics
        return np.vstack([points, points**2 / 2, splines])

    def density(self, vector: Array, basis: Array) -> Density:
        logs = vector[self.index] @ basis - basis[1]
        logs -= logs.max()
        weights = np.exp(logs)
        total = weights.sum()
        weights /= total
        return Density(weights, logs - np.log(total), basis - (basis @ weights)[:, None])

    def log_prior(self, vector: Array) -> tuple[float, Array, Array]:
        """Its value, its gradient and its negative Hessian."""
        own, precision = vector[self.index], np.diag(_PRECISION)
        value, gradient = -float(_PRECISION @ own**2) / 2, -_PRECISION * own
        if not own[NORMAL_TERMS:].any():
            return value, gradient, precision
        bends = self._bends
        upward = np.maximum(own @ bends - bends[1], 0)
        bent = bends[:, upward > 0]
        return (
            value - _CONCAVITY * float(upward @ upward) / 2,
            gradient - _CONCAVITY * bends @ upward,
            precision + _CONCAVITY * bent @ bent.T,
        )

    @cached_property
    def _bends(self) -> Array:
        """Each term's second derivative in the standard score."""
        below, at, above = (
            self.basis(self.centre + self.spread * (_CONCAVE_AT + step)) for step in (-0.1, 0, 0.1)
        )
        return (below - 2 * at + above) / 0.1**2
