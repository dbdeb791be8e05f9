"""Predict the constants of very many candidates, without solving for any.

A criterion is taken apart by anchor and by ability, once, at the published constants. Every grid
and every set of anchors is then a weighted sum of those parts, and one Newton step predicts its
minimum. The prediction's error is of the order of the step squared, so it is all but exact for
the candidates that matter.
"""

from collections.abc import Sequence

import numpy as np

from ...core._kernels import Backward, Forward, LeastSquares, MeanShift
from ...core.arrays import Array
from ...core.blocks import Block
from ...core.grids import Grid
from ...core.linking.anchors import Anchors
from ...core.linking.criterion import StockingLord
from ...core.linking.methods import Method, MomentMethod
from ...core.linking.moments import Moments
from ...core.linking.solver import newton_step
from .candidates import GridChoice

_SETS_AT_ONCE = 64


def kept_matrix(count: int, dropped: Sequence[tuple[int, ...]]) -> Array:
    """(sets, anchors): 1 for an anchor that stays."""
    kept = np.ones((len(dropped), count))
    for row, places in zip(kept, dropped, strict=True):
        row[list(places)] = 0
    return kept


@np.errstate(all="ignore")  # a candidate with no minimum is predicted as NaN
def predict_curves(
    anchors: Anchors, method: Method, choices: Sequence[GridChoice], kept: Array, at: Array
) -> Array:
    """The constants, ``(2, ways, sets, grids)``, with the ways in the order of ``WAYS``."""
    S, I = 1.0 if anchors.fixes_slope else float(at[0]), float(at[1])
    forward, backward = (
        _direction(anchors, method, side, [choice.grids[side] for choice in choices], kept, S, I)
        for side in (0, 1)
    )
    # The inverse of a one-way link of the old form to the new minimises the backward criterion.
    misfit = np.stack([forward + backward, forward, backward], axis=1)
    step, _ = newton_step(LeastSquares.terms(*misfit), anchors.fixes_slope, near=True)
    return np.array([S + step[0], I + step[1]])


def _direction(
    anchors: Anchors, method: Method, side: int, grids: list[Grid], kept: Array, S: float, I: float
) -> Array:
    """One direction's squared misfit and its derivatives: (``Misfit``, sets, grids)."""
    kernels = (Forward, Backward)[side]
    points = np.concatenate([grid.points for grid in grids])
    theta, places = np.unique(points.round(12), return_inverse=True)
    weights = np.zeros((len(theta), len(grids)))
    columns = np.repeat(np.arange(len(grids)), [len(grid.points) for grid in grids])
    np.add.at(weights, (places, columns), np.concatenate([grid.weights for grid in grids]))
    powers = np.vander(theta, 3, increasing=True).T[..., None] * weights

    def misfit(r: Array, r_x: Array, r_xx: Array) -> Array:
        """From residuals (curves, rows, abilities) to (``Misfit``, rows, grids)."""
        pairs = (r, r), (r, r_x), (r_x, r_x), (r, r_xx)
        products = (np.einsum("kjq,kjq->jq", x, y) for x, y in pairs)
        return np.array(kernels.misfit(S, I, *(product @ powers for product in products)))

    def residuals(moving: Block, fixed: Block) -> Array:
        P, *derivatives = moving.curves(kernels.ability(theta, S, I), 2)
        return np.array([P - fixed.curves(theta)[0], *derivatives])

    pairs = zip(anchors.sides[side][1], anchors.sides[1 - side][1], strict=True)
    parts = [residuals(moving, fixed) for moving, fixed in pairs]
    kept = kept[:, np.concatenate(anchors.order)]
    if method.criterion_class is not StockingLord:
        return kept @ np.concatenate([misfit(*part) for part in parts], axis=1)
    scored = zip(anchors.old_blocks, parts, strict=True)
    scores = np.concatenate([(block.scores * part).sum(axis=1) for block, part in scored], axis=1)
    runs = np.array_split(kept, 1 + len(kept) // _SETS_AT_ONCE)
    return np.concatenate([misfit(*(run @ scores)[:, None]) for run in runs], axis=1)


@np.errstate(all="ignore")
def predict_moments(anchors: Anchors, method: MomentMethod, kept: Array) -> Array:
    """The constants, ``(2, 1, sets, 1)``. These are exact: each set pools its anchors' moments."""
    kept, values = kept[:, np.concatenate(anchors.order)], []
    for form, blocks in anchors.sides:
        each = [Moments(form, [block.take([j])]) for block in blocks for j in range(len(block))]
        slope, mean, variance = np.array([moments.values for moments in each]).T
        slopes, thresholds, _ = np.array([moments.counts for moments in each]).T
        shares = kept * thresholds / (kept @ thresholds)[:, None]
        centre = shares @ mean
        spread = np.vecdot(shares, variance + (mean - centre[:, None]) ** 2)
        values += [kept @ (slopes * slope) / (kept @ slopes), centre, spread]
    kernels = MeanShift if anchors.fixes_slope else method.kernels
    return np.array(np.broadcast_arrays(*kernels.constants(*values)))[:, None, :, None]
