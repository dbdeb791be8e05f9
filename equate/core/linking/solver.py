"""Find the minimum of a criterion, for one link or a batch at once."""

from typing import Any, NamedTuple

import numpy as np

from .._kernels import Terms
from ..arrays import Array
from ..blocks import median, steepness_and_location
from .anchors import Anchors
from .criterion import Criterion

_MOST_STEPS = 80
# Newton's method squares the error, so a last step this small leaves about 1e-10.
_TOLERANCE = 1e-5
_SHORT_STEP = 0.1
# With this few anchors the loss can have several minima.
_FEW_ANCHORS = 5
# Beyond this factor from the starting slope, the curves have been flattened and not matched.
_WIDEST_SLOPE = 30.0


class Estimate(NamedTuple):
    slope: Array
    intercept: Array
    converged: Array


class Start(NamedTuple):
    """The medians of the constants that would match each anchor's steepness and location."""

    slope: Array
    intercept: Array
    unit: Array
    """The width of a curve on the old scale, which sets how far a step may go."""
    locations: Array
    """The anchors' locations on the new scale."""


def starting_point(anchors: Anchors) -> Start:
    new_square, new_location = steepness_and_location(anchors.new_blocks)
    old_square, old_location = steepness_and_location(anchors.old_blocks)
    unit = median(old_square) ** -0.5
    slope = np.ones_like(unit) if anchors.fixes_slope else median(new_square / old_square) ** 0.5
    intercept = median(old_location - slope[..., None] * new_location)
    return Start(slope, intercept, unit, new_location)


@np.errstate(all="ignore")  # a link that overflows is reported as not converged
def minimise(criterion: Criterion, shape: tuple[int, ...] = ()) -> Estimate:
    """``shape`` is that of the batch."""
    start = starting_point(criterion.anchors)
    point = np.empty((2, *shape))
    point[0], point[1] = start.slope, start.intercept
    point, loss = _descend(criterion, point, start)
    if criterion.by_anchor or len(criterion.anchors) <= _FEW_ANCHORS or not np.isfinite(loss).all():
        others, losses = _descend(criterion, _other_starts(criterion, start, shape), start)
        best = np.take_along_axis(others, losses.argmin(axis=0)[None, None], axis=1)[:, 0]
        point = np.where(losses.min(axis=0) < loss * (1 - 1e-6) - 1e-20, best, point)
        loss = np.minimum(loss, losses.min(axis=0))
    return Estimate(slope=point[0], intercept=point[1], converged=np.isfinite(loss))


def _other_starts(criterion: Criterion, start: Start, shape: tuple[int, ...]) -> Array:
    """Along a new batch axis: the identity, and the best intercept of a scan at several slopes."""
    factors = [1.0] if criterion.anchors.fixes_slope else [0.2, 0.45, 1.0, 2.2, 5.0]
    shifts = np.reshape([-9, -6, -4, -2.5, -1, 0, 1, 2.5, 4, 6, 9], (-1, *[1] * len(shape)))
    points = [(np.ones(shape), np.zeros(shape))]
    centre = median(start.locations)
    for factor in factors:
        slope = np.broadcast_to(factor * start.slope, (len(shifts), *shape))
        intercept = start.intercept + (start.slope - slope) * centre + shifts * start.unit
        lowest = np.argmin(criterion.value(slope, intercept), axis=0)[None]
        points.append((slope[0], np.take_along_axis(intercept, lowest, 0)[0]))
    if criterion.by_anchor:  # a robust loss has a minimum for each cluster of anchors that agree
        S, I = (np.broadcast_to(constant, shape) for constant in (start.slope, start.intercept))
        points += [(S, I + shift * start.unit) for shift in (-1.2, -0.6, -0.3, 0.3, 0.6, 1.2)]
    return np.array(points).swapaxes(0, 1)


def _descend(criterion: Criterion, point: Array, start: Start) -> tuple[Array, Array]:
    """Damped Newton steps. The loss that comes back is infinite where there was no minimum."""
    fixed_slope = criterion.anchors.fixes_slope
    step, loss, size = np.zeros(point.shape), np.array(np.inf), np.inf
    for _ in range(_MOST_STEPS):
        trial = point + step
        terms = criterion.terms(trial[0], trial[1])
        proposal, is_minimum = newton_step(terms, fixed_slope, near=size < _SHORT_STEP)
        better = terms.loss <= loss * (1 + 1e-12) + 1e-30
        if _everywhere(better):
            point, loss, step = trial, terms.loss, proposal
        else:
            point, loss = np.where(better, trial, point), np.where(better, terms.loss, loss)
            step = np.where(better, proposal, step / 3)
        size = np.hypot(step[0] / point[0], step[1] / (4 * start.unit))
        step = step / np.maximum(1, 2 * size)
        ratio = point[0] / start.slope
        inside = (ratio < _WIDEST_SLOPE) & (ratio > 1 / _WIDEST_SLOPE)
        if _everywhere(~((size > _TOLERANCE) & inside)):
            break
    return point + step, np.where((size <= _TOLERANCE) & inside & is_minimum, loss, np.inf)


def newton_step(terms: Terms, fixed_slope: bool, near: Any) -> tuple[Array, Array]:
    """Newton's step near a minimum, and Gauss-Newton's, which overshoots less, elsewhere."""
    S, I = terms.gradient[0], terms.gradient[1]
    SS, SI, II = terms.hessian[0, 0], terms.hessian[0, 1], terms.hessian[1, 1]
    convex = (II > 0) if fixed_slope else (II > 0) & (SS * II > SI * SI)
    matrix = np.where(convex & near, terms.hessian, terms.gauss_newton)
    SS, SI, II = matrix[0, 0], matrix[0, 1], matrix[1, 1]
    if fixed_slope:
        return np.array([0 * I, -I / II]), convex & (II > 2e-25)
    determinant = SS * II - SI * SI
    step = np.array([SI * I - II * S, SI * S - SS * I]) / determinant
    return step, convex & (determinant > 1e-12 * SS * II) & (II > 2e-25)


def _everywhere(condition: Array) -> bool:
    return bool(condition.all() if condition.ndim else condition)
