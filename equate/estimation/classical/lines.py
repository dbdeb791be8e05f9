"""Linear equating: a line from each group's means, variances and covariance."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Array, frozen
from ...core.errors import EquateError
from .designs import SIDES, Design
from .table import ObservedTable

_STEP = 1e-30
# A complex step in each of two groups' five mean powers differentiates the line exactly.
_STEPS = 1j * _STEP * np.eye(10).reshape(2, 5, 10)


class Moments(NamedTuple):
    mean: Array
    anchor_mean: Array
    variance: Array
    anchor_variance: Array
    covariance: Array


class Side(NamedTuple):
    """One form's moments in the population in which the forms are matched."""

    mean: Array
    variance: Array
    gamma: Array | None = None


def synthetic(new: Moments, old: Moments, weight: float, gamma: Callable[..., Array]) -> list[Side]:
    """Kolen and Brennan (2004), section 4.1: move each form's moments by γ times the anchor's."""
    sides = []
    for ours, theirs, share in ((new, old, 1 - weight), (old, new, weight)):
        slope, gap = gamma(ours), theirs.anchor_mean - ours.anchor_mean
        spread = theirs.anchor_variance - ours.anchor_variance + (1 - share) * gap**2
        variance = ours.variance + share * slope**2 * spread
        sides.append(Side(ours.mean + share * slope * gap, variance, slope))
    return sides


def line_table(title: str, design: Design, sides: Callable[..., list[Side]]) -> ObservedTable:
    """``sides`` takes each group's moments to those of the new form and the old one."""
    powers, moments = [], []
    for group, steps in zip(design.groups, _STEPS, strict=False):
        (x, v), shares, _, n = group.cells
        powers.append(np.array([x, v, x * x, v * v, x * v], dtype=float))
        means = (powers[-1] @ shares)[:, None] + steps
        x, v = means[:2]
        moments.append(Moments(x, v, *(n / (n - 1) * (means[2:] - [x * x, v * v, x * v]))))
    with np.errstate(all="ignore"):
        new, old = sides(*moments)
    if not all(0 < side.variance[0].real < np.inf for side in (new, old)):
        raise EquateError(
            f"{title} gives a synthetic variance that is not positive: the groups differ too much "
            "for so weak an anchor."
        )
    slope = np.sqrt(old.variance / new.variance)
    intercept = old.mean - slope * new.mean
    line = np.column_stack([design.metric.raw, np.ones(len(design.metric.raw))])
    in_moments = (np.array([slope, intercept]).imag / _STEP).reshape(2, 2, 5).swapaxes(0, 1)
    jacobians = [line @ (J @ own) for J, own in zip(in_moments, powers, strict=False)]
    equated = slope[0].real * design.metric.raw + intercept[0].real

    def both(first: Any, second: Any) -> Any:
        return None if first is None else (float(first[0].real), float(second[0].real))

    margins = [frozen(design.groups[group].cells.margin(axis)) for group, axis in design.totals]
    return ObservedTable.of(
        title,
        design,
        equated,
        jacobians,
        np.zeros(len(equated), dtype=bool),
        slope=float(slope[0].real),
        intercept=float(intercept[0].real),
        gamma=both(new.gamma, old.gamma),
        mean=both(new.mean, old.mean),
        sd=both(np.sqrt(new.variance), np.sqrt(old.variance)),
        distributions={f"{side} observed": x for side, x in zip(SIDES, margins, strict=True)},
    )
