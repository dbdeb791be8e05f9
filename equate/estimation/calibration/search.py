"""Find the maximum, and make sure that it is one."""

import math
from collections.abc import Collection
from copy import copy
from dataclasses import replace
from typing import Any, NamedTuple, NoReturn

import numpy as np

from ...core.arrays import Array
from ...core.errors import EquateError, listing
from ...core.grids import Grid, as_grid
from .design import Design
from .likelihood import Report
from .objective import Objective, Point
from .optimiser import advance, climb, em_step
from .populations import NORMAL_TERMS
from .start import set_up

# The full covariance of this many takes 160 MB, and working it out about ten times that.
MAX_PARAMETERS = 4_500
MAX_ITERATIONS = 2_000
# In log-likelihood. The last step is Newton's, which squares what is left.
ROUGH, FINE, _SETTLED = 1e-2, 1e-4, 3e-3
_ATTEMPTS = 6
# Logits for one population SD. No real item comes near; an estimate that passes it is diverging.
_STEEPEST = 30.0
# The grid's spacing, in SDs of the narrowest posterior. Each examinee's likelihood is then right
# to within 2 exp(-2 pi^2 / 1.3^2), which is 2e-5.
_SPACING = 1.3
_INTERVALS = 60
# The grid covers this many SDs of the reference group, and of any other group nearly as many.
_REACH, _LEAST_REACH, _WIDEST_GRID = 6, 5, 40
# A tail is long if this share lies beyond 4 SDs. Much of the group's variance is then far out.
_LONG_TAIL, _LONG_REACH = 0.001, 9
# The share of the time that goes into the search. The rest goes into the information.
_CLIMBING = 0.6


class Settled(NamedTuple):
    """A maximum, with the objective's negative Hessian there."""

    point: Point
    hessian: Array
    inverse: Array
    """Of the Hessian in the free entries."""
    gradient_covariance: Array


class Search:
    objective: Objective
    tolerance: float

    def __init__(self, design: Design, report: Report) -> None:
        self.design, self.report, self.iterations = design, report, 0
        self.problem, self.start, self.in_bank = set_up(design)

    def _items(self, marks: list[Array]) -> list[str]:
        """The ids of the items that are marked, in one array for each block."""
        marked = (b.table.positions[m] for b, m in zip(self.problem.blocks, marks, strict=True))
        return [self.design.outline.items[j] for j in sorted(j for part in marked for j in part)]

    def _slopes(self, of_empty_categories: bool = True) -> Array:
        slopes = np.zeros(len(self.start), dtype=bool)
        for block in self.problem.blocks:
            items = block.tallies.all(axis=0) | of_empty_categories
            slopes[block.index[items][:, block.slopes]] = True
        return slopes

    def _fail(self, direction: Array, cause: str) -> NoReturn:
        """Refuse, naming the items, or else the groups, that move most along ``direction``."""
        moves = np.abs(direction) >= np.abs(direction).max() / 2
        if ids := self._items([moves[block.index].any(axis=1) for block in self.problem.blocks]):
            more = "a simpler model" if self.objective.prior else "the default priors"
            raise EquateError(
                f"the fit did not converge at item {listing(ids)}: {cause}. "
                f"Leave that out with ignore=, or use more examinees or {more}."
            )
        groups = zip(self.design.groups, self.problem.populations, strict=True)
        names = [name for name, population in groups if moves[population.index].any()]
        raise EquateError(
            f"the fit did not converge at the population of {listing(names)}: {cause}. "
            'It needs more examinees or more common items, or shape="normal".'
        )

    def require_estimable(self) -> None:
        blocks, outline, taken = self.problem.blocks, self.design.outline, self.design.codes >= 0
        if constant := self._items([(b.tallies > 0).sum(axis=0) < 2 for b in blocks]):
            raise EquateError(
                f"item {listing(constant)}: the responses do not vary, so there is nothing to "
                "estimate. Check any key, or leave that out with ignore=."
            )
        if (parameters := int(self.problem.free.sum())) > MAX_PARAMETERS:
            raise EquateError(f"{parameters:,} parameters are above the limit, {MAX_PARAMETERS:,}.")
        patterns = math.prod(block.categories ** len(block) for block in outline.blocks)
        if len(outline) < 2 or parameters >= patterns * len(self.design.groups):
            items = listing(outline.items)
            raise EquateError(f"the items {items} are too few to estimate {parameters} parameters.")
        together = taken @ (taken.sum(axis=0) > 1)
        if alone := self._items([~together[block.table.positions] for block in blocks]):
            raise EquateError(f"item {listing(alone)}: nobody took it together with another item.")

    def grid(self, vector: Array, point: Point | None = None, coarse: bool = False) -> Grid:
        """It spans every group, as finely as the most information in any group's test needs."""
        low, high, most = -_REACH, _REACH, 0.0
        for g, group in enumerate(self.problem.groups):
            mean, sd, beyond = 0.0, 1.0, np.zeros(2)
            if point and self.problem.free[self.problem.populations[g].index].any():
                points, density = self.objective.grid.points, point.densities[g]
                mean, sd = density.moments(points)
                beyond = (
                    np.array([points < mean - 4 * sd, points > mean + 4 * sd]) @ density.weights
                )
            below, above = np.where(beyond > _LONG_TAIL, _LONG_REACH, _LEAST_REACH)
            low = min(low, math.floor(mean - below * sd))
            high = max(high, math.ceil(mean + above * sd))
            theta = mean + sd * np.linspace(-3, 3, 61)
            curves = [block.at(vector).curves(theta, 1) for block in self.problem.blocks]
            curves += [anchor.slopes(theta) for anchor in self.problem.anchors]
            each = group.own([(dP**2 / np.maximum(P, 1e-12)).sum(axis=0) for P, dP in curves])
            most = max(most, np.vstack(each).sum(axis=0).max() + 1 / max(sd, 0.1) ** 2)
        if high - low > 2 * _WIDEST_GRID:
            self._fail(vector * ~self._slopes(), "its spread grows without bound")
        for_12 = max(_INTERVALS, 20 * math.ceil(12 * np.sqrt(most) / _SPACING / 20))
        intervals = math.ceil(for_12 * (high - low) / 12) // (2 if coarse else 1)
        return as_grid(f"normal:{low}:{high}:{intervals + 1}")

    def reflected(self, point: Point) -> bool:
        """Whether right answers grow rarer as ability rises."""
        trend = 0.0
        for block, counts in zip(self.problem.blocks, point.counts, strict=True):
            scores = block.scores
            mean = (scores * block.tallies).sum(axis=0) / block.tallies.sum(axis=0)
            trend += ((scores - mean) * (counts @ self.objective.grid.points)).sum()
        return trend < 0

    def mirrored(self, vector: Array) -> Array:
        mirrored = vector.copy()
        for block in self.problem.blocks:
            signs = np.where(block.slopes, -1, 1)
            # A latent category belongs at the low end, so its item starts afresh.
            mirrored[block.index] = (
                block.start() if len(block.gaps) else signs * vector[block.index]
            )
        for population in self.problem.populations:
            mirrored[population.index[0]] *= -1
        return mirrored

    def climb(self, vector: Array, grid: Grid, prior: bool, tolerance: float) -> Point:
        self.objective, self.tolerance = Objective(self.problem, grid, prior), tolerance
        point = self.objective(vector)
        if point is None:
            self._fail(vector, "its starting values give a negative probability")
        slopes = self._slopes()
        for better in climb(self.objective, point, tolerance):
            # The gains fall about geometrically, from 1e5 or so to the tolerance.
            gain, point = max(better.value - point.value, FINE), better
            self.report(_CLIMBING * np.log(1e5 / gain) / np.log(1e5 / FINE))
            self.iterations += 1
            if np.abs(point.vector[slopes]).max(initial=0) > _STEEPEST:
                self._fail(point.vector * slopes, "its slope grows without bound")
            if self.iterations >= MAX_ITERATIONS:
                step = em_step(self.objective, point, point.gradient)
                self._fail(step, f"it was still moving after {MAX_ITERATIONS:,} iterations")
        return point

    def refine(self, point: Point, prior: bool, tolerance: float) -> Point:
        """Climb on ever larger grids, until the estimates ask for no more points."""
        size = 0
        while size < len((grid := self.grid(point.vector, point)).points):
            vector, points = point.vector, self.objective.grid.points
            populations = [
                population.centred(vector, points) for population in self.problem.populations
            ]
            size, self.problem = len(grid.points), replace(self.problem, populations=populations)
            point = self.climb(vector, grid, prior, tolerance)
        return point

    def varied(self, point: Point, **changes: Any) -> tuple[Objective, Point]:
        """A rough fit with these changes to the problem. This search stays as it is."""
        other = copy(self)
        other.problem = replace(self.problem, **changes)
        point = other.climb(point.vector, self.objective.grid, self.objective.prior, ROUGH)
        return other.objective, point

    def settle(self, point: Point) -> Settled:
        """Finish by Newton's method, whose Hessian also tells a maximum from a saddle."""
        free = self.problem.free
        for _ in range(_ATTEMPTS):
            hessian, gradient_covariance = self.objective.information(
                point, lambda share: self.report(_CLIMBING + (1 - _CLIMBING) * share)
            )
            curvature, gradient = hessian[np.ix_(free, free)], point.gradient[free]
            step, variances = np.zeros((2, len(free)))
            if (inverse := _inverse(curvature)) is None:
                downhill = np.linalg.eigh(curvature)[1][:, 0]
                step[free], gain = downhill * np.copysign(1, downhill @ gradient), np.inf
            else:
                variances[free], step[free] = np.diag(inverse), inverse @ gradient
                variances *= self._slopes(of_empty_categories=False)
                if variances.max() > _STEEPEST**2:
                    self._fail(variances, "the responses do not determine its slope")
                gain = float(step @ point.gradient)
            point = advance(self.objective, point, step) or point
            if inverse is not None and gain < _SETTLED:
                return Settled(point, hessian, inverse, gradient_covariance)
            objective = self.objective
            point = self.climb(point.vector, objective.grid, objective.prior, self.tolerance / 10)
        self._fail(step, "the responses do not determine its parameters")

    def normal_splines(self) -> dict[str, Array]:
        """The places of the spline terms, for each group that is still normal."""
        groups = zip(self.design.groups, self.problem.populations, strict=True)
        splines = {name: population.index[NORMAL_TERMS:] for name, population in groups}
        return {name: at for name, at in splines.items() if not self.problem.free[at].any()}

    def free_shapes(self, groups: Collection[str], point: Point) -> Point:
        """Free the splines of these groups, and fit them roughly, on half the points."""
        free, splines = self.problem.free.copy(), self.normal_splines()
        for name in groups:
            free[splines[name]] = True
        grid, prior = self.grid(point.vector, point, coarse=True), self.objective.prior
        self.problem = replace(self.problem, free=free, shifts_level=True)
        return self.climb(point.vector, grid, prior, ROUGH)


def _inverse(hessian: Array) -> Array | None:
    """None unless it is positive definite."""
    try:
        np.linalg.cholesky(hessian)
    except np.linalg.LinAlgError:
        return None
    return np.linalg.inv(hessian)
