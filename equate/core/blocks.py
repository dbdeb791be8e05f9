"""Items of one model and category count, evaluated together."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .arrays import VALUES_AT_ONCE, Array
from .errors import MAX_CURVE_VALUES, EquateError
from .items import Layout
from .models import Model


class Rescaled(NamedTuple):
    """Each ends in the axes (columns, items). The derivatives start with one for the variable."""

    values: Array
    in_constants: Array
    in_values: Array


@dataclass(frozen=True, eq=False)
class Block:
    """The only caller of the kernels.

    ``theta`` is ``(..., abilities)`` and curves are ``(..., categories, items, abilities)``.
    Leading axes of ``values`` and ``theta`` broadcast, which evaluates a batch of forms at once.
    Derivatives in the parameters gain a first axis with one entry for each row of
    ``directions``, an array ``(n, columns)`` or ``(n, columns, items)``; by default these are
    the columns themselves.
    """

    layout: Layout
    values: Array
    """(..., columns, items)"""
    scaling: Array
    """(items,): D, or 1 where the model has none."""
    key: Array
    """(items,): the right option, from 1, or 0 where there is none."""
    positions: Array
    """(items,): each item's place in its form."""
    slots: Array
    """(columns, items): each value's place in the form's parameter vector."""
    weight: int = 1
    """How many times each item's score counts in the test score."""

    @property
    def model(self) -> Model:
        return self.layout.model

    @property
    def categories(self) -> int:
        return self.layout.categories

    def __len__(self) -> int:
        return len(self.positions)

    def take(self, which: Any) -> Block:
        """Some of the items, still pointing into the whole form."""
        arrays = (self.values, self.scaling, self.key, self.positions, self.slots)
        values, scaling, key, positions, slots = [array.take(which, axis=-1) for array in arrays]
        return Block(self.layout, values, scaling, key, positions, slots, self.weight)

    def with_values(self, values: Array) -> Block:
        rest = self.scaling, self.key, self.positions, self.slots, self.weight
        return Block(self.layout, values, *rest)

    def _arguments(self, values: Array, fixed: Mapping[str, float]) -> list[Any]:
        slices = self.layout.slices
        return [
            values[..., slices[name], :, None] if name in slices else fixed.get(name, 0.0)
            for name in self.model.kernels.parameters
        ]

    @cached_property
    def _item(self) -> list[Any]:
        parameters = self._arguments(self.values, self.model.fixed)
        return [self.categories, self.scaling[None, :, None], *parameters]

    def _along(self, directions: Array | None) -> list[Any]:
        directions = self.layout.identity if directions is None else directions
        return self._arguments(directions[..., None] if directions.ndim == 2 else directions, {})

    def _abilities(self, theta: Array) -> Array:
        if self.categories * len(self.positions) * theta.shape[-1] > MAX_CURVE_VALUES:
            raise EquateError(
                f"{len(self)} items by {self.categories} categories by {theta.shape[-1]} "
                f"abilities is above the limit of {MAX_CURVE_VALUES:,} values. Use fewer abilities."
            )
        return theta[..., None, None, :]

    def curves(self, theta: Array, order: int = 0) -> tuple[Array, ...]:
        """The category probabilities, and their derivatives in theta up to ``order`` (0 to 2)."""
        kernel = getattr(self.model.kernels, ("curves", "slopes", "second_derivatives")[order])
        return kernel(self._abilities(theta), *self._item)

    def gradient(self, theta: Array, directions: Array | None = None) -> tuple[Array, Array]:
        """P, and its derivatives in the parameters."""
        along = self._along(directions)
        return self.model.kernels.gradient(self._abilities(theta), *self._item, *along)

    def slope_gradient(self, theta: Array) -> tuple[Array, Array]:
        """The derivatives of P and of dP/dtheta in the parameters."""
        along = self._along(None)
        return self.model.kernels.slope_gradient(self._abilities(theta), *self._item, *along)

    def hessian(self, theta: Array, directions: Array | None = None) -> Array:
        """The second derivatives of P in the parameters, with two leading axes."""
        along = self._along(directions)
        across = [part[:, None] if np.ndim(part) else part for part in along]
        return self.model.kernels.hessian(self._abilities(theta), *self._item, *across, *along)

    def lines(self) -> tuple[Array, Array]:
        """The logits' slopes and intercepts, which broadcast to ``(..., logits, items)``."""
        slopes, intercepts = self.model.kernels.lines(*self._item)
        return slopes[..., 0], intercepts[..., 0]

    def line_changes(self) -> list[Array]:
        """The lines' derivatives along the free directions: each (free, logits, items)."""
        changes = self.model.kernels.line_changes(*self._item, *self._along(self.layout.free))
        return [change[..., 0] * np.ones(len(self)) for change in changes]

    def moment_changes(self, mean: Array) -> list[Array]:
        """Derivatives (columns, items) of the sums of slopes, thresholds and squared deviations."""
        allowed = self._along(self.layout.free.T @ self.layout.free)
        changes = self.model.kernels.moment_changes(mean, *self._item, *allowed)
        return [change.sum(axis=-3)[..., 0] for change in changes]

    def rescaled(self, slope: float, intercept: float) -> Rescaled:
        """The values on the scale ``slope * theta + intercept``, and their derivatives."""
        kernels, units = self.model.kernels, np.eye(2 + len(self.layout.columns))
        along = [units[:, 0, None, None, None], units[:, 1, None, None, None]]
        along += self._along(units[:, 2:])
        moved = kernels.rescale(slope, intercept, *self._item)
        changes = kernels.rescale_gradient(slope, intercept, *self._item, *along)
        values = np.empty(self.values.shape)
        jacobian = np.empty((len(units), *self.values.shape))
        for name, value, change in zip(kernels.parameters, moved, changes, strict=True):
            if part := self.layout.slices.get(name):
                values[part], jacobian[:, part] = value[..., 0], change[..., 0]
        return Rescaled(values, in_constants=jacobian[:2], in_values=jacobian[2:])

    @cached_property
    def scores(self) -> Array:
        """(categories, items, 1): what each category adds to the test score."""
        ranks = np.arange(self.categories, dtype=float)[:, None, None]
        if self.model.keyed:
            return self.weight * (ranks + 1 == self.key[:, None]).astype(float)
        return self.weight * ranks.repeat(len(self), axis=1)

    @property
    def top_score(self) -> int:
        """The most that one item can add to the test score."""
        return self.weight * (1 if self.model.keyed else self.categories - 1)

    def total(self, curves: Array) -> Array:
        """Sum curves into a test characteristic curve, or derivatives into its derivative."""
        weights = self.scores.ravel()
        return weights @ curves.reshape(*curves.shape[:-3], len(weights), curves.shape[-1])


def in_pieces(blocks: Iterable[Block], abilities: int) -> list[Block]:
    """Cut long blocks to the size that is fastest at so many abilities. It bounds memory too."""
    pieces = []
    for block in blocks:
        size = max(1, VALUES_AT_ONCE // (max(abilities, 1) * block.categories))
        if len(block) <= size:
            pieces.append(block)
        else:
            places = np.arange(len(block))
            pieces += [block.take(places[at : at + size]) for at in range(0, len(block), size)]
    return pieces


def expected_score(blocks: Iterable[Block], theta: Array, order: int = 0) -> list[Array]:
    """The test characteristic curve, and its derivatives in theta up to ``order``."""
    pieces = in_pieces(blocks, theta.shape[-1])
    totals = [[block.total(part) for part in block.curves(theta, order)] for block in pieces]
    return [sum(parts[1:], parts[0]) for parts in zip(*totals, strict=True)]


def score_variance(blocks: Iterable[Block], theta: Array) -> Array:
    """The variance of the test score at each ability."""
    variance = np.zeros(len(theta))
    for block in in_pieces(blocks, len(theta)):
        (P,) = block.curves(theta)
        variance += ((block.scores - (block.scores * P).sum(axis=0)) ** 2 * P).sum(axis=(0, 1))
    return variance


def median(values: Array) -> Array:
    """Along the last axis. np.median alone would take a fifth of a link's time."""
    ordered, count = np.sort(values).T, values.shape[-1]
    return (ordered[count // 2] + ordered[(count - 1) // 2]).T / 2


def steepness_and_location(blocks: Sequence[Block]) -> tuple[Array, Array]:
    """Each item's mean squared slope, and where its curves lie: each (..., items)."""
    squares, locations = [], []
    for block in blocks:
        slopes, intercepts = block.lines()
        if block.model.centred:  # only differences between the logits matter
            slopes = slopes - slopes.mean(axis=-2, keepdims=True)
        square, height = _over_logits(slopes * slopes), _over_logits(slopes * intercepts)
        squares.append(square + 0 * height)  # a fixed slope has no batch axes of its own
        locations.append(height / -np.maximum(square, 1e-100))
    return np.concatenate(squares, axis=-1), np.concatenate(locations, axis=-1)


def _over_logits(values: Array) -> Array:
    return values[..., 0, :] if values.shape[-2] == 1 else values.mean(axis=-2)


def unit_and_centre(blocks: Sequence[Block]) -> tuple[Array, Array]:
    """How wide the median item's curves are, and where they lie. Both follow a change of scale."""
    square, centre = map(median, steepness_and_location(blocks))
    return square**-0.5, centre
