"""How much of the error comes from the examinees, and how much from the choice of anchors?"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ...core.arrays import Array, frozen
from ...core.errors import EquateError, blaming
from ...core.link import Link
from ...core.results import Columns, Result, Summary
from ...core.scoring.table import ScoreTable
from ...core.uncertainty import covariance_of, have_covariances, missing_covariances
from .conversion import Conversion
from .relinking import each_anchor, relinked

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FEW_ANCHORS = 8


@dataclass(frozen=True, eq=False, repr=False)
class ErrorBudget(Result):
    """The result of :func:`error_budget`: standard errors, one entry a quantity.

    Attributes
    ----------
    quantity, estimate
        The slope, the intercept, any cuts (on the new form), and then each row of ``table``.
    sampling
        From other examinees, with these anchors.
    jackknife
        The delete-one jackknife over anchors. It holds their sampling error too.
    anchors
        From other anchors: the jackknife less what sampling alone would put in it, or 0.
    total
        ``sampling`` and ``anchors``, added as variances.
    """

    link: Link
    table: ScoreTable | None
    quantity: tuple[str, ...]
    estimate: Array
    sampling: Array
    jackknife: Array
    anchors: Array
    settings: dict[str, Any]
    notes: tuple[str, ...]

    exported = ("settings", "notes")

    @property
    def total(self) -> Array:
        return np.hypot(self.sampling, self.anchors)

    def columns(self) -> Columns:
        names = ("quantity", "estimate", "sampling", "anchors", "total", "jackknife")
        return {name: getattr(self, name) for name in names}

    def summary(self) -> Summary:
        table = dict(self.columns())
        if not have_covariances(self.link.forms):
            table = {name: table[name] for name in ("quantity", "estimate", "jackknife")}
        facts = {"jackknife": f"over {len(self.link.anchors)} anchors"}
        title = f"Error budget of the link {self.link.direction}"
        return Summary(title, facts, table, self.notes, digits=3)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the errors of the equated scores or, with no table, of the constants."""
        from ...plots.diagnostics import plot_budget

        return plot_budget(self, ax)


def error_budget(link: Link, *, cut: Any = None, **table: Any) -> ErrorBudget:
    """Split the standard errors between the sampling of examinees and the choice of anchors.

    The options are those of :func:`influence`.

    Examples
    --------
    Exact anchors all agree, so the choice among them adds nothing.

    >>> import equate as eq
    >>> new, old = eq.examples.simulated_pair()
    >>> link = eq.link(new.with_sample(n=2000), to=old.with_sample(n=2000))
    >>> eq.error_budget(link).anchors[:2]
    array([0., 0.])
    """
    conversion = Conversion(link, cut, table)
    if len(link.anchors) < 2:
        raise EquateError("The link rests on one anchor, and the jackknife needs two or more.")
    spread, from_sampling = _jackknife(link)
    quantity, estimate, sampling, in_constants = _quantities(conversion)
    jackknife, anchors = (
        frozen(np.sqrt(np.maximum(np.vecdot(in_constants @ matrix, in_constants), 0)))
        for matrix in (spread, spread - from_sampling)
    )
    notes = conversion.notes + [
        f"The jackknife cannot be split, and misses what all anchors share. {note}"
        for note in missing_covariances(link.forms)
    ]
    if conversion.table is not None and conversion.table.extrapolated.any():
        notes.append("Extrapolated scores have no standard errors.")
    if len(link.anchors) < _FEW_ANCHORS:
        notes.append(f"A jackknife over {len(link.anchors)} anchors is itself very uncertain.")
    errors = frozen(estimate), frozen(sampling), jackknife, anchors
    return ErrorBudget(link, conversion.table, quantity, *errors, conversion.settings, tuple(notes))


def _jackknife(link: Link) -> tuple[Array, Array]:
    """The constants' jackknife covariance, and its expectation if no anchor has drifted."""
    n, known = len(link.anchors), have_covariances(link.forms)
    constants, squares = [], np.full((2, 2), 0 if known else np.nan, dtype=float)
    sums = [np.zeros((2, len(form.parameters))) for form in link.forms]
    for id in each_anchor(link):
        with blaming(f"The jackknife fails without {id}"):
            other = relinked(link, [id])
        constants.append((other.slope, other.intercept))
        if known:
            moves = [J - own for J, own in zip(other.jacobians, link.jacobians, strict=True)]
            squares += covariance_of(link.forms, moves)
            sums = [total + move for total, move in zip(sums, moves, strict=True)]
    expected = squares - covariance_of(link.forms, sums) / n
    return (n - 1) * np.cov(constants, rowvar=False, bias=True), (n - 1) / n * expected


def _quantities(conversion: Conversion) -> tuple[tuple[str, ...], Array, Array, Array]:
    """Names, estimates, sampling errors, and derivatives in the slope and the intercept."""
    link, table = conversion.link, conversion.table
    S, I = link.slope, link.intercept
    names, rows = ["slope", "intercept"], [[S, link.se_slope, 1, 0], [I, link.se_intercept, 0, 1]]
    if table is not None:
        errors = np.where(table.extrapolated, np.nan, [table.se, *conversion.in_constants()])
        if cuts := conversion.cuts:
            # An error in the equated score moves the cut along the table, against its slope.
            above = np.searchsorted(table.equated, cuts.raw)
            run = np.diff(table.score)[above - 1] / np.diff(table.equated)[above - 1]
            at_cuts = [run * cuts.read(table.equated, x) for x in errors]
            names += cuts.names("cut", " ")
            rows += np.column_stack([cuts.read(table.equated, table.score), *at_cuts]).tolist()
        names += [f"score {score:g}" for score in table.score]
        rows += np.column_stack([table.equated, *errors]).tolist()
    values = np.array(rows)
    return tuple(names), values[:, 0], values[:, 1], values[:, 2:]
