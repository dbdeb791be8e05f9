"""How the common items that a link leaves out fit under it."""

from collections.abc import Mapping, Sequence

import numpy as np

from ...core.errors import EquateError
from ...core.link import Link
from ...core.linking.anchors import match


def excluded_misfits(link: Link, ids: Sequence[str]) -> tuple[dict[str, float], list[str]]:
    """Each item's misfit, as an anchor's is measured, and why any has NaN for one."""
    misfits, notes = {}, []
    for id in ids:
        try:
            pair = match(link.new, link.old, {id: link.common[id]}, {})
        except EquateError as error:
            misfits[id] = np.nan
            notes.append(f"The excluded item {id} has no misfit. {error}")
        else:
            grid = link.estimator.grid_of(link.matched)
            misfits[id] = float(pair.misfit(link.slope, link.intercept, grid)[0])
    return misfits, notes


def misfits_in_words(misfits: Mapping[str, float]) -> str:
    return ", ".join(
        f"item {id} ({'not comparable' if np.isnan(misfit) else f'{misfit:.4f}'})"
        for id, misfit in misfits.items()
    )
