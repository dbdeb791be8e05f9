"""Gaussian kernel equating (von Davier, Holland and Thayer, 2004), with its derivatives."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...core.arrays import Array
from ...core.errors import EquateError
from ...core.scoring.percentiles import Equipercentile

_NOTHING = 1e-280
_NARROWEST, _WIDEST = 0.1, 1e6
_WIDEST_CHOSEN = 5.0
_MOST_STEPS = 100


class Gaussian:
    """Whole scores, each spread by a normal kernel, with their mean and variance kept."""

    def __init__(self, shares: Array, bandwidth: float) -> None:
        self.shares, self.bandwidth, points = shares, bandwidth, np.arange(len(shares))
        self.mean = shares @ points
        self.deviations = points - self.mean
        self.variance = shares @ self.deviations**2
        self.shrinkage = np.sqrt(self.variance / (self.variance + bandwidth**2))
        self.width = self.shrinkage * bandwidth

    def _standard(self, scores: Array) -> Array:
        return (scores[:, None] - self.mean - self.shrinkage * self.deviations) / self.width

    def density(self, scores: Array) -> Array:
        heights = np.exp(-np.minimum(self._standard(scores) ** 2 / 2, 700))
        return heights @ self.shares / (np.sqrt(2 * np.pi) * self.width)

    def _tails(self, scores: Array, side: Array) -> Array:
        from scipy.special import ndtr

        return ndtr(side[:, None] * self._standard(scores))

    def tail(self, scores: Array, side: Array) -> Array:
        """The share below each score where ``side`` is 1, and above it where that is -1."""
        return self._tails(scores, side) @ self.shares

    def gradient(self, scores: Array, side: Array) -> Array:
        """(whole scores, scores): how the share below each score moves with the shares."""
        unshrunk, squares = 1 - self.shrinkage**2, self.deviations[:, None] ** 2
        in_mean = (self.shrinkage - 1) * self.deviations[:, None]
        in_variance = (self.mean - scores) * unshrunk * squares / (2 * self.variance)
        return side * self._tails(scores, side).T + self.density(scores) * (in_mean + in_variance)

    def quantile(self, tail: Array, side: Array) -> Array:
        """Newton's method on the tail's logarithm, bisecting when it leaves the bracket."""
        from scipy.special import ndtri

        # The quantile of a mixture lies between those of its first and last parts.
        offset = self.mean + self.width * side * ndtri(tail)
        low, high = (offset + self.shrinkage * end for end in self.deviations[[0, -1]])
        scores = np.clip(self.mean + np.sqrt(self.variance) * side * ndtri(tail), low, high)
        for _ in range(_MOST_STEPS):
            found = np.maximum(self.tail(scores, side), 1e-300)
            gap = side * np.log(found / tail)
            low, high = np.where(gap > 0, low, scores), np.where(gap > 0, scores, high)
            with np.errstate(all="ignore"):
                newton = scores - gap * found / self.density(scores)
            done = (np.abs(newton - scores) < 1e-7) | (high - low < 1e-10)
            inside = (newton > low) & (newton < high) | (np.abs(newton - scores) < 1e-7)
            scores = np.where(inside, newton, (low + high) / 2)
            if done.all():
                break
        return scores


def _bandwidth(shares: Array, given: Any) -> float:
    """The penalty is the sum of squares between the shares and the density at the whole scores."""
    if isinstance(given, str) and given == "penalty":
        from scipy.optimize import minimize_scalar

        def penalty(bandwidth: float) -> float:
            return (
                (Gaussian(shares, bandwidth).density(np.arange(len(shares))) - shares) ** 2
            ).sum()

        tried = np.geomspace(_NARROWEST, _WIDEST_CHOSEN, 14)
        best = np.clip(np.argmin([penalty(bandwidth) for bandwidth in tried]), 1, len(tried) - 2)
        return float(minimize_scalar(penalty, bounds=(tried[best - 1], tried[best + 1])).x)
    is_number = isinstance(given, int | float | np.number) and not isinstance(given, bool)
    if not is_number or not _NARROWEST <= given <= _WIDEST:
        raise EquateError(
            f'bandwidth is from {_NARROWEST} to {_WIDEST:,.0f} or "penalty", not {given!r}.'
        )
    return float(given)


class Kernel(Equipercentile):
    """Equal percentile ranks, with Gaussian kernels in place of uniform ones."""

    def __init__(self, new: Array, old: Array, scores: Array, bandwidth: Any) -> None:
        self.new, self.old = (Gaussian(x, _bandwidth(x, bandwidth)) for x in (new, old))
        self.bandwidths = self.new.bandwidth, self.old.bandwidth
        self.scores, self.side = scores, np.where(scores > self.new.mean, -1, 1)
        tail = self.new.tail(scores, self.side)
        self.equated = self.old.quantile(np.clip(tail, _NOTHING, 1 - 1e-16), self.side)
        used = np.flatnonzero(new)
        self.beyond_data = (tail < _NOTHING) | (scores < used[0] - 0.5) | (scores > used[-1] + 0.5)
        self._density = np.maximum(self.old.density(self.equated), _NOTHING)
        self.slope = self.new.density(scores) / self._density

    def gradients(self) -> list[Array]:
        new = self.new.gradient(self.scores, self.side) / self._density
        return [new.T, -(self.old.gradient(self.equated, self.side) / self._density).T]
