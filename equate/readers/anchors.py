"""Which items of two forms are partners, from their ids or as the user pairs them."""

import string
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ..core.errors import EquateError, listing
from ..core.forms import Form, as_ids, require_forms
from ..core.linking.anchors import Anchors, match
from .options import OptionError

PAIRING_ADVICE = "If they are the same items, give them one id or pair them with anchors=."
_MARKS = string.punctuation + " “”‘’«»†‡"


def find_anchors(
    new: Form, old: Form, anchors: Any = None, exclude: Any = None, *, needed: bool = True
) -> Anchors:
    """Pair items by id, or as ``anchors`` says: a list, a mapping new to old, or "position"."""
    require_forms(new=new, to=old)
    pairs = pair_ids(new.items, old.items, anchors)
    notes = _near_misses(new, old) if anchors is None else []
    if needed and not pairs:
        advice = "Give common items the same id, or pair them with anchors=."
        if len(new) == len(old):
            advice += ' For two calibrations of one test, give anchors="position".'
        finding = (
            f"{new.name} and {old.name} have no common items: their ids begin "
            f"{listing(new.items, 3)} and {listing(old.items, 3)}."
        )
        if notes:
            finding, advice = (
                f"{finding} {notes[0].removesuffix(PAIRING_ADVICE).rstrip()}",
                PAIRING_ADVICE,
            )
        raise OptionError(finding, advice, anchors=())
    excluded = {}
    if exclude is not None:
        by_either_id = {old_id: id for id, old_id in pairs.items()} | {id: id for id in pairs}
        if unknown := [id for id in as_ids(exclude) if id not in by_either_id]:
            raise EquateError(f"exclude names items that are not anchors: {listing(unknown)}.")
        excluded = {by_either_id[id]: pairs[by_either_id[id]] for id in as_ids(exclude)}
        pairs = {id: old_id for id, old_id in pairs.items() if id not in excluded}
        if needed and not pairs:
            raise EquateError(f"exclude leaves {new.name} and {old.name} no common items.")
    ours, theirs = (getattr(form, "extreme", ()) for form in (new, old))
    if (ours or theirs) and (
        extreme := {n: o for n, o in pairs.items() if n in ours or o in theirs}
    ):
        excluded |= extreme
        pairs = {id: old_id for id, old_id in pairs.items() if id not in extreme}
        notes.append(f"Extreme items have no real estimate, so are no anchors: {listing(extreme)}.")
        if needed and not pairs:
            raise EquateError(f"{new.name} and {old.name} have no anchors. {notes[-1]}")
    matched = match(new, old, pairs, excluded)
    return replace(matched, notes=tuple(notes)) if notes else matched


def _bare(id: str) -> str:
    return (id if id.isalnum() else id.strip(_MARKS)).casefold()


def _near_misses(new: Form, old: Form) -> list[str]:
    """A note on ids that differ only in case or in the marks around them."""
    theirs = {_bare(id): id for id in old.items if id not in new.places}
    ours = {_bare(id): id for id in new.items if id not in old.places}
    close = [f"{ours[bare]} and {theirs[bare]}" for bare in sorted(ours.keys() & theirs.keys())]
    if not close:
        return []
    return [
        f"These ids differ only in case or marks, and are not anchors: {listing(close, 20)}. "
        + PAIRING_ADVICE
    ]


def pair_ids(new: Sequence[str], old: Sequence[str], anchors: Any) -> dict[str, str]:
    if anchors is None:
        shared = set(old)
        return {id: id for id in new if id in shared}
    if isinstance(anchors, str) and anchors == "position":
        if len(new) != len(old):
            raise EquateError(
                f"Pairing by position needs forms of one length, not {len(new)} and {len(old)}."
            )
        return dict(zip(new, old, strict=True))
    # A column of a table is a list of ids. A Series is a mapping only if ids label its rows.
    labels: Any = getattr(anchors, "index", None)
    is_column = hasattr(labels, "dtype") and labels.dtype.kind in "iu" and labels.name is None
    if hasattr(anchors, "items") and not is_column:
        pairs = [(str(id), str(old_id)) for id, old_id in anchors.items()]
    else:
        pairs = [(id, id) for id in as_ids(anchors)]
    for side in zip(*pairs, strict=True):
        if repeated := [id for id, count in Counter(side).items() if count > 1]:
            raise EquateError(f"anchors names these items more than once: {listing(repeated)}.")
    return dict(pairs)
