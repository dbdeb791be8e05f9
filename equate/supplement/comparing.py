"""Compare a stored file with the one that was just computed, number by number."""

from __future__ import annotations

import base64
import csv
import html
import io
import math
import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Any, NamedTuple

# Other machines and libraries differ far less, and no table shows a digit that is this small.
TOLERANCE = 1e-6
_POINTS_IN_A_PICTURE = 0.01
_NUMBER = re.compile(r"(?<![\w.])([-−]?\d+(?:\.\d+)?(?:e[-+]?\d+)?)(?!\w|\.\d)")
_EMBEDDED = re.compile(r"data:(text/csv|image/svg\+xml);base64,([A-Za-z0-9+/]*=*)")
# matplotlib names its clipping paths and markers by a digest of their exact coordinates.
_DIGEST = re.compile(r'(?<=["#])[a-zA-Z]\w*[0-9a-f]{10}\b')
_HEADING = re.compile(r'<h2>(.*)</h2>|^ *"## (.*)\\n",?$')
_CELL_NUMBER = re.compile(r'^ *"(id": "cell-\d+"|execution_count": \d+),$')
_LONGEST_QUOTE = 160


class Difference(NamedTuple):
    file: str
    where: str
    what: str


class Comparison(NamedTuple):
    numbers: int
    """How many were compared."""
    differences: list[Difference]
    reworded: int = 0
    """The lines that could not be compared, as another release words them differently."""


def _number(cell: str) -> float | None:
    return float(cell.replace("−", "-")) if _NUMBER.fullmatch(cell) else None


def _close(stored: str, fresh: str, slack: float = 0.0) -> bool:
    if stored == fresh:
        return True
    x, y = _number(stored), _number(fresh)
    if x is None or y is None or not re.search("[.e]", stored + fresh):  # ids and counts are exact
        return False
    return math.isclose(x, y, rel_tol=TOLERANCE, abs_tol=max(TOLERANCE, slack))


def compare_tables(file: str, stored: str, fresh: str, same_release: bool) -> Comparison:
    """Another release may have added columns."""
    (names, *rows), (fresh_names, *fresh_rows) = (
        list(csv.reader(io.StringIO(text.removeprefix("\ufeff")))) or [[]]
        for text in (stored, fresh)
    )
    odd = set(names) ^ set(fresh_names) if same_release else set(names) - set(fresh_names)
    if odd or len(set(names)) < len(names) or not names:
        what = f"stored {', '.join(names)}; recomputed {', '.join(fresh_names)}"
        return Comparison(0, [Difference(file, "the columns", what)])
    if len(rows) != len(fresh_rows):
        what = f"stored {len(rows)}, recomputed {len(fresh_rows)}"
        return Comparison(0, [Difference(file, "the number of rows", what)])
    count, found = 0, []
    for row, fresh_row in zip(rows, fresh_rows, strict=True):
        cells, label = dict(zip(fresh_names, fresh_row, strict=True)), fresh_row[0]
        label = f"{fresh_names[0]} {label.removesuffix('.0')}"
        for name, cell in zip_longest(names, row, fillvalue=""):
            count += _number(expected := cells.get(name, "")) is not None
            if not _close(cell, expected):
                what = f"stored {cell or 'nothing'}, recomputed {expected or 'nothing'}"
                found.append(Difference(file, f"{label}, {name}", what))
    return Comparison(count, found)


class _Line(NamedTuple):
    where: str
    text: str
    wording: str
    numbers: list[str]
    is_picture: bool


def _line(where: str, text: str, is_picture: bool = False) -> _Line:
    pieces = _NUMBER.split(text)
    return _Line(where, text, " ".join("#".join(pieces[::2]).split()), pieces[1::2], is_picture)


def _lines(text: str, pictures: bool) -> Iterator[_Line]:
    """With the section that each is in, and with the lines of any table or picture in it."""
    where = ""
    for line in text.split("\n"):
        if heading := _HEADING.search(line):
            where = html.unescape(heading[1] or heading[2] or "")
        yield _line(where, _CELL_NUMBER.sub("", _EMBEDDED.sub("data", line)))
        for kind, data in _EMBEDDED.findall(line):
            content = base64.b64decode(data + "==").decode(errors="replace")
            if kind == "text/csv":
                yield from (_line(f"{where}, its CSV", row) for row in content.split("\n"))
            elif pictures:
                rows = _DIGEST.sub("id", content).split("\n")
                yield from (_line(f"{where}, its figure", row, True) for row in rows)


def _last_place(number: str) -> float:
    return 1.01 * 10.0 ** -len(number.partition(".")[2]) if "." in number else 0.0


def _agree(stored: _Line, fresh: _Line, same_release: bool) -> bool:
    """Another release may stop its search a little elsewhere, and so round the other way."""
    for x, y in zip(stored.numbers, fresh.numbers, strict=True):
        slack = 0.0 if same_release else _last_place(y)
        is_coordinate = fresh.is_picture and "</text>" not in fresh.text
        if not _close(x, y, _POINTS_IN_A_PICTURE if is_coordinate else slack):
            return False
    return True


def _quotes(stored: str, fresh: str) -> str:
    """Both lines without their markup, from a little before the place where they part."""
    texts = [" ".join(html.unescape(re.sub("<[^>]*>", " ", x)).split()) for x in (stored, fresh)]
    if texts[0] == texts[1]:
        texts = [stored.strip(), fresh.strip()]
    same = next((k for k, (x, y) in enumerate(zip_longest(*texts)) if x != y), 0)
    start = 0 if same < _LONGEST_QUOTE - 20 else same - 40
    shown = [("…" if start else "") + text[start : start + _LONGEST_QUOTE] for text in texts]
    return "stored {}; recomputed {}".format(*(f"“{x}”" if x else "nothing" for x in shown))


def _paired(ours: list[_Line], theirs: list[_Line]) -> Iterator[tuple[Any, Any]]:
    """Each line beside its counterpart, or beside None."""
    stored, fresh = ([line.wording for line in side] for side in (ours, theirs))
    if stored == fresh or any(line.is_picture for line in (*ours, *theirs)):
        yield from zip_longest(ours, theirs)
        return
    for _, i, j, k, m in SequenceMatcher(None, stored, fresh, autojunk=False).get_opcodes():
        yield from zip_longest(ours[i:j], theirs[k:m])


def compare_texts(
    file: str, stored: str, fresh: str, same_release: bool, pictures: bool
) -> Comparison:
    """Line by line, in each section. Within one release the wording must be the same too."""
    sections: dict[str, tuple[list[_Line], list[_Line]]] = {}
    for side, text in enumerate((stored, fresh)):
        for line in _lines(text, pictures):
            sections.setdefault(line.where, ([], []))[side].append(line)
    count, reworded, found = 0, 0, []
    for old, new in (pair for sides in sections.values() for pair in _paired(*sides)):
        line = old or new
        if old and new and old.wording == new.wording:
            count += 0 if line.is_picture else len(line.numbers)
            if _agree(old, new, same_release):
                continue
        elif not same_release:
            reworded += old is not None
            continue
        what = "it is not the figure that the numbers give"
        if not line.is_picture:
            what = _quotes(old.text if old else "", new.text if new else "")
        found.append(Difference(file, line.where, what))
    return Comparison(count, list(dict.fromkeys(found)), reworded)
