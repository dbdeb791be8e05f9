"""A form's score distribution under its model, by Lord and Wingersky's recursion.

A distribution is an array (scores, ..., abilities). The recursion adds two at a time: here items in
pairs, then pairs of pairs. A derivative in an item needs the distribution of all the other items,
which comes from going back down that tree, and adding the other half at each step.
"""

import math
from collections.abc import Iterator, Sequence
from functools import reduce

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..arrays import Array
from ..blocks import Block, in_pieces
from ..forms import Form

# An ability that gives a smaller share of a score's examinees is left out of its derivatives.
_NEGLIGIBLE = 1e-8
_ABILITIES_AT_ONCE, _SCORES_AT_ONCE = 128, 80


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
    """A block's items, added in pairs, all pairs at once.

    As in a tournament, some items get a bye in the first round, which leaves a power of two.
    """

    def __init__(self, block: Block, theta: Array) -> None:
        parts = _by_score(block, block.curves(theta)[0])
        self.block, self.rounds = block, list[Array]()
        while (count := parts.shape[1]) > 1:
            self.rounds.insert(0, parts)
            half = 2 ** (count - 1).bit_length() // 2
            byes, most = 2 * half - count, block.top_score * math.ceil(len(block) / half)
            sums = _add(parts[:, byes:half], parts[:, half:])[: most + 1]
            if byes:
                unpaired = np.zeros((len(sums), byes, len(theta)))
                unpaired[: len(parts)] = parts[:, :byes]
                sums = np.hstack([unpaired, sums])
            parts = sums
        self.total = parts[:, 0]

    def without_each(self, rest: Array, at: Array) -> Array:
        """From the distribution without the block, to that without each: (items, at, scores)."""
        # Each round cuts by its longest part. What that asks for below the first score is unused.
        cut = sum(len(parts) - 1 for parts in self.rounds) + self.block.top_score
        rest = np.vstack([np.zeros((cut + 1 - len(self.total), len(at))), rest]).T[None].copy()
        for parts in self.rounds:
            byes, scores = 2 * len(rest) - parts.shape[1], rest.shape[-1] - len(parts) + 1
            shifted = sliding_window_view(rest, scores, axis=-1)
            rest = np.empty((parts.shape[1], len(at), scores))
            rest[:byes] = shifted[:byes, :, -1]
            # As _add, but cut: each of a pair gains the other.
            others = parts[::-1, byes:, at].reshape(len(parts), 2, -1, len(at))[:, ::-1]
            paired = rest[byes:].reshape(2, -1, len(at), scores).transpose(1, 2, 0, 3)
            np.matmul(others.transpose(2, 3, 1, 0), shifted[byes:], out=paired)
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
        self.form, self.theta, self.weights = form, theta, weights
        self.pieces = [_Pairs(block, theta) for block in in_pieces(blocks, _ABILITIES_AT_ONCE)]
        self.whole = _Sum([piece.total for piece in self.pieces] or [np.ones((1, len(theta)))])
        self.conditional = self.whole.total
        self.frequencies = self.conditional @ weights

    def _windows(self) -> Iterator[tuple[Array, slice]]:
        """Abilities with a similar likeliest score, and all the scores that they lead to."""
        joint = self.conditional * self.weights
        matters = joint > _NEGLIGIBLE * self.frequencies[:, None]
        bands = joint.argmax(axis=0) // _SCORES_AT_ONCE
        for at in (np.flatnonzero(bands == band) for band in np.unique(bands)):
            if len(scores := np.flatnonzero(matters[:, at].any(axis=1))):
                yield at, slice(scores[0], scores[-1] + 1)

    def derivatives(self, theta_moves: Array) -> tuple[Array, Array, Array]:
        """In the form's parameters, along each row of ``theta_moves``, and in the weights."""
        in_parameters = np.zeros((len(self.form.parameters), len(self.frequencies)))
        in_theta = np.zeros((len(theta_moves), len(self.frequencies)))
        for at, scores in self._windows():
            theta, moves = self.theta[at], theta_moves[:, None, None, at]
            rests = self.whole.without_each(np.ones((1, len(at))), 0, at, scores)
            for piece, others in zip(self.pieces, rests, strict=True):
                block, rest = piece.block, piece.without_each(others, at)
                changes = np.vstack([moves * block.curves(theta, 1)[1], block.gradient(theta)[1]])
                changes = (_by_score(block, changes) * self.weights[at]).transpose(1, 2, 0, 3)
                top, end = block.top_score, rest.shape[-1]
                # k points on the item leave k fewer to the rest.
                parts = (dP @ rest[..., top - k : end - k] for k, dP in enumerate(changes))
                rows = reduce(np.add, parts)
                in_theta[:, scores] += rows[:, : len(moves)].sum(axis=0)
                in_parameters[block.slots.T, scores] += rows[:, len(moves) :]
        return in_parameters, in_theta, self.conditional.T
