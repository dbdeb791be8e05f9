"""Lists of items as people type them, at the command line or in the app."""

from collections.abc import Collection

from ..core.errors import EquateError


def split(words: list[str] | None, whole: Collection[str] = ()) -> list[str] | None:
    """Lists may use spaces or commas. A word in ``whole`` keeps its commas."""
    if words is None:
        return None
    return [
        part.strip() for word in words for part in ([word] if word in whole else word.split(","))
    ]


def typed_anchors(words: list[str] | None, ids: Collection[str]) -> dict[str, str] | str | None:
    """The keyword ``anchors``, from words such as ID or NEW=OLD, or from the word position."""
    if (parts := split(words, ids)) is None:
        return None
    if parts == ["position"]:
        return "position"
    pairs = [
        [part, part] if part in ids or "=" not in part else part.rsplit("=", 1) for part in parts
    ]
    anchors = {new.strip(): old.strip() for new, old in pairs}
    if len(anchors) < len(pairs):
        raise EquateError("The list of anchors names an item more than once.")
    return anchors
