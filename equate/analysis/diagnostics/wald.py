"""Wald tests of whether each anchor has the same curves in both forms.

They test curves and not parameters. The parameters of a 3PL or multiple-choice item are poorly
determined one by one, and those of a nominal item depend on how its constraints are written.
Each category's share of a population, and the trend of that share with ability, are neither.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...core._kernels import Forward
from ...core.arrays import Array
from ...core.blocks import Block
from ...core.grids import as_grid
from ...core.link import Link
from ...core.uncertainty import by_sample

_STANDARD = as_grid("normal:-4:4:41")
# (abilities, 2): the weights that turn a curve into its mean and its linear trend.
_MEAN_AND_TREND = (_STANDARD.weights * _STANDARD.points ** np.arange(2)[:, None]).T
# A direction with less than this share of an anchor's largest variance is rounding error.
_NO_VARIANCE = 1e-8
_ROWS_AT_ONCE = 200


class Wald(NamedTuple):
    statistic: Array
    df: Array
    p: Array


def _abilities(link: Link) -> tuple[Array, ...]:
    """A population midway between the groups, where both calibrations have examinees.

    Its points on the old scale and on the new one, then the derivatives of each in S and I.
    """
    S, I, z, (new, old) = link.slope, link.intercept, _STANDARD.points, link.matched.populations
    sd = np.sqrt(S * new.sd * old.sd)
    theta = (S * new.mean + I + old.mean) / 2 + sd * z
    x = Forward.ability(theta, S, I)
    theta_moves = np.array([(new.mean + sd * z / S) / 2, np.full(len(z), 0.5)])
    x_moves = theta_moves / S + np.broadcast_arrays(*Forward.ability_gradient(theta, S, I))
    return theta, x, theta_moves[:, None, None], x_moves[:, None, None]


def _summarised(curves: Array) -> Array:
    """From ``(n, categories, items, abilities)`` to ``(items, 2 * (categories - 1), n)``.

    The categories add up to 1, so orthonormal contrasts between them lose nothing.
    """
    contrasts = np.linalg.svd(np.ones((1, curves.shape[1]))).Vh[1:]
    means = contrasts @ (curves @ _MEAN_AND_TREND).transpose(2, 3, 1, 0)
    return means.reshape(len(means), -1, len(curves))


def score_shifts(link: Link) -> Array:
    """Each anchor's mean score as the new form has it, less that as the old form has it."""
    theta, x, _, _ = _abilities(link)
    shifts = [
        (new.scores * (new.curves(x)[0] - old.curves(theta)[0])).sum(axis=0) @ _STANDARD.weights
        for new, old in zip(link.matched.new_blocks, link.matched.old_blocks, strict=True)
    ]
    return link.matched.in_order(shifts)


def wald_tests(link: Link) -> Wald:
    """Both forms must have a covariance. An anchor with no sampling error has NaN for a test."""
    from scipy.special import chdtrc

    theta, x, theta_moves, x_moves = _abilities(link)
    statistics, dfs = [], []
    for new, old in zip(link.matched.new_blocks, link.matched.old_blocks, strict=True):
        (P, dP), (Q, dQ) = new.gradient(x), old.gradient(theta)
        moves = new.curves(x, 1)[1] * x_moves - old.curves(theta, 1)[1] * theta_moves
        variance = _variances(
            link, (new, old), (_summarised(dP), -_summarised(dQ)), _summarised(moves)
        )
        most = min(2 * (new.categories - 1), _own_parameters(new), _own_parameters(old))
        values, vectors = np.linalg.eigh(variance)
        values, vectors = values[:, -most:], vectors[..., -most:]
        tested = values > np.maximum(_NO_VARIANCE * values[:, -1:], 1e-20)
        gaps = (vectors.mT @ _summarised((P - Q)[None]))[..., 0]
        statistics.append((gaps**2 / np.where(tested, values, np.inf)).sum(axis=1))
        dfs.append(tested.sum(axis=1))
    df = link.matched.in_order(dfs)
    statistic = np.where(df > 0, link.matched.in_order(statistics), np.nan)
    return Wald(statistic, df, chdtrc(df, statistic))


def _variances(
    link: Link, blocks: Sequence[Block], in_items: Sequence[Array], in_constants: Array
) -> Array:
    """(items, gaps, gaps). An anchor moves its gaps directly, and through the constants."""
    count, gaps, _ = in_constants.shape
    variances = []
    for items in np.array_split(np.arange(count), 1 + count * gaps // _ROWS_AT_ONCE):
        jacobians, rows = [in_constants[items] @ J for J in link.jacobians], np.arange(len(items))
        for J, block, own in zip(jacobians, blocks, in_items, strict=True):
            J[rows[:, None], :, block.slots.T[items]] += own[items].mT
        shape, total = (len(items), gaps, -1), np.zeros((len(items), gaps, gaps))
        for sample, J in by_sample(link.forms, [np.concatenate(J) for J in jacobians]).items():
            total += sample.covariance.times(J).reshape(shape) @ J.reshape(shape).mT
        variances.append(total)
    return np.concatenate(variances)


def _own_parameters(block: Block) -> int:
    """In how many ways one item's curves can move while the others' stay."""
    return int((~block.layout.moving(block.model.shared)).sum())


def holm(p: Array) -> Array:
    """Holm's adjusted p-values, among the tests that could be made."""
    adjusted, order = np.full(len(p), np.nan), np.argsort(p)[: np.isfinite(p).sum()]
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)
