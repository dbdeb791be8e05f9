"""What identifies the code of a study, in any process and under any line numbers."""

from __future__ import annotations

import copyreg
import dataclasses
import dis
import hashlib
import platform
import sys
import sysconfig
import uuid
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from importlib import import_module, metadata
from operator import methodcaller
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from ...core.models import MODELS

_SCALARS = (type(None), bool, int, float, complex, str, bytes)
# What Python keeps in a class or a module, and that changes with its place or its use.
_BOOKKEEPING = {
    *("__builtins__", "__cached__", "__file__", "__loader__", "__path__", "__spec__"),
    *("__warningregistry__", "__firstlineno__", "__slotnames__", "__dataclass_fields__"),
}


def identity(function: Any) -> dict[str, str]:
    """A digest of the function and of all that it refers to, and the versions of its libraries."""
    reader = _Reader()
    try:
        # A function can use a model of the user's own by its name alone.
        digest = reader.digest([function, {name: type(model) for name, model in MODELS.items()}])
    except RecursionError:  # too deep to read, so it equals no other
        digest = uuid.uuid4().bytes
    libraries = {
        name: version
        for name in sorted(reader.libraries)
        if isinstance(version := getattr(sys.modules.get(name), "__version__", None), str)
    }
    libraries |= {name: metadata.version(name) for name in ("numpy", "scipy", "pandas")}
    ours = {"equate source": _source_digest(), "python": platform.python_version()}
    return {"function": digest.hex(), **ours, **libraries}


class _Reader:
    """Reads the user's code as it is loaded. A library's code is known by its name and version."""

    def __init__(self) -> None:
        self.libraries: set[str] = set()
        # Each value is kept, so that no other takes its id.
        self.seen: dict[int, tuple[Any, bytes]] = {}

    def digest(self, value: Any) -> bytes:
        if type(value) in _SCALARS:
            return _hashed(value if isinstance(value, bytes) else ascii(value).encode())
        if id(value) not in self.seen:
            self.seen[id(value)] = value, b"itself"
            if isinstance(value, set | frozenset):  # their order differs between processes
                digests = sorted(map(self.digest, value))
            else:
                digests = list(map(self.digest, self.parts(value)))
            self.seen[id(value)] = value, _hashed(b"".join(digests))
        return self.seen[id(value)][1]

    def parts(self, value: Any) -> list[Any]:
        if type(value) in (list, tuple):
            return [type(value).__name__, *value]
        if type(value) is dict:
            return ["dict", *value.items()]
        if isinstance(value, ModuleType):
            return [value.__name__] if self.is_library(value.__name__) else _members(value)
        if isinstance(value, type):
            # A class from exec, such as a model's kernels, claims to be one of the builtins.
            is_from_exec = value.__module__ == "builtins" and "__module__" in vars(value)
            if self.is_library(value.__module__) and not is_from_exec:
                return [value.__module__, value.__qualname__]
            return [value.__bases__, *_members(value)]
        if isinstance(value, FunctionType):
            return self.function_parts(value)
        if isinstance(value, CodeType):
            names = value.co_names, value.co_varnames, value.co_freevars
            return [value.co_code, value.co_consts, value.co_exceptiontable, *names]
        return _contents(value)

    def function_parts(self, function: FunctionType) -> list[Any]:
        enclosed = []
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # a variable that has no value yet
                enclosed.append(cell.cell_contents)
        if self.is_library(module := function.__globals__.get("__name__")):
            return [module, function.__qualname__, enclosed]  # it may wrap the user's function
        defaults = function.__defaults__, function.__kwdefaults__
        used = list(_used(function.__code__, function.__globals__))
        return [function.__code__, *defaults, vars(function), enclosed, used]

    def is_library(self, module: str | None) -> bool:
        package = str(module).partition(".")[0]
        file = Path(getattr(sys.modules.get(package), "__file__", None) or "")
        found = package != "__main__" and (
            package in ("equate", *sys.builtin_module_names)
            or file.is_relative_to(sysconfig.get_path("stdlib"))
            or not {"site-packages", "dist-packages"}.isdisjoint(file.parts)
        )
        if found:
            self.libraries.add(package)
        return found


def _used(code: CodeType, names: Mapping[str, Any]) -> Iterator[Any]:
    """The global values that the code reads, and the modules that it imports."""
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for at, step in enumerate(steps):
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield names.get(step.argval)
        elif step.opname == "IMPORT_NAME":
            dots = "." * steps[at - 2].argval
            with suppress(ImportError):
                yield import_module(dots + step.argval, names.get("__package__"))
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _used(inner, names)


def _members(owner: type | ModuleType) -> list[Any]:
    return [member for member in vars(owner).items() if member[0] not in _BOOKKEEPING]


def _contents(value: Any) -> list[Any]:
    """The data in an object, without what it has cached."""
    if type(value) is np.ndarray and not value.dtype.hasobject:
        return [str(value.dtype), value.shape, _hashed(value.tobytes())]
    if dataclasses.is_dataclass(value):
        # Where a form's file lay changes no result.
        fields = [x.name for x in dataclasses.fields(value) if "is_provenance" not in x.metadata]
        others = [name for name in getattr(value, "__dict__", ()) if not hasattr(type(value), name)]
        return [type(value), *(getattr(value, name, None) for name in sorted({*fields, *others}))]
    if isinstance(value, property):
        return [value.fget]
    if isinstance(value, classmethod):
        return [value.__func__]
    for name in ("__wrapped__", "__func__"):  # a cached function, or a method
        if callable(value) and hasattr(value, name):
            return [getattr(value, name), getattr(value, "__self__", None)]
    try:
        recipe = copyreg.dispatch_table.get(type(value), methodcaller("__reduce_ex__", 4))(value)
    except Exception:  # what cannot be pickled, such as a lock or an open file
        return [type(value), getattr(value, "__dict__", None)]
    if isinstance(recipe, str):
        return [recipe]
    return [list(part) if isinstance(part, Iterator) else part for part in recipe]


def _hashed(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()[:16]


@cache
def _source_digest() -> str:
    """A checkout of equate changes while its version does not."""
    files = sorted(Path(__file__).parents[2].rglob("*.py"))
    return _hashed(b"".join(file.read_bytes() for file in files)).hex()
