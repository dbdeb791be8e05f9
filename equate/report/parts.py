"""The results that a page shows, each with the code that gives it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

from ..analysis.diagnostics.alternatives import influence, sensitivity
from ..analysis.diagnostics.anchor_drift import Drift, after_removal, drift
from ..analysis.diagnostics.budget import error_budget
from ..analysis.diagnostics.changes import Changes, placements
from ..analysis.diagnostics.conversion import Conversion
from ..analysis.diagnostics.cut_scores import CutScores
from ..analysis.diagnostics.relinking import relinked
from ..analysis.diagnostics.several_drifts import Drifts
from ..analysis.groups import compare_groups
from ..analysis.several_forms.network import LinkedForms
from ..analysis.two_forms import link as link_of
from ..core.errors import EquateError, blaming, listing
from ..core.forms import Form
from ..core.link import Link
from ..core.results import Result
from . import methods, recipes
from .recipes import Recipe, call

_GIVEN = "The constants were given, so they depend on no anchor."


@dataclass(frozen=True)
class Part:
    """With no result the part is left out, and its notes say why."""

    heading: str
    result: Result | None = None
    code: str = ""
    """It prints the result, and then ``others``."""
    others: Sequence[Result] = ()
    facts: Mapping[str, str] = field(default_factory=dict)
    notes: Sequence[str] = ()
    form: tuple[int, str] | None = None
    """The place and the name of the form that it is about, where there is such a part for each."""

    @property
    def id(self) -> str:
        return self.heading.lower().replace(" ", "-") + (f"-{self.form[0]}" if self.form else "")

    @property
    def title(self) -> str:
        return f"{self.heading}: {self.form[1]}" if self.form else self.heading


class Account(NamedTuple):
    """All that there is to say of one result."""

    title: str
    lead: str
    """What a reader must know before any number, if anything."""
    methods: str
    parts: list[Part]
    settings: dict[str, Any]


def roles(count: int, is_link: bool = False) -> list[str]:
    """What tells the forms apart: their sides of a link, or else their places."""
    return ["new", "old"] if is_link else [str(place) for place in range(count)]


def variables(roles: Sequence[str]) -> list[str]:
    return [role if role.isalpha() else f"forms[{role}]" for role in roles]


def account_of(
    recipe: Recipe, forms: Sequence[Form], options: dict[str, Any], alpha: float
) -> Account:
    """``options`` are those of ``influence``, as data."""
    if recipe["function"] == "calibrate":
        return _of_groups(recipe, forms, options)
    result = recipes.built(recipe, forms)
    if isinstance(result, Link):
        return _of_link(result, recipe, options, alpha)
    return _of_several(result, recipe, options, alpha)


def _conversion(link: Any, options: dict[str, Any]) -> Conversion:
    return Conversion(link, options.get("cut"), recipes.table_options(options), placed=True)


def _attempt(heading: str, code: str, compute: Callable[[], Result]) -> Part:
    try:
        return Part(heading, compute(), f"print({code})")
    except EquateError as error:
        return Part(heading, notes=[str(error)])


def _of_link(link: Link, recipe: Recipe, options: dict[str, Any], alpha: float) -> Account:
    def link_code(link: Link) -> str:
        return recipes.code(recipes.link_recipe(link, 0, 1), ["new", "old"])

    conversion, is_given = _conversion(link, options), "constants" in recipe["keywords"]
    parts = [Part("Constants", link, f"link = {link_code(link)}\nprint(link)")]
    parts += _tables(conversion, "link", options)
    parts.append(drifting := _drift(link, "link", alpha))
    found = drifting.result if isinstance(drifting.result, Drift) else None
    changes = None
    if found and found.flagged and not is_given:
        dropping = _dropping(
            lambda: relinked(link, found.flagged), link_code, [conversion], options
        )
        parts.append(changes := dropping)
    keywords = recipes.table_options(options) | {"cut": conversion.cut}
    diagnostics: dict[str, Callable[..., Result]] = {
        "Influence": influence,
        "Sensitivity": sensitivity,
        "Error budget": error_budget,
    }
    for heading, function in diagnostics.items():
        if is_given and function is not sensitivity:
            parts.append(Part(heading, notes=[_GIVEN]))
        else:
            code = call(f"eq.{function.__name__}", "link", keywords=options)
            parts.append(_attempt(heading, code, partial(function, link, **keywords)))
    settings = link.settings | _table_settings([conversion]) | {"alpha": alpha}
    pairs = link.matched.pairs.items()
    settings["anchors"] = [id if id == old else f"{id} → {old}" for id, old in pairs]
    settings["exclude"] = list(link.excluded)
    if link.inverse_of is not None:
        settings["inverted"] = True
    title = f"Linking {link.new.name} to {link.old.name}"
    return Account(
        title, _lead(found, changes), methods.of_link(link, conversion, found), parts, settings
    )


def _of_several(
    linked: LinkedForms, recipe: Recipe, options: dict[str, Any], alpha: float
) -> Account:
    names = variables(roles(len(linked)))
    drifting = _drift(linked, "link", alpha)
    found = drifting.result if isinstance(drifting.result, Drifts) else None
    notes = [note for pair in (found or linked).links for note in pair.matched.notes]
    code = f"link = {recipes.code(recipe, names)}\nprint(link)"
    parts = [Part("Placements", linked, code, notes=notes), drifting]
    conversions, tables, changes = [], [], None
    for place, placed in enumerate(linked):
        if placed.new is not placed.old:
            with blaming(placed.new.name):
                conversions.append(_conversion(placed, options))
            tables += _tables(conversions[-1], f"link[{place}]", options, (place, placed.new.name))
    if found and found.flagged:

        def build() -> Any:
            return recipes.built(_without(recipe, found), linked.forms)

        changes = _dropping(
            build, lambda _: recipes.code(_without(recipe, found), names), conversions, options
        )
        parts.append(changes)
    settings = linked.settings | _table_settings(conversions) | {"alpha": alpha}
    title = f"Linking {len(linked)} forms to {linked.base.name}"
    paragraph = methods.of_several(linked, conversions, found)
    return Account(title, _lead(found, changes), paragraph, parts + tables, settings)


def _without(recipe: Recipe, found: Drifts) -> Recipe:
    """The recipe of several forms, with every flagged anchor excluded."""
    if "links" not in recipe:
        exclude = [*recipe["keywords"].get("exclude", ()), *found.flagged]
        return recipe | {"keywords": recipe["keywords"] | {"exclude": exclude}}
    links = []
    for each, pair in zip(recipe["links"], found.each, strict=True):
        places = (each["to"], each["new"]) if each["inverted"] else (each["new"], each["to"])
        links.append(recipes.link_recipe(relinked(pair.link, pair.flagged), *places))
    return recipe | {"links": links}


def _of_groups(recipe: Recipe, forms: Sequence[Form], options: dict[str, Any]) -> Account:
    """``stated`` is what the calibration said of itself, which the forms alone do not give."""
    stated, base = recipe["stated"], recipe["to"]
    if options and len(forms) == 1:
        raise EquateError(f"{listing(options)} would be ignored, as one group has no table.")
    groups, conversions = compare_groups(forms), []
    facts = {
        "examinees": ", ".join(
            f"{count:,} in {form.name}" for count, form in zip(stated["sizes"], forms, strict=True)
        ),
        "log-likelihood": f"{stated['log_likelihood']:.2f}",
    }
    code = "print(eq.compare_groups(forms))"
    parts = [Part("Groups", groups, code, facts=facts, notes=stated["notes"])]
    for place, form in enumerate(forms):
        if place != base:
            with blaming(form.name):
                link = link_of(form, to=forms[base], constants=(1, 0))
                conversions.append(_conversion(link, options))
            code = f"eq.link(forms[{place}], to=forms[{base}], constants=(1, 0))"
            parts += _tables(conversions[-1], code, options, (place, form.name))
    settings = recipe["keywords"] | {"grid": stated["grid"]} | _table_settings(conversions)
    title = f"Calibration of {listing((form.name for form in forms), 4)}"
    return Account(title, "", methods.of_groups(recipe, groups, conversions), parts, settings)


def _table_settings(conversions: Sequence[Conversion]) -> dict[str, Any]:
    if not conversions:
        return {}
    table = conversions[0].table
    used = {k: table.settings[k] for k in ("weight", "population") if table and k in table.settings}
    return conversions[0].settings | used


def _tables(
    conversion: Conversion, link: str, options: dict[str, Any], form: tuple[int, str] | None = None
) -> list[Part]:
    """The conversion table and any cut scores. ``link`` is the code for the link."""
    if conversion.table is None:
        return [Part("Conversion table", notes=conversion.notes, form=form)]
    keywords = {
        "grid" if name == "population" else name: value
        for name, value in options.items()
        if name not in ("cut", "cut_on", "equating")
    }
    code = call(f"{link}.{conversion.options['equating'].replace('-', '_')}", keywords=keywords)
    parts = [Part("Conversion table", conversion.table, f"print({code})", form=form)]
    if conversion.cuts:
        code = call("eq.cut_scores", link, keywords=options)
        parts.insert(0, Part("Cut scores", CutScores.of(conversion), f"print({code})", form=form))
    return parts


def _drift(result: Any, variable: str, alpha: float) -> Part:
    code = call("eq.drift", variable, keywords={"alpha": alpha})
    part = _attempt("Drift", code, lambda: drift(result, alpha=alpha))
    if not isinstance(found := part.result, Drift) or not found.flagged:
        return part
    stepwise, facts = after_removal(found), {}
    if stepwise.removed:
        facts["stepwise removal would drop"] = listing(stepwise.removed, 50)
        facts["and give"] = stepwise.link.constants_in_words()["equation"]
    code = call("eq.drift", variable, keywords={"alpha": alpha, "stepwise": True})
    code = f"{part.code}\nprint({code})"
    return replace(part, code=code, others=[stepwise], facts=facts, notes=stepwise.notes)


def _dropping(
    build: Callable[[], Any],
    code_of: Callable[[Any], str],
    conversions: list[Conversion],
    options: dict[str, Any],
) -> Part:
    """The effect of dropping all the flagged anchors. ``build`` gives the link without them."""
    heading = "Without the flagged anchors"
    try:
        without = build()
        changes = Changes.of(conversions, placements(without))
    except EquateError as error:
        return Part(heading, notes=[f"There is no link without them. {error}"])
    compare = call("eq.compare_links", "link", "without", keywords=options)
    return Part(heading, changes, f"without = {code_of(without)}\nprint({compare})")


def _lead(found: Drift | Drifts | None, changes: Part | None) -> str:
    sentences = []
    if found and found.flagged:
        count = len(found.flagged)
        them = "it" if count == 1 else "both" if count == 2 else "them all"
        were = "anchor was" if count == 1 else "anchors were"
        sentences.append(f"{count} {were} flagged for drift: {methods.items(found.flagged, 8)}.")
        if changes and isinstance(changes.result, Changes):
            sentences.append(f"Dropping {them} {methods.joined(changes.result.effects())}.")
            sentences.append(f"The results below still include {'it' if count == 1 else 'them'}.")
        else:
            sentences += changes.notes if changes else [_GIVEN]
    if found and found.undecided:
        sentences.append(
            f"Some anchors disagree, and they are too few to tell which of "
            f"{methods.items(found.undecided)} has drifted."
        )
    return " ".join(sentences)
