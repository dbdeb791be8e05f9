# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The audit
#
# Papers have slips, and a slip in a gradient can outlive its paper in other people's programs.
# This lesson has a machine check every formula of Kim and Hanson (2000) and of Lord (1982), shows
# that the check can fail, and puts a formula of your own through it.
#
# The formulas are typed in as printed and never derived. They are compared with expressions that
# sympy derives from the models. Our copies of both papers are converted text, and Kim and Hanson's
# is the manuscript of May 2000, so a slip found here may not be in the journals.

# %% alt="Verdicts by source: most claims of both papers hold, and both of Baker's fail."
import sympy as sp

import equate as eq
from equate.symbolic.checking import criterion_notation, notation
from equate.symbolic.kim_hanson import EQUATION_13
from equate.teaching import checked_answer

ledger = eq.audit()
ax = ledger.plot()

# %% [markdown]
# | Verdict | Meaning |
# | --- | --- |
# | holds | There is a symbolic proof, and the row says what it covers. |
# | fails | The row gives the difference, and exact values at which it is not zero. |
# | undefined | The formula divides by something that is always zero. |
# | definition | It introduces a symbol, so it can be neither true nor false. |
#
# ## How a proof covers any number of options
#
# A sum over $m$ options cannot be written out. But we can split it into sums of single products,
# and move every factor that does not depend on the index $h$ outside its sum:
#
# $$\sum_h e^{z_h}\,\frac{a_k - a_h}{S} = \frac{a_k}{S}\underbrace{\sum_h e^{z_h}}_{U}
#   - \frac{1}{S}\underbrace{\sum_h a_h e^{z_h}}_{V}. \tag{1}$$
#
# Treat $U$, $V$ and each exponential as unknowns. The difference between the two sides of a
# formula is then a ratio of polynomials. If its numerator is the zero polynomial, the formula
# holds whatever the unknowns are, and so whatever $m$ is. Failing that, the checker looks for a
# counterexample among items that obey the model's constraints.
#
# ## What does not hold

# %%
faults = ledger.select(verdicts=["fails", "undefined"])
assert len(faults.rows()) == 10
faults

# %% [markdown]
# They are of three kinds.
#
# - **Slips of the pen.** A subscript in one step of the derivative in $S$, a bracket in the
#   nominal section, the appendix's intercepts, and two of Lord's sentences. The final gradients
#   and Lord's Equation 25 are right.
# - **Claims that go too far.** Guessing need not fall with ability. And the mean/mean method does
#   not merely suffer from outliers, as the paper has it: the constraint $\sum_k a_k = 0$ makes
#   its slope $0/0$ for any data. [The ACT data, audited](08_act_audit.ipynb) returns to both.
# - **Baker's gradients**, which Kim and Hanson set out to correct. They are the next lesson.
#
# ## Can the checker fail?
#
# A checker that passes everything is worthless. Here is Equation 13 with one subscript changed.

# %%
*_, mutant = EQUATION_13.mutants()
mutant

# %%
mutant.check()

# %% [markdown]
# Now flip each sign and change each subscript of Equation 13 in turn. Every altered formula must
# fail. The test suite does the same to each formula that holds.

# %%
verdicts = [mutant.check().verdict for mutant in EQUATION_13.mutants()]
assert set(verdicts) == {"fails"}
len(verdicts)

# %% [markdown]
# ## Check your own
#
# `notation` gives a model's symbols. A star marks the item once it is on the scale $S\theta + I$.
# This is Baker's (1993) Equation 43 for $\partial P^*_k/\partial I$.

# %%
P, a, k, h, m, I = notation("nrm").symbols("P* a* k h m I")
baker = -a[k] * P[k] * (1 - P[k])
verdict = eq.check_derivative(baker, "nrm", wrt=I)
assert verdict.verdict == "fails"
verdict

# %% [markdown]
# It works for every model, and for the item parameters. Suppose that a manuscript gives the 3PL's
# derivative in the difficulty as $-Da\,P(1 - P)$.

# %%
right, D, slope, b, c = notation("3pl").symbols("P D a b c")
verdict = eq.check_derivative(-D * slope * right[1] * (1 - right[1]), "3pl", wrt=b)
assert verdict.verdict == "fails"
verdict

# %% [markdown]
# The difference has the factor $c$: that was the 2PL's formula. This one allows for guessing.

# %%
corrected = -D * slope * (right[1] - c) * (1 - right[1]) / (1 - c)
verdict = eq.check_derivative(corrected, "3pl", wrt=b)
assert verdict.verdict == "holds"
verdict

# %% [markdown]
# ## Whose derivative?
#
# Each verdict starts with the equation that it judged. Read it, because a formula is only true or
# false as the derivative of something. The checker takes that from the formula: a star, $S$ or $I$
# means the rescaled item $P^*$. You can also say it, with `of="P"` or `of="P*"`. Here is the
# rescaled 3PL curve, differentiated in its own slope $a^*$.

# %%
moved, a_star, b_star, theta = notation("3pl").symbols("P* a* b* theta")
rise = D * (moved[1] - c) * (1 - moved[1]) / (1 - c)
verdict = eq.check_derivative((theta - b_star) * rise, "3pl", wrt=a_star)
assert verdict.verdict == "holds"
verdict

# %% [markdown]
# Some authors move the old form instead, to $P(S\theta + I)$. Their formulas are false for our
# direction and true for theirs, so the checker asks which you mean.

# %%
try:
    eq.check_derivative(slope * rise, "3pl", wrt=I)
except eq.EquateError as refusal:
    print(refusal)
assert eq.check_derivative(slope * rise, "3pl", wrt=I, direction="backward").verdict == "holds"

# %% [markdown]
# ## A criterion's gradient
#
# A criterion sums over abilities $i$ and anchors $j$. As in Kim and Hanson, $P_{ij1}$ is the old
# form's curve for a right answer and $P^*_{ij1}$ the rescaled new one. This is the gradient of
# Stocking and Lord's criterion for the 2PL, with the intercept called $B$ as it often is.

# %%
symbols = criterion_notation("2pl")
old, new, slopes, w, i, j, n, N, B = symbols.symbols("P P* a* w i j n N B")
gap = old[i, j, 1] - new[i, j, 1]
change = -D * slopes[j] * new[i, j, 1] * (1 - new[i, j, 1])
anchors, abilities = (j, 1, n), (i, 1, N)

gradient = -2 * sp.Sum(w[i] * sp.Sum(gap, anchors) * sp.Sum(change, anchors), abilities)
verdict = eq.check_derivative(gradient, "2pl", wrt=B, of="stocking-lord")
assert verdict.verdict == "holds"
verdict

# %% [markdown]
# `of=` also takes a criterion of your own. This one takes the logarithm of each anchor's misfit,
# so that an anchor that fits badly counts for less.

# %%
misfit = sp.Sum(w[i] * gap**2, abilities)
own = sp.Sum(sp.log(1 + misfit), anchors)
own_gradient = -2 * sp.Sum(sp.Sum(w[i] * gap * change, abilities) / (1 + misfit), anchors)
verdict = eq.check_derivative(own_gradient, "2pl", wrt=B, of=own)
assert verdict.verdict == "holds"
verdict

# %% [markdown]
# ## Lord's derivatives
#
# Lord's equating is a chain of four equations, $\xi \to \theta_1 \to \omega \to \theta_2 \to \eta$.
# Each has the form $G(u, v, t) = 0$, and determines the next quantity $v$ from the previous one $u$
# and an item parameter $t$. With subscripts for partial derivatives, implicit differentiation gives
#
# $$dv = -\frac{G_u\,du + G_t\,dt}{G_v}. \tag{2}$$
#
# [Lesson 22](22_standard_errors.ipynb) derives this rule.
#
# The audit applies Equation 2 along the chain, for tests with any number of 3PL items, and compares
# the results with his Equations 11 to 21. Here $t_{rgp}$ is parameter $r$ of item $g$ in test $p$.

# %%
derivatives = ledger.select("Lord", *range(11, 22))
assert [row["verdict"] for row in derivatives.rows()] == ["holds"] * 11
derivatives

# %% [markdown]
# ## The whole ledger
#
# Hats are dropped from Kim and Hanson's estimates, and so are the subscripts $i$ and $j$ where a
# formula is about one item at one ability. Sympy chooses the order of the terms. In a terminal,
# `equate audit` prints the same verdicts.

# %%
ledger

# %% [markdown]
# ## Exercises
#
# **1.** Add one term to Baker's formula so that it holds.


# %% jupyter={"source_hidden": true} tags=["solution"]
# Solution
@checked_answer
def worked_solution_1():
    """Add P*_k times the other options' sum of a*_h P*_h. The derivatives then add up to 0."""
    other_options = sp.Sum(a[h] * P[h], (h, 1, m)) - a[k] * P[k]
    mended = baker + P[k] * other_options
    assert eq.check_derivative(mended, "nrm", wrt=I).verdict == "holds"
    total = sum(mended.subs({k: option, m: 3}).doit() for option in (1, 2, 3))
    return total.subs(P[3], 1 - P[1] - P[2]).expand()


# %% [markdown]
# **2.** Twice Baker's formula is right for two options. How many options does the checker's
# counterexample to it have?


# %% jupyter={"source_hidden": true} tags=["solution"]
# Solution
@checked_answer
def worked_solution_2():
    """It has 3 options, the fewest for which the formula fails."""
    verdict = eq.check_derivative(2 * baker, "nrm", wrt=I)
    assert verdict.verdict == "fails"
    return verdict.counterexample[m]


# %% [markdown]
# **3.** Under the generalized partial credit model the scores run from 0 to $m - 1$. Show that
# $\partial P_k/\partial\theta = Da\,P_k\,(k - E)$, where $E$ is the expected score.


# %% jupyter={"source_hidden": true} tags=["solution"]
# Solution
@checked_answer
def worked_solution_3():
    """It holds. Three equally likely scores have the slopes -0.33, 0.00 and 0.33 times D a."""
    curve, theta = notation("gpcm").symbols("P theta")
    expected = sp.Sum(h * curve[h], (h, 0, m - 1))
    claim = D * slope * curve[k] * (k - expected)
    assert eq.check_derivative(claim, "gpcm", wrt=theta).verdict == "holds"
    thirds = {curve[score]: sp.Rational(1, 3) for score in range(3)}
    return [claim.subs({k: score, m: 3}).doit().subs(thirds) / (D * slope) for score in range(3)]


# %% [markdown]
# **4.** Haebara's criterion squares each anchor's gap before it sums them. Write its gradient in
# $B$ for the 2PL, and show that Stocking and Lord's gradient will not do.


# %% jupyter={"source_hidden": true} tags=["solution"]
# Solution
@checked_answer
def worked_solution_4():
    """It is `haebara` below. A counterexample to the other gradient has 2 anchors."""
    haebara = -2 * sp.Sum(w[i] * gap * change, anchors, abilities)
    assert eq.check_derivative(haebara, "2pl", wrt=B, of="haebara").verdict == "holds"
    verdict = eq.check_derivative(gradient, "2pl", wrt=B, of="haebara")
    assert verdict.verdict == "fails"
    return verdict.counterexample[n]


# %% [markdown]
# Next: [Baker's gradient](07_baker.ipynb)
