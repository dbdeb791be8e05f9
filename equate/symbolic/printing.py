"""Print sympy expressions as the source of numpy functions."""

from collections.abc import Iterator, Mapping, Sequence
from textwrap import indent
from typing import Any, NamedTuple

import sympy as sp
from sympy.printing.codeprinter import PrintMethodNotImplementedError
from sympy.printing.numpy import SciPyPrinter
from sympy.printing.precedence import precedence

from ..core.errors import EquateError
from .operators import LinearOperator, Logistic, RunningTotal, Softmax

_OPERATORS = "first, join, logistics, rest, running_total, softmax, total"


class Kernel(NamedTuple):
    """A function to generate. ``results`` is an expression, a sequence, or a mapping by name."""

    name: str
    summary: str
    arguments: Sequence[sp.Symbol | str]
    results: Any
    returns: str = ""
    """For a mapping, the name of the named tuple that holds it."""


class KernelClass(NamedTuple):
    """Kernels that belong together, with any constants that describe them."""

    name: str
    summary: str
    constants: Mapping[str, Any]
    members: Sequence[Any]


class Logistics(sp.Function):
    """The pair ``Logistic(z), Logistic(-z)``, which one exponential gives."""


class _Entry(sp.Function):
    """One of a pair."""


def _with_paired_logistics(results: sp.Basic) -> sp.Basic:
    def entry(z: sp.Expr) -> sp.Expr:
        is_second = z.could_extract_minus_sign()
        return _Entry(Logistics(-z if is_second else z), int(is_second))

    return results.replace(Logistic, entry)


class _Printer(SciPyPrinter):
    """Prints the operators as the functions of ``equate.core.arrays``."""

    def _print(self, expr: Any, **settings: Any) -> str:
        if isinstance(expr, _Entry):
            return "{}[{}]".format(*map(self._print, expr.args))
        if not isinstance(expr, Logistics | Softmax | LinearOperator):
            return str(super()._print(expr, **settings))
        arguments = ", ".join(map(self._print, expr.args))
        if isinstance(expr, RunningTotal):
            return f"running_total({arguments}, m)"
        return f"{type(expr).__name__.lower()}({arguments})"

    def _as_ordered_terms(self, expr: sp.Expr, order: Any = None) -> list[sp.Expr]:
        """theta - b takes one array operation, and -b + theta two."""
        terms = super()._as_ordered_terms(expr, order)
        return sorted(terms, key=lambda term: term.could_extract_minus_sign())

    def _print_Pow(self, power: sp.Pow, rational: bool = False) -> str:
        if power.exp == -1:
            return f"1/{self.parenthesize(power.base, precedence(power))}"
        return str(super()._print_Pow(power, rational))

    def _print_Tuple(self, entries: sp.Tuple) -> str:
        return f"({', '.join(map(self._print, entries))}{',' if len(entries) == 1 else ''})"


def _function(kernel: Kernel, printer: _Printer) -> str:
    results = kernel.results.values() if kernel.returns else kernel.results
    if not isinstance(results, sp.Expr):
        results = sp.Tuple(*results)
    steps, (result,) = sp.cse([_with_paired_logistics(results)], symbols=sp.numbered_symbols("x"))
    arguments = ", ".join(f"{symbol}: Any" for symbol in kernel.arguments)
    lines = [
        f'"""{kernel.summary}"""',
        *(f"{name} = {printer.doprint(value)}" for name, value in steps),
        f"return {kernel.returns}{printer.doprint(result)}",
    ]
    returns = kernel.returns or ("tuple[Any, ...]" if isinstance(result, sp.Tuple) else "Any")
    body = indent("\n".join(lines), "    ")
    return f"def {kernel.name}({arguments}) -> {returns}:\n{body}\n"


def _source(member: Kernel | KernelClass, printer: _Printer) -> str:
    if isinstance(member, Kernel):
        return _function(member, printer)
    parts = [f'"""{member.summary}"""\n']
    if member.constants:
        parts.append("".join(f"{name} = {value!r}\n" for name, value in member.constants.items()))
    for inner in member.members:
        decorator = "@staticmethod\n" if isinstance(inner, Kernel) else ""
        parts.append(decorator + _source(inner, printer))
    return f"class {member.name}:\n" + indent("\n".join(parts), "    ")


def _named_tuples(members: Sequence[Kernel | KernelClass]) -> Iterator[str]:
    for member in members:
        if isinstance(member, KernelClass):
            yield from _named_tuples(member.members)
        elif member.returns:
            fields = "".join(f"    {name}: Any\n" for name in member.results)
            yield f"class {member.returns}(NamedTuple):\n{fields}"


def source(*members: Kernel | KernelClass) -> str:
    """A module that defines the members, with the imports and the named tuples that they need."""
    printer = _Printer({"strict": True})
    try:
        definitions = [_source(member, printer) for member in members]
    except PrintMethodNotImplementedError as error:
        cause = str(error).splitlines()[0].rpartition(": ")[2]
        raise EquateError(f"numpy and scipy have no function for {cause}.") from None
    if "math" in printer.module_imports:
        names = ", ".join(sorted(printer.module_imports["math"]))
        raise EquateError(f"numpy and scipy have no function for {names}.")
    libraries = "".join(f"import {module}\n" for module in sorted(printer.module_imports))
    imports = ["from typing import Any, NamedTuple\n", libraries]
    imports.append(f"from equate.core.arrays import {_OPERATORS}\n")
    header = "\n".join(filter(None, imports))
    return "\n\n".join([header, *dict.fromkeys(_named_tuples(members)), *definitions])


def compiled(member: Kernel | KernelClass) -> Any:
    """The function or the class itself, compiled in memory."""
    namespace: dict[str, Any] = {"__name__": __name__}
    exec(source(member), namespace)
    return namespace[member.name]
