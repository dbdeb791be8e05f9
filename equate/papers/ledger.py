"""The ledger: a verdict on every formula of both papers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from html import escape
from textwrap import wrap
from typing import TYPE_CHECKING, NamedTuple

from ..core.errors import EquateError
from ..core.results import Columns, Result, Summary
from ..estimation.progress import progress_bar
from ..symbolic import kim_hanson, kim_hanson_moments, lord
from ..symbolic.formulas import Formula
from ..symbolic.verdicts import Verdict

if TYPE_CHECKING:
    from matplotlib.axes import Axes

VERDICTS = ("holds", "fails", "undefined", "definition")
FORMULAS = (*kim_hanson.FORMULAS, *kim_hanson_moments.FORMULAS, *lord.FORMULAS)
_TITLE = "Audit of the formulas as printed"


class Entry(NamedTuple):
    formula: Formula
    found: Verdict


@dataclass(frozen=True, repr=False)
class Ledger(Result):
    """Formulas with their verdicts. A notebook typesets them."""

    entries: tuple[Entry, ...]

    def rows(self) -> list[dict[str, str]]:
        """One dictionary a formula, with its source, equation, verdict and evidence."""
        return [
            {
                "source": formula.source,
                "equation": formula.equation,
                "verdict": found.verdict,
                "evidence": found.evidence,
            }
            for formula, found in self.entries
        ]

    def select(
        self, source: str = "", *equations: str | int, verdicts: Collection[str] = VERDICTS
    ) -> Ledger:
        """The rows whose source contains ``source``; of those, only any ``equations`` given."""
        chosen = tuple(
            entry
            for entry in self.entries
            if str(source).lower() in entry.formula.source.lower()
            and (not equations or entry.formula.equation in map(str, equations))
            and entry.found.verdict in verdicts
        )
        if not chosen:
            raise EquateError("No row of the ledger matches.")
        return Ledger(chosen)

    def columns(self) -> Columns:
        rows = self.rows()
        return {name: [row[name] for row in rows] for name in rows[0]}

    def summary(self) -> Summary:
        counts = Counter(found.verdict for _, found in self.entries)
        facts = {verdict: str(counts[verdict]) for verdict in VERDICTS if counts[verdict]}
        return Summary(_TITLE, facts)

    def _by_source(self) -> dict[str, list[Entry]]:
        sources: dict[str, list[Entry]] = {}
        for entry in self.entries:
            sources.setdefault(entry.formula.source, []).append(entry)
        return sources

    def __repr__(self) -> str:
        lines = [self.summary().text()]
        width = max(len(formula.equation) for formula, _ in self.entries)
        for source, entries in self._by_source().items():
            lines += ["", source]
            for formula, found in entries:
                start = f"  {formula.equation:{width}}  {found.verdict:10}  "
                hang = " " * len(start)
                lines += wrap(found.evidence, 100, initial_indent=start, subsequent_indent=hang)
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        cell = 'style="text-align:left;vertical-align:top"'
        rows = []
        for source, entries in self._by_source().items():
            rows.append(f'<tr><th {cell} colspan="3">{escape(source)}</th></tr>')
            rows += (
                f"<tr><td {cell}>{escape(formula.equation)}</td>"
                f"<td {cell}><strong>{found.verdict}</strong></td>"
                f"<td {cell}>{escape(formula._repr_latex_())}<br>{found.typeset()}</td></tr>"
                for formula, found in entries
            )
        return f'<table style="margin-left:0;table-layout:auto">{"".join(rows)}</table>'

    def plot(self, ax: Axes | None = None) -> Axes:
        """Count the verdicts for each source."""
        from ..plots.audit import plot_ledger

        counts = {
            source: Counter(found.verdict for _, found in entries)
            for source, entries in self._by_source().items()
        }
        return plot_ledger(counts, ax)


def audit(progress: bool | None = False) -> Ledger:
    """Check every formula of Kim and Hanson (2000) and Lord (1982), and two of Baker (1993).

    Parameters
    ----------
    progress
        Show a progress bar on standard error. None shows it only in a terminal or a notebook.

    Examples
    --------
    >>> [(row["equation"], row["verdict"]) for row in audit().select("Baker").rows()]
    [('43', 'fails'), ('42', 'fails')]
    """
    formulas = progress_bar("Checking", progress, iterable=FORMULAS, unit="formula")
    return Ledger(tuple(Entry(formula, formula.check()) for formula in formulas))
