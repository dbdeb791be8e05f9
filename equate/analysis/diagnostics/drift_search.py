"""Set the worst anchors aside, one at a time, until the others agree."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...core.errors import EquateError, listing
from ...core.link import Link
from ...core.linking.methods import HAEBARA, MomentMethod
from ...core.uncertainty import have_covariances, missing_covariances
from .relinking import relinked
from .wald import holm, score_shifts, wald_tests

# With fewer, a misfit cannot be pinned on one anchor.
_FEWEST_ANCHORS = 3
# Among so few, one anchor pulls the link so far that a sound one may look the worst.
_FEW_ANCHORS = 4


class Row(NamedTuple):
    misfit: float
    shift: float
    statistic: float
    df: float
    p: float
    p_holm: float


class Step(NamedTuple):
    link: Link
    rows: dict[str, Row]
    suspects: list[str]
    """The anchors that break the rule, the worst first."""


class Search:
    """``removed`` were set aside, one after each step. ``left`` fail at the last step, and stay."""

    def __init__(self, link: Link, alpha: float, max_misfit: float | None) -> None:
        self.alpha, self.max_misfit, self.untestable = alpha, max_misfit, _why_untestable(link)
        self.steps = [self._step(link)]
        self.removed: tuple[str, ...] = ()
        self.left: tuple[str, ...] = ()
        self.undecided: tuple[str, ...] = ()
        self.doubts: list[str] = []
        fewest = max(_FEWEST_ANCHORS, len(link.anchors) // 2 + 1)
        while suspects := (last := self.steps[-1]).suspects:
            if 1 < len(last.rows) <= _FEW_ANCHORS and not (suspects := self._culprit(last)):
                break
            if len(last.rows) <= fewest:
                self.left = tuple(suspects)
                break
            self.removed += (suspects[0],)
            self.steps.append(self._step(relinked(last.link, suspects[:1])))
        if self.left and len(last.rows) > _FEW_ANCHORS:
            self.doubts.append(
                f"Even the best {len(last.rows)} anchors disagree. With no majority to go by, it "
                "cannot be told which have drifted, and sound ones may be flagged."
            )

    def _culprit(self, step: Step) -> list[str]:
        """The only suspect without which the others agree. Failing that, it says what is open."""
        enough = [id for id in step.suspects if self._agree_without(step.link, id)]
        if len(enough) == 1:
            return enough
        self.undecided = tuple(enough or step.rows)
        why = "dropping any one of" if enough else "no single one of"
        self.doubts.append(
            f"The anchors disagree, but among {len(step.rows)} it cannot be told which has "
            f"drifted: {why} the items {listing(self.undecided)} "
            f"{'makes the others agree' if enough else 'explains it'}."
        )
        return []

    def _agree_without(self, link: Link, id: str) -> bool:
        try:
            return not self._step(relinked(link, [id])).suspects
        except EquateError:  # the others give no link
            return False

    def _step(self, link: Link) -> Step:
        misfit = np.array(list(link.misfit.values()))
        shift = statistic = df = p = p_holm = np.full(len(misfit), np.nan)
        if all(block.key.all() for block in link.matched.new_blocks if block.model.keyed):
            shift = score_shifts(link)
        if not self.untestable:
            statistic, df, p = wald_tests(_by_curves(link))
            p_holm = holm(p)
        suspect = np.where(np.isnan(p), self.max_misfit is not None, p_holm < self.alpha)
        suspect &= misfit > (self.max_misfit or 0)
        ids, worst_first = link.anchors, np.lexsort((-misfit, -statistic, p))
        rows = dict(zip(ids, map(Row, misfit, shift, statistic, df, p, p_holm), strict=True))
        return Step(link, rows, [ids[j] for j in worst_first if suspect[j]])


def _why_untestable(link: Link) -> list[str]:
    if not have_covariances(link.forms):
        return [f"There are no Wald tests. {missing_covariances(link.forms)[0]}"]
    if len(link.anchors) < _FEWEST_ANCHORS:
        return [f"There are no Wald tests: they need {_FEWEST_ANCHORS} or more anchors."]
    try:
        _by_curves(link)
    except EquateError as error:
        return [f"There are no Wald tests: they need Haebara's link. {error}"]
    return []


def _by_curves(link: Link) -> Link:
    """The moment methods' constants are too far from linear in the estimates for a Wald test."""
    return relinked(link, method=HAEBARA) if isinstance(link.estimator, MomentMethod) else link
