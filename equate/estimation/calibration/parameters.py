"""The unbounded vector that the optimiser moves, and its priors."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from ...core.arrays import Array
from ...core.blocks import Block
from ...core.items import Layout, layout_of
from ...core.models import Model, Span
from ...core.population import Population
from .priors import priors_of

# A pseudo-count of half an examinee keeps estimates finite. It goes to each category with fewer
# than 10 responses, and to every category of an item with fewer than 100.
_RARE, _SMALL_SAMPLE = 10, 100
_PSEUDO_COUNT = 0.5
# With no prior an empty category has no finite estimate. This much costs 0.001 in log-likelihood.
_NEGLIGIBLE = 1e-3
# The weight of log(a_k - a_0), which holds the latent category's slope below every option's.
_BARRIER = 0.15
_FIRST_SLOPE = 1.3


@cache
def _working_model(model: Model) -> Model:
    """The same model, with its generated kernels in the working parameters."""
    kernels = model.kernels.Working
    slope = kernels.line[0]
    with np.errstate(divide="ignore"):
        fixed = {name: np.log(p) - np.log1p(-p) for name, p in model.fixed.items()}
    # Where the model fixes the slope, the population's SD takes its place.
    parameters = {**({slope: Span.ONE} if model.fixes_unit else {}), **model.parameters}
    shared = (slope,) if model.fixes_unit else model.shared
    changes = {"kernels": kernels, "parameters": parameters, "fixed": fixed, "shared": shared}
    priors = property(lambda _: priors_of(model))  # a study of priors changes them between fits
    return type("Working", (type(model),), {**changes, "priors": priors})()


@dataclass(frozen=True, eq=False)
class WorkingBlock:
    """The items of one block, in coordinates along ``layout.free``."""

    table: Block
    """The block in the form's own parameters."""
    layout: Layout
    index: Array
    """(items, free): each coordinate's place in the vector. Shared parameters repeat a place."""
    tallies: Array
    """(categories, items): how many examinees chose each category."""

    def at(self, vector: Array) -> Block:
        values = self.layout.free.T @ vector[self.index].T
        return replace(self.table, layout=self.layout, values=values)

    def coordinates(self, names: tuple[str, ...]) -> Array:
        """Which coordinates belong to these parameters."""
        return self.layout.moving(names)

    @property
    def slopes(self) -> Array:
        return self.coordinates(self.layout.model.kernels.line[:1])

    @property
    def scores(self) -> Array:
        """(categories, items). Without a key, the most popular option stands in for it."""
        key = np.where(self.table.key, self.table.key, self.tallies.argmax(axis=0) + 1)
        return replace(self.table, key=key).scores[..., 0]

    @property
    def gaps(self) -> Array:
        """(options, free): how far each slope lies above that of the latent category, if any."""
        slope = self.layout.model.kernels.line[0]
        moves = self.layout.free.T[self.layout.slices[slope]]
        latent = self.layout.model.parameters[slope] is Span.LATENT
        return moves[1:] - moves[0] if latent else moves[:0]

    def scale_moves(self, vector: Array) -> Array:
        """(2, items, free): the moves that shift the ability scale, and that stretch it."""
        slope, intercept = (self.layout.slices[name] for name in self.layout.model.kernels.line)
        slopes = (vector[self.index] @ self.layout.free)[:, slope]
        moves = np.zeros((2, len(slopes), len(self.layout.columns)))
        moves[0, :, intercept] = moves[1, :, slope] = slopes
        return moves @ self.layout.free.T

    def pseudo_counts(self, prior: bool) -> Array:
        """(categories, items): the counts that are added to rare categories."""
        if not prior:
            return _NEGLIGIBLE * (self.tallies == 0)
        return _PSEUDO_COUNT * ((self.tallies < _RARE) | (self.tallies.sum(axis=0) < _SMALL_SAMPLE))

    def log_prior(self, vector: Array) -> tuple[float, Array, Array]:
        """Its value, and each item's gradient and negative Hessian."""
        free, own = self.layout.free, vector[self.index]
        mean, precision = np.zeros((2, free.shape[1]))
        for name, (centre, sd) in self.layout.model.priors.items():
            if part := self.layout.slices.get(name):
                mean[part], precision[part] = centre, sd**-2
        away, precision = own - free @ mean, free**2 @ precision
        moves = self.gaps
        gaps = own @ moves.T
        if (gaps <= 0).any():
            return -np.inf, away, away
        value = _BARRIER * np.log(gaps).sum() - (precision * away**2).sum() / 2
        curvature = np.diag(precision) + _BARRIER * (moves.T / gaps[:, None] ** 2) @ moves
        return value, _BARRIER / gaps @ moves - precision * away, curvature

    def start(self) -> Array:
        """(items, free): moderate slopes, with intercepts that suit the observed proportions."""
        model, block = self.layout.model, self.table
        shares = self.tallies + _PSEUDO_COUNT
        shares /= shares.sum(axis=0)
        values = np.zeros((len(self.layout.columns), len(block)))
        parts = self.layout.split(values)
        for name, (mean, _) in model.priors.items():
            if name in parts:
                parts[name][:] = mean
        slopes, intercepts = (parts[name] for name in model.kernels.line)
        if model.keyed:
            slopes[:], intercepts[:] = -_FIRST_SLOPE, np.log(0.2)
            slopes[-len(shares) :] = _FIRST_SLOPE * self.scores
            intercepts[-len(shares) :] = np.log(shares)
        else:
            below = shares.cumsum(axis=0)[:-1]
            slopes[:], intercepts[:] = _FIRST_SLOPE, np.log((1 - below) / below)
        return (self.layout.free @ values).T


@dataclass(frozen=True, eq=False)
class FixedBlock:
    """Anchors that keep a bank's values. Their entries in the vector only collect derivatives."""

    table: Block
    index: Array
    """(items, columns)"""
    population: Population
    """The bank's, whose standard scores the grid holds."""

    def gradient(self, points: Array) -> tuple[Array, Array]:
        return self.table.gradient(self.population.abilities(points))

    def slopes(self, points: Array) -> tuple[Array, Array]:
        P, dP = self.table.curves(self.population.abilities(points), 1)
        return P, self.population.sd * dP


def working_blocks(blocks: Sequence[Block], codes: Array) -> list[WorkingBlock]:
    """They take the first places in the vector. ``codes`` is (items, examinees), -1 for none."""
    places: dict[object, int] = {}
    working = []
    for block in blocks:
        layout = layout_of(_working_model(block.model), block.categories)
        owner = "unit" if block.model.fixes_unit else block.model
        shared = layout.moving(layout.model.shared).tolist()
        index = [
            [places.setdefault((owner if s else j, p), len(places)) for p, s in enumerate(shared)]
            for j in block.positions.tolist()
        ]
        tallies = [(codes[block.positions] == k).sum(axis=1) for k in range(block.categories)]
        working.append(WorkingBlock(block, layout, np.array(index), np.array(tallies)))
    return working
