"""Observed-score equating, by percentile ranks in a synthetic population."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._kernels import Backward, Forward
from ..arrays import Array
from ..blocks import expected_score, score_variance
from ..errors import MAX_CURVE_VALUES, EquateError
from ..grids import Grid, as_grid
from ..linking.transformation import Transformation
from ..population import STANDARD, Population
from .distribution import ScoreDistribution
from .equating import Derivatives, Equating
from .percentiles import Equipercentile
from .table import new_groups_share

# Up to this test information, hermite:30 moves no equated score by more than about 0.005.
_MOST_INFORMATION_FOR_30_POINTS = 12.0
# In SDs of the narrowest posterior. It leaves a relative error of 2 exp(-2 pi^2 / 1.4^2), or 1e-4.
_SPACING = 1.4


class Grids(NamedTuple):
    """Each group's abilities, on its own form's scale."""

    new: Grid
    old: Grid


class _Distinct:
    """The abilities that have weight. Those that are equal to rounding are worked out once."""

    def __init__(self, theta: Array, weights: Array) -> None:
        self.used = used = np.flatnonzero(weights)
        keys = ((theta[used] - theta[0]) / np.ptp(theta)).round(12)
        _, first, self.places = np.unique(keys, return_index=True, return_inverse=True)
        self.first, self.weights = used[first], np.bincount(self.places, weights[used])
        self.shares = weights[used] / self.weights[self.places]

    def means(self, rows: Array) -> Array:
        return np.array([np.bincount(self.places, row[self.used] * self.shares) for row in rows])


class ObservedScoreEquating(Equating):
    name = "Observed-score"
    extrapolation_note = (
        "Extrapolated scores are too improbable under the model to have a percentile rank."
    )

    def __init__(
        self, link: Transformation, scores: Any, anchor: str, weight: Any, grid: Any, **metric: Any
    ) -> None:
        super().__init__(link, scores, anchor, **metric)
        weight = new_groups_share(weight)
        self.shares, self.follows_populations = (weight, 1 - weight), grid is None
        self.groups = link.new.assumed_population(), link.old.assumed_population()
        new, old = self.grids = grid if isinstance(grid, Grids) else self._grids(grid)
        is_common = grid is not None or (self.groups == (STANDARD, STANDARD) and bool(new.text))
        self.settings |= {"weight": weight, "population": new.setting if is_common else None}
        # Each form is taken by the new group and then the old one, both on that form's scale.
        weights = np.concatenate([weight * new.weights, (1 - weight) * old.weights])
        S, I = link.slope, link.intercept
        on_new = np.concatenate([new.points, Forward.ability(old.points, S, I)])
        on_old = np.concatenate([Backward.ability(new.points, S, I), old.points])
        self.points = points = _Distinct(on_old, weights)
        self.X = ScoreDistribution(link.new, self.new_blocks, on_new[points.first], points.weights)
        self.Y = ScoreDistribution(link.old, self.old_blocks, on_old[points.first], points.weights)
        self.match = Equipercentile(self.X.frequencies, self.Y.frequencies, self.metric.raw)
        self.equated, self.extrapolated = self.match.equated, self.match.beyond_data
        self.solved = np.ones(len(self.equated), dtype=bool)

    def _grids(self, given: Any) -> Grids:
        grids, usual = [], self._standard_scores() if given is None else [None, None]
        forms = self.link.new, self.link.old
        for form, group, share, z in zip(forms, self.groups, self.shares, usual, strict=True):
            grid = group.grid(z) if given is None else as_grid(given, group.mean, group.sd)
            is_own = given is not None and not isinstance(given, str)  # points and weights
            if share and not is_own and (group.source or not grid.reaches(group.mean, group.sd)):
                raise EquateError(
                    f"Observed scores need the abilities of the group that took {form.name}, and "
                    f"{given or 'the standard normal'} does not suit its items. "
                    "State them with with_population."
                )
            grids.append(grid)
        return Grids(*grids)

    def _standard_scores(self) -> list[Any]:
        """Each group's default grid, with points closer than the test can tell abilities apart."""
        S, I, most = self.link.slope, self.link.intercept, 0.0
        new, old = self.groups[0].rescaled(S, I), self.groups[1]
        spread = max(new.sd, old.sd)
        forms = self.new_blocks, self.old_blocks
        for blocks, group, sd in zip(forms, self.groups, (spread / S, spread), strict=True):
            theta = group.abilities(np.linspace(-3, 3, 13))
            slope, variance = expected_score(blocks, theta, 1)[1], score_variance(blocks, theta)
            most = max(most, (slope**2 / np.maximum(variance, 1e-12)).max() * sd**2)
        if most <= _MOST_INFORMATION_FOR_30_POINTS:
            return ["hermite:30"] * 2
        # The groups' points coincide on the old scale, which halves the work.
        step = spread * np.clip(_SPACING / np.sqrt(most + 1), 0.02, 0.2)
        return [_lattice(group, (new.mean + old.mean) / 2, step) for group in (new, old)]

    @cached_property
    def derivatives(self) -> Derivatives:
        (new, old), S, I = self.grids, self.link.slope, self.link.intercept
        # Rows for S, I, and each group's mean and SD. Columns for the new group and the old one.
        on_new, on_old = np.zeros((2, 6, len(new.points) + len(old.points)))
        first, second = slice(len(new.points)), slice(len(new.points), None)
        on_old[:2, first] = np.broadcast_arrays(*Backward.ability_gradient(new.points, S, I))
        on_new[:2, second] = np.broadcast_arrays(*Forward.ability_gradient(old.points, S, I))
        on_new[2:4, first], on_old[4:, second] = map(_moves, self.groups, self.grids)
        on_old[2:4], on_new[4:] = S * on_new[2:4], on_old[4:] / S
        forms = self.link.new, self.link.old
        counts = map(len, (self.equated, self.X.frequencies, self.Y.frequencies))
        if max(counts) * max(len(form.parameters) for form in forms) > MAX_CURVE_VALUES:
            raise EquateError(
                f"Errors of observed scores are limited to {MAX_CURVE_VALUES:,} parameters times "
                "scores. Use true_score, or forms without a covariance."
            )
        estimated = any(len(p.slots) > len(form.parameters) for form in forms for p in form.samples)
        rows = 6 if estimated and self.follows_populations else 2

        in_x, in_y = self.match.gradients()
        in_X = self.X.derivatives(self.points.means(on_new[:rows]))
        x_items, x_theta, x_weights = (part @ in_x.T for part in in_X)
        in_Y = self.Y.derivatives(self.points.means(on_old[:rows]))
        y_items, y_theta, y_weights = (part @ in_y.T for part in in_Y)
        in_constants, in_new, in_old = np.split(x_theta + y_theta, [2, 4])
        if rows > 2:
            in_weights = np.zeros((on_new.shape[1], len(self.equated)))
            in_weights[self.points.used] = (x_weights + y_weights)[self.points.places]
            x_items = np.vstack([x_items, in_new, self.shares[0] * in_weights[first]])
            y_items = np.vstack([y_items, in_old, self.shares[1] * in_weights[second]])
        return Derivatives(lambda run: [x_items.T[run], y_items.T[run]], in_constants.T)


def _lattice(group: Population, origin: float, step: float) -> tuple[Array, Array]:
    """Standard scores out to 6 SDs, at whole steps from an origin, and their normal weights."""
    dz = step / group.sd / np.ceil(2 * step / group.sd)  # a narrow group's steps are subdivided
    z = (origin - group.mean) / group.sd % dz + dz * np.arange(-6 // dz - 1, 6 // dz + 2)
    return z, np.exp(-(z**2) / 2)


def _moves(group: Population, grid: Grid) -> Array:
    """How a group's abilities move with its mean and its SD."""
    return np.array([np.ones(len(grid.points)), (grid.points - group.mean) / group.sd])
