"""What calibration maximises: the groups' log-likelihoods plus the log priors."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array
from ...core.grids import Grid
from .guessing import guessing_level
from .likelihood import GroupLikelihood, Report
from .parameters import FixedBlock, WorkingBlock
from .populations import NORMAL_TERMS, Density, WorkingPopulation

# Rounding can leave a far tail of a curve at 0, or a hair below.
_SMALLEST_PROBABILITY = 1e-20
_ROUNDING = 1e-14


@dataclass(frozen=True, eq=False)
class Problem:
    """Items and populations, whose parameters lie in one vector, and each group's responses."""

    blocks: list[WorkingBlock]
    anchors: list[FixedBlock]
    populations: list[WorkingPopulation]
    groups: list[GroupLikelihood]
    free: Array
    """Which entries of the vector are estimated. The others are held where they start."""
    shifts_level: bool = False
    """Whether the level of guessing is estimated."""

    def has_shape(self, population: WorkingPopulation) -> bool:
        return bool(self.free[population.index[NORMAL_TERMS:]].any())


class Point(NamedTuple):
    """The objective at one vector of parameters."""

    vector: Array
    value: float
    log_likelihood: float
    gradient: Array
    """In every entry of the vector, the held ones too."""
    curvatures: list[Array]
    """For each working block, (items, free, free): the information if abilities were known."""
    counts: list[Array]
    """For each block, (categories, items, abilities): the expected numbers of examinees."""
    densities: list[Density]


class Objective:
    def __init__(self, problem: Problem, grid: Grid, prior: bool) -> None:
        self.problem, self.grid, self.prior = problem, grid, prior
        self.pseudo_counts = [
            b.pseudo_counts(prior)[..., None] * grid.weights for b in problem.blocks
        ]
        self.bases = [population.basis(grid.points) for population in problem.populations]
        self.level = guessing_level(problem.blocks if prior else [], len(problem.free))
        self._anchors = [_logs_and_scores(*b.gradient(grid.points)) for b in problem.anchors]

    def _curves(self, vector: Array) -> list[tuple[Array, Array]] | None:
        """log P and its gradient for each block, or None where some P is negative."""
        curves = []
        for block in self.problem.blocks:
            P, dP = block.at(vector).gradient(self.grid.points, block.layout.free)
            if not P.min() > -_ROUNDING:
                return None
            curves.append(_logs_and_scores(P, dP))
        return curves + self._anchors

    def __call__(self, vector: Array) -> Point | None:
        """Evaluate the objective, or return None outside the parameters' range."""
        problem = self.problem
        priors = [b.log_prior(vector) if self.prior else (0.0, 0.0, 0.0) for b in problem.blocks]
        value = sum(prior[0] for prior in priors)
        if value == -np.inf or (curves := self._curves(vector)) is None:
            return None
        logs = [log for log, _ in curves]
        counts = [np.zeros(log.shape) for log in logs]
        log_likelihood, gradient, densities = 0.0, np.zeros(len(vector)), []
        for group, population, basis in zip(
            problem.groups, problem.populations, self.bases, strict=True
        ):
            densities.append(density := population.density(vector, basis))
            expected = group.expectation(logs, density.log_weights)
            log_likelihood += expected.log_likelihood
            for total, taken, part in zip(counts, group.taken, expected.counts, strict=True):
                total[:, taken] += part
            log_prior, in_prior, _ = population.log_prior(vector)
            value += log_prior
            gradient[population.index] = density.scores @ expected.everyone + in_prior
        curvatures = []
        for b, block in enumerate(problem.blocks):
            (log, scores), (_, prior_gradient, prior_curvature) = curves[b], priors[b]
            value += float((self.pseudo_counts[b] * log).sum())
            n = counts[b] + self.pseudo_counts[b]
            np.add.at(gradient, block.index, np.einsum("pkjq,kjq->jp", scores, n) + prior_gradient)
            # A sum over observed counts stays right for a category that next to nobody chose.
            curvatures.append(_outer(scores, n) + prior_curvature)
        if problem.shifts_level:
            shift = self.level.shift(vector)
            value, gradient = value + shift.gain, gradient + shift.gradient
        value += log_likelihood
        return Point(vector, value, log_likelihood, gradient, curvatures, counts, densities)

    def information(self, point: Point, report: Report) -> tuple[Array, Array]:
        """The objective's negative Hessian, and the covariance of its gradient over samples.

        The Hessian is Louis's: the information at known abilities, less the posterior covariance
        of each examinee's score. Between two parameters of fixed anchors it is not complete.
        """
        problem, size, curves = self.problem, len(point.vector), self._curves(point.vector)
        assert curves is not None
        logs, scores = (list(part) for part in zip(*curves, strict=True))
        indices = [block.index for block in problem.blocks] + [b.index for b in problem.anchors]
        hessian, covariance = np.zeros((2, size, size))
        groups = zip(problem.groups, problem.populations, point.densities, strict=True)
        for g, (group, population, density) in enumerate(groups):
            moments = group.score_moments(
                logs,
                density,
                scores,
                lambda share, g=g: report((g + share) / len(problem.groups)),  # type: ignore[misc]
            )
            places = [
                index[taken].T.ravel() for index, taken in zip(indices, group.taken, strict=True)
            ]
            at = np.concatenate([*places, population.index])
            about_mean = moments.products - np.outer(moments.total, moments.total) / group.examinees
            np.add.at(hessian, (at[:, None], at), moments.products - moments.second_moments)
            np.add.at(covariance, (at[:, None], at), about_mean)
            known = group.examinees * density.information + population.log_prior(point.vector)[2]
            hessian[np.ix_(population.index, population.index)] += known
        for b, block in enumerate(problem.blocks):
            weights = (point.counts[b] + self.pseudo_counts[b]) * np.exp(-logs[b])
            known = point.curvatures[b] - self._second_derivatives(block, point.vector, weights)
            np.add.at(hessian, (block.index[:, :, None], block.index[:, None, :]), known)
        if problem.shifts_level:
            hessian += self.level.error(point.vector, is_shifted=True)
        return hessian, covariance

    def prior_error(self, vector: Array) -> Array:
        """The covariance of the priors' gradient, over the items that the priors expect."""
        covariance = self.level.error(vector, self.problem.shifts_level)
        for block in self.problem.blocks if self.prior else ():
            places = block.index[:, :, None], block.index[:, None, :]
            np.add.at(covariance, places, block.log_prior(vector)[2])
        return covariance

    def _second_derivatives(self, working: WorkingBlock, vector: Array, weights: Array) -> Array:
        """(items, free, free): a weighted sum of the second derivatives of P."""
        block, free = working.at(vector), working.layout.free
        step = max(1, 100_000 // (len(free) ** 2 * weights[:, 0].size))
        sums = []
        for start in range(0, len(block), step):
            some = np.arange(start, min(start + step, len(block)))
            second = block.take(some).hessian(self.grid.points, free)
            sums.append(np.einsum("prkjq,kjq->jpr", second, weights[:, some]))
        return np.concatenate(sums)


def _logs_and_scores(P: Array, dP: Array) -> tuple[Array, Array]:
    P = np.maximum(P, _SMALLEST_PROBABILITY)
    return np.log(P), dP * (1 / P)


def _outer(scores: Array, weights: Array) -> Array:
    root = (scores * np.sqrt(weights)).transpose(2, 0, 1, 3)
    root = root.reshape(*root.shape[:2], -1)
    return root @ root.mT
