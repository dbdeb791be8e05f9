"""Equipercentile equating of two distributions over whole scores, with its derivatives."""

import numpy as np

from ..arrays import Array

_NOTHING = 1e-300


def _below(frequencies: Array, scores: Array, from_top: Array) -> Array:
    """Percentile ranks as shares, less the total where ``from_top``; linear in the frequencies.

    Each whole score is spread evenly over the half point on either side. Summing from the
    nearer end keeps the far tails accurate.
    """
    whole = _nearest(scores, frequencies)
    at, up_to = frequencies[whole], frequencies.cumsum()[whole]
    down_to = frequencies[::-1].cumsum()[-1 - whole]
    return np.where(from_top, at - down_to, up_to) - (whole + 0.5 - scores) * at


def _nearest(scores: Array, frequencies: Array) -> Array:
    return np.minimum(np.maximum(scores + 0.5, 0).astype(int), len(frequencies) - 1)


class Equipercentile:
    """The scores under ``old`` that have the percentile ranks of ``scores`` under ``new``."""

    def __init__(self, new: Array, old: Array, scores: Array) -> None:
        self.scores, self._sizes = scores, (len(new), len(old))
        self.from_top = _below(new, scores, np.array(False)) > 0.5
        rank = _below(new, scores, self.from_top)
        self.beyond_data = np.abs(rank) < _NOTHING
        rising, falling = _quantile(old, rank), len(old) - 1 - _quantile(old[::-1], -rank)
        self.equated = np.where(self.from_top, falling, rising)
        # At the very edge of a score's interval, rounding may point to an empty neighbour.
        inward = self.equated + np.where(self.from_top, -1e-9, 1e-9)
        self._density = np.maximum(old[_nearest(inward, old)], _NOTHING)
        self.slope = new[_nearest(scores, new)] / self._density

    def gradients(self) -> list[Array]:
        """For ``new`` and ``old``, (scores, shares): how ``equated`` moves, at a fixed total."""
        new, old = (
            np.clip(scores[:, None] + 0.5 - np.arange(size), 0, 1) - self.from_top[:, None]
            for scores, size in zip((self.scores, self.equated), self._sizes, strict=True)
        )
        return [new / self._density[:, None], old / -self._density[:, None]]


def _quantile(frequencies: Array, rank: Array) -> Array:
    cumulative = np.concatenate([[0], np.cumsum(frequencies)])
    rank = np.minimum(np.maximum(rank, 0), cumulative[-1])
    whole = np.minimum(np.searchsorted(cumulative[1:], rank, side="right"), len(frequencies) - 1)
    return whole - 0.5 + (rank - cumulative[whole]) / np.maximum(frequencies[whole], _NOTHING)
