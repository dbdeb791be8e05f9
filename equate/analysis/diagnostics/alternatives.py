"""What another choice of anchors or of settings would have given."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from ...core.arrays import Array, frozen
from ...core.errors import EquateError, listing
from ...core.grids import Grid, as_grid
from ...core.link import Link
from ...core.linking.methods import DEFAULT_GRID, HAEBARA, METHODS, PRESETS, Method
from ...core.results import Columns, Result, Summary, rounded
from ...core.scoring.table import ScoreTable
from ..two_forms import with_loss
from .conversion import Conversion
from .relinking import relinked
from .tabulated import TabulatedConversion

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_GRIDS = (DEFAULT_GRID, "uniform:-2:2:41", "uniform:-3:3:41", "uniform:-4:4:41")


@dataclass(frozen=True, eq=False, repr=False)
class Alternatives(Result):
    """Other estimates of one link. Each array has one row an alternative.

    Attributes
    ----------
    link, table
        The link as it was given, and its table, which is None where there can be no scores.
    change
        ``(alternatives, scores)``: each equated score, less that of ``table``.
    cut, pass_mark
        The new form's score that equates to the cut, and its lowest score that reaches the cut.
        For a list of cuts, each has a column a cut.
    shares, share_change
        ``(alternatives, levels)``: the new group's share at each level under the model, from the
        lowest up, and that less its share under the link as it was given.
    refusals
        Why each alternative that has no row could not be estimated.
    """

    link: Link
    labels: tuple[str, ...]
    slope: Array
    intercept: Array
    change: Array | None
    cut: Array | None
    pass_mark: Array | None
    shares: Array | None
    refusals: dict[str, str]
    conversion: Conversion

    title: ClassVar[str]
    label: ClassVar[str]
    exported = ("change", "share_change", "refusals", "settings")

    @classmethod
    def of(cls, conversion: Conversion, variants: Mapping[str, dict[str, Any]]) -> Self:
        """``variants`` holds the keywords of ``relinked`` for each label."""
        found, refusals = {}, {}
        for label, variant in variants.items():
            try:
                other = relinked(conversion.link, **variant)
                equated = conversion.table and conversion.at(other.slope, other.intercept)
                found[label] = (other.slope, other.intercept, equated)
            except EquateError as error:
                refusals[label] = str(error)
        if not found:
            raise EquateError(f"No other link can be estimated. {next(iter(refusals.values()))}")
        slope, intercept, tables = (frozen(np.array(x)) for x in zip(*found.values(), strict=True))
        change = cut = pass_mark = shares = None
        if (table := conversion.table) is not None:
            change = frozen(tables - table.equated)
            if cuts := conversion.cuts:
                which = 0 if cuts.is_single else slice(None)
                cut = frozen(np.array([cuts.read(row, table.score)[which] for row in tables]))
                pass_mark = frozen(np.array([cuts.pass_marks(row)[which] for row in tables]))
                shares = frozen(np.array([cuts.shares(row) for row in tables]))
        numbers = slope, intercept, change, cut, pass_mark, shares
        return cls(conversion.link, tuple(found), *numbers, refusals, conversion)

    @property
    def table(self) -> ScoreTable | None:
        return self.conversion.table

    @property
    def settings(self) -> dict[str, Any]:
        return self.conversion.settings

    @property
    def share_change(self) -> Array | None:
        cuts = self.conversion.cuts
        return self.shares - cuts.shares(cuts.table.equated) if cuts else None

    @property
    def solved_change(self) -> Array | None:
        """``change``, with zero at the extrapolated scores."""
        if self.change is None or self.table is None:
            return None
        return np.where(self.table.extrapolated, 0.0, self.change)

    def columns(self) -> Columns:
        columns: dict[str, Any] = {self.label: self.labels}
        columns |= {"slope": self.slope, "intercept": self.intercept}
        if (change := self.solved_change) is not None and self.table is not None:
            at = np.abs(change).round(9).argmax(axis=1)  # rounding error must not break ties
            columns["largest_change"] = change[np.arange(len(at)), at]
            columns["at_score"] = self.table.score[at]
        if cuts := self.conversion.cuts:
            levels = [f"share {level}".replace(" ", "_") for level in cuts.levels]
            values = np.column_stack(
                [np.asarray(x) for x in (self.cut, self.pass_mark, self.shares)]
            ).T
            columns |= zip(
                [*cuts.names("cut"), *cuts.names("pass_mark"), *levels], values, strict=True
            )
        return columns

    def _cause(self, labels: list[str]) -> str:
        return listing(labels) or "no single setting"

    def summary(self) -> Summary:
        link, conversion, columns = self.link, self.conversion, self.columns()
        facts = {"as given": f"slope {link.slope:.3f}, intercept {link.intercept:z.3f}"}
        if (table := self.table) is not None:
            worst = int(np.abs(columns["largest_change"]).argmax())
            points = rounded(abs(columns["largest_change"][worst]), 2)
            facts["largest change"] = f"{points} score points ({self._cause([self.labels[worst]])})"
            if cuts := conversion.cuts:
                facts |= cuts.facts()
                marks = cuts.names("pass mark", " "), cuts.names("pass_mark")
                for fact, name, mark in zip(*marks, cuts.pass_marks(table.equated), strict=True):
                    moved = np.array(self.labels)[columns[name] != mark]
                    facts[fact] += f", changed by {self._cause(moved.tolist())}"
                if (moves := np.abs(np.array(self.share_change)).max(axis=1)).max() > 0:
                    label = self._cause([self.labels[moves.argmax()]])
                    facts["largest change in a share"] = f"{moves.max():.1%} of the group ({label})"
        notes = [f"No row for {label}. {why}" for label, why in self.refusals.items()]
        title = f"{self.title} the link {link.direction}"
        return Summary(title, facts, columns, notes + conversion.notes, digits=3)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw how far each alternative moves the table or, with no table, the constants."""
        from ...plots.diagnostics import plot_alternatives

        return plot_alternatives(self, ax)


class Influence(Alternatives):
    """The result of :func:`influence`: one row for each anchor that is dropped."""

    title, label = "Influence of each anchor on", "dropped"

    def _cause(self, labels: list[str]) -> str:
        if len(labels) > 1:
            return f"dropping any one of the items {listing(labels)}"
        return f"dropping item {labels[0]}" if labels else "no single anchor"


class Sensitivity(Alternatives):
    """The result of :func:`sensitivity`: one row for each setting that is changed."""

    title, label = "Sensitivity of", "choice"


def influence(link: Link, *, cut: Any = None, **table: Any) -> Influence:
    """Drop each anchor in turn, and follow the constants, the table and a cut score.

    A dropped anchor leaves the estimate of the link. It still counts in the score if it did.

    Parameters
    ----------
    cut
        A cut score on the old form, or a rising list of them, in the units of the table's
        ``equated``. With ``cut_on="reported"`` they are on the reported ``scale``.
    **table
        ``equating`` is ``"true-score"`` (the default) or ``"observed-score"``. ``anchor``,
        ``formula``, ``scale`` and ``weight`` are as in :meth:`Link.observed_score`, and
        ``population`` is its ``grid``.

    Examples
    --------
    >>> import equate as eq
    >>> new, old = eq.examples.simulated_pair(anchors=3)
    >>> eq.influence(eq.link(new, to=old)).slope.round(4)
    array([1.15, 1.15, 1.15])
    """
    conversion = TabulatedConversion(link, cut, table)
    if len(link.anchors) < 2:
        raise EquateError("The link rests on one anchor, so none can be dropped.")
    return Influence.of(conversion, {id: {"without": [id]} for id in link.anchors})


def sensitivity(link: Link, *, cut: Any = None, **table: Any) -> Sensitivity:
    """Change the method, the loss, the grid or the symmetry, one at a time, then use each preset.

    The options are those of :func:`influence`. For a moment method, which has no grid, the
    other rows vary the default Haebara link.

    Examples
    --------
    >>> import equate as eq
    >>> new, old = eq.examples.simulated_pair()
    >>> eq.sensitivity(eq.link(new, to=old)).labels[:3]
    ('stocking-lord', 'mean-mean', 'mean-sigma')
    """
    conversion = Conversion(link, cut, table)
    if not link.anchors:
        raise EquateError("The forms have no common items, so no other link can be estimated.")
    variants = {label: {"method": other} for label, other in _other_methods(link).items()}
    return Sensitivity.of(conversion, variants)


def _other_methods(link: Link) -> dict[str, Method]:
    given, (_, old) = link.estimator, (link.inverse_of or link).matched.populations

    def in_sds(grid: str) -> Grid | None:
        """None is the default grid. The others are placed on the old form's population."""
        return None if grid == DEFAULT_GRID else as_grid(grid).moved(old.sd, old.mean)

    curves = given if given.uses_curves else HAEBARA
    prefix = "" if given.uses_curves else f"{curves.name}, "
    others = {
        name: replace(method, grid=curves.grid, symmetric=curves.symmetric)
        for name, method in METHODS.items()
    }
    others["robust loss"] = with_loss(others[HAEBARA.name], "robust")
    grids = [grid for grid in _GRIDS if grid != str(curves.grid or DEFAULT_GRID)]
    others |= {f"{prefix}grid {grid}": replace(curves, grid=in_sds(grid)) for grid in grids}
    way = "one way" if curves.symmetric else "symmetric"
    others[prefix + way] = replace(curves, symmetric=not curves.symmetric)
    others |= {
        f"{prefix}preset {name}": replace(curves, grid=in_sds(grid), symmetric=False)
        for name, grid in PRESETS.items()
    }
    return {label: other for label, other in others.items() if str(other) != str(given)}
