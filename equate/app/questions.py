"""A group of fields, which puts each refusal beside the field that it is about."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from ..core.errors import EquateError
from ..readers.options import OptionError
from .fields import Field
from .wording import for_the_page


class Refused(Exception):
    """The work cannot go on, and a field already says why."""


class Questions(dict[str, Field]):
    """Fields by the name of their option."""

    def answers(self) -> dict[str, Any]:
        return {name: field.answer for name, field in self.items() if field.answer is not None}

    def fill(self, answers: Mapping[str, Any]) -> None:
        for name, answer in answers.items():
            self[name].fill(answer)
            self[name].offer()

    def clear_refusals(self) -> None:
        for field in self.values():
            field.refuse("")

    @contextmanager
    def about(self, name: str) -> Iterator[None]:
        """A refusal here stands beside this field, unless it names options of its own.

        Those are then asked for, in place of the library's advice on how a program gives them.
        """
        try:
            yield
        except EquateError as error:
            sentence = str(error)
            if isinstance(error, OptionError):
                sentence, asked = error.finding, [one for one in error.options if one in self]
                for option in asked:
                    self[option].offer(error.options[option])
                name = asked[0] if asked else name
            self[name].offer()
            self[name].refuse(for_the_page(sentence))
            raise Refused from None
