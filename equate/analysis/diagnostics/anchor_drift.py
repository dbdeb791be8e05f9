"""Which anchors behave differently in the two forms?"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from ...core.arrays import Array, frozen
from ...core.errors import EquateError, listing, number
from ...core.link import Link
from ...core.linking.methods import MomentMethod
from ...core.results import Columns, Result, Summary, plain
from ...core.uncertainty import are_item_by_item
from ..several_forms.network import LinkedForms
from .customary import LIMITS, Customary, beyond_limits, customary_statistics
from .drift_search import Row, Search
from .excluded import excluded_misfits, misfits_in_words
from .relinking import require_link
from .several_drifts import Drifts

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_TESTS = ("statistic", "df", "p", "p_holm")


@dataclass(frozen=True, eq=False, repr=False)
class Drift(Result):
    """The result of :func:`drift`. Each array has one entry an anchor.

    Attributes
    ----------
    link
        The link without the anchors that were removed.
    misfit
        The root mean square difference in category probability, after linking.
    shift
        How much higher the item's mean score is in the new form, at equal ability.
    statistic, df, p, p_holm
        The Wald test, and its p-value before and after Holm's correction.
    z_a, z_b, d2, displacement
        Robust z of the slope and of the difficulty, D², and the difficulty in the new form less
        that in the old. They are for every anchor under ``link``, and decide nothing.
    limits, beyond
        Their customary limits, one an anchor, and the names of those that each anchor exceeds.
    flagged, removed
        Anchor ids. ``removed`` is in the order of removal, and such an anchor's row is from the
        step that removed it.
    undecided
        Where four anchors or fewer disagree and no one of them alone explains it: those that may
        have drifted. They are not flagged.
    excluded
        The misfit of each common item that the link was told to leave out.
    """

    link: Link
    anchor: tuple[str, ...]
    misfit: Array
    shift: Array
    statistic: Array
    df: Array
    p: Array
    p_holm: Array
    z_a: Array
    z_b: Array
    d2: Array
    displacement: Array
    limits: Customary
    flagged: tuple[str, ...]
    removed: tuple[str, ...]
    undecided: tuple[str, ...]
    excluded: dict[str, float]
    settings: dict[str, Any]
    notes: tuple[str, ...]
    search: Search

    exported = ("flagged", "removed", "undecided", "excluded", "settings", "notes")

    @property
    def tested(self) -> bool:
        return bool(np.isfinite(self.p).any())

    @property
    def beyond(self) -> list[str]:
        return beyond_limits(Customary(self.z_a, self.z_b, self.d2, self.displacement), self.limits)

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"limits": plain(self.limits._asdict())}

    def columns(self) -> Columns:
        verdicts = dict.fromkeys(self.flagged, "flagged") | dict.fromkeys(self.removed, "removed")
        verdicts |= dict.fromkeys(self.undecided, "undecided")
        names = ("anchor", "misfit", "shift", *_TESTS, *Customary._fields, "beyond")
        table = {name: getattr(self, name) for name in names}
        return table | {"verdict": [verdicts.get(id, "") for id in self.anchor]}

    def summary(self) -> Summary:
        rules = [f"Holm's p is below {self.settings['alpha']:g}"] if self.tested else []
        if self.settings["max_misfit"] is not None:
            rules.append(f"the misfit is above {self.settings['max_misfit']:g}")
        worst = int(self.misfit.round(9).argmax())  # rounding error must not break ties
        facts = {"largest misfit": misfits_in_words({self.anchor[worst]: self.misfit[worst]})}
        table = dict(self.columns())
        if rules:
            facts |= {"rule": " and ".join(rules), "flagged": listing(self.flagged, 50) or "none"}
        if self.undecided:
            facts["undecided"] = listing(self.undecided)
        if self.excluded:
            facts["excluded, with misfit"] = misfits_in_words(self.excluded)
        if self.removed:
            facts["removed, in order"] = listing(self.removed, 50)
            facts["without them"] = self.link.constants_in_words()["equation"]
        if not (self.flagged or self.undecided):
            del table["verdict"]
        for name in ("shift", *Customary._fields):
            if np.isnan(table[name]).all():
                del table[name]
        if not any(self.beyond):
            del table["beyond"]
        notes = list(self.notes)
        if limits := [LIMITS[name] for name in Customary._fields if name in table]:
            notes.append("\n  ".join(["Customary limits, which flag nothing here:", *limits]))
        if not self.tested:
            table = {name: column for name, column in table.items() if name not in _TESTS}
        return Summary(f"Drift in the link {self.link.direction}", facts, table, notes)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw each anchor's misfit, with the flagged ones marked."""
        from ...plots.diagnostics import plot_drift

        return plot_drift(self, ax)


@overload
def drift(link: Link, **options: Any) -> Drift: ...
@overload
def drift(link: LinkedForms, **options: Any) -> Drifts: ...
def drift(  # type: ignore[misc]
    link: Any, *, alpha: float = 0.05, max_misfit: float | None = None, stepwise: bool = False
) -> Drift | Drifts:
    """Measure each anchor's misfit, and test it where both forms have a covariance.

    A drifted anchor biases the link, and so makes sound anchors misfit. An anchor is therefore
    flagged only if it still fails once the worse ones are set aside. Among four anchors or
    fewer, it must be the only one without which the others agree.

    Parameters
    ----------
    link
        A link, or the result of :func:`chain` or :func:`link_forms`, whose pairs share ``alpha``.
    alpha
        The chance of flagging any anchor when none has drifted.
    max_misfit
        Flag only anchors whose misfit is above this. With no covariance it is the whole rule.
    stepwise
        Remove the worst flagged anchor, link again, and repeat. The result then holds the last
        link. More than half the anchors always stay, and at least three.

    Examples
    --------
    >>> import equate as eq
    >>> new, old = eq.examples.simulated_pair("2pl")
    >>> moved = new.with_parameters(new.parameters + [0.5 * (x == "W03:b") for x in new.labels])
    >>> link = eq.link(moved.with_sample(n=2000), to=old.with_sample(n=2000))
    >>> found = eq.drift(link, stepwise=True)
    >>> found.removed, round(found.link.slope, 4)
    (('W03',), 1.15)
    """
    alpha = checked_alpha(alpha)
    if max_misfit is not None:
        max_misfit = number("max_misfit", max_misfit, positive=True)
    settings = {"alpha": alpha, "max_misfit": max_misfit, "stepwise": bool(stepwise)}
    if isinstance(link, LinkedForms):
        links = link.pairwise_links()
        shared = settings | {"alpha": alpha / len(links)}
        return Drifts(tuple(drift(pair, **shared) for pair in links), settings)
    require_link(link)
    if not link.anchors:
        raise EquateError("The forms have no common items, so no drift can be measured.")
    return _read(Search(link, alpha, max_misfit), settings)


def checked_alpha(alpha: Any) -> float:
    if not 0 < (level := number("alpha", alpha)) < 1:
        raise EquateError(f"alpha must lie between 0 and 1, such as 0.05, not {level:g}.")
    return level


def after_removal(found: Drift) -> Drift:
    """What ``stepwise=True`` would have given, without searching again."""
    return _read(found.search, found.settings | {"stepwise": True})


def _read(search: Search, settings: dict[str, Any]) -> Drift:
    steps, notes, stepwise = search.steps, list(search.untestable), settings["stepwise"]
    if stepwise and search.untestable and settings["max_misfit"] is None:
        raise EquateError(f"Stepwise removal needs tests, or else max_misfit=. {notes[0]}")
    first, last = steps[0], steps[-1]
    link, rows, flagged = first.link, first.rows, (*search.removed, *search.left)
    if stepwise:
        link, rows = last.link, {id: row for step in steps for id, row in step.rows.items()}
        if last.suspects:
            still = "some still flagged" if search.left else "some that still disagree"
            notes.append(f"Removal stopped at {len(last.rows)} anchors, with {still}.")
    else:
        flagged = tuple(id for id in flagged if id in first.suspects)
        if cleared := [id for id in first.suspects if id not in (*flagged, *search.undecided)]:
            notes.append(
                f"Not flagged, as they fit once worse anchors are out: {listing(cleared)}."
            )
    notes += search.doubts
    anchors = first.link.anchors
    if not search.untestable:
        notes += _caveats(link, [id for id in anchors if np.isnan(rows[id].statistic)])
    measured = Row(*frozen(np.array([rows[id] for id in anchors])).T)
    customary, limits = customary_statistics(first.link.matched, link.slope, link.intercept)
    excluded, unmeasured = excluded_misfits(link, first.link.excluded)
    return Drift(
        link,
        anchors,
        **measured._asdict(),
        **customary._asdict(),
        limits=limits,
        flagged=flagged,
        removed=search.removed if stepwise else (),
        undecided=search.undecided,
        excluded=excluded,
        settings=settings,
        notes=(*notes, *unmeasured),
        search=search,
    )


def _caveats(link: Link, untested: list[str]) -> list[str]:
    notes = []
    if isinstance(link.estimator, MomentMethod):
        notes.append("The tests compare the curves after the default Haebara link.")
    if untested:
        notes.append(f"{listing(untested)}: no sampling error is stated, so there is no test.")
    if are_item_by_item(link.forms):
        notes.append(
            "A covariance that treats abilities as known, as Lord's does, is too small for "
            "marginal estimates, and the tests then flag too often."
        )
    return notes
