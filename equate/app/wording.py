"""The library's notes advise a programmer. The page has fields in place of keywords."""

from ..core.errors import EquateError
from ..readers.anchors import PAIRING_ADVICE

# Whole phrases, so that an item or a file of such a name stays as it is.
_ADVICE = {
    PAIRING_ADVICE: "If they are the same items, list the anchors under Settings.",
    "with with_population.": "in that form's fields for the mean and the SD.",
    "again with categories=.": "again with every category.",
}


def for_the_page(note: str) -> str:
    for advice, words in _ADVICE.items():
        note = note.replace(advice, words)
    return note


def failure(error: Exception) -> str:
    """ipywidgets would hide even a fault of ours, and the page would seem to work for ever."""
    if isinstance(error, EquateError):
        return for_the_page(str(error))
    return f"equate failed on these files: {type(error).__name__}: {error}"
