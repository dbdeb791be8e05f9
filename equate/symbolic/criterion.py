"""One term of the linking criterion, and its derivatives.

The criterion is a weighted sum over the anchors of a loss rho(u). An anchor's squared misfit u is
the mean of r² over its curves and over the grid. A residual r is one form's curve at the linked
ability x, less the other form's at theta. With rho(u) = u this is Kim and Hanson's Equation 11.

t stands for any one item parameter, and a subscript marks a derivative: r_xt is d²r / dx dt.
"""

import sympy as sp

from .calculus import as_symbols, derivatives, unknown
from .definitions import NEW_ABILITY, OLD_ABILITY
from .operators import I, S, theta
from .printing import Kernel, KernelClass

t, u = sp.symbols("t u")
r, r_x, r_xx, r_t, r_xt = sp.symbols("r r_x r_xx r_t r_xt")
# The misfit at which the robust loss halves an anchor's weight. Sampling gives about 0.015 with
# 2,000 examinees a group, and a drift of 0.5 in b about 0.1.
HALF_WEIGHT = sp.Rational(4, 100)

# Every derivative of r² is linear in these products, so numpy can sum them over the curves first.
PRODUCTS = {r * r: "r_r", r * r_x: "r_rx", r_x * r_x: "rx_rx", r * r_xx: "r_rxx"}
CROSS_PRODUCTS = {r * r_t: "r_rt", r_x * r_t: "rx_rt", r * r_xt: "r_rxt"}


def squared_residual(ability: sp.Expr) -> dict[str, sp.Expr]:
    """r² at the linked ``ability``, and its derivatives in the constants."""
    square = unknown("r", "xt")(ability, t) ** 2
    terms = {"u": square, "u_S": square.diff(S), "u_I": square.diff(I)}
    pairs = {"SS": (S, S), "SI": (S, I), "II": (I, I)}
    terms |= {f"u_{name}": square.diff(*pair) for name, pair in pairs.items()}
    terms = {name: as_symbols(term) for name, term in terms.items()}
    # Gauss-Newton's matrix g is what the Hessian would be if the residual were zero.
    return terms | {f"g_{name}": terms[f"u_{name}"].subs(r, 0) for name in pairs}


def squared_residual_change(ability: sp.Expr) -> list[sp.Expr]:
    """How r² and its gradient change with an item parameter."""
    change = (unknown("r", "xt")(ability, t) ** 2).diff(t)
    return [as_symbols(term) for term in (change, change.diff(S), change.diff(I))]


def _in_products(term: sp.Expr, products: dict[sp.Expr, str]) -> sp.Expr:
    """Name the products of residuals. A term with any other product raises a KeyError."""
    factors = (r, r_x, r_xx, r_t, r_xt)
    named = sum(
        sp.factor(coefficient) * sp.Symbol(products[sp.Monomial(powers, factors).as_expr()])
        for powers, coefficient in sp.Poly(term, *factors).terms()
    )
    return sp.factor_terms(named)  # fewer array operations


def _over_the_grid(term: sp.Expr) -> sp.Expr:
    """A term's weighted sum over the grid, where ``r_rx[k]`` is that of r_rx times theta^k."""
    products = sp.symbols(list(PRODUCTS.values()))
    summed = sum(
        sp.factor(coefficient) * sp.Symbol(f"{products[powers.index(1)]}[{power}]")
        for (power, *powers), coefficient in sp.Poly(term, theta, *products).terms()
    )
    return sp.factor_terms(summed)


def direction(name: str, summary: str, ability: sp.Expr) -> KernelClass:
    """The kernels of one direction, in which one form is evaluated at ``ability``."""
    point = [theta, S, I]
    misfit = {key: _in_products(term, PRODUCTS) for key, term in squared_residual(ability).items()}
    change = [_in_products(term, CROSS_PRODUCTS) for term in squared_residual_change(ability)]
    kernels = [
        Kernel("ability", "The linked ability x.", point, ability),
        Kernel("ability_gradient", "dx/dS and dx/dI.", point, derivatives(ability, (S, I))),
        Kernel(
            "misfit",
            "r², its gradient, its Hessian and Gauss-Newton's matrix. r_rx[k] sums r r_x theta^k.",
            [S, I, *PRODUCTS.values()],
            {key: _over_the_grid(term) for key, term in misfit.items()},
            "Misfit",
        ),
        Kernel(
            "misfit_change",
            "The changes of r², dr²/dS and dr²/dI with an item parameter t.",
            [*point, *CROSS_PRODUCTS.values()],
            change,
        ),
    ]
    return KernelClass(name, summary, {}, kernels)


def anchor_term(rho: sp.Expr) -> dict[str, sp.Basic]:
    """rho(u) with its gradient and its Hessian, where u is an unknown function of the constants."""
    term = rho.subs(u, unknown("u", "SIt")(S, I, t))
    gradient = derivatives(term, (S, I))
    hessian = as_symbols(derivatives(gradient, (S, I)))
    # Gauss-Newton's matrix also leaves out the curvature of rho, which u_S and u_I multiply.
    approximate = {sp.Symbol(f"u_{pair}"): sp.Symbol(f"g_{pair}") for pair in ("SS", "SI", "II")}
    approximate |= dict.fromkeys(sp.symbols("u_S u_I"), sp.S.Zero)
    return {
        "loss": as_symbols(term),
        "gradient": as_symbols(gradient),
        "hessian": hessian,
        "gauss_newton": hessian.xreplace(approximate),
    }


def loss(name: str, rho: sp.Expr, setting: str | None = None) -> KernelClass:
    """The kernels of a loss ``rho``, which is an expression in an anchor's squared misfit ``u``.

    ``setting`` is what ``link`` takes as ``loss=`` to choose it.
    """
    misfit = list(squared_residual(NEW_ABILITY))
    term = rho.subs(u, unknown("u", "SIt")(S, I, t))
    kernels = [
        Kernel("value", "rho(u).", [u], rho),
        Kernel("weight", "The anchor's weight, d rho / du.", [u], rho.diff(u)),
        Kernel("terms", "rho(u) and its derivatives.", misfit, anchor_term(rho), "Terms"),
        Kernel(
            "cross_derivatives",
            "The change of the gradient of rho(u) with an item parameter t.",
            ["u", "u_S", "u_I", "u_t", "u_St", "u_It"],
            as_symbols(derivatives(term.diff(t), (S, I))),
        ),
    ]
    constants = {"is_linear": not rho.diff(u).has(u), "setting": setting}
    return KernelClass(name, f"rho(u) = {rho}.", constants, kernels)


def kernels() -> list[KernelClass]:
    return [
        direction("Forward", "The new form's curves, at old-scale abilities theta.", NEW_ABILITY),
        direction("Backward", "The old form's curves, at new-scale abilities theta.", OLD_ABILITY),
        loss("LeastSquares", u),
        loss("Robust", HALF_WEIGHT**2 * sp.atan(u / HALF_WEIGHT**2), "robust"),
    ]
