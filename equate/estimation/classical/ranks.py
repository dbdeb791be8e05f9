"""Equating by percentile ranks: smooth each group, form the distributions, and match them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Array, frozen
from ...core.errors import listing
from ...core.scoring.percentiles import Equipercentile
from .designs import RANDOM_GROUPS, SIDES, Design, require_room
from .frequencies import ANCHOR, TOTAL, Cells
from .kernel import Kernel
from .smoothing import smoothed
from .table import ObservedTable


class Distribution(NamedTuple):
    shares: Array
    in_cells: Callable[[Array], dict[int, Array]]
    """From derivatives in the shares to those in the cells of each group that they rest on."""
    notes: tuple[str, ...] = ()


def margin(groups: Sequence[Cells], group: int, axis: int) -> Distribution:
    cells = groups[group]
    return Distribution(cells.margin(axis), lambda J: {group: J.take(cells.scores[axis], 1)})


def reweighted(groups: Sequence[Cells], group: int, share: float) -> Distribution:
    """A form's scores where the other group has this ``share``, and differs only by its anchor."""
    ours, theirs = groups[group], groups[1 - group]
    (x, v), anchor = ours.scores, ours.margin(ANCHOR)
    # An anchor score that this group lacks borrows the totals of the nearest that it has.
    used = np.flatnonzero(anchor)
    nearest = used[np.abs(np.arange(len(anchor))[:, None] - used).argmin(axis=1)]
    their_v = nearest[theirs.scores[ANCHOR]]
    ratio = share * np.bincount(their_v, theirs.shares, len(anchor))[v] / anchor[v]
    given_anchor = np.zeros((ours.tops[TOTAL] + 1, len(anchor)))
    given_anchor[x, v] = ours.shares / anchor[v]

    def in_cells(J: Array) -> dict[int, Array]:
        means = J @ given_anchor
        own = J.take(x, 1) * (1 - share + ratio) - means.take(v, 1) * ratio
        return {group: own, 1 - group: (share * means).take(their_v, 1)}

    notes: tuple[str, ...] = ()
    if share and len(lacking := np.flatnonzero((anchor == 0) & (theirs.margin(ANCHOR) > 0))):
        notes = (
            f"Nobody in the {SIDES[group]} group has an anchor score of {listing(lacking)}, so "
            "the nearest score stands in. Smoothing avoids that.",
        )
    shares = np.bincount(x, ours.shares * (1 - share + ratio), len(given_anchor))
    return Distribution(shares, in_cells, notes)


def rank_table(
    title: str,
    design: Design,
    smooth: Any,
    bandwidth: Any,
    path: Callable[[Sequence[Cells]], list[Distribution]],
) -> ObservedTable:
    """``path`` gives the distributions that are matched, in pairs, from the new form to the old."""
    fits = [smoothed(g, smooth, design.settings["design"] != RANDOM_GROUPS) for g in design.groups]
    groups, equated = [fit.cells for fit in fits], design.metric.raw
    require_room(max(len(cells.shares) for cells in groups), len(equated))
    distributions, beyond = path(groups), np.zeros(len(equated), dtype=bool)
    in_groups: dict[int, Array] = {}
    bandwidths: list[float] = []
    for new, old in zip(distributions[::2], distributions[1::2], strict=True):
        if bandwidth is None:
            step = Equipercentile(new.shares, old.shares, equated)
        else:
            step = Kernel(new.shares, old.shares, equated, bandwidth)
            bandwidths += step.bandwidths
        equated, beyond = step.equated, beyond | step.beyond_data
        slope = np.where(beyond, 0, step.slope)
        for J in in_groups.values():
            J *= slope[:, None]
        for side, in_shares in zip((new, old), step.gradients(), strict=True):
            in_shares[beyond] = 0
            for group, J in side.in_cells(in_shares).items():
                in_groups[group] = in_groups[group] + J if group in in_groups else J

    shown, matched = {}, (distributions[0].shares, distributions[-1].shares)
    for name, (group, axis), shares in zip(SIDES, design.totals, matched, strict=True):
        shown[f"{name} observed"] = design.groups[group].cells.margin(axis)
        if smooth is not None:
            shown[f"{name} fitted"] = groups[group].margin(axis)
        if "weight" in design.settings:
            shown[f"{name} synthetic"] = shares
    found: dict[str, Any] = {"distributions": {name: frozen(x) for name, x in shown.items()}}
    if len(distributions) == 2:
        found["mean"], found["sd"] = zip(*map(_mean_and_sd, matched), strict=True)
    if smooth is not None:
        found["degrees"] = tuple(fit.degree for fit in fits)
    design = design._replace(
        settings=design.settings | {"smooth": smooth, "bandwidth": bandwidth},
        notes=design.notes + [note for side in distributions for note in side.notes],
    )
    jacobians = [fit.in_observed(in_groups[group]) for group, fit in enumerate(fits)]
    found["bandwidths"] = tuple(bandwidths) or None
    table = ObservedTable.of(title, design, equated, jacobians, beyond, **found)
    if design.settings["design"] != RANDOM_GROUPS or smooth is not None or bandwidth is not None:
        return table
    # A binomial rank adds the variance of splitting those at the score by chance.
    whole, part = np.divmod(design.metric.raw + 0.5, 1)
    count = np.maximum(groups[0].n * matched[0][whole.astype(int)], 1)
    variance = table.se**2 + part * (1 - part) * (slope * (1 + design.metric.penalty)) ** 2 / count
    return replace(table, textbook_se=frozen(np.sqrt(variance)))


def _mean_and_sd(shares: Array) -> tuple[float, float]:
    scores = np.arange(len(shares))
    mean = float(shares @ scores)
    return mean, float(np.sqrt(shares @ (scores - mean) ** 2))
