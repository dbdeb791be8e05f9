"""What the page shows of a link: its constants, its anchors and its table."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from html import escape
from typing import Any

import ipywidgets as w
import numpy as np

from ..analysis.diagnostics.anchor_drift import Drift, drift
from ..core.errors import listing
from ..core.link import Link
from ..core.results import Result, Summary
from ..core.scoring.table import ScoreTable
from ..core.uncertainty import have_covariances, missing_covariances
from ..report.sections import address, svg
from . import downloads
from .downloads import Inputs, download_link
from .exploring import Exploring
from .fields import paragraph, row, styled
from .wording import failure, for_the_page

_NO_ERRORS = "There are no standard errors until both forms have a sample size or a covariance."
_NO_TESTS = (
    "No anchor can be flagged until both forms have a sample size or a covariance. "
    "The largest misfit: {}."
)
_MISFIT = (
    "An anchor's misfit is how far its curves in the two forms differ after linking, in "
    "probability. Shift is how much higher its mean score is in the new form at equal ability."
)
_ROWS_IN_VIEW = 14
_ANCHOR_COLUMNS = {
    "anchor": "anchor",
    "verdict": "verdict",
    "misfit": "misfit",
    "shift": "shift",
    "p_holm": "Holm's p",
}


class Results(w.VBox):
    """The results for one set of answers. Any change of those discards it whole.

    ``table`` is the conversion table, or the reason why there is none.
    """

    def __init__(
        self,
        link: Link,
        table: ScoreTable | str,
        inputs: Inputs,
        leave_out: Callable[[Sequence[str]], None],
    ) -> None:
        self.link, self.table, self.inputs, self.drift = link, table, inputs, drift(link)
        self._pictures: list[tuple[w.HTML, Result, str]] = []
        self.leave_out = w.Button(description="Leave the flagged anchors out")
        self.leave_out.on_click(lambda _: leave_out(self.drift.flagged))
        self.leave_out.layout.display = None if self.drift.flagged else "none"
        self.report = w.Button(description="Download the report", button_style="primary")
        self.report.on_click(self._make_report)
        self._report_link = w.HTML()
        self.exploring = Exploring(link, inputs.link["anchor"])

        curves = "The anchors' curves in the two forms, after linking"
        anchors = [w.HTML(_verdict(self.drift)), self.leave_out, w.HTML(_anchors(self.drift))]
        super().__init__(
            [
                self._section("The link", [w.HTML(_constants(link))], link, curves),
                self._section("The anchors", anchors, self.drift, "Each anchor's misfit"),
                *self._table_and_downloads(),
                self.exploring,
            ]
        )

    def _section(self, title: str, parts: list[w.Widget], result: Result, alt: str) -> w.VBox:
        self._pictures.append((place := w.HTML(), result, alt))
        columns = styled(w.GridBox([w.VBox(parts), place]), "columns")
        return w.VBox([w.HTML(f"<h2>{title}</h2>"), columns])

    def _table_and_downloads(self) -> list[w.Widget]:
        title, table, files = "The conversion table", self.table, [self.report, self._report_link]
        if isinstance(table, str):
            section = w.HTML(f"<h2>{title}</h2>{paragraph(table, 'refusal')}")
        else:
            alt = "The equated score less the score, at each score on the new form"
            section = self._section(title, [w.HTML(_conversion(table, self.link))], table, alt)
            content = downloads.table_file(table)
            files.insert(0, w.HTML(download_link("Download the table", downloads.TABLE, content)))
        return [section, row(*files)]

    def draw(self) -> None:
        """Add the pictures, which take longer than the numbers."""
        for place, result, alt in self._pictures:
            picture = address("image/svg+xml", svg(result))
            place.value = f'<img src="{picture}" alt="{escape(alt)}">'

    def _make_report(self, _: Any) -> None:
        if self.report.disabled:  # a second click, sent before the first was answered
            return
        self.report.disabled, self.report.description = True, "Making the report…"
        try:
            page = downloads.report_file(self.link, self.inputs)
        except Exception as error:
            self._report_link.value = paragraph(failure(error), "refusal", "alert")
            self.report.disabled, self.report.description = False, "Download the report"
            return
        self.report.layout.display = "none"
        self._report_link.value = download_link(
            "Download the report", downloads.REPORT, page, starts=True
        )


def _facts(facts: Mapping[str, str]) -> str:
    pairs = (f"<dt>{escape(name)}</dt><dd>{escape(fact)}</dd>" for name, fact in facts.items())
    return f"<dl>{''.join(pairs)}</dl>"


def _notes(notes: Iterable[str], link: Link) -> str:
    """The library's notes, without its advice on what a program should supply."""
    lacking = missing_covariances(link.forms)
    kept = (note for note in notes if not any(note.endswith(advice) for advice in lacking))
    return "".join(paragraph(for_the_page(note)) for note in kept)


def _table(summary: Summary) -> str:
    """A column without any value is left out, and a cell without one holds a dash."""
    columns = []
    for heading, cells, is_text in summary.formatted():
        shown = cells if is_text else ["–" if cell == "NaN" else cell for cell in cells]
        if set(shown) - {"" if is_text else "–"}:
            look = ' class="text"' if is_text else ""
            body = (f"<td{look}>{escape(cell)}</td>" for cell in shown)
            columns.append([f"<th{look}>{escape(heading)}</th>", *body])
    rows = "".join(f"<tr>{''.join(cells)}</tr>" for cells in zip(*columns, strict=True))
    region = f'role="region" tabindex="0" aria-label="{escape(summary.title)}"'
    count = len(columns[0]) - 1
    more = paragraph(f"Scroll for all {count} rows.", "hint") if count > _ROWS_IN_VIEW else ""
    return f'<div class="equate-table" {region}><table>{rows}</table></div>{more}'


def _constants(link: Link) -> str:
    summary, lacking = link.summary(), ""
    facts = summary.facts
    if not have_covariances(link.forms):
        facts = {name: fact.removesuffix(" (standard error NaN)") for name, fact in facts.items()}
        lacking = paragraph(_NO_ERRORS)
    return paragraph(summary.title) + _facts(facts) + lacking + _notes(summary.notes, link)


def _verdict(found: Drift) -> str:
    facts = found.summary().facts
    if not have_covariances(found.link.forms):
        return paragraph(_NO_TESTS.format(facts["largest misfit"]))
    notes = _notes(found.notes, found.link)
    if not found.tested:
        return notes
    verdict = (
        f"Flagged: {listing(found.flagged, 50)}." if found.flagged else "No anchor is flagged."
    )
    if found.undecided:
        verdict = (
            f"The anchors disagree. Any of these may have drifted: {listing(found.undecided)}."
        )
    rule = f"Each anchor is tested for drift, and flagged if {facts['rule']}."
    return paragraph(verdict, "status") + paragraph(rule) + notes


def _anchors(found: Drift) -> str:
    """The flagged anchors first, and then the worst of the rest."""
    order = np.lexsort((-found.misfit, ~np.isin(found.anchor, found.flagged)))
    columns = dict(found.columns())
    table = {shown: [columns[name][at] for at in order] for name, shown in _ANCHOR_COLUMNS.items()}
    pairs = found.link.matched.pairs
    if any(id != old_id for id, old_id in pairs.items()):
        ids = table.pop("anchor")
        table = {"anchor": ids, "in the old form": [pairs[id] for id in ids], **table}
    return _table(Summary("The anchors", table=table)) + paragraph(_MISFIT, "hint")


def _conversion(table: ScoreTable, link: Link) -> str:
    summary = table.summary()
    return paragraph(summary.title) + _table(summary) + _notes(summary.notes, link)
