"""Where the old form's cut scores fall on the new form."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ...core.errors import EquateError
from ...core.results import Columns, Result, Summary
from .conversion import Conversion
from .cuts import Cuts

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class CutScores(Result):
    """The result of :func:`cut_scores`. Each array has one entry a cut.

    Attributes
    ----------
    cut, on_new
        The cut as it was given, and the score on the new form that equates to it.
    pass_mark, share_passing
        The new form's lowest score that reaches it, and the share of the new group that does.
    """

    cuts: Cuts
    title: str
    settings: dict[str, Any]

    exported = ("settings",)

    table = property(lambda self: self.cuts.table)
    cut = property(lambda self: self.cuts.given)
    on_new = property(lambda self: self.cuts.read(self.table.equated, self.table.score))
    pass_mark = property(lambda self: self.cuts.pass_marks(self.table.equated))
    share_passing = property(lambda self: 1 - np.cumsum(self.cuts.shares(self.table.equated))[:-1])

    @classmethod
    def of(cls, conversion: Conversion) -> CutScores:
        if conversion.cuts is None:
            raise EquateError("Give a cut score on the old form, or a rising list of them.")
        title = f"Cut scores of {conversion.link.old.name} on {conversion.link.new.name}"
        return cls(conversion.cuts, title, conversion.settings)

    def columns(self) -> Columns:
        return {x: getattr(self, x) for x in ("cut", "on_new", "pass_mark", "share_passing")}

    def summary(self) -> Summary:
        return Summary(self.title, self.cuts.facts(), notes=self.cuts.notes)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw each cut's way through the conversion table."""
        from ...plots.diagnostics import plot_cuts

        return plot_cuts(self, ax)


def cut_scores(link: Any, *, cut: Any, **table: Any) -> CutScores:
    """Carry cut scores from the old form to the new one.

    ``link`` may also be one of several linked forms. The options are those of :func:`influence`.

    Examples
    --------
    >>> import equate as eq
    >>> new, old = eq.examples.simulated_pair()
    >>> eq.cut_scores(eq.link(new, to=old), cut=[15, 20]).pass_mark
    array([14., 19.])
    """
    return CutScores.of(Conversion(link, cut, table, placed=True))
