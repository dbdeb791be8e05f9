"""One form's file, and the questions about what that file does not state."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import ipywidgets as w

from ..core.errors import EquateError, number
from ..core.models import MODELS
from ..readers.banks import SIGNS
from ..readers.companions import companion_file
from ..readers.form import Form
from ..readers.parameters import read_form
from ..readers.tables import numeral
from ..readers.uploads import Upload
from .fields import Choice, Columns, File, Text, Tick, paragraph
from .questions import Questions, Refused

_MODELS = {
    "rasch": "Rasch: right or wrong",
    "grm": "Graded response",
    "pcm": "Partial credit",
    "gpcm": "Generalised partial credit",
    "nrm": "Nominal response",
    "mcm": "Multiple-choice",
}
_MEANINGS = {
    "ignore": "nothing that is needed: leave it out",
    "item": "the item's id",
    "model": "the item's model",
    "a": "a, the slope",
    "b": "b, the difficulty or location",
    "c": "c, the guessing value",
    "scaling": "D, the scaling constant",
    "key": "the right option",
    "weight": "the item's weight in the score",
    "categories": "the number of categories",
    **{f"b{k}": f"b{k}, a step or an option's intercept" for k in range(1, 10)},
    **{f"tau{k}": f"tau{k}, a step's distance from b" for k in range(1, 10)},
    **{f"a{k}": f"a{k}, an option's slope" for k in range(1, 10)},
}
_FILES = ("file", "sfile", "covariance")


def _questions(side: str) -> Questions:
    signs = {
        "plus": "the location plus its value, as in PISA",
        "minus": "the location minus its value, as in PARSCALE",
    }
    return Questions(
        file=File(f"Choose the {side} form's file", is_optional=False),
        sheet=Choice("Sheet", {}),
        group=Choice("Group or subtest", {}),
        columns=Columns(_MEANINGS, "Say what a column holds, or leave it out."),
        model=Choice(
            "Model",
            {name: _MODELS.get(name, name.upper()) for name in MODELS},
            "For items of several models, add a column 'model' to the file.",
        ),
        sfile=File("Choose the SFILE", "Winsteps's file of steps, from the same run."),
        steps=Choice("A step is", signs),
        D=Text(
            "Scaling constant D",
            "Take it from the calibration. mirt uses 1, and BILOG-MG 1.7 unless told otherwise.",
        ),
        key=Text(
            "Key",
            "The right option of each nominal or multiple-choice item, in order, such as "
            " BDAC or 2 4 1 3.",
        ),
        mean=Text("Mean ability of the group (optional)"),
        sd=Text("SD of its abilities", "Without these two, the group is placed among the items."),
        n=Text(
            "Sample size (optional)",
            "How many examinees it was calibrated on. Standard errors and the tests of the "
            "anchors need this or a covariance, for both forms.",
        ),
        known_abilities=Tick("Treat abilities as known, as Lord does"),
        covariance=File(
            "Or choose a covariance file",
            "mirt's vcov, flexMIRT's -cov.txt, a matrix labelled item:parameter, or the "
            ".equate.json file that was saved with the table.",
        ),
    )


def sample_size(text: str) -> float:
    """A sample size as people type it.

    >>> sample_size("2,000"), sample_size("12 500"), sample_size("850")
    (2000.0, 12500.0, 850.0)
    """
    if re.fullmatch(r"\d{1,3}\.\d{3}", text):
        raise EquateError(f"Write the sample size without a point: {text} can be read in two ways.")
    if re.fullmatch(r"\d{1,3}([,\s]\d{3})+", text):
        text = re.sub(r"\D", "", text)
    return number("The sample size", text, positive=True)


class FormInput(w.VBox):
    """``form`` is what ``read`` last gave, or None after a refusal or a change."""

    def __init__(self, side: str) -> None:
        self.questions = _questions(side)
        self.form: Form | None = None
        self.options: dict[str, Any] = {}
        """The answers that gave ``form``, under the names and in the types of the options."""
        self._summary = w.HTML()
        file, *others = self.questions.values()
        file.offer()
        file.on_change(self._start_again)
        for field in self.questions.values():
            field.on_change(self._forget)
        heading = w.HTML(f"<h2>The {side} form</h2>")
        super().__init__([heading, file, self._summary, *others])
        self.add_class(f"equate-{side}")

    def start_from(self, options: Mapping[str, Any]) -> None:
        """Start from the command's options, in which files are paths."""
        answers = dict(options)
        if answers.get("steps") not in (None, *SIGNS):
            answers["sfile"] = answers.pop("steps")
        # The file comes first, as a new one takes back every other answer.
        for name in sorted(answers, key=lambda name: name != "file"):
            answer = answers[name]
            with self.questions.about(name):
                self.questions.fill({name: _opened(answer) if name in _FILES else _typed(answer)})

    def _start_again(self) -> None:
        """What was said of one file, such as its D, is never assumed of the next."""
        self._summary.value = ""
        for field in list(self.questions.values())[1:]:
            field.withdraw()

    def _forget(self) -> None:
        self.form = None
        self.questions.clear_refusals()

    def read(self) -> Form | None:
        if self.form is None and self.questions["file"].answer:
            with suppress(Refused):
                self.form = self._read()
        return self.form

    def _read(self) -> Form:
        asked = self.questions
        self.options = options = asked.answers()
        if "D" in options:
            with asked.about("D"):
                options["D"] = number("D", numeral(options["D"]) or options["D"], positive=True)
        if "sfile" in options:
            options["steps"] = options.pop("sfile")
        beside = options.get("covariance")
        if beside and beside.name.endswith(companion_file("").name):
            options["file"] = replace(options["file"], companion=options.pop("covariance"))
        keywords = ("D", "model", "key", "group", "covariance", "sheet", "columns", "steps")
        self._summary.value = ""
        with asked.about("file"):
            form = read_form(options["file"], **{name: options.get(name) for name in keywords})
        self._summary.value = paragraph(_in_words(form))

        # Without a key there is still a link, though no table.
        try:
            form.require_keys(form.blocks)
        except EquateError:
            asked["key"].offer()
            asked["key"].refuse(f"{form.name} lacks the key of its items, which the table needs.")
        if form.assumed_population().source or "mean" in options or "sd" in options:
            asked["mean"].offer()
            asked["sd"].offer()
        if not form.samples:
            asked["n"].offer()
            asked["covariance"].offer()
        return self._with_sample(self._with_population(form))

    def _with_population(self, form: Form) -> Form:
        if not {"mean", "sd"} & self.options.keys():
            return form
        for name, words in (("mean", "The mean"), ("sd", "The SD")):
            with self.questions.about(name):
                if name not in self.options:
                    raise EquateError("Give both the mean and the SD, or neither.")
                self.options[name] = number(words, self.options[name], positive=name == "sd")
        return form.with_population(self.options["mean"], self.options["sd"])

    def _with_sample(self, form: Form) -> Form:
        if "n" not in self.options:
            return form
        with self.questions.about("n"):
            if form.samples:
                raise EquateError(f"{form.name} has a covariance, so leave its sample size empty.")
            self.options["n"] = n = sample_size(self.options["n"])
            return form.with_sample(n=n, known_abilities="known_abilities" in self.options)


def _opened(path: str) -> Upload:
    try:
        return Upload.of_path(path)
    except OSError as error:
        raise EquateError(f"Cannot read {path}: {error.strerror}.") from None


def _typed(value: Any) -> Any:
    return repr(value).removesuffix(".0") if isinstance(value, float) else value


def _in_words(form: Form) -> str:
    facts = form.summary().facts.items()
    return "Read. " + " ".join(f"{name.capitalize()}: {x}." for name, x in facts if x != "unknown")
