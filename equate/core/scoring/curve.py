"""A test characteristic curve, and its inverse on the branch where it rises."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ..arrays import Array
from ..blocks import Block, expected_score, in_pieces, unit_and_centre
from ..errors import MAX_MAGNITUDE, EquateError
from ..forms import Form

# In widths of an item's curve: dense where curves move, with ends that stand for infinity.
_NODES, _FINE_NODES = (
    np.concatenate([[-1e7], 3 * np.sinh(np.linspace(-4, 4, count)), [1e7]]) for count in (57, 561)
)
_FLAT = 1e-9
# A later rise that gains less than this share of the largest is a ripple in the tail.
_RIPPLE = 0.2
_MOST_STEPS = 200


class TestCurve:
    """Lord's Equation 1 for some items of a form.

    ``nodes`` are abilities that span the curve's final rising branch, and ``heights`` its values.
    Under the nominal models the curve may fall before that branch, or after it.
    """

    def __init__(self, form: Form, blocks: Sequence[Block]) -> None:
        self.form, self.blocks = form, blocks
        with np.errstate(all="ignore"):
            unit, centre = unit_and_centre(blocks)
        if not unit < MAX_MAGNITUDE:
            raise EquateError(f"{form.name}: most of its items hardly depend on ability.")
        slopes = np.concatenate([block.lines()[0].ravel() for block in blocks])
        self.resolution = min(unit, 3 / np.abs(slopes).max())
        # One steep item that falls can make a dip narrower than the usual spacing.
        may_dip = slopes.min() < 0 or any(block.model.keyed for block in blocks)
        self.nodes = centre + unit * (_FINE_NODES if may_dip else _NODES)
        self.heights, self._slopes = self.derivatives(self.nodes, 1)
        gains = self.heights[1:] - self.heights[:-1]
        if gains.min() < -_FLAT:
            self._keep_final_rise(gains)
        self.ends = np.array([self.nodes[0], self.nodes[-1]])
        if not self.heights[-1] - self.heights[0] >= 1e-6:
            raise EquateError(
                f"{form.name}: its expected score never rises with ability. Check the key and "
                "the signs of the slopes."
            )

    def __call__(self, theta: Array) -> Array:
        return self.derivatives(theta, 0)[0]

    def derivatives(self, theta: Array, order: int) -> Sequence[Array]:
        """The curve, and its derivatives in θ up to ``order``."""
        return expected_score(self.blocks, theta, order)

    def slope(self, theta: Array) -> Array:
        """The derivative in θ as a column, which is safe to divide by."""
        return np.maximum(self.derivatives(theta, 1)[1], 1e-100)[:, None]

    def gradient(self, theta: Array) -> Array:
        """(abilities, the form's parameters): Lord's Equations 11 to 13."""
        jacobian = np.zeros((len(self.form.parameters), len(theta)))
        for block in in_pieces(self.blocks, len(theta)):
            dP = block.gradient(theta)[1]
            jacobian[block.slots] = np.einsum("ckjq,kj->cjq", dP, block.scores[..., 0])
        return jacobian.T

    def _keep_final_rise(self, gains: Array) -> None:
        breaks = [-1, *np.flatnonzero(gains < -_FLAT).tolist(), len(gains)]
        runs = [(before + 1, after) for before, after in pairwise(breaks)]
        rises = np.array([self.heights[last] - self.heights[first] for first, last in runs])
        first, last = runs[np.flatnonzero(rises >= _RIPPLE * rises.max())[-1]]
        inside = self.nodes[first : last + 1]
        low = self._turning_point(first, 1) if 0 < first < last else inside[0]
        high = self._turning_point(last, -1) if first < last < len(gains) else inside[-1]
        self.nodes = np.array([low, *inside[(inside > low) & (inside < high)], high])
        self.heights, self._slopes = self.derivatives(self.nodes, 1)

    def _turning_point(self, node: int, sign: int) -> float:
        """The minimum (``sign`` 1) or maximum (-1) next to a node."""
        low, guess, high = self.nodes[node - 1 : node + 2, None]
        found = self._solve(np.zeros(1), guess, low, high, order=1, sign=sign)
        gain = sign * (self.heights[node] - self(found)[0])
        return float(found[0] if gain >= 0 else guess[0])

    def ability(self, scores: Array) -> Array:
        """Where the branch has these heights. Beyond its range, the nearer end."""
        theta = np.where(scores <= self.heights[0], self.nodes[0], self.nodes[-1])
        inside = (scores > self.heights[0]) & (scores < self.heights[-1])
        if inside.any():
            wanted, rising = scores[inside], np.maximum.accumulate(self.heights)
            above = np.searchsorted(rising, wanted)
            around = np.array([above - 1, above])
            (low, high), (bottom, top) = self.nodes[around], rising[around]
            # After cubic interpolation one Newton step mostly suffices.
            t, width = (wanted - bottom) / (top - bottom), high - low
            departures = (top - bottom) / np.maximum(self._slopes[around], _FLAT) - width
            guess = low + t * (width + (1 - t) * ((1 - t) * departures[0] - t * departures[1]))
            theta[inside] = self._solve(wanted, np.minimum(np.maximum(guess, low), high), low, high)
        return theta

    def _solve(
        self, wanted: Array, theta: Array, low: Array, high: Array, order: int = 0, sign: int = 1
    ) -> Array:
        """Newton's method on one derivative of the curve, bisecting when it leaves the bracket."""
        found, rows = theta.copy(), np.arange(len(theta))
        for _ in range(_MOST_STEPS):
            *_, height, slope = self.derivatives(theta, order + 1)
            gap = height - wanted
            too_high = sign * gap > 0
            low, high = np.where(too_high, low, theta), np.where(too_high, theta, high)
            with np.errstate(all="ignore"):
                newton = theta - gap / slope
            safe = (newton >= low) & (newton <= high)
            found[rows] = better = np.where(safe, newton, (low + high) / 2)
            # Newton's last step squares its error. Bisection has to go all the way.
            moving = np.abs(better - theta) > np.where(safe, 5e-5, 1e-9) * self.resolution
            if not moving.any():
                break
            rows, wanted, theta, low, high = (x[moving] for x in (rows, wanted, better, low, high))
        return found
