"""The characteristic-curve criteria, and their derivatives in the constants and the items.

``symbolic/criterion.py`` derives one term. This file sums the terms over curves and abilities.
Rescaling an item is the same as evaluating it at (θ - I) / S, so the derivatives in S and I
need only the curves' derivatives in θ.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import accumulate, pairwise
from operator import add
from typing import Any, NamedTuple

import numpy as np

from .._kernels import Backward, Forward, LeastSquares, Misfit, Terms
from ..arrays import Array, with_last_axis
from ..blocks import Block, expected_score
from ..errors import EquateError
from ..grids import Grid
from .anchors import Anchors

MAX_VALUES = 4_000_000
Curves = Sequence[Array]
"""An array (..., categories, items, abilities), then its derivatives in θ."""


class Direction(NamedTuple):
    """One form's anchors, at the linked abilities, against the other form's on the grid."""

    kernels: Any
    grid: Grid
    moving: Sequence[Block]
    fixed: Sequence[Block]
    targets: Sequence[Curves]


class Criterion(ABC):
    """A function of S and I. These and the anchors' values may have leading batch axes."""

    def __init__(self, anchors: Anchors, grids: Sequence[Grid], loss: Any = LeastSquares) -> None:
        """``grids`` holds the abilities on the old scale and, if it is symmetric, on the new."""
        self.anchors, self.loss = anchors, loss
        new, old = anchors.new_blocks, anchors.old_blocks
        if sum(block.categories * len(block) for block in new) * len(grids[0].points) > MAX_VALUES:
            raise EquateError(f"A link's curves times its abilities are limited to {MAX_VALUES:,}.")
        ways = zip((Forward, Backward), grids, (new, old), (old, new), strict=False)
        self.directions = [
            Direction(kernels, grid, moving, fixed, self.compared(fixed, grid.points))
            for kernels, grid, moving, fixed in ways
        ]
        targets = self.directions[0].targets
        counts = [count for (P,) in targets for count in [P.shape[-3]] * P.shape[-2]]
        self.curve_count = sum(counts)  # M of Equation 11
        # Under a linear loss all the anchors are summed into one term, which is faster.
        self.by_anchor = not loss.is_linear and len(counts) > 1
        self.term_sizes: Any = self.curve_count
        if self.by_anchor:
            self.term_sizes = len(self.directions) * np.array(counts)

    @abstractmethod
    def compared(self, blocks: Sequence[Block], theta: Array, order: int = 0) -> list[Curves]:
        """The curves that are compared, with their derivatives in θ up to ``order``."""

    @abstractmethod
    def by_block(self, blocks: Sequence[Block], residuals: list[Curves]) -> list[Curves]:
        """For each block, what a change in its category curves is multiplied by."""

    def _residuals(self, direction: Direction, S: Any, I: Any, order: int) -> list[Curves]:
        x = direction.kernels.ability(direction.grid.points, with_last_axis(S), with_last_axis(I))
        pairs = zip(self.compared(direction.moving, x, order), direction.targets, strict=True)
        return [[P - target, *derivatives] for (P, *derivatives), (target,) in pairs]

    def _products(self, residuals: list[Curves], *orders: tuple[int, int]) -> Any:
        """For each pair of derivatives, its product summed over all curves, or each anchor's."""
        if self.by_anchor:
            parts = [[(r[m] * r[n]).sum(axis=-3) for m, n in orders] for r in residuals]
            return np.concatenate(parts, axis=-2)
        rows = [[x.reshape(*x.shape[:-3], -1, x.shape[-1]).mT for x in r] for r in residuals]
        products: Any = [[np.vecdot(r[m], r[n]) for m, n in orders] for r in rows]
        return reduce(np.add, products)

    def _sum_of_terms(self, terms: Any) -> Any:
        """Each anchor weighs as much as it has curves."""
        return terms @ self.term_sizes / self.curve_count if self.by_anchor else terms

    def value(self, S: Any, I: Any) -> Array:
        squares: Any = 0
        for direction in self.directions:
            (r_r,) = self._products(self._residuals(direction, S, I, 0), (0, 0))
            squares += r_r @ direction.grid.weights
        return self._sum_of_terms(self.loss.value(squares / self.term_sizes))

    def _misfit(self, S: Any, I: Any) -> Misfit:
        """The squared misfit and its derivatives."""
        constants, parts = (with_last_axis(S), with_last_axis(I)) if self.by_anchor else (S, I), []
        for direction in self.directions:
            residuals = self._residuals(direction, S, I, 2)
            products = self._products(residuals, (0, 0), (0, 1), (1, 1), (0, 2))
            summed = np.inner(direction.grid.powers, products).swapaxes(0, 1) / self.term_sizes
            parts.append(direction.kernels.misfit(*constants, *summed))
        return Misfit(*map(add, *parts)) if len(parts) == 2 else parts[0]

    def terms(self, S: Any, I: Any) -> Terms:
        """The criterion, its gradient, its Hessian and Gauss-Newton's approximation to that."""
        terms: Terms = self.loss.terms(*self._misfit(S, I))
        return Terms(*map(self._sum_of_terms, terms)) if self.by_anchor else terms

    def weights(self, S: float, I: float) -> Array:
        """The loss's derivative at each anchor's misfit, as a share of the largest."""
        each = np.atleast_1d(self.loss.weight(self._misfit(S, I).u))
        return each[np.argsort(np.concatenate(self.anchors.order))] / each.max()

    def _misfit_changes(self, direction: Direction, S: float, I: float) -> Iterator[list[Array]]:
        """For each block: how its misfit changes with the moving and the fixed form's items."""
        theta, kernels = direction.grid.points, direction.kernels
        residuals = self.by_block(direction.moving, self._residuals(direction, S, I, 1))
        blocks = zip(direction.moving, direction.fixed, residuals, strict=True)
        for moving, fixed, (r, r_x) in blocks:
            r_t, r_xt = moving.slope_gradient(kernels.ability(theta, S, I))
            _, target_t = fixed.gradient(theta)
            in_moving = _dot(r, r_t), _dot(r_x, r_t), _dot(r, r_xt)
            in_fixed = _dot(-r, target_t), _dot(-r_x, target_t), 0
            yield [
                np.array(kernels.misfit_change(theta, S, I, *products)) @ direction.grid.weights
                for products in (in_moving, in_fixed)
            ]

    def cross_derivatives(self, S: float, I: float) -> tuple[Array, Array]:
        """How the gradient changes with the new and the old form: each (2, parameters)."""
        new, old = (np.zeros((2, len(f.parameters))) for f in (self.anchors.new, self.anchors.old))
        by_anchor = np.zeros((len(self.anchors), 3))
        if not self.loss.is_linear:  # a linear loss has the same derivative at every misfit
            misfit = self._misfit(S, I)
            by_anchor[:] = np.transpose([misfit.u, misfit.u_S, misfit.u_I])
        ends = pairwise(accumulate(map(len, self.anchors.new_blocks), initial=0))
        misfits = [by_anchor[start:stop].T for start, stop in ends]
        for direction, forms in zip(self.directions, [(new, old), (old, new)], strict=False):
            for n, changes in enumerate(self._misfit_changes(direction, S, I)):
                blocks = direction.moving[n], direction.fixed[n]
                for form, block, change in zip(forms, blocks, changes, strict=True):
                    form[:, block.slots] += self.loss.cross_derivatives(*misfits[n], *change)
        return new / self.curve_count, old / self.curve_count

    def jacobians(self, S: float, I: float) -> list[Array]:
        """How the minimum moves with each form's parameters, by the implicit function theorem."""
        hessian = np.array(self.terms(S, I).hessian)
        if self.anchors.fixes_slope:
            inverse = np.diag([0, 1 / hessian[1, 1]])
        else:
            inverse = np.linalg.inv(hessian)
        return [-inverse @ cross for cross in self.cross_derivatives(S, I)]


class Haebara(Criterion):
    """Kim and Hanson's Equation 11, which compares every category curve."""

    def compared(self, blocks: Sequence[Block], theta: Array, order: int = 0) -> list[Curves]:
        return [block.curves(theta, order) for block in blocks]

    def by_block(self, blocks: Sequence[Block], residuals: list[Curves]) -> list[Curves]:
        return residuals


class StockingLord(Criterion):
    """Compares one curve: the anchors' expected score."""

    def compared(self, blocks: Sequence[Block], theta: Array, order: int = 0) -> list[Curves]:
        return [[curve[..., None, None, :] for curve in expected_score(blocks, theta, order)]]

    def by_block(self, blocks: Sequence[Block], residuals: list[Curves]) -> list[Curves]:
        return [[block.scores * curve for curve in residuals[0]] for block in blocks]


def _dot(curves: Array, changes: Array) -> Array:
    """Sum over the categories, for each parameter, item and ability."""
    return np.einsum("kjq,pkjq->pjq", curves, changes)
