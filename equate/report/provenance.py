"""What a reader needs to compute the same numbers again."""

from __future__ import annotations

import hashlib
import json
import platform
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from importlib import metadata
from typing import Any, NamedTuple

import numpy as np

from .. import __version__
from ..core.errors import listing
from ..core.forms import Form
from ..core.results import plain
from ..readers import saved
from ..readers.origin import Call, File, call_of
from . import methods
from .names import file_names
from .recipes import call

_LIBRARIES = ("numpy", "scipy", "sympy", "pandas", "matplotlib", "jinja2")


class Provenance(NamedTuple):
    files: dict[str, str]
    """Each file's SHA-256."""
    versions: dict[str, str]
    code: str


def installed_versions() -> dict[str, str]:
    libraries = {name: metadata.version(name) for name in _LIBRARIES}
    return {"equate": __version__, "Python": platform.python_version()} | libraries


def font_engine() -> str:
    """The version of FreeType, by whose measures matplotlib lays a figure out."""
    from matplotlib import ft2font

    return str(ft2font.__freetype_version__)


def checksums(files: Sequence[File]) -> dict[str, str]:
    names = file_names(file.path for file in files)
    return {names[file.path]: file.sha256 for file in files}


def settings_in_words(settings: Mapping[str, Any]) -> dict[str, str]:
    def words(value: Any) -> str:
        if isinstance(value, bool):
            return "yes" if value else "no"
        if isinstance(value, dict):
            return ", ".join(f"{name}: {words(part)}" for name, part in value.items())
        if isinstance(value, list):
            is_nested = any(isinstance(part, list | dict) for part in value)
            return ("; " if is_nested else ", ").join(map(words, value)) or "none"
        return "none" if value is None else str(value)

    return {name: words(value) for name, value in plain(settings).items()}


def describe(form: Form) -> dict[str, str]:
    facts = {"items": methods.models(form), "covariance": methods.covariance(form)}
    facts["population"] = str(
        form.population or f"not stated; taken as {form.assumed_population()}"
    )
    keys = [item.key for item in map(form.item, form.items) if item.layout.model.keyed]
    if keys:
        facts["key"] = f"known for {np.count_nonzero(keys)} of {len(keys)} items"
    if extreme := [id for id in form.items if id in getattr(form, "extreme", ())]:
        facts["extreme, so never anchors"] = listing(extreme, 30)
    if left_out := getattr(form, "left_out", ()):
        facts["columns left out"] = listing(left_out, 30)
    rows = json.dumps(form.rows(), sort_keys=True).encode()
    facts["SHA-256 of the parameters and keys"] = hashlib.sha256(rows).hexdigest()
    if form.samples:
        facts["SHA-256 of the covariance"] = _covariance_checksum(form)
    return facts


def _covariance_checksum(form: Form) -> str:
    checksum = hashlib.sha256()
    for sample, slots, slope, intercept, links in form.samples:
        blocks = [array for group in sample.covariance.groups() for array in group]
        moves = [array for pair in links for array in pair]
        for array in (
            slots,
            (slope, intercept),
            *blocks,
            *(sample.covariance.update or ()),
            *moves,
        ):
            checksum.update(np.ascontiguousarray(array, "<f8").data)
    return checksum.hexdigest()


def reading(
    expressions: Sequence[str],
    forms: Sequence[Form],
    variables: Sequence[str],
    before: Sequence[str] = (),
) -> str:
    """The code that gives the forms their names and their variables, with its imports."""
    named = [
        x if x.startswith(f"eq.read_form({form.name!r}") else f"replace({x}, name={form.name!r})"
        for x, form in zip(expressions, forms, strict=True)
    ]
    imports = [] if named == list(expressions) else ["from dataclasses import replace", ""]
    lines = ["forms = [", *(f"    {x}," for x in named), "]"]
    if variables[0].isalpha():
        lines = [f"{variable} = {x}" for variable, x in zip(variables, named, strict=True)]
    return "\n".join([*imports, "import equate as eq", "", *before, *lines])


def _within(value: Any) -> Iterator[Call | File]:
    """The calls and the files that a value rests on, each before those that use it."""
    if isinstance(value, Call):
        yield from _within([value.owner, value.arguments, value.keywords, list(value.companions)])
    if isinstance(value, Call | File):
        yield value
    elif isinstance(value, list | dict):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _within(part)


class Sources:
    """The files that some forms come from, and the code that makes the forms from those.

    A form that was made or changed in memory is named as the JSON file that saving it gives.
    """

    def __init__(self, forms: Sequence[Form], roles: Sequence[str], inputs: Sequence[File]) -> None:
        self.forms, calls = forms, [call_of(form) for form in forms]
        read = [part for part in _within(calls) if isinstance(part, File)]
        # One file cannot stand for two contents, nor one sample lie both in a file and in code.
        if None in calls or len(set(read)) > len({file.path for file in read}):
            calls, read = [None] * len(forms), []
        self.names = file_names(file.path for file in (*read, *inputs))
        self.files = checksums([*read, *inputs, *read])  # as it was when it was read
        self.lines: list[str] = []
        self.shared: dict[Call, str] = {}
        # Forms that share a call share its examinees, so it must run once.
        parents = [x.owner for x in set(_within(calls)) if isinstance(x, Call)]
        self.uses = Counter([*calls, *parents])
        self.expressions = [
            self._code(made) if made else self._saved(form, role)
            for made, form, role in zip(calls, forms, roles, strict=True)
        ]

    def _saved(self, form: Form, role: str) -> str:
        name = f"{role}.json" if role.isalpha() else f"form-{role}.json"
        checksum = hashlib.sha256(saved.write(form).encode()).hexdigest()
        while self.files.setdefault(name, checksum) != checksum:
            name = f"saved-{name}"
        return call("eq.read_form", repr(name))

    def _code(self, value: Any) -> str:
        if isinstance(value, File):
            return repr(self.names[value.path])
        if isinstance(value, dict):
            return "{" + ", ".join(f"{key!r}: {self._code(x)}" for key, x in value.items()) + "}"
        if not isinstance(value, Call):
            return repr(value)
        if value in self.shared:
            return self.shared[value]
        text = f"{self._code(value.owner)}.{value.name}" if value.owner else value.name
        if value.arguments is not None:
            named = (f"{name}={self._code(x)}" for name, x in value.keywords.items())
            text = call(text, *map(self._code, value.arguments), *named)
        if self.uses[value] > 1:
            self.shared[value] = variable = f"source_{len(self.shared) + 1}"
            self.lines.append(f"{variable} = {text}")
        return self.shared.get(value, text)

    def code(self, variables: Sequence[str]) -> str:
        return reading(self.expressions, self.forms, variables, self.lines)
