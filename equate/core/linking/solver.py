"""Find the minimum of a criterion, for one link or a batch at once."""

from typing import Any, NamedTuple

import numpy as np

from .._kernels import Terms
from ..arrays import Array, with_last_axis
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
    intercept = median(old_location - with_last_axis(slope) * new_location)
    return Start(slope, intercept, unit, new_location)


@np.errstate(all="ignore")  # a link that overflows is reported as not converged
def minimise(criterion: Criterion, shape: tuple[int, ...] = ()) -> Estimate:
    """``shape`` is that of the batch."""
    start = starting_point(criterion.anchors)
    zeros = np.zeros(shape)
    S, I, loss = _descend(criterion, start.slope + zeros, start.intercept + zeros, start)
    if criterion.by_anchor or len(criterion.anchors) <= _FEW_ANCHORS or _any(loss == np.inf):
        slopes, intercepts = _other_starts(criterion, start, shape)
        others = np.array(_descend(criterion, slopes, intercepts, start))
        best = np.take_along_axis(others, others[2].argmin(axis=0)[None, None], axis=1)[:, 0]
        S, I, loss = np.where(best[2] < loss * (1 - 1e-6) - 1e-20, best, (S, I, loss))
    return Estimate(slope=S, intercept=I, converged=loss < np.inf)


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


def _descend(criterion: Criterion, S: Any, I: Any, start: Start) -> tuple[Any, Any, Any]:
    """Damped Newton steps. The loss that comes back is infinite where there was no minimum."""
    fixed_slope = criterion.anchors.fixes_slope
    dS, dI, loss, size = 0.0, 0.0, np.inf, np.inf
    for _ in range(_MOST_STEPS):
        terms = criterion.terms(S + dS, I + dI)
        step, is_minimum = newton_step(terms, fixed_slope, near=size < _SHORT_STEP)
        better = terms.loss <= loss * (1 + 1e-12) + 1e-30
        onward, shorter = (S + dS, I + dI, terms.loss, *step), (S, I, loss, dS / 3, dI / 3)
        S, I, loss, dS, dI = _where(better, onward, shorter)
        size = ((dS / S) ** 2 + (dI / (4 * start.unit)) ** 2) ** 0.5
        dS, dI = _where(size > 0.5, (dS / (2 * size), dI / (2 * size)), (dS, dI))
        inside = (S / start.slope < _WIDEST_SLOPE) & (start.slope / S < _WIDEST_SLOPE)
        if not _any((size > _TOLERANCE) & inside):
            break
    found = (size <= _TOLERANCE) & inside & is_minimum
    return S + dS, I + dI, *_where(found, (loss,), (np.inf,))


def newton_step(terms: Terms, fixed_slope: bool, near: Any) -> tuple[tuple[Any, Any], Any]:
    """Newton's step near a minimum, and Gauss-Newton's, which overshoots less, elsewhere."""
    (S, I), ((SS, SI), (_, II)) = terms.gradient, terms.hessian
    convex = (II > 0) if fixed_slope else (II > 0) & (SS * II > SI * SI)
    (SS, SI), (_, II) = _where(convex & near, terms.hessian, terms.gauss_newton)
    if fixed_slope:
        return (0 * I, -I / II), convex & (II > 2e-25)
    determinant = SS * II - SI * SI
    step = (SI * I - II * S) / determinant, (SI * S - SS * I) / determinant
    return step, convex & (determinant > 1e-12 * SS * II) & (II > 2e-25)


# For one link, numpy's own functions would take longer than the arithmetic between them.
def _where(condition: Any, these: Any, those: Any) -> Any:
    if isinstance(condition, np.ndarray):
        return [np.where(condition, x, y) for x, y in zip(these, those, strict=True)]
    return these if condition else those


def _any(condition: Any) -> bool:
    return bool(condition.any() if isinstance(condition, np.ndarray) else condition)
