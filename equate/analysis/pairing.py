"""Refuse anchors that look wrongly paired."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.errors import EquateError, listing
from ..core.forms import Form
from ..core.grids import Grid, as_grid
from ..core.linking.anchors import Anchors
from ..core.linking.methods import HAEBARA, Method
from ..core.linking.solver import starting_point
from ..core.population import Population
from ..readers.anchors import find_anchors
from ..readers.options import OptionError
from .tables import Link

_GRID = as_grid("normal:-3:3:7")
# Misfits are root mean square differences in probability. The typical anchor of the published
# links is off by 0.01 to 0.03. With 100 examinees a group, one sound anchor in 20 exceeds 0.15.
_VISIBLE, _GROSS_IF_PRECISE, _GROSS = 0.045, 0.08, 0.15
_FEWEST_TO_SHIFT = 4
# Enough anchors to find the typical sampling error.
_SAMPLED = 30


def checked_link(anchors: Anchors, method: Method, check_anchors: bool) -> Link:
    """Estimate the link. Where it fails or fits poorly, look for a wrong pairing first."""
    try:
        link = Link.estimate(anchors, method)
    except EquateError:
        if check_anchors:
            refuse_mispairing(anchors)
        raise
    if check_anchors and fits_poorly(anchors, link.slope, link.intercept):
        refuse_mispairing(anchors)
    return link


def misfit(anchors: Anchors, slope: Any, intercept: Any) -> Array:
    return anchors.misfit(slope, intercept, _grid(anchors))


def _grid(anchors: Anchors) -> Grid:
    _, old = anchors.populations
    return _GRID.moved(old.sd, old.mean)


def _too_many(anchors: Anchors) -> int:
    """Fewer gross misfits than this are chance, or drift for the diagnostics to find."""
    return 2 + math.ceil(len(anchors) / 7)


def _most_miss(rising: Array) -> Array:
    """Whether half of these misfits, which are sorted, are visible."""
    return rising[..., rising.shape[-1] // 2] > _VISIBLE


def fits_poorly(anchors: Anchors, slope: Any, intercept: Any) -> Array:
    """A quick screen, for a batch too: could any of the checks refuse these anchors?"""
    rising, many = np.sort(misfit(anchors, slope, intercept)), _too_many(anchors)
    if many > len(anchors):
        return _most_miss(rising)
    return _most_miss(rising) | (rising[..., -many] > _GROSS_IF_PRECISE)


@np.errstate(all="ignore")  # items without a slope give no starting point, and are refused later
def refuse_mispairing(anchors: Anchors) -> None:
    """Refuse anchors that run backwards, are one place off, or too often misfit grossly."""
    start = starting_point(anchors)
    if not fits_poorly(anchors, start.slope, start.intercept):
        return
    constants = _best_constants(anchors)
    each = misfit(anchors, *constants)
    gross, most_miss = _count_gross(anchors, each), _most_miss(np.sort(each))
    advice = "To link them as they are, give check_anchors=False."
    if most_miss and _run_backwards(anchors, *constants):
        finding = (
            "rise in one where they fall in the other. "
            "Is one scale reversed, or are the ids off by one?"
        )
    elif most_miss and _a_shift_fits(anchors, each):
        finding = (
            "fit far better when each is paired with its partner's neighbour. "
            "Are the ids off by one?"
        )
    elif gross >= _too_many(anchors):
        finding = (
            f"do not look like the same items: {gross} of {len(anchors)} misfit grossly. Do "
            "different items share an id, are the ids off by one, or the options reordered?"
        )
        advice = f"Name the common items with anchors=, or the others with exclude=. {advice}"
    else:
        return
    ids, named = list(anchors.pairs), np.argsort(-each)[: max(gross, 5)]
    worst = listing((f"{ids[j]} ({each[j]:.2f})" for j in named), 50)
    raise OptionError(
        f"The anchors of {anchors.new.name} and {anchors.old.name} {finding} The largest misfits "
        f"in probability: {worst}.",
        advice,
        anchors=(),
        check_anchors=(),
    )


def _count_gross(anchors: Anchors, each: Array) -> int:
    """Known covariances lower the limit, to twice the misfit that sampling would cause."""
    limit, forms = _GROSS, (anchors.new, anchors.old)
    could_matter = (each > _GROSS_IF_PRECISE).sum() >= _too_many(anchors)
    if could_matter and all(form.samples for form in forms):
        step = -(-len(anchors) // _SAMPLED)
        sides = (list(ids)[::step] for ids in (anchors.pairs, anchors.pairs.values()))
        new, old = map(_curve_variances, forms, sides, anchors.populations)
        limit = np.clip(2 * np.sqrt(np.median(new + old)), _GROSS_IF_PRECISE, _GROSS)
    return int((each > limit).sum())


def _curve_variances(form: Form, ids: list[str], population: Population) -> Array:
    """The sampling variance of each item's curves, averaged as its squared misfit is."""
    form, variances = form.select(ids), np.empty(len(ids))
    covariance = form.covariance_matrix()
    for block in form.blocks:
        _, J = block.gradient(population.abilities(_GRID.points))
        own = covariance[block.slots[:, None], block.slots]
        total = np.einsum("pkjq,prj,rkjq,q->j", J, own, J, _GRID.weights)
        variances[block.positions] = total / block.categories
    return variances


def _best_constants(anchors: Anchors) -> tuple[Array, Array]:
    estimate = HAEBARA.estimate(anchors)
    best = estimate if estimate.converged else starting_point(anchors)
    return best.slope, best.intercept


def _run_backwards(anchors: Anchors, slope: Array, intercept: Array) -> bool:
    """Whether nearly every anchor's curves move against its partner's."""
    theta, blocks = (
        (_grid(anchors).points - intercept) / slope,
        (anchors.new_blocks, anchors.old_blocks),
    )
    products = [
        (new.curves(theta, 1)[1] * old.curves(_grid(anchors).points, 1)[1]).sum(axis=(0, 2))
        for new, old in zip(*blocks, strict=True)
    ]
    return bool(np.mean(np.concatenate(products) < 0) > 0.9)


def _a_shift_fits(anchors: Anchors, each: Array) -> bool:
    """Neighbours in a test sorted by difficulty are alike, so a slip of one place is not gross.

    The shift must halve the misfit. As a few anchors can fit by luck, it must also be 100,000
    times as likely, with normal residuals that have lost two degrees of freedom to the link.
    """
    for other in _shifted_pairings(anchors):
        ratio = np.sqrt(np.mean(misfit(other, *_best_constants(other)) ** 2) / np.mean(each**2))
        freedom = sum(block.values.size for block in other.new_blocks) - 2
        if ratio < min(0.5, 1e-5 ** (1 / freedom)):
            return True
    return False


def _shifted_pairings(anchors: Anchors) -> Iterator[Anchors]:
    """The pairings that are one place off, in either form or among the anchors."""
    new, old, pairs = anchors.new, anchors.old, anchors.pairs
    for side, ids in ((0, new.items), (1, old.items), (1, tuple(pairs.values()))):
        for order in (ids, ids[::-1]):
            after = dict(pairwise(order))
            moved = [(n, after.get(o)) if side else (after.get(n), o) for n, o in pairs.items()]
            alike = {n: o for n, o in moved if n and o and _alike(anchors, n, o)}
            if len(alike) >= max(_FEWEST_TO_SHIFT, len(pairs) / 2):
                yield find_anchors(new, old, alike)


def _alike(anchors: Anchors, new_id: str, old_id: str) -> bool:
    ours, theirs = anchors.new.item(new_id), anchors.old.item(old_id)
    return (ours.layout, ours.key) == (theirs.layout, theirs.key)
