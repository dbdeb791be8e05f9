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
    at, up_to = frequencies.take(whole, -1), frequencies.cumsum(axis=-1).take(whole, -1)
    down_to = frequencies[..., ::-1].cumsum(axis=-1).take(-1 - whole, -1)
    return np.where(from_top, at - down_to, up_to) - (whole + 0.5 - scores) * at


def _nearest(scores: Array, frequencies: Array) -> Array:
    return np.minimum(np.maximum(scores + 0.5, 0).astype(int), frequencies.shape[-1] - 1)


class Equipercentile:
    """The scores under ``old`` that have the percentile ranks of ``scores`` under ``new``."""

    def __init__(self, new: Array, old: Array, scores: Array) -> None:
        self.scores = scores
        self.from_top = _below(new, scores, np.array(False)) > 0.5
        rank = _below(new, scores, self.from_top)
        self.beyond_data = np.abs(rank) < _NOTHING
        rising, falling = _quantile(old, rank), len(old) - 1 - _quantile(old[::-1], -rank)
        self.equated = np.where(self.from_top, falling, rising)
        # At the very edge of a score's interval, rounding may point to an empty neighbour.
        inward = self.equated + np.where(self.from_top, -1e-9, 1e-9)
        self._density = np.maximum(old[_nearest(inward, old)], _NOTHING)
        self.slope = new[_nearest(scores, new)] / self._density

    def in_new(self, changes: Array) -> Array:
        """How ``equated`` moves with changes ``(..., scores)`` that keep the total of ``new``."""
        return _below(changes, self.scores, self.from_top) / self._density

    def in_old(self, changes: Array) -> Array:
        return -_below(changes, self.equated, self.from_top) / self._density


def _quantile(frequencies: Array, rank: Array) -> Array:
    cumulative = np.concatenate([[0], np.cumsum(frequencies)])
    rank = np.minimum(np.maximum(rank, 0), cumulative[-1])
    whole = np.minimum(np.searchsorted(cumulative[1:], rank, side="right"), len(frequencies) - 1)
    return whole - 0.5 + (rank - cumulative[whole]) / np.maximum(frequencies[whole], _NOTHING)
