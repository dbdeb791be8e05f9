"""The characteristic-curve criteria, and their derivatives in the constants and the items.

``symbolic/criterion.py`` derives one term. This file sums the terms over curves and abilities.
Rescaling an item is the same as evaluating it at (θ - I) / S, so the derivatives in S and I
need only the curves' derivatives in θ.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from .._kernels import Backward, Forward, LeastSquares, Misfit, Terms
from ..arrays import Array
from ..blocks import Block, expected_score
from ..grids import Grid
from .anchors import Anchors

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
        ways = zip((Forward, Backward), grids, (new, old), (old, new), strict=False)
        self.directions = [
            Direction(kernels, grid, moving, fixed, self.compared(fixed, grid.points))
            for kernels, grid, moving, fixed in ways
        ]
        targets = self.directions[0].targets
        counts = [P.shape[-3] for (P,) in targets for _ in range(P.shape[-2])]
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
        x = direction.kernels.ability(direction.grid.points, _spread(S), _spread(I))
        pairs = zip(self.compared(direction.moving, x, order), direction.targets, strict=True)
        return [[P - target, *derivatives] for (P, *derivatives), (target,) in pairs]

    def _sum_of_products(self, pairs: Sequence[tuple[Array, Array]]) -> Array:
        """Sum x y over the categories, and over the anchors unless they are kept apart."""
        if self.by_anchor:
            return np.concatenate([(x * y).sum(axis=-3) for x, y in pairs], axis=-2)
        return reduce(np.add, (np.einsum("...kjq,...kjq->...q", x, y) for x, y in pairs))

    def _sum_of_terms(self, terms: Any) -> Array:
        """Each anchor weighs as much as it has curves."""
        return terms @ self.term_sizes / self.curve_count if self.by_anchor else np.array(terms)

    def value(self, S: Any, I: Any) -> Array:
        squares: Any = 0
        for direction in self.directions:
            pairs = [(r, r) for (r,) in self._residuals(direction, S, I, 0)]
            squares += self._sum_of_products(pairs) @ direction.grid.weights
        return self._sum_of_terms(self.loss.value(squares / self.term_sizes))

    def _misfit(self, S: Any, I: Any) -> Array:
        """The squared misfit and its derivatives, in the order of ``_kernels.Misfit``."""
        sums: Any = 0
        for direction in self.directions:
            residuals = self._residuals(direction, S, I, 2)
            pairs = [[(r, r), (r, r_x), (r_x, r_x), (r, r_xx)] for r, r_x, r_xx in residuals]
            products = map(self._sum_of_products, zip(*pairs, strict=True))
            summed = np.inner(direction.grid.powers, [*products]).swapaxes(0, 1)
            constants = (_spread(S), _spread(I)) if self.by_anchor else (S, I)
            sums += np.array(direction.kernels.misfit(*constants, *summed))
        return sums / self.term_sizes

    def terms(self, S: Any, I: Any) -> Terms:
        """The criterion, its gradient, its Hessian and Gauss-Newton's approximation to that."""
        return Terms(*map(self._sum_of_terms, self.loss.terms(*self._misfit(S, I))))

    def weights(self, S: float, I: float) -> Array:
        """The loss's derivative at each anchor's misfit, as a share of the largest."""
        each = np.atleast_1d(self.loss.weight(Misfit(*self._misfit(S, I)).u))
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
            misfit = Misfit(*self._misfit(S, I))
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
        hessian = self.terms(S, I).hessian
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


def _spread(constant: Any) -> Any:
    """Give a batch of constants a trailing axis. A single number is faster without one."""
    return constant if isinstance(constant, float) else constant[..., None]
