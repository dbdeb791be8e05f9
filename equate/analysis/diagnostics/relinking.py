"""Estimate a link again, with fewer anchors or other settings."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ...core.errors import EquateError
from ...core.link import Link
from ...core.linking.methods import Method
from ...readers.anchors import find_anchors

MAX_DROPPED_IN_TURN = 1_000


def require_link(link: Any) -> None:
    if not isinstance(link, Link):
        raise EquateError(
            f"This needs the link of two forms, as from link(new, to=old), not a "
            f"{type(link).__name__}. Those of a chain are in its attribute links."
        )


def each_anchor(link: Link) -> tuple[str, ...]:
    """The anchors to drop in turn, which takes time in proportion to the square of their number."""
    if len(link.anchors) > MAX_DROPPED_IN_TURN:
        raise EquateError(
            f"Dropping each of {len(link.anchors):,} anchors in turn is above the limit of "
            f"{MAX_DROPPED_IN_TURN:,}. Use drift, which needs only the one link."
        )
    return link.anchors


def relinked(link: Link, without: Iterable[str] = (), method: Method | None = None) -> Link:
    """An inverse stays the inverse of a link that is estimated the other way."""
    if link.inverse_of is not None:
        partners = [link.matched.pairs[id] for id in without]
        return relinked(link.inverse_of, partners, method).inverse()
    matched = link.matched
    if without:
        matched = find_anchors(link.new, link.old, link.common, [*link.excluded, *without])
    return type(link).estimate(matched, method or link.estimator)
