"""The stages of a fit, from the starting values to the estimates and their covariance."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array
from ...core.errors import EquateError
from ...core.grids import Grid
from .design import Design
from .estimates import Errors, Estimates, estimates
from .likelihood import Report
from .normality import not_normal
from .parameters import WorkingBlock
from .search import FINE, ROUGH, Search

# Rough and fine for a model without its priors, whose guessing may creep to 0 for no real gain.
_UNAIDED = 10.0, 1e-3


class Fit(NamedTuple):
    estimates: Estimates
    log_likelihood: float
    grid: Grid
    iterations: int
    counts: list[tuple[Array, Array]]
    """For each block: its items' places in the form, and their expected counts."""
    with_priors: tuple[str, ...]
    """What the priors were on."""
    normality: dict[str, float]
    """The p-value of each group whose shape was tested."""


def estimate(
    design: Design, prior: bool, shaped: Collection[str] | None, report: Report = lambda share: None
) -> Fit:
    """Fit the design, and ``report`` the share of the work done.

    ``shaped`` names the groups with a free shape. With None, a test finds them.
    """
    search = Search(design, report)
    blocks = search.problem.blocks
    search.require_estimable()
    unaided = not prior and any(block.layout.model.priors for block in blocks)
    rough, fine = _UNAIDED if unaided else (ROUGH, FINE)
    # A rough fit on half the points, always with priors, is the start for the real one.
    grid = search.grid(search.start, coarse=True)
    point = search.climb(search.start, grid, True, rough)
    if design.bank is None and search.reflected(point):
        point = search.climb(search.mirrored(point.vector), grid, True, rough)
    if unaided:
        point = search.climb(point.vector, grid, False, ROUGH)
    point, hessian, spread = search.settle(search.refine(point, prior, fine))

    normality: dict[str, float] = {}
    while search.free_shapes(
        not_normal(search, point, hessian, spread, normality) if shaped is None else shaped
    ):
        point, hessian, spread = search.settle(search.refine(point, prior, fine))

    problem, free = search.problem, search.problem.free
    if any(point.vector[b.index[0, 0]] < 0.01 for b in blocks if b.table.model.fixes_unit):
        raise EquateError("the Rasch items do not rise together, so they set no unit for a scale.")
    with_priors = _with_priors(blocks) if prior else ()
    with_free_shape = design.groups.keys() - search.normal_splines().keys()
    # Where the group that sets the scale has a free shape, the priors help to decide the spacing of
    # that scale. So their uncertainty counts as error too.
    shape_sets_scale = isinstance(design.to, str) and design.to in with_free_shape
    is_penalised = with_priors or with_free_shape
    random_part = spread[np.ix_(free, free)] if is_penalised and not shape_sets_scale else None
    errors = Errors(
        search.inverse, random_part, hessian[np.ix_(free, ~free)], search.in_bank[~free]
    )
    grid = search.objective.grid
    places = [b.table.positions for b in blocks] + [b.table.positions for b in problem.anchors]
    return Fit(
        estimates(design, problem, point, grid.points, errors),
        point.log_likelihood,
        grid,
        search.iterations,
        list(zip(places, point.counts, strict=True)),
        with_priors,
        normality,
    )


def _with_priors(blocks: list[WorkingBlock]) -> tuple[str, ...]:
    parts = list(dict.fromkeys(f"{b.table.model} items" for b in blocks if b.layout.model.priors))
    if any(block.pseudo_counts(True).any() for block in blocks):
        parts.append("rare categories")
    return tuple(parts)
