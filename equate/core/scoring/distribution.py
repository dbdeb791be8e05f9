"""A form's score distribution under its model, by Lord and Wingersky's recursion.

A distribution is an array (scores, ..., abilities). The recursion adds two at a time: here items in
pairs, then pairs of pairs. A derivative in an item needs the distribution of all the other items,
which comes from going back down that tree, and adding the other half at each step.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..arrays import VALUES_AT_ONCE, Array
from ..blocks import Block, in_pieces
from ..forms import Form

# An ability that gives a smaller share of a score's examinees is left out of its derivatives.
_NEGLIGIBLE = 1e-8
_ABILITIES_AT_ONCE = 32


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
    """A block's items, added in pairs, all pairs at once, until only a few ``parts`` are left."""

    def __init__(self, block: Block, theta: Array) -> None:
        items = _by_score(block, block.curves(theta)[0])
        self.block, self.levels = block, list[Array]()
        while (half := items.shape[1] // 2) > 1:
            self.levels.insert(0, items)
            items = _add(items[:, :half], items[:, half : 2 * half])
        self.last = items.shape[1]
        self.parts = [*items.swapaxes(0, 1), *(x[:, -1] for x in self.levels if x.shape[1] % 2)]

    def without_each(self, rests: Iterator[Array], at: Array) -> Array:
        """From the rest of the test for each part, to that for each item: (scores, items, at)."""
        rest = np.stack([next(rests) for _ in range(self.last)], axis=1)
        for items in self.levels:
            halves = items[::-1, : 2 * rest.shape[1]].take(at, -1).reshape(-1, 2, *rest.shape[1:])
            runs = sliding_window_view(rest, len(items), axis=0)
            rest = np.einsum("sjqk,khjq->shjq", runs, halves[:, ::-1])  # as _add, but cut
            rest = rest.reshape(len(runs), -1, len(at))
            if items.shape[1] % 2:
                rest = np.concatenate([rest, next(rests)[:, None]], axis=1)
        return rest


def _by_score(block: Block, curves: Array) -> Array:
    """Add category curves, or their derivatives, up into (..., item scores, items, abilities)."""
    if not block.model.keyed and block.weight == 1:
        return curves
    scores = range(block.top_score + 1)
    return np.stack([((block.scores == s) * curves).sum(axis=-3) for s in scores], axis=-3)


class ScoreDistribution:
    """The scores of examinees at ``theta`` with ``weights``, on some items of a form."""

    def __init__(self, form: Form, blocks: Sequence[Block], theta: Array, weights: Array) -> None:
        self.form, self.used = form, weights > 0
        self.theta, self.weights = theta[self.used], weights[self.used]
        self.pieces = [_Pairs(block, self.theta) for block in in_pieces(blocks, _ABILITIES_AT_ONCE)]
        parts = [part for piece in self.pieces for part in piece.parts]
        self.whole = _Sum(parts or [np.ones((1, len(self.theta)))])
        self.frequencies = self.whole.total @ self.weights

    def _windows(self) -> Iterator[tuple[Array, slice]]:
        """Neighbouring abilities, and the scores that they lead to: on a long test, few."""
        matters = self.whole.total * self.weights > _NEGLIGIBLE * self.frequencies[:, None]
        runs = 1 + min(matters.size // VALUES_AT_ONCE, len(self.theta) // _ABILITIES_AT_ONCE)
        for at in np.array_split(np.argsort(self.theta), runs):
            if len(scores := np.flatnonzero(matters[:, at].any(axis=1))):
                yield at, slice(scores[0], scores[-1] + 1)

    def derivatives(self, theta_moves: Array) -> tuple[Array, Array, Array]:
        """In the form's parameters, along each row of ``theta_moves``, and in the weights."""
        in_parameters = np.zeros((len(self.form.parameters), len(self.frequencies)))
        in_theta = np.zeros((len(theta_moves), len(self.frequencies)))
        in_weights = np.zeros((len(self.used), len(self.frequencies)))
        in_weights[self.used] = self.whole.total.T
        for at, scores in self._windows():
            theta, moves = self.theta[at], theta_moves[:, self.used][:, None, None, at]
            rests = self.whole.without_each(np.ones((1, len(at))), 0, at, scores)
            for piece in self.pieces:
                block, width = piece.block, scores.stop - scores.start
                changes = np.vstack([moves * block.curves(theta, 1)[1], block.gradient(theta)[1]])
                changes = (_by_score(block, changes) * self.weights[at]).transpose(1, 2, 0, 3)
                rest = piece.without_each(rests, at).transpose(1, 2, 0)
                ends = range(len(rest.T), 0, -1)  # each point on the item is one less on the rest
                rows: Any = sum(
                    map(np.matmul, changes, (rest[..., end - width : end] for end in ends))
                )
                in_theta[:, scores] += rows[:, : len(moves)].sum(axis=0)
                in_parameters[block.slots.T, scores] += rows[:, len(moves) :]
        return in_parameters, in_theta, in_weights
