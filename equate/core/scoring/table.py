"""The conversion table, and the score metric that it is asked for in."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from ..arrays import Array, frozen, numbers
from ..blocks import Block
from ..errors import MAX_TOP_SCORE, EquateError, number, one_of
from ..forms import Form
from ..results import Columns, Result, Summary

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_SCORES = 20_000


@dataclass(frozen=True, eq=False, repr=False)
class ScoreTable(Result):
    """Scores on the new form, and their equivalents on the old one.

    Attributes
    ----------
    score, equated, se
        One entry a row. ``se`` is the equating error: the standard error of ``equated``.
    extrapolated
        True where the model or the data give no equivalent, and a rule fills the row.
    scaled, scaled_se, reported
        With a scale: the exact scale score, its standard error, and the rounded and limited one.
    theta, csem
        For true scores: the ability on the old scale, and the conditional standard error of
        measurement, which is the SD of one such examinee's ``score`` on the new form.
    facts, tops
        What the summary says of the items and the groups, and each form's highest raw score.
    sources
        For Lord's method, the variance by source: ``x``, ``w_new``, ``w_old`` and ``y``.
    """

    title: str
    score: Array
    equated: Array
    se: Array
    extrapolated: Array
    settings: Mapping[str, Any]
    notes: Sequence[str] = ()
    sources: Mapping[str, Array] = field(default_factory=dict)
    scaled: Array | None = None
    scaled_se: Array | None = None
    reported: Array | None = None
    theta: Array | None = None
    csem: Array | None = None
    facts: Mapping[str, str] = field(default_factory=dict)
    tops: tuple[int, ...] = ()

    exported: ClassVar[tuple[str, ...]] = ("settings", "sources")

    def columns(self) -> Columns:
        names = ("score", "equated", "se", "extrapolated", "scaled", "scaled_se", "reported")
        present = {n: x for n in (*names, "theta", "csem") if (x := getattr(self, n)) is not None}
        return present | {f"var_{name}": variance for name, variance in self.sources.items()}

    def summary(self) -> Summary:
        facts = {k: str(x) for k, x in self.settings.items() if isinstance(x, str | float | int)}
        headings = {} if self.csem is None else {"se": "equating se", "csem": "measurement se"}
        table = {headings.get(name, name): column for name, column in self.columns().items()}
        if not self.extrapolated.any():
            del table["extrapolated"]
        return Summary(self.title, facts | dict(self.facts), table, self.notes, digits=3)

    def plot(self, ax: Axes | None = None, *, show: str = "difference") -> Axes:
        """Draw the ``"difference"`` from the identity, the ``"conversion"``, its ``"se"``, or
        the ``"sources"`` of Lord's variance. The first two have a band of two standard errors."""
        from ...plots.scores import plot_table

        return plot_table(self, ax, show)


def scored_blocks(
    new: Form, old: Form, common_ids: tuple[Iterable[str], Iterable[str]], anchor: str
) -> tuple[list[Block], list[Block]]:
    """The items that count in each form's score."""
    if one_of("anchor", anchor, ("internal", "external")) == "internal":
        common_ids = (), ()
    return new.scored_blocks(common_ids[0]), old.scored_blocks(common_ids[1])


def items_in_words(anchor: str, common: int, new: int, old: int) -> dict[str, str]:
    scored = f"{new} on the new form, {old} on the old"
    return {"anchor": f"{anchor}; common items: {common}", "items scored": scored}


def new_groups_share(weight: Any) -> float:
    """Check the weight of the new group in a synthetic population."""
    if not 0 <= (share := number("weight", weight)) <= 1:
        raise EquateError(f"weight is the new group's share, from 0 to 1, not {share:g}.")
    return share


def top_score(blocks: Sequence[Block]) -> int:
    return sum(block.top_score * len(block) for block in blocks)


class Metric:
    """Takes the user's scores to number-right scores, and the answers back.

    With every item answered, a formula score is linear in the number right, as in Lord's study.
    """

    def __init__(
        self,
        tops: tuple[int, int],
        right_or_wrong: bool,
        scores: Any,
        formula: float | None,
        scale: Any,
    ) -> None:
        self.new_top, self.old_top = tops
        if max(tops) > MAX_TOP_SCORE:
            raise EquateError(f"Scores up to {max(tops):,} are above the limit, {MAX_TOP_SCORE:,}.")
        self.penalty = 0.0 if formula is None else number("formula", formula)
        if isinstance(formula, bool) or not 0 <= self.penalty <= 1:
            raise EquateError(
                "formula is the penalty for a wrong answer: from 0 to 1, such as 0.25."
            )
        if self.penalty and not right_or_wrong:
            raise EquateError("Formula scores need items that are all scored right or wrong.")
        if scale is not None and not hasattr(scale, "report"):
            raise EquateError("scale must be a Scale, such as Scale(slope=7, intercept=200).")
        self.scale = scale
        if scores is None:
            self.raw = np.arange(self.new_top + 1.0)
            self.scores = self.formula_score(self.raw, self.new_top)
            return
        self.scores = numbers("scores", scores)
        lowest = self.formula_score(0.0, self.new_top)
        if len(self.scores) > _MOST_SCORES:
            raise EquateError(f"A table has at most {_MOST_SCORES:,} scores.")
        if self.scores.min() < lowest - 1e-9 or self.scores.max() > self.new_top + 1e-9:
            raise EquateError(f"The new form's scores run from {lowest:g} to {self.new_top}.")
        raw = np.round((self.scores - lowest) / (1 + self.penalty), 12)
        self.raw = np.clip(raw, 0, self.new_top)

    @classmethod
    def of_items(
        cls, new: Sequence[Block], old: Sequence[Block], *options: Any, **named: Any
    ) -> Metric:
        right_or_wrong = all(block.top_score == 1 for block in (*new, *old))
        return cls((top_score(new), top_score(old)), right_or_wrong, *options, **named)

    def formula_score(self, right: Any, top: int) -> Any:
        return right - self.penalty * (top - right)

    def table(
        self,
        title: str,
        equated: Array,
        se: Array,
        extrapolated: Array,
        settings: Mapping[str, Any],
        notes: Sequence[str],
        sources: Mapping[str, Array] | None = None,
    ) -> ScoreTable:
        """The table of these number-right results, in the user's metric."""
        stretch, settings = 1 + self.penalty, dict(settings)
        equated = self.formula_score(equated, self.old_top)
        se = np.where(extrapolated, np.nan, stretch * se)
        variances = {
            name: frozen(np.where(extrapolated, np.nan, stretch**2 * variance))
            for name, variance in (sources or {}).items()
        }
        if self.penalty:
            settings["formula"] = self.penalty
        on_scale: dict[str, Any] = {}
        if self.scale is not None:
            settings["scale"] = self.scale.keywords()
            exact, slope, reported = self.scale.report(equated, stretch / 2)
            parts = {"scaled": exact, "scaled_se": slope * se, "reported": reported}
            on_scale = {name: frozen(part) for name, part in parts.items()}
        score, equated, se, extrapolated = map(frozen, (self.scores, equated, se, extrapolated))
        more = {"sources": variances, "tops": (self.new_top, self.old_top), **on_scale}
        return ScoreTable(title, score, equated, se, extrapolated, settings, tuple(notes), **more)
