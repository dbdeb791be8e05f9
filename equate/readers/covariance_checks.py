"""Accept a covariance from outside, or say what is wrong with it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from ..core.arrays import Array
from ..core.blocks import Block, unit_and_centre
from ..core.covariance import Covariance
from ..core.errors import EquateError, listing

# On the scale of correlations: what printing a matrix to a few digits can do.
_ASYMMETRY = 1e-3
_NEGATIVE_EIGENVALUE = 1e-3
# The most that rounding to fixed decimals may explain, as a share of the median variance.
_ROUNDED_VARIANCE = 0.05
_FULL = 12


def checked_covariance(
    labels: Sequence[str], blocks: Sequence[Block], groups: Sequence[tuple[Sequence[str], Array]]
) -> Covariance:
    """Place labelled square matrices, which between them must cover ``labels`` once."""
    place = {label: slot for slot, label in enumerate(labels)}
    given = [label for names, _ in groups for label in names]
    if unknown := [label for label in given if label not in place]:
        raise EquateError(
            f"the covariance has labels that the form does not: {listing(unknown)}. "
            f"Labels are item:parameter, such as {labels[0]}."
        )
    counts = Counter(given)
    if repeated := [label for label in labels if counts[label] > 1]:
        raise EquateError(f"the covariance repeats the labels {listing(repeated)}.")
    if missing := [label for label in labels if label not in counts]:
        raise EquateError(
            f"the covariance lacks the labels {listing(missing)}. "
            "Give a fixed parameter a row and a column of zeros."
        )
    placed = (
        (np.array([place[label] for label in names]), checked_matrix(names, matrix))
        for names, matrix in groups
    )
    covariance = Covariance.of_groups(len(labels), placed)
    _require_enough_digits(labels, blocks, covariance)
    return covariance


def _decimals(values: Array) -> int:
    """To how many decimals the values were printed."""
    exact = (k for k in range(_FULL) if np.allclose(values.round(k), values, rtol=1e-14, atol=0))
    return next(exact, _FULL)


def _sample(matrix: Array) -> Array:
    """Enough non-zero entries to tell how a matrix was printed."""
    entries = np.concatenate([np.diagonal(matrix, k, -2, -1).ravel() for k in (0, 1)])
    return np.abs(entries[np.abs(entries) > 1e-100])


def _within_items(covariance: Covariance, item_slots: Array) -> Array:
    """(items, columns, columns) for a block's slots, without building the whole matrix."""
    columns, items = item_slots.shape
    matrices = np.zeros((items, columns, columns))
    for slots, part in covariance.diagonal:
        where = np.full(covariance.size, -1)
        where[slots.ravel()] = np.arange(slots.size)
        group, at = np.divmod(where[item_slots.T], slots.shape[1])
        together = (group[:, :, None] == group[:, None, :]) & (group[:, :, None] >= 0)
        matrices += together * part[group[:, :, None], at[:, :, None], at[:, None, :]]
    return matrices


def _require_enough_digits(
    labels: Sequence[str], blocks: Sequence[Block], covariance: Covariance
) -> None:
    """Huge variances cancel in an item's curves, and rounding can swamp what is left."""
    entries = np.concatenate([_sample(matrices) for _, matrices in covariance.diagonal])
    digits = 1 + _decimals(entries / 10.0 ** np.floor(np.log10(entries)))
    if digits > _FULL:
        return
    # Round numbers that someone typed are exact, so three digits is the least that is assumed.
    error = 0.3 * 10.0 ** (1 - max(digits, 3))
    with np.errstate(all="ignore"):
        unit, centre = unit_and_centre(blocks)
        theta = centre + unit * np.array([-1.0, 0, 1])
        noises, variances = [], []
        for block in blocks:
            dP = block.gradient(theta)[1]
            terms = np.einsum("pkjq,rkjq->jpr", dP, dP) * _within_items(covariance, block.slots)
            noises.append(error * np.sqrt(2 * (terms**2).sum(axis=(1, 2))))
            variances.append(terms.sum(axis=(1, 2)))
    noise, variance = np.concatenate(noises), np.concatenate(variances)
    if (swamped := noise > np.maximum(variance, np.median(variance)) / 4).any():
        firsts = np.concatenate([block.slots[0] for block in blocks])[swamped]
        items = listing(labels[slot].rpartition(":")[0] for slot in firsts)
        raise EquateError(
            f"the covariance has {digits} significant digits, too few for the items {items}, whose "
            "large variances cancel in their curves. Save it at full precision."
        )


def checked_matrix(names: Sequence[str], matrix: Array) -> Array:
    if matrix.shape != (len(names), len(names)):
        raise EquateError("the covariance must be square, with a label for each row and column.")
    if not (finite := np.abs(matrix) < 1e150).all():
        row, column = np.argwhere(~finite)[0]
        raise EquateError(f"the covariance of {names[row]} and {names[column]} is not finite.")
    variances = np.diag(matrix)
    # A fixed parameter's variance may come out as zero give or take rounding.
    negligible = max(1e-12 * float(np.median(np.abs(variances))), 1e-14)
    if (variances < -negligible).any():
        raise EquateError(
            "the covariance is not positive semi-definite: "
            f"the variance of {names[int(np.argmin(variances))]} is negative."
        )
    spread = np.sqrt(np.maximum(variances, negligible / _NEGATIVE_EIGENVALUE))
    correlation = matrix / np.outer(spread, spread)
    asymmetry = np.abs(correlation - correlation.T)
    if asymmetry.max() > _ASYMMETRY:
        row, column = divmod(int(asymmetry.argmax()), len(names))
        raise EquateError(f"the covariance is not symmetric at {names[row]}, {names[column]}.")
    del asymmetry  # at the limit of size, each matrix is 300 MB
    with suppress(np.linalg.LinAlgError):  # most pass without the slow look at their digits
        np.linalg.cholesky(correlation + _NEGATIVE_EIGENVALUE * np.eye(len(names)))
        return matrix
    # A fixed number of decimals moves the zero eigenvalues of constrained items too.
    decimal = 10.0 ** -_decimals(_sample(matrix)) * np.sqrt(len(names))
    absolute = min(decimal, _ROUNDED_VARIANCE * float(np.median(variances)))
    slack = _NEGATIVE_EIGENVALUE * np.sqrt(len(names)) + absolute / spread**2
    try:
        np.linalg.cholesky(correlation + np.diag(slack))
    except np.linalg.LinAlgError:
        culprit = names[int(np.abs(np.linalg.eigh(correlation)[1][:, 0]).argmax())]
        raise EquateError(
            f"the covariance is not positive semi-definite; look first at {culprit}."
        ) from None
    return matrix
