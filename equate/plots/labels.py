"""Shorten long ids for a figure, and keep them apart."""

from collections.abc import Sequence
from itertools import count, pairwise, zip_longest


def shortened(labels: Sequence[str], most: int) -> list[str]:
    """Each long label keeps its start, and the place where it parts from the one most like it.

    >>> shortened(["reading_grade_4_item_007", "reading_grade_4_item_012", "Q1"], 14)
    ['read…_item_007', 'read…_item_012', 'Q1']
    """
    ordered = sorted(set(labels))
    shared = dict.fromkeys(ordered, 0)
    for pair in pairwise(ordered):
        same = next(k for k, (x, y) in enumerate(zip_longest(*pair)) if x != y)
        for label in pair:
            shared[label] = max(shared[label], same)
    for width in count(most):
        short = {label: _cut(label, shared[label], width) for label in ordered}
        if len(set(short.values())) == len(short):
            break
    return [short[label] for label in labels]


def _cut(label: str, shared: int, width: int) -> str:
    if len(label) <= width:
        return label
    head = width // 3
    room = width - head - 1
    if shared < head or len(label) - shared <= room:
        return f"{label[:head]}…{label[-room:]}"
    start = shared - room // 2
    if start <= head:
        return f"{label[: width - 1]}…"
    return f"{label[:head]}…{label[start : start + room - 1]}…"
