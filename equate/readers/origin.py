"""The calls that made a form from files, so that a report can give code that runs."""

from __future__ import annotations

import hashlib
import inspect
import os
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import wraps
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from ..core.errors import MAX_ITEMS, EquateError
from ..core.forms import Form

Function = TypeVar("Function", bound=Callable[..., Any])
# These have an entry for each examinee, which must never reach a page.
_OF_EXAMINEES = ("abilities", "groups", "weights")


@dataclass(frozen=True)
class File:
    path: str
    sha256: str

    @classmethod
    def at(cls, path: Any) -> File:
        try:
            whole = os.path.abspath(os.path.expanduser(path))
            with open(whole, "rb") as file:
                return cls(whole, hashlib.file_digest(file, "sha256").hexdigest())
        except (OSError, ValueError, TypeError) as error:
            cause = getattr(error, "strerror", "") or error
            raise EquateError(f"Cannot read {path} for its checksum: {cause}.") from None


@dataclass(frozen=True, eq=False)
class Call:
    """``owner.name(*arguments, **keywords)``. The values are literals, files and other calls."""

    name: str
    owner: Call | None = None
    arguments: list[Any] | None = None
    """None for an attribute, which is not called."""
    keywords: dict[str, Any] = field(default_factory=dict)
    companions: tuple[File, ...] = ()
    """Files that are read without being named."""


class Origin(NamedTuple):
    call: Call
    state: Hashable
    """Of the form that the call gave. A form that has changed since has no known origin."""


def _state(form: Form) -> Hashable:
    samples = tuple((x.sample.key, x.slope, x.intercept, len(x.links)) for x in form.samples)
    return form.digest, form.design, form.population, form.linked_to, samples


def call_of(form: Any) -> Call | None:
    """The call that gives this form, whatever its name is now."""
    origin = getattr(form, "origin", None)
    return origin.call if origin and origin.state == _state(form) else None


def with_origin(form: Any, call: Call) -> Any:
    return replace(form, origin=Origin(call, _state(form)))


class _NoLiteral(Exception):
    """A value that lives in memory alone, such as a DataFrame."""


def _literal(value: Any, may_be_file: bool) -> Any:
    if isinstance(value, np.ndarray | np.generic) and not may_be_file and value.size <= MAX_ITEMS:
        value = value.tolist()
    if may_be_file and isinstance(value, str | os.PathLike):
        return File.at(value) if os.path.isfile(os.path.expanduser(value)) else value
    if value is None or type(value) in (str, bool, int, float):
        return value
    if isinstance(value, Mapping):
        return {_literal(k, False): _literal(part, may_be_file) for k, part in value.items()}
    if isinstance(value, list | tuple) and not may_be_file:
        return [_literal(part, False) for part in value]
    if call := call_of(value):
        return call
    raise _NoLiteral


def recorded(
    *files: str,
    companion: Callable[[str], Any] | None = None,
    attach: Callable[[Any, Call], Any] = with_origin,
) -> Callable[[Function], Function]:
    """Give the form that a function returns its origin. ``files`` are the arguments with paths."""

    def decorate(function: Function) -> Function:
        names = list(inspect.signature(function).parameters)

        def call_with(given: dict[str, Any]) -> Call:
            if any(np.ndim(given.get(name, 0)) for name in _OF_EXAMINEES):
                raise _NoLiteral
            keywords = {name: _literal(value, name in files) for name, value in given.items()}
            first = keywords.pop(names[0])
            if names[0] == "self":
                return Call(function.__name__, first, [], keywords)
            beside = [companion(first.path)] if companion and isinstance(first, File) else []
            companions = tuple(File.at(path) for path in beside if os.path.isfile(path))
            return Call(f"eq.{function.__name__}", None, [first], keywords, companions)

        @wraps(function)
        def recording(*arguments: Any, **keywords: Any) -> Any:
            result = function(*arguments, **keywords)
            try:
                return attach(
                    result, call_with(dict(zip(names, arguments, strict=False)) | keywords)
                )
            except _NoLiteral:
                return result

        return cast(Function, recording)

    return decorate
