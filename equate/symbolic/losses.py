"""A user's own loss: read it, check it, and compile its derivatives."""

import ast
import operator
from functools import lru_cache
from typing import Any

import numpy as np
import sympy as sp

from ..core.errors import EquateError
from .criterion import loss, u
from .printing import compiled

_NAMES = {name: getattr(sp.functions, name) for name in sp.functions.__all__}
_NAMES |= {"u": u, "pi": sp.pi, "E": sp.E}
_OPERATORS: dict[type, Any] = {
    **{ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Pow: operator.pow},
    **{ast.Div: operator.truediv, ast.USub: operator.neg, ast.UAdd: operator.pos},
    **{ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge},
    **{ast.BitAnd: operator.and_, ast.BitOr: operator.or_, ast.Invert: operator.invert},
}
_EXAMPLE = "an expression in u, an anchor's squared misfit, such as log(1 + u / 0.03**2)"
# A misfit is a difference in probability, so its square lies between 0 and 1.
_SQUARED_MISFITS = np.r_[0, np.geomspace(1e-10, 1, 201)]


class OwnLoss:
    """The kernels of an expression. It pickles as its text, which is also its setting."""

    def __init__(self, setting: str) -> None:
        self.setting, self.kernels = setting, _kernels(setting)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.kernels, name)

    def __reduce__(self) -> tuple[Any, ...]:
        return OwnLoss, (self.setting,)


def own_loss(expression: Any) -> OwnLoss:
    """From a sympy expression, or from its text."""
    if not isinstance(expression, str | sp.Expr):
        raise EquateError(f"loss must be 'robust' or {_EXAMPLE}, not {expression!r}.")
    return OwnLoss(str(expression).strip())


def _built(node: ast.expr) -> Any:
    """Numbers, u, arithmetic and sympy's functions. Anything else is an error."""
    match node:
        case ast.Constant(bool(truth)):
            return truth
        case ast.Constant(int(whole)):
            return sp.Integer(whole)
        case ast.Constant(float(decimal)):
            return sp.Float(repr(decimal))
        case ast.Name(name):
            return _NAMES[name]
        case ast.Tuple(parts):
            return tuple(map(_built, parts))
        case ast.UnaryOp(sign, operand):
            return _OPERATORS[type(sign)](_built(operand))
        case ast.BinOp(left, sign, right) | ast.Compare(left, [sign], [right]):
            return _OPERATORS[type(sign)](_built(left), _built(right))
        case ast.Call(ast.Name(name), arguments, []):
            return _NAMES[name](*map(_built, arguments))
    raise ValueError


def _parsed(text: str) -> sp.Expr:
    """The text may come from somebody's supplement, and sympy's parsers would run it as Python."""
    try:
        rho = _built(ast.parse(text.replace("^", "**"), mode="eval").body)
        if isinstance(rho, sp.Expr) and rho.free_symbols == {u}:
            return rho
    except (SyntaxError, TypeError, ValueError, AttributeError, KeyError, RecursionError):
        pass
    raise EquateError(f"loss must be 'robust' or {_EXAMPLE}, not {text!r}.")


@lru_cache(maxsize=32)
def _kernels(text: str) -> Any:
    rho = _parsed(text)
    at_zero = rho.subs(u, 0)
    if at_zero.is_real:
        kernels = compiled(loss("Own", rho - at_zero))  # the solver needs a loss of 0 or more
        with np.errstate(all="ignore"):
            values, weights = kernels.value(_SQUARED_MISFITS), kernels.weight(_SQUARED_MISFITS)
        if np.isrealobj(values) and np.isfinite(values + weights).all():
            falls = np.min(weights) < 0 or np.diff(values).min() < -1e-12 * abs(values).max()
            if falls or not np.any(weights):
                raise EquateError(f"The loss {text} must rise with u from 0 to 1, and never fall.")
            return kernels
    raise EquateError(
        f"The loss {text} and its derivative must be finite for u from 0 to 1. "
        "Round off a corner at 0, as sqrt(u + 1e-4) does for sqrt(u)."
    )
