"""Many links at once: replications of one design, or one pair of forms under every method."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core._kernels import LeastSquares
from ..core.arrays import Array, frozen
from ..core.errors import EquateError
from ..core.forms import Form, require_forms
from ..core.link import Link
from ..core.linking.anchors import Anchors
from ..core.linking.methods import METHODS, Method, choose_method
from ..core.results import Columns, Result, Summary
from ..core.uncertainty import notes_on_constants
from ..readers.anchors import find_anchors
from .pairing import checked_link, fits_poorly
from .two_forms import link, with_loss

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class LinkBatch(Result):
    """The result of :func:`link_batch`. A refused link has NaN constants and a reason."""

    slope: Array
    intercept: Array
    refusals: dict[int, str]
    estimator: Method

    exported = ("settings",)

    @property
    def settings(self) -> dict[str, Any]:
        return self.estimator.keywords()

    def columns(self) -> Columns:
        refusal = [self.refusals.get(place, "") for place in range(len(self.slope))]
        return {"slope": self.slope, "intercept": self.intercept, "refusal": refusal}

    def summary(self) -> Summary:
        facts = {"method": str(self.estimator), "refused": str(len(self.refusals))}
        for name, values in (("slope", self.slope), ("intercept", self.intercept)):
            if len(found := values[~np.isnan(values)]):
                facts[name] = f"mean {found.mean():z.4f}, standard deviation {found.std():.4f}"
        notes = [f"Link {place}: {why}" for place, why in list(self.refusals.items())[:3]]
        return Summary(f"{len(self.slope):,} links", facts, notes=notes)

    def plot(self, ax: Axes | None = None) -> Axes:
        from ..plots.linking import plot_batch

        return plot_batch(self, ax)


def link_batch(
    new: Form | Sequence[Form],
    *,
    to: Form | Sequence[Form],
    method: str = "haebara",
    grid: Any = None,
    symmetric: bool | None = None,
    preset: str | None = None,
    loss: Any = None,
    anchors: Any = None,
    exclude: Any = None,
    check_anchors: bool = True,
) -> LinkBatch:
    """The constants of ``link(new[i], to=to[i])`` for every i. Either side may be a single form.

    Pairs with the same items are solved together, which is much faster than a loop.

    Examples
    --------
    >>> import equate as eq
    >>> new, old = eq.examples.simulated_pair(slope=1, intercept=0)
    >>> eq.link_batch([new.rescaled(1 / s, 0) for s in (0.5, 2)], to=old).slope.round(6)
    array([0.5, 2. ])
    """
    estimator = with_loss(choose_method(method, grid, symmetric, preset), loss)
    pairs = _paired(new, to)
    alike: dict[Hashable, list[int]] = {}
    for place, (ours, theirs) in enumerate(pairs):
        groups = ours.assumed_population(theirs), theirs.assumed_population(ours)
        alike.setdefault((ours.design, theirs.design, groups), []).append(place)
    found = np.full((2, len(pairs)), np.nan)
    for places in alike.values():
        matched = find_anchors(*pairs[places[0]], anchors, exclude)
        values = (np.array([pairs[place][side].parameters for place in places]) for side in (0, 1))
        found[:, places] = solve_batch(matched, estimator, *values, screen=check_anchors)
    refusals = {}
    for place in np.flatnonzero(np.isnan(found[0])).tolist():
        try:
            matched = find_anchors(*pairs[place], anchors, exclude)
            single = checked_link(matched, estimator, check_anchors)
            found[:, place] = single.slope, single.intercept
        except EquateError as error:
            refusals[place] = str(error)
    return LinkBatch(frozen(found[0]), frozen(found[1]), refusals, estimator)


def _paired(new: Any, old: Any) -> list[tuple[Form, Form]]:
    ours, theirs = ([side] if not np.iterable(side) else list(side) for side in (new, old))
    for form in (*ours, *theirs):
        require_forms(**{"Each member of a batch": form})
    count = len(theirs) if isinstance(new, Form) else len(ours)
    ours, theirs = (
        f * count if isinstance(s, Form) else f for s, f in ((new, ours), (old, theirs))
    )
    if not count or len(ours) != len(theirs):
        raise EquateError(f"A batch needs one old form, or one for each of the {count} new ones.")
    return list(zip(ours, theirs, strict=True))


def solve_batch(
    anchors: Anchors, estimator: Method, new: Array, old: Array, *, screen: bool = False
) -> Array:
    """Slopes and intercepts, ``(2, links)``, for rows of the two forms' parameter vectors.

    A link is NaN if it does not converge or, with ``screen``, if its pairing needs a closer look.
    """
    found = np.empty((2, len(new)))
    for run in anchors.batches(len(new), len(estimator.grid_of(anchors).points)):
        part = replace(
            anchors,
            new_blocks=tuple(b.with_values(new[run][:, b.slots]) for b in anchors.new_blocks),
            old_blocks=tuple(b.with_values(old[run][:, b.slots]) for b in anchors.old_blocks),
        )
        slope, intercept, sound = estimator.estimate(part, new[run].shape[:1])
        if screen:
            sound = sound & ~fits_poorly(
                part, np.where(sound, slope, 1), np.where(sound, intercept, 0)
            )
        found[:, run] = np.where(sound, [slope, intercept], np.nan)
    return found


@dataclass(frozen=True, eq=False, repr=False)
class MethodComparison(Result):
    """The result of :func:`compare_methods`: the links by method, and why any was refused."""

    links: Mapping[str, Link]
    refusals: dict[str, str]

    def columns(self) -> Columns:
        numbers = {
            name: [getattr(self.links.get(method), name, np.nan) for method in METHODS]
            for name in ("slope", "intercept", "se_slope", "se_intercept")
        }
        refusal = [self.refusals.get(method, "") for method in METHODS]
        return {"method": tuple(METHODS), **numbers, "refusal": refusal}

    def summary(self) -> Summary:
        first = next(iter(self.links.values()))
        facts = {"anchors": str(len(first.anchors))}
        if first.estimator.uses_curves:
            facts["curves"] = str(replace(first.estimator, loss=LeastSquares)).partition(", ")[2]
        if loss := first.estimator.loss.setting:
            facts["haebara's loss"] = loss
        table = {name: column for name, column in self.columns().items() if name != "refusal"}
        notes = [f"{method} is refused. {why}" for method, why in self.refusals.items()]
        notes += notes_on_constants(first.forms)
        return Summary(f"Links {first.direction}", facts, table, notes)

    def plot(self, ax: Axes | None = None) -> Axes:
        from ..plots.linking import plot_methods

        return plot_methods(self, ax)


def compare_methods(
    new: Form,
    *,
    to: Form,
    grid: Any = None,
    symmetric: bool | None = None,
    preset: str | None = None,
    loss: Any = None,
    anchors: Any = None,
    exclude: Any = None,
    check_anchors: bool = True,
) -> MethodComparison:
    """Link by every method.

    ``grid``, ``symmetric`` and ``preset`` apply to the curve methods, and ``loss`` to Haebara's.
    """
    curves = {"grid": grid, "symmetric": symmetric, "preset": preset}
    with_loss(choose_method("haebara", grid, symmetric, preset), loss)
    shared = {"anchors": anchors, "exclude": exclude, "check_anchors": check_anchors}
    links, refusals = {}, {}
    for method in METHODS:
        options = shared | curves if METHODS[method].uses_curves else shared
        if method == "haebara":
            options = options | {"loss": loss}
        try:
            links[method] = link(new, to=to, method=method, **options)
        except EquateError as error:
            refusals[method] = str(error)
    if not links:
        raise EquateError(refusals["haebara"])
    return MethodComparison(links, refusals)
