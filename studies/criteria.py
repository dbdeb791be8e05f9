"""Which criterion links best? 3,000 examinees a group, S = 1.15, I = 0.3. The truth is the first
30 of the 1997 ACT multiple-choice estimates, all of them anchors (run `equate fetch` first), or
simulated forms of 30 items with 12 anchors. "slope" is the error about 1.15. "slope in sample" is
the error about the ratio of the two samples' own SDs, which leaves out the error that no link can
avoid. The groups are normal, and are calibrated as such."""

from dataclasses import replace

import numpy as np
from common import INTERCEPT, SLOPE, calibrated_pair, main

import equate as eq
from equate.core.grids import as_grid
from equate.core.uncertainty import covariance_of

GRID = as_grid("normal:-3:3:9")


def differences(link, slope, intercept):
    """The anchors' old curves less their new ones, and derivatives in S, I and the parameters."""
    x = (GRID.points - intercept) / slope
    gaps, in_constants, in_new, in_old = [], [], [], []
    for new, old in zip(link.matched.new_blocks, link.matched.old_blocks, strict=True):
        P, rise = new.curves(x, 1)
        gaps.append((old.curves(GRID.points)[0] - P).ravel())
        in_constants.append(np.array([rise * x / slope, rise / slope]).reshape(2, -1).T)
        for rows, form, block, theta in (
            (in_new, link.new, new, x),
            (in_old, link.old, old, GRID.points),
        ):
            jacobian = np.zeros((len(form.parameters), *P.shape))
            jacobian[block.slots, :, np.arange(len(block))] = block.gradient(theta)[1].swapaxes(
                1, 2
            )
            rows.append(jacobian.reshape(len(jacobian), -1).T)
    return [np.concatenate(part) for part in (gaps, in_constants, in_new, in_old)]


def weighted_links(link):
    """Haebara's differences, weighted by their inverse variances or their inverse covariance."""
    gaps, moves, *jacobians = differences(link, link.slope, link.intercept)
    covariance = covariance_of(link.forms, jacobians)
    density = np.resize(GRID.weights, len(gaps))
    # There are more differences than parameters, so the full covariance needs a ridge.
    ridge = 0.1 * np.average(np.diag(covariance) * density) / density
    weighted = {
        "inverse variance": moves * (density / (np.diag(covariance) + ridge))[:, None],
        "inverse covariance": np.linalg.solve(covariance + np.diag(ridge), moves),
    }
    links = {}
    for name, weights in weighted.items():
        constants = np.array([link.slope, link.intercept])
        for _ in range(3):
            gaps, moves, _, _ = differences(link, *constants)
            constants -= np.linalg.solve(weights.T @ moves, weights.T @ gaps)
        links[name] = replace(link, slope=constants[0], intercept=constants[1])
    return links


def truth(forms):
    if forms == "act":
        old = eq.datasets.act("mcm")[1]
        old = old.select(old.items[:30])
        return old.rescaled(1 / SLOPE, -INTERCEPT / SLOPE), old
    return eq.examples.simulated_pair(forms, slope=SLOPE, intercept=INTERCEPT)


def middle_score(link):
    top = sum(block.top_score * len(block) for block in link.new.blocks)
    return link.true_score([round(0.55 * top)]).equated[0]


def replicate(rng, forms):
    true_new, true_old = truth(forms)
    new, old, abilities = calibrated_pair(rng, true_new, true_old, shape="normal")
    links = {"default": eq.link(new, to=old)}
    links |= {preset: eq.link(new, to=old, preset=preset) for preset in ("kim-hanson", "plink")}
    errors = {method: (link.se_slope, link.se_intercept) for method, link in links.items()}
    links |= weighted_links(links["default"])
    in_sample = SLOPE * abilities[0].std() / abilities[1].std()
    # The ACT estimates come without their key, so they have no scores.
    true_score = None if forms == "act" else middle_score(eq.link(true_new, to=true_old))
    rows = [("known abilities", "slope", in_sample, SLOPE, None)]
    for method, link in links.items():
        se_slope, se_intercept = errors.get(method, (None, None))
        rows.append((method, "slope", link.slope, SLOPE, se_slope))
        rows.append((method, "slope in sample", link.slope, in_sample, None))
        rows.append((method, "intercept", link.intercept, INTERCEPT, se_intercept))
        if true_score is not None:
            rows.append((method, "middle true score", middle_score(link), true_score, None))
    names = ("method", "quantity", "estimate", "truth", "se")
    return [dict(zip(names, row, strict=True)) for row in rows]


if __name__ == "__main__":
    conditions = {"forms": ["act", "mcm", "nrm", "3pl", "mixed"]}
    main(__file__, replicate, conditions, seed=2, replications=500, design=__doc__)
