"""A form's score distribution under its model, by Lord and Wingersky's recursion.

A distribution is an array (scores, ..., abilities). The recursion adds two at a time: here items in
pairs, then pairs of pairs. A derivative in an item needs the distribution of all the other items,
which comes from going back down that tree, and adding the other half at each step.
"""

from collections.abc import Iterator, Sequence
from functools import reduce

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..arrays import Array
from ..blocks import Block
from ..forms import Form

# An ability that gives a smaller share of a score's examinees is left out of its derivatives.
_NEGLIGIBLE = 1e-8
_ITEMS_AT_ONCE, _SCORES_AT_ONCE = 128, 60


def _add(first: Array, second: Array) -> Array:
    """The distribution of the sum of two independent scores."""
    if len(first) > len(second):
        first, second = second, first
    if first.ndim == 2 and len(first) > 40:  # long ones are faster ability by ability
        return np.array(list(map(np.convolve, first.T, second.T))).T.copy()
    total = np.zeros((len(first) + len(second) - 1, *second.shape[1:]))
    for score, probability in enumerate(first):
        total[score : score + len(second)] += probability * second
    return total


class _Sum:
    """The distribution of a sum of parts, built from those of its two halves."""

    def __init__(self, parts: Sequence[Array]) -> None:
        half = len(parts) // 2
        self.halves = (_Sum(parts[:half]), _Sum(parts[half:])) if half else ()
        self.total: Array = _add(*(part.total for part in self.halves)) if half else parts[0]

    def without_each(self, others: Array, low: int, at: Array, scores: slice) -> Iterator[Array]:
        """For each part in turn, the distribution of all the rest together with ``others``.

        That starts at the score ``low``, and is cut to what the part can raise to ``scores``.
        """
        start = scores.start - (len(self.total) - 1)
        others, low = others[max(0, start - low) : scores.stop - low], max(low, start)
        if not self.halves:
            padded = np.zeros((scores.stop - start, len(at)))
            padded[low - start :][: len(others)] = others
            yield padded
        for ours, theirs in zip(self.halves, reversed(self.halves), strict=True):
            yield from ours.without_each(_add(others, theirs.total.take(at, 1)), low, at, scores)


class _Pairs:
    """A block's items, added in pairs, all pairs at once."""

    def __init__(self, block: Block, theta: Array) -> None:
        # Items on which everyone scores 0 make the number up to a power of two.
        parts = np.zeros((block.top_score + 1, 2 ** (len(block) - 1).bit_length(), len(theta)))
        parts[0] = 1
        parts[:, : len(block)] = _by_score(block, block.curves(theta)[0])
        self.block, self.levels = block, list[Array]()
        while half := parts.shape[1] // 2:
            self.levels.insert(0, parts)
            parts = _add(parts[:, :half], parts[:, half:])
        self.total = parts[:, 0]

    def without_each(self, rest: Array, at: Array) -> Array:
        """From the distribution without the block, to that without each: (items, at, scores)."""
        rest = rest.T[None].copy()
        for parts in self.levels:
            others = parts[::-1, :, at].reshape(len(parts), 2, *rest.shape[:2])[:, ::-1]
            shifted = sliding_window_view(rest, rest.shape[-1] - len(parts) + 1, axis=-1)
            rest = np.empty((2, *rest.shape[:2], shifted.shape[-1]))
            # As _add, but cut, for both halves of every part.
            np.matmul(others.transpose(2, 3, 1, 0), shifted, out=rest.transpose(1, 2, 0, 3))
            rest = rest.reshape(-1, *rest.shape[2:])
        return rest[: len(self.block)]


def _by_score(block: Block, curves: Array) -> Array:
    """Add category curves, or their derivatives, up into (..., item scores, items, abilities)."""
    if not block.model.keyed and block.weight == 1:
        return curves
    scores = range(block.top_score + 1)
    return np.stack([((block.scores == s) * curves).sum(axis=-3) for s in scores], axis=-3)


class ScoreDistribution:
    """The scores of examinees at ``theta`` with ``weights``, on some items of a form."""

    def __init__(self, form: Form, blocks: Sequence[Block], theta: Array, weights: Array) -> None:
        # Abilities that are equal to rounding, as two groups' may be, are worked out once.
        keys = ((theta - theta[0]) / (np.ptp(theta) or 1)).round(12)
        _, first, self.places = np.unique(keys, return_index=True, return_inverse=True)
        self.form, self.theta, self.weights = form, theta[first], weights
        self.pieces = [
            _Pairs(block.take(range(at, min(at + _ITEMS_AT_ONCE, len(block)))), self.theta)
            for block in blocks
            for at in range(0, len(block), _ITEMS_AT_ONCE)
        ]
        self.whole = _Sum([piece.total for piece in self.pieces] or [np.ones((1, len(first)))])
        top = sum(block.top_score * len(block) for block in blocks)
        self.conditional = self.whole.total[: top + 1, self.places]
        self.frequencies = self.conditional @ weights

    def _windows(self, weights: Array) -> Iterator[tuple[Array, slice]]:
        """Abilities with a similar likeliest score, and all the scores that they lead to."""
        joint = self.whole.total[: len(self.frequencies)] * weights
        matters = joint > _NEGLIGIBLE * self.frequencies[:, None]
        bands = joint.argmax(axis=0) // _SCORES_AT_ONCE
        for at in (np.flatnonzero(bands == band) for band in np.unique(bands)):
            if len(scores := np.flatnonzero(matters[:, at].any(axis=1))):
                yield at, slice(scores[0], scores[-1] + 1)

    def derivatives(self, theta_moves: Array) -> tuple[Array, Array, Array]:
        """In the form's parameters, along each row of ``theta_moves``, and in the weights."""
        in_parameters = np.zeros((len(self.form.parameters), len(self.frequencies)))
        in_theta = np.zeros((len(theta_moves), len(self.frequencies)))
        weights = np.bincount(self.places, self.weights)
        moves = np.array([np.bincount(self.places, row * self.weights) for row in theta_moves])
        for at, scores in self._windows(weights):
            theta = self.theta[at]
            rests = self.whole.without_each(np.ones((1, len(at))), 0, at, scores)
            for piece, others in zip(self.pieces, rests, strict=True):
                block, rest = piece.block, piece.without_each(others, at)
                along_theta = moves[:, None, None, at] * block.curves(theta, 1)[1]
                changes = np.vstack([along_theta, weights[at] * block.gradient(theta)[1]])
                changes = _by_score(block, changes).transpose(1, 2, 0, 3)
                top, end = block.top_score, rest.shape[-1]
                # k points on the item leave k fewer to the rest.
                parts = (dP @ rest[..., top - k : end - k] for k, dP in enumerate(changes))
                rows = reduce(np.add, parts)
                in_theta[:, scores] += rows[:, : len(moves)].sum(axis=0)
                in_parameters[block.slots.T, scores] += rows[:, len(moves) :]
        return in_parameters, in_theta, self.conditional.T
