"""From scores, frequency tables or item responses to the groups of a design."""

from __future__ import annotations

import os
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Array
from ...core.errors import MAX_CURVE_VALUES, EquateError, blaming, listing, one_of
from ...core.forms import as_ids
from ...core.scoring.table import Metric, items_in_words
from ...readers.anchors import pair_ids
from ...readers.coding import BLANK, Coded, code_responses
from ...readers.per_item import by_id
from ...readers.responses import read_responses
from ...readers.tables import is_frame, name_of
from ..options import CODING, recorded
from .frequencies import ANCHOR, TOTAL, Frequencies

COMMON_ITEMS, RANDOM_GROUPS, SINGLE_GROUP = "common-items", "random-groups", "single-group"
SIDES = ("new", "old")
_READING = (*CODING, "top", "anchor_top")
_OPTIONS = (*_READING, *(f"{side}_{name}" for side in SIDES for name in _READING))
_HEADINGS = {"total": "total", "score": "total", "anchor": "anchor", "count": "counts"}


class Design(NamedTuple):
    groups: tuple[Frequencies, ...]
    """The new group and the old one. A single group has its old form's score as its anchor."""
    metric: Metric
    settings: dict[str, Any]
    facts: dict[str, str]
    notes: list[str]

    @property
    def totals(self) -> tuple[tuple[int, int], tuple[int, int]]:
        """The group and the axis that hold the new form's scores, and then the old one's."""
        return (0, TOTAL), (1, TOTAL) if len(self.groups) == 2 else (0, ANCHOR)


class _Inputs(NamedTuple):
    groups: list[Frequencies]
    right_or_wrong: bool
    settings: dict[str, Any]
    facts: dict[str, str]
    notes: list[str]


def read_design(
    kind: str,
    new: Any,
    old: Any,
    *,
    scores: Any = None,
    formula: float | None = None,
    scale: Any = None,
    anchor: str | None = None,
    anchors: Any = None,
    **reading: Any,
) -> Design:
    """See :func:`equate.tucker` for the options."""
    for name in reading:
        one_of("An option for reading the groups", name, _OPTIONS)
    if anchor is not None:
        one_of("anchor", anchor, ("internal", "external"))
    if reading.get("key") is not None and not by_id(reading["key"]):
        raise EquateError("A key in order belongs to one form: give new_key= and old_key=.")
    sides = []
    for side, source in zip(SIDES, (new, old), strict=True):
        mine = {name[len(side) + 1 :]: x for name, x in reading.items() if name.startswith(side)}
        given = reading | mine
        own = {name: given[name] for name in _READING if given.get(name) is not None}
        sides.append(_read(source, f"the {side} group", anchor, own))
    if all(isinstance(side, Coded) for side in sides):
        found = _from_responses(sides, kind, anchor, anchors)
    elif any(isinstance(side, Coded) for side in sides) or anchors is not None:
        raise EquateError(
            "Give item responses for both groups, or scores for both and no anchors=."
        )
    else:
        if formula is not None and not all(side.has_top for side in sides):
            raise EquateError("Formula scores need the number of items: state it with top=.")
        found = _Inputs(sides, True, {}, {}, [])
    X, Y = found.groups
    metric = Metric((X.top, Y.top), found.right_or_wrong, scores, formula, scale)
    settings: dict[str, Any] = {"design": kind}
    facts = {
        "examinees": f"{X.cells.n:,.0f} on the new form, {Y.cells.n:,.0f} on the old",
        "scores": f"0 to {X.top} on the new form, 0 to {Y.top} on the old",
    }
    groups: tuple[Frequencies, ...] = (X, Y)
    if kind == COMMON_ITEMS:
        groups = _with_one_anchor(X, Y, anchor)
        settings["anchor"] = "internal" if X.internal else "external"
        facts["anchor"] = f"{settings['anchor']}, scored 0 to {groups[0].anchor_top}"
    elif kind == SINGLE_GROUP:
        if not np.array_equal(X.counts, Y.counts):
            raise EquateError("A single group needs the same examinees, row by row, on both forms.")
        groups = (Frequencies(X.total, Y.total, X.counts, X.top, Y.top, internal=False),)
    for group in groups:
        used = group.cells.scores[: ANCHOR if kind == RANDOM_GROUPS else None]
        if (used.min(axis=1) == used.max(axis=1)).any():
            raise EquateError("The scores on each form, and on any anchor, must vary.")
        require_room(len(group.cells.shares), len(metric.raw))
    settings |= found.settings | recorded(reading)
    return Design(groups, metric, settings, facts | found.facts, found.notes)


def require_room(cells: int, columns: int) -> None:
    if cells * columns > MAX_CURVE_VALUES:
        raise EquateError(
            f"{cells:,} pairs of scores by {columns:,} derivatives is above the limit of "
            f"{MAX_CURVE_VALUES:,} values. Ask for fewer scores, or for less smoothing."
        )


def _read(source: Any, name: str, anchor: str | None, options: dict[str, Any]) -> Any:
    """Frequencies, or the coded responses."""
    name = name_of(source, name)
    if isinstance(source, str | os.PathLike):
        source = read_responses(source, sheet=options.pop("sheet", None))
    if isinstance(source, Frequencies):
        _refuse_ignored(options, (), f"{name} is given as Frequencies")
        return source
    columns: dict[str, Any] = {"total": source}
    if is_frame(source):
        columns = _score_columns(source, name, options)
    if not columns or (isinstance(source, np.ndarray) and source.ndim == 2):
        _refuse_ignored(options, CODING, f"{name} holds item responses")
        coded = code_responses(source, name=name, **options)
        lowest = zip(coded.outline.items, coded.codes.min(axis=1), coded.codes, strict=True)
        odd = [id for id, low, row in lowest if low > 0 and row.max() > 1]
        if odd and "categories" not in options:
            raise EquateError(
                f"{name}: nobody scores 0 on {listing(odd)}. Give key= for options, ignore= for "
                "other columns, or categories= if these are scores from 0."
            )
        return coded
    _refuse_ignored(options, ("top", "anchor_top", "ignore"), f"{name} holds scores")
    with blaming(name):
        if "anchor" in columns:
            if anchor is None:
                raise EquateError(
                    'state anchor="internal" if it counts in the total, or "external".'
                )
            columns["internal"] = anchor == "internal"
        return Frequencies(**columns, top=options.get("top"), anchor_top=options.get("anchor_top"))


def _score_columns(frame: Any, name: str, options: dict[str, Any]) -> dict[str, Any]:
    """A table holds scores if it has a column of totals, and no items are named."""
    ignored = ["id", *as_ids(options.get("ignore", []))]
    headings = [heading for heading in frame if str(heading) not in ignored]
    roles = {_HEADINGS.get(str(heading).strip().lower()): heading for heading in headings}
    if "total" not in roles or "items" in options:
        return {}
    if others := [h for h in headings if h not in roles.values() or h == roles.get(None)]:
        raise EquateError(
            f"{name}: a table of scores has the columns total, anchor and count. Name the others "
            f"in ignore=: {listing(others)}. If they are items, ignore {roles['total']} instead."
        )
    return {str(role): frame[heading].to_numpy() for role, heading in roles.items()}


def _refuse_ignored(options: dict[str, Any], used: tuple[str, ...], reason: str) -> None:
    if ignored := [name for name in options if name not in used]:
        raise EquateError(f"{listing(ignored)} would be ignored, as {reason}.")


def _with_one_anchor(X: Frequencies, Y: Frequencies, anchor: str | None) -> tuple[Frequencies, ...]:
    if X.anchor is None or Y.anchor is None:
        raise EquateError(
            "This method needs both groups' anchor scores: Frequencies(total, anchor)."
        )
    if X.internal != Y.internal or anchor not in (None, "internal" if X.internal else "external"):
        raise EquateError("The groups, and any anchor=, must agree on whether it is internal.")
    if all((np.equal(*group.cells.scores)).all() for group in (X, Y)):
        raise EquateError("The anchor is the whole of both forms, which leaves nothing to equate.")
    if X.anchor_top != Y.anchor_top:
        raise EquateError(
            f"The anchor runs to {X.anchor_top} in the new group and to {Y.anchor_top} in the old "
            "one. State its highest possible score with anchor_top=."
        )
    return X, Y


def _from_responses(sides: list[Coded], kind: str, anchor: str | None, anchors: Any) -> _Inputs:
    ids = [list(side.outline.items) for side in sides]
    pairs = pair_ids(ids[0], ids[1], anchors)
    if kind == COMMON_ITEMS:
        _check_pairs(pairs, ids, anchors)
    elif anchor is not None or anchors is not None:
        raise EquateError(
            "anchor and anchors would be ignored, as every item counts in this design."
        )
    if kind == SINGLE_GROUP and not np.array_equal(sides[0].rows, sides[1].rows):
        raise EquateError("A single group needs the same examinees, row by row, on both forms.")
    internal = kind != COMMON_ITEMS or anchor == "internal"
    places = [
        [own.index(id) for id in common]
        for own, common in zip(ids, (pairs, pairs.values()), strict=True)
    ]
    tops = [_item_tops(side) for side in sides]
    # One group may reach a common item's top score where the other does not.
    anchor_tops = np.maximum(tops[0][places[0]], tops[1][places[1]])
    groups, counts = [], []
    for side, top, common in zip(sides, tops, places, strict=True):
        counted = np.ones(len(top), dtype=bool)
        counted[common] = internal
        if not counted.any():
            raise EquateError(f"{side.outline.name}: there are no items outside the anchor.")
        if kind == COMMON_ITEMS:
            top[common] = anchor_tops
        scores = side.codes[counted].sum(axis=0), side.codes[common].sum(axis=0)
        limits = top[counted].sum(), top[common].sum() or None
        groups.append(Frequencies(*scores, side.weights, *limits, internal=internal))
        counts.append(int(counted.sum()))
    facts = items_in_words("internal" if internal else "external", len(pairs), *counts)
    if kind == COMMON_ITEMS:
        facts["anchors"] = listing((x if x == y else f"{x}={y}" for x, y in pairs.items()), 50)
    else:
        del facts["anchor"]
    notes = [f"{side.outline.name}: {note}" for side in sides for note in side.notes]
    right_or_wrong = all(g.top == count for g, count in zip(groups, counts, strict=True))
    settings = {"anchors": pairs} if kind == COMMON_ITEMS else {}
    return _Inputs(groups, right_or_wrong, settings, facts, notes)


def _check_pairs(pairs: dict[str, str], ids: list[list[str]], anchors: Any) -> None:
    if not pairs:
        raise EquateError("The two tables of responses have no common items.")
    for side, own, common in zip(SIDES, ids, (pairs, pairs.values()), strict=True):
        if unknown := [id for id in common if id not in own]:
            raise EquateError(f"The {side} responses have no items {listing(unknown)}.")
        if len(own) == len(pairs) and anchors is None:
            raise EquateError(
                f"Every item of the {side} responses has a namesake in the other table "
                f"({listing(own, 3)}). If the forms only number their items alike, name the "
                "common ones with anchors=."
            )


def _item_tops(coded: Coded) -> Array:
    form = coded.outline
    if gaps := [id for id, row in zip(form.items, coded.codes, strict=True) if row.min() == BLANK]:
        raise EquateError(
            f"{form.name}: a total needs every response, and some are missing on {listing(gaps)}. "
            'To score blanks or a code as 0, name them in omitted=, such as omitted="".'
        )
    tops = np.empty(len(form), dtype=int)
    for block in form.blocks:
        tops[block.positions] = block.top_score
    return tops
