"""What changes for examinees if another link of the same forms is used."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ...core.arrays import Array, frozen
from ...core.errors import EquateError
from ...core.linking.transformation import Transformation
from ...core.results import Columns, Result, Summary
from ..several_forms.network import LinkedForms
from .conversion import Conversion

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Change(NamedTuple):
    """One form under the other constants. ``equated`` is None where there can be no scores."""

    conversion: Conversion
    slope: float
    intercept: float
    equated: Array | None

    @property
    def solved(self) -> Array:
        """The change in each equated score, with zero at the extrapolated ones."""
        table = self.conversion.table
        assert table is not None and self.equated is not None
        return np.where(table.extrapolated, 0.0, self.equated - table.equated)

    def row(self) -> dict[str, Any]:
        link, table, cuts = self.conversion.link, self.conversion.table, self.conversion.cuts
        row: dict[str, Any] = {"form": link.new.name}
        if table is not None and self.equated is not None:
            at = np.abs(self.solved).round(9).argmax()  # rounding error must not break ties
            row |= {"largest_change": self.solved[at], "at_score": table.score[at]}
            if cuts:
                for name, equated in (("pass_mark", table.equated), ("other_mark", self.equated)):
                    row |= zip(cuts.names(name), cuts.pass_marks(equated), strict=True)
                moves = np.cumsum(cuts.shares(table.equated) - cuts.shares(self.equated))[:-1]
                row |= zip(cuts.names("change_in_passing"), moves, strict=True)
        row |= {"slope": link.slope, "other_slope": self.slope}
        return row | {"intercept": link.intercept, "other_intercept": self.intercept}


@dataclass(frozen=True, eq=False, repr=False)
class Changes(Result):
    """The result of :func:`compare_links`: one row for each form but the old one."""

    each: tuple[Change, ...]

    exported = ("settings",)

    @classmethod
    def of(cls, conversions: list[Conversion], others: list[Transformation]) -> Changes:
        each = []
        for conversion, other in zip(conversions, others, strict=True):
            constants = other.slope, other.intercept
            equated = frozen(conversion.at(*constants)) if conversion.table else None
            each.append(Change(conversion, *constants, equated))
        return cls(tuple(each))

    @property
    def settings(self) -> dict[str, Any]:
        return self.each[0].conversion.settings

    def columns(self) -> Columns:
        rows = [change.row() for change in self.each]
        return {name: [row.get(name, np.nan) for row in rows] for name in max(rows, key=len)}

    def effects(self) -> list[str]:
        """What the other link does, in clauses such as "moves the pass mark from 11 to 10"."""
        rows, is_one = [change.row() for change in self.each], len(self.each) == 1
        if not (scored := [row for row in rows if "largest_change" in row]):
            row = max(rows, key=lambda row: abs(row["other_intercept"] - row["intercept"]))
            where = "" if is_one else f" of {row['form']}"
            return [
                f"moves the {name}{where} from {row[name]:z.3f} to {row[f'other_{name}']:z.3f}"
                for name in ("slope", "intercept")
            ]
        row = max(scored, key=lambda row: abs(row["largest_change"]))
        where = "" if is_one else f" on {row['form']}"
        effects = [f"moves equated scores by up to {abs(row['largest_change']):.2f} points{where}"]
        if cuts := self.each[0].conversion.cuts:
            stems = zip(cuts.given, cuts.names("pass_mark"), cuts.names("other_mark"), strict=True)
            for cut, own, other in stems:
                mark = "pass mark" if cuts.is_single else f"pass mark for the cut of {cut:g}"
                moved = [
                    f"from {row[own]:g} to {row[other]:g}{'' if is_one else ' on ' + row['form']}"
                    for row in scored
                    if row[own] != row[other]
                ]
                same = f"at {row[own]:g}" if is_one else "as it is on every form"
                effects.append(
                    f"moves the {mark} {', '.join(moved)}" if moved else f"leaves the {mark} {same}"
                )
        return effects

    def summary(self) -> Summary:
        notes = dict.fromkeys(note for change in self.each for note in change.conversion.notes)
        facts = {"the other link": "; ".join(self.effects())}
        title = f"Another link to {self.each[0].conversion.link.old.name}"
        return Summary(title, facts, self.columns(), list(notes), digits=3)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the change in each equated score or, with no table, in each ability."""
        from ...plots.diagnostics import plot_changes

        return plot_changes(self, ax)


def placements(result: Any) -> list[Any]:
    """A link, or the placement of each of several forms but the base."""
    if isinstance(result, LinkedForms):
        return [placed for placed in result if placed.new is not placed.old]
    if not isinstance(result, Transformation):
        raise EquateError(f"Give a link, or several linked forms, not a {type(result).__name__}.")
    return [result]


def compare_links(link: Any, other: Any, *, cut: Any = None, **table: Any) -> Changes:
    """Follow the table and the cut scores from one link to another of the same forms.

    Both may also be several linked forms. The options are those of :func:`influence`.

    Examples
    --------
    >>> import equate as eq
    >>> new, old = eq.examples.simulated_pair("2pl")
    >>> new = eq.with_drift(eq.with_drift(new, "W03", 0.9), "W08", 0.9)
    >>> link, without = (eq.link(new, to=old, exclude=ids) for ids in ([], ["W03", "W08"]))
    >>> round(eq.compare_links(link, without).each[0].slope, 4)
    1.15
    """
    ours, theirs = placements(link), placements(other)
    forms = [[(x.new.digest, x.old.digest) for x in side] for side in (ours, theirs)]
    if forms[0] != forms[1]:
        raise EquateError("The two links must join the same forms, in the same order.")
    return Changes.of([Conversion(x, cut, table, placed=True) for x in ours], theirs)
