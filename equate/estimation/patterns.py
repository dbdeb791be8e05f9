"""Each examinee's ability from coded responses: a posterior mean, or the likelihood's peak."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import polynomial

from ..core.arrays import Array
from ..core.blocks import in_pieces
from ..core.forms import Form
from ..core.grids import Grid
from ..core.scoring.distribution import ScoreDistribution

_NOTHING = 1e-290
_VALUES_AT_ONCE = 60_000
_MOST_PATTERNS, _MOST_IN_TABLES = 4096, 4_000_000
# Nodes lie 3 sinh(step) item widths out: dense among the items, with ends that stand for infinity.
_STEPS = np.concatenate([[-7, -4.5], np.linspace(-3.5, 3.5, 57), [4.5, 7]])
_NEAR = np.arange(-2, 4)
_MOST_NEWTON_STEPS, _MOST_STEPS = 12, 100


class Estimates(NamedTuple):
    theta: Array
    se: Array


def _runs(count: int, width: int) -> Iterator[slice]:
    size = max(1, _VALUES_AT_ONCE // width)
    return (slice(start, start + size) for start in range(0, count, size))


def _summed(form: Form, terms: list[Array], codes: Array) -> Iterator[tuple[slice, Array]]:
    """Add up each examinee's terms, given for each block as (categories, items, values).

    A few items at a time are added in advance for every pattern, so one look-up serves them all.
    """
    width = terms[0].shape[-1]
    most = min(_MOST_PATTERNS, codes.shape[1] // 8, 8 * _MOST_IN_TABLES // (width * len(form)))
    tables, patterns = [np.zeros((1, width))], [np.zeros(codes.shape[1], dtype=np.int16)]
    for block, values in zip(form.blocks, terms, strict=True):
        for position, item in zip(block.positions, values.swapaxes(0, 1), strict=True):
            chosen = codes[position]
            if chosen.min() < 0:  # a blank adds nothing
                item, chosen = np.vstack([np.zeros(width), item]), chosen + 1
            if len(tables[-1]) * len(item) > most:
                tables.append(item)
                patterns.append(chosen.astype(np.int16))
            else:
                tables[-1] = (tables[-1][:, None] + item).reshape(-1, width)
                patterns[-1] = patterns[-1] * np.int16(len(item)) + chosen
    for run in _runs(codes.shape[1], width):
        total = tables[0].take(patterns[0][run], axis=0)
        for table, pattern in zip(tables[1:], patterns[1:], strict=True):
            total += table.take(pattern[run], axis=0)
        yield run, total


def _posterior(likelihood: Array, prior: Grid) -> Array:
    """The mean and the SD for each row of likelihoods."""
    centre = prior.weights @ prior.points
    powers = prior.weights * (prior.points - centre) ** np.arange(3)[:, None]
    total, first, second = powers @ likelihood.T
    mean = first / total
    return np.array([centre + mean, np.sqrt(np.maximum(second / total - mean**2, 0))])


def posterior_means(form: Form, codes: Array, prior: Grid) -> Estimates:
    logs = [np.log(np.maximum(block.curves(prior.points)[0], _NOTHING)) for block in form.blocks]
    found = np.empty((2, codes.shape[1]))
    for run, total in _summed(form, logs, codes):
        if total.min() < -600:  # exp would underflow
            total = np.maximum(total - total.max(axis=1, keepdims=True), -600)
        found[:, run] = _posterior(np.exp(total, out=total), prior)
    return Estimates(*found)


def summed_score_means(form: Form, codes: Array, prior: Grid) -> Estimates:
    """Posterior means given only the score on the items that each examinee answered."""
    blocks, scores = form.scored_blocks(), np.zeros(codes.shape[1], dtype=int)
    for block in blocks:
        for position, points in zip(block.positions, block.scores[..., 0].T, strict=True):
            scores += np.append(points, 0).astype(int)[codes[position]]
    packed = np.ascontiguousarray(np.packbits(codes >= 0, axis=0).T)
    booklet = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_inverse=True)[1]
    found = np.empty((2, len(scores)))
    for rows in np.split(np.argsort(booklet), np.cumsum(np.bincount(booklet))[:-1]):
        taken = [
            block.take(np.flatnonzero(codes[block.positions, rows[0]] >= 0)) for block in blocks
        ]
        given = ScoreDistribution(form, [*filter(len, taken)], prior.points, prior.weights)
        likelihood = np.maximum(given.conditional, _NOTHING)
        found[:, rows] = _posterior(likelihood, prior)[:, scores[rows]]
    return Estimates(*found)


def _ratio(change: Array, P: Array) -> Array:
    return change / np.where(P > _NOTHING, P, np.inf)


def _weight_terms(method: str, ratio: Array, first: Array, second: Array) -> list[Array]:
    """Each item's information I, and Warm's (1989) J or, for Jeffreys's prior, dI/dθ."""
    if method == "ml":
        return []
    J = ratio * second if method == "wle" else ratio * (2 * second - ratio * first)
    return [(ratio * first).sum(axis=0), J.sum(axis=0)]


def _weight_slope(sums: Any) -> Any:
    """J / 2I, which a weighted likelihood adds to the slope of the log-likelihood."""
    return sums[1] / (2 * np.maximum(sums[0], _NOTHING)) if len(sums) else 0.0


class _At(NamedTuple):
    """At an ability of each examinee's own. Only the slope includes any weight."""

    log: Array
    slope: Array
    curvature: Array


def _evaluate(form: Form, codes: Array, theta: Array, method: str) -> _At:
    sums = np.zeros((3 if method == "ml" else 5, len(theta)))
    for run in _runs(len(theta), 15):
        for block in in_pieces(form.blocks, len(theta[run])):
            P, first, second = block.curves(theta[run], 2)
            ratio, own = _ratio(first, P), codes[block.positions, run]
            chosen, given = own == np.arange(block.categories)[:, None, None], own >= 0
            p, slope, ddp = (np.einsum("kjn,kjn->jn", x, chosen) for x in (P, ratio, second))
            terms = [np.log(np.maximum(p, _NOTHING)), slope, slope**2 - _ratio(ddp, p)]
            terms += _weight_terms(method, ratio, first, second)
            for total, term in zip(sums[:, run], terms, strict=True):
                total += np.einsum("jn,jn->n", term, given)
    return _At(sums[0], sums[1] + _weight_slope(sums[3:]), sums[2])


def peaks(form: Form, codes: Array, method: str) -> Estimates:
    """The highest peak of each likelihood, or ±inf where that is highest at an end of the scale."""
    unit, centre = form.item_scale
    nodes, terms = centre + 3 * unit * np.sinh(_STEPS), []
    for block in form.blocks:
        P, first, second = block.curves(nodes, 2)
        parts = [np.log(np.maximum(P, _NOTHING)), ratio := _ratio(first, P)]
        parts += _weight_terms(method, ratio, first, second)
        terms.append(np.concatenate(np.broadcast_arrays(*parts), axis=-1))
    # For each examinee: the interval with the highest peak, the slopes near it, and the two ends.
    count, gaps = codes.shape[1], np.diff(nodes)
    interval, near, ends = np.full(count, -1), np.zeros((count, len(_NEAR))), np.empty((count, 2))
    for run, total in _summed(form, terms, codes):
        height, slope, *weight_sums = np.split(total, total.shape[1] // len(nodes), axis=1)
        ends[run] = height[:, [0, -1]]
        if weight_sums:
            slope = slope + (weight := _weight_slope(weight_sums))
            height[:, 1:] += np.cumsum((weight[:, 1:] + weight[:, :-1]) * (gaps / 2), axis=1)
        row, at = np.nonzero((slope[:, :-1] >= 0) & (slope[:, 1:] < 0))
        rise, fall = slope[row, at], slope[row, at + 1]
        order = np.lexsort((height[row, at] + gaps[at] * rise**2 / (rise - fall) / 2, row))
        best = order[np.diff(row[order], append=-1) != 0]
        row, at = row[best], at[best]
        interval[run][row] = at
        near[run][row] = slope[row[:, None], np.clip(at[:, None] + _NEAR, 0, len(gaps))]
    rows = np.flatnonzero(interval >= 0)
    at = interval[rows]
    low, high = _STEPS[at], _STEPS[at + 1]
    guess = centre + 3 * unit * np.sinh(low + (high - low) * _crossing(near[rows]))
    theta, log, curvature = _roots(form, codes, method, rows, guess, nodes[at], nodes[at + 1])
    finite = log > ends.max(axis=1) + 1e-9 if method == "ml" else np.isfinite(theta)
    se = np.maximum(curvature, _NOTHING) ** -0.5
    limit = np.where(ends[:, 1] > ends[:, 0], np.inf, -np.inf)
    return Estimates(np.where(finite, theta, limit), np.where(finite, se, np.nan))


@np.errstate(all="ignore")
def _crossing(slopes: Array) -> Array:
    """Where, from 0 to 1, a polynomial through the slopes is zero. One step then mostly does."""
    coefficients = np.linalg.solve(polynomial.polyvander(_NEAR, len(_NEAR) - 1), slopes.T)
    derivative, t = polynomial.polyder(coefficients), np.full(len(slopes), 0.5)
    for _ in range(3):
        t -= polynomial.polyval(t, coefficients, False) / polynomial.polyval(t, derivative, False)
    return np.where((t >= 0) & (t <= 1), t, 0.5)


def _roots(
    form: Form, codes: Array, method: str, rows: Array, theta: Array, low: Array, high: Array
) -> Array:
    """Newton's method, bisecting when it leaves the bracket. Also the height and the curvature."""
    found = np.full((3, codes.shape[1]), np.nan)
    unit = 1 / max(np.abs(block.lines()[0]).max() for block in form.blocks)
    for step in range(_MOST_STEPS):
        own = codes.take(rows, axis=1)
        log, slope, curvature = _evaluate(form, own, theta, method)
        if method != "ml":  # the weight's curvature would need the curves' third derivatives
            beside = _evaluate(form, own, theta + 1e-6 * unit, method)
            curvature = (slope - beside.slope) / (1e-6 * unit)
        low, high = np.where(slope >= 0, [theta, high], [low, theta])
        with np.errstate(all="ignore"):
            newton = theta + slope / curvature
        safe = (newton >= low) & (newton <= high) & (step < _MOST_NEWTON_STEPS)
        better = np.where(safe, newton, (low + high) / 2)
        found[:, rows] = better, log, curvature
        # Newton's last step squares its error. Bisection has to go all the way.
        moving = np.abs(better - theta) > np.where(safe, 1e-4, 1e-8) * unit
        if not moving.any():
            break
        rows, theta, low, high = (x[moving] for x in (rows, better, low, high))
    return found
