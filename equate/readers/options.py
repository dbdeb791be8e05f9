"""Refusals that an option can settle, in a form that a page can turn into a question."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ..core.errors import EquateError


class OptionError(EquateError):
    """A refusal that names the options which bear on it.

    Attributes
    ----------
    advice
        The end of the message, which says how a program gives these options.
    options
        Each one's name, with its choices where the input itself lists them, as it does sheets.
    """

    def __init__(self, finding: str, advice: str = "", **options: Sequence[str]) -> None:
        super().__init__(f"{finding} {advice}".rstrip())
        self.advice, self.options = advice, options

    @property
    def finding(self) -> str:
        """The message without its advice."""
        return str(self).removesuffix(self.advice).rstrip()


@contextmanager
def about(option: str) -> Iterator[None]:
    """Any refusal here is about the value of this option."""
    try:
        yield
    except EquateError as error:
        raise OptionError(str(error), "", **{option: ()}) from None
