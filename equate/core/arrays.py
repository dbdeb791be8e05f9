"""Stable numpy forms of the operators in ``symbolic.operators``.

Every array of curves has the axes ``(..., categories, items, abilities)``. With the
categories outermost, a sum over them adds a few long contiguous slabs.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import MAX_MAGNITUDE, EquateError

Array = NDArray[Any]

CATEGORY_AXIS = -3
# Larger temporaries come fresh from the system each time, which costs more than filling them.
VALUES_AT_ONCE = 16_000
# Weights stay far enough above zero that their products avoid slow subnormal arithmetic.
_LOWEST_LOG_WEIGHT = -300.0


def logistics(z: Array) -> tuple[Array, Array]:
    """The logistic of z and of -z. Taking one from 1 would lose the other where it is small."""
    odds = np.exp(np.minimum(z, -_LOWEST_LOG_WEIGHT))
    both = 1.0 + odds
    return odds / both, 1.0 / both


def softmax(z: Array) -> Array:
    shifted = z - z.max(axis=CATEGORY_AXIS, keepdims=True)
    weights = np.exp(np.maximum(shifted, _LOWEST_LOG_WEIGHT, out=shifted), out=shifted)
    return np.divide(weights, total(weights), out=weights)


def total(x: Array) -> Array:
    return np.add.reduce(x, axis=CATEGORY_AXIS, keepdims=True)


def first(x: Array) -> Array:
    return x[..., :1, :, :]


def rest(x: Array) -> Array:
    return x[..., 1:, :, :]


def join(low: Any, high: Any) -> Array:
    if getattr(low, "shape", ()) == getattr(high, "shape", ()):
        return np.concatenate((low, high), axis=CATEGORY_AXIS)
    low, high = (np.array(part, dtype=float, ndmin=3, copy=None) for part in (low, high))
    (*batch, _, items, points), split = np.broadcast(first(low), first(high)).shape, low.shape[-3]
    joined = np.empty((*batch, split + high.shape[CATEGORY_AXIS], items, points))
    joined[..., :split, :, :], joined[..., split:, :, :] = low, high
    return joined


def running_total(x: Any, categories: int) -> Array:
    steps = np.array(x, dtype=float, ndmin=3, copy=None)
    *batch, width, items, points = steps.shape
    totals = np.zeros((*batch, categories, items, points))
    for k in range(categories - 1):  # np.cumsum is slow along an outer axis
        np.add(totals[..., k, :, :], steps[..., k % width, :, :], out=totals[..., k + 1, :, :])
    return totals


def numbers(name: str, values: Any) -> Array:
    """Return a user's number or list of numbers as a finite, non-empty vector."""
    try:
        vector = np.array(values, dtype=float, ndmin=1)
    except (TypeError, ValueError, OverflowError):
        raise EquateError(f"{name} must be a list of numbers.") from None
    if vector.ndim != 1 or not vector.size or not (np.abs(vector) <= MAX_MAGNITUDE).all():
        raise EquateError(
            f"{name} must be a flat, non-empty list of finite numbers within ±{MAX_MAGNITUDE:g}."
        )
    return vector


def with_last_axis(constant: Any) -> Any:
    """So that a batch of constants broadcasts. A single number is faster without."""
    return constant if isinstance(constant, float) else np.asarray(constant)[..., None]


def frozen(array: Array) -> Array:
    array.flags.writeable = False
    return array
