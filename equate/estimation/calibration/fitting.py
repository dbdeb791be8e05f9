"""The stages of a fit, from the starting values to the estimates and their covariance."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array
from ...core.errors import EquateError
from ...core.grids import Grid
from .design import Design
from .estimates import Errors, Estimates, Rival, estimates
from .likelihood import Report
from .normality import Evidence, rejected, weigh_shapes
from .objective import Point
from .parameters import WorkingBlock
from .search import FINE, ROUGH, Search, Settled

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
    undecided: tuple[str, ...]
    """The groups that stay normal although a free shape fits better."""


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
    fit = search.settle(search.refine(point, prior, fine))

    tests: dict[str, Evidence] = {}
    while True:
        latest = weigh_shapes(search, fit) if shaped is None else {}
        tests |= latest
        wanted = rejected(latest) if shaped is None else search.normal_splines().keys() & shaped
        if not wanted:
            return _finished(search, fit, tests)
        if len(wanted) == 1 and latest and (trial := latest[min(wanted)].trial):
            search, point = trial
        else:
            point = search.free_shapes(wanted, fit.point)
        fit = search.settle(search.refine(point, prior, fine))


def _finished(search: Search, fit: Settled, tests: dict[str, Evidence]) -> Fit:
    design, problem, point, free = search.design, search.problem, fit.point, search.problem.free
    blocks, grid, normal = problem.blocks, search.objective.grid, search.normal_splines()
    if any(point.vector[b.index[0, 0]] < 0.01 for b in blocks if b.table.model.fixes_unit):
        raise EquateError("the Rasch items do not rise together, so they set no unit for a scale.")
    with_priors = _with_priors(blocks) if search.objective.prior else ()
    with_free_shape = design.groups.keys() - normal.keys()
    # Where the group that sets the scale has a free shape, the priors help to decide the spacing of
    # that scale. So their uncertainty counts as error too.
    shape_sets_scale = isinstance(design.to, str) and design.to in with_free_shape
    is_sandwich = (with_priors or with_free_shape) and not shape_sets_scale
    undecided = {
        name: Rival(test.weight, test.trial.search.objective, test.trial.point)
        for name, test in tests.items()
        if name in normal and test.trial and test.weight
    }
    errors = Errors(
        fit.inverse,
        fit.gradient_covariance[np.ix_(free, free)] if is_sandwich else None,
        fit.hessian[np.ix_(free, ~free)],
        search.in_bank[~free],
        [*undecided.values(), *_with_longer_tails(search, point)],
    )
    places = [b.table.positions for b in blocks] + [b.table.positions for b in problem.anchors]
    return Fit(
        estimates(design, problem, point, grid.points, errors),
        point.log_likelihood,
        grid,
        search.iterations,
        list(zip(places, point.counts, strict=True)),
        with_priors,
        {name: test.p for name, test in tests.items()},
        tuple(undecided),
    )


def _with_longer_tails(search: Search, point: Point) -> list[Rival]:
    """The multiple-choice model has to assume where a free shape's upper tail ends."""
    problem = search.problem
    has_latent = any(len(block.gaps) for block in problem.blocks)
    if not has_latent or not any(map(problem.has_shape, problem.populations)):
        return []
    longer = [replace(p, tails=(p.tails[0], p.tails[1] + 1)) for p in problem.populations]
    return [Rival(0.5, *search.varied(point, populations=longer))]


def _with_priors(blocks: list[WorkingBlock]) -> tuple[str, ...]:
    parts = list(dict.fromkeys(f"{b.table.model} items" for b in blocks if b.layout.model.priors))
    if any(block.pseudo_counts(True).any() for block in blocks):
        parts.append("rare categories")
    return tuple(parts)
