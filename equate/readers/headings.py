"""What the headings of an item table mean."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from ..core.errors import EquateError, listing
from ..core.forms import as_ids
from ..core.models import MODELS, Span
from . import mirt
from .options import OptionError
from .tables import is_number, numeral

IGNORED = "ignore"
# Ids are in order of preference.
_SYNONYMS = {
    "item": "itemid itemname id name label items itemcode itemlabel",
    "model": "itemmodel irtmodel modelname",
    "scaling": "scalingconstant",
    "categories": "ncat ncats cats ncategories numcat numcats numberofcategories",
    "maxscore": "maxpoints points maximumscore",
    "weight": "weights wt wgt itemweight scoreweight scoringweight",
    "a": "discrimination slope dscrmn",
    "b": "difficulty dffclt location loc",
    "c": "g guessing guess gussng pseudoguessing pseudochance chance asymptote lower "
    "lowerasymptote",
    "u": "upper upperasymptote",
}
_USUAL = {other: usual for usual, others in _SYNONYMS.items() for other in others.split()}
_NUMBERED = dict.fromkeys(("cb", "step", "threshold", "thresh", "delta", "extrmt"), "b")
_NUMBERED |= dict.fromkeys(("param", "parameter"), "par")
_SETTINGS = ("item", "model", "scaling", "key", "weight", "categories", "maxscore", "extreme")
_ERRORS = re.compile(r"(se|stderr|standarderror)([a-dgu]\d*)?|[a-dgu]\d*se")
_MODEL_NAMES = {"gr": "grm", "graded": "grm", "gpc": "gpcm", "pc": "pcm", "rsm": "pcm"}
_MODEL_NAMES |= {"1plm": "1pl", "2plm": "2pl", "3plm": "3pl", "drm": "3pl", "nominal": "nrm"}


def plain_name(heading: str) -> str:
    """R puts "items." before the names in a list, and pandas calls an empty heading Unnamed."""
    return re.sub(r"^items\.|^unnamed: \d+$|[\s_.-]", "", heading.lower())


def spans(parameter: str) -> set[Span]:
    """The subscripts that any model gives this parameter, a user's own model included."""
    return {m.parameters[parameter] for m in MODELS.values() if parameter in m.parameters}


def is_ours(name: str) -> bool:
    stem = name.rstrip("0123456789")
    is_numbered = stem in ("par", "tau") and stem != name
    return name in _SETTINGS or is_numbered or bool(mirt.COLUMN.fullmatch(name) or spans(stem))


def usual_name(name: str) -> str | None:
    """Our name for a synonym."""
    stem = name.rstrip("0123456789")
    if stem != name and stem in _NUMBERED:
        return _NUMBERED[stem] + name[len(stem) :]
    return _USUAL.get(name)


def is_known(heading: str) -> bool:
    name = plain_name(heading)
    return is_ours(name) or usual_name(name) is not None


def is_error(heading: str) -> bool:
    """Standard errors change no curve."""
    return bool(_ERRORS.fullmatch(plain_name(heading)))


def model_name(cell: str) -> str:
    name = cell.strip().lower()
    return cell if name in MODELS else _MODEL_NAMES.get(name, cell)


def holds_numbers(cells: Sequence[str]) -> bool:
    filled = [cell for cell in map(numeral, cells) if cell]
    return 2 * sum(is_number(cell.rstrip("%* ")) for cell in filled) > len(filled)


def mapped_headings(columns: Any) -> dict[str, str]:
    """From ``columns=`` to our name, or IGNORED, for each of the user's headings."""
    if columns is None:
        return {}
    if not isinstance(columns, Mapping):
        raise EquateError("columns= maps our names to headings, as in {'item': 'Code'}.")
    mapped: dict[str, str] = {}
    for ours, theirs in columns.items():
        name = plain_name(str(ours))
        if name != IGNORED and not is_ours(name):
            raise EquateError(
                f"columns= maps our names to the table's headings, and {ours!r} is not one of "
                f"ours: {listing(_SETTINGS)}, a, b, c, b1.., tau1.., par1.. or {IGNORED}."
            )
        for heading in as_ids(theirs):
            if mapped.setdefault(heading.strip(), name) != name:
                raise EquateError(f"columns= names {heading!r} twice.")
    return mapped


def name_columns(
    headings: Sequence[str], cells: Sequence[Sequence[str]], mapped: Mapping[str, str]
) -> list[str]:
    """Our name for each column: IGNORED if it is set aside, and any other word if it is unknown."""
    if absent := [heading for heading in mapped if heading not in headings]:
        raise EquateError(
            f"columns= names {listing(map(repr, absent))}, but the headings are "
            f"{listing(filter(None, headings), 30)}."
        )
    names, claimed = list(map(plain_name, headings)), set(mapped.values())
    for place, heading in enumerate(headings):
        name = names[place]
        if heading in mapped:
            names[place] = mapped[heading]
        elif name in claimed or usual_name(name) in claimed:
            names[place] = IGNORED
    ids = [name for name in _SYNONYMS["item"].split() if name in names]
    if ids and "item" not in names:
        names[names.index(ids[0])] = "item"
    from_mirt = mirt.wrote(names)
    for place, (name, column) in enumerate(zip(names, cells, strict=True)):
        usual = usual_name(name)
        if name == IGNORED or usual == "item" or (from_mirt and is_ours(name)):
            continue
        if usual is None and not is_ours(name) and name and "model" not in names:
            if any(model_name(cell).lower() in MODELS for cell in column):
                names[place] = "model"
        elif usual == "model" or (usual and holds_numbers(column)):  # "difficulty" may be "hard"
            if usual in names:
                first, second = headings[names.index(usual)], headings[place]
                raise OptionError(
                    f"its columns {first} and {second} both mean {usual}.",
                    f"Choose one with columns={{{usual!r}: {second!r}}}.",
                    columns=(first, second),
                )
            names[place] = usual
    return names
