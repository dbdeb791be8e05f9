"""What the studies share: two simulated groups, and a command that stores the results."""

import argparse
import json
from pathlib import Path

import numpy as np

import equate as eq

HERE = Path(__file__).parent
SLOPE, INTERCEPT = 1.15, 0.3
EXAMINEES = 3000


def fitted(responses, *forms, **options):
    """Calibrate with the true forms' models, keys and numbers of categories."""
    items = {id: form.item(id) for form in forms for id in form.items}
    return eq.calibrate(
        responses,
        model={id: item.layout.model.name for id, item in items.items()},
        key={id: item.key for id, item in items.items() if item.key} or None,
        categories={id: item.layout.categories for id, item in items.items()},
        progress=False,
        **options,
    )


def default_and_normal(responses, form):
    """The form under the default, and under shape="normal", which seldom needs another fit."""
    fit = fitted(responses, form)
    if fit.form.population.shape is None and not fit.fit.undecided:
        return fit.form, fit.form
    return fit.form, fitted(responses, form, shape="normal").form


def calibrated_pair(rng, new, old, n=EXAMINEES, **options):
    """Calibrate a standard normal group on each form. Also return the groups' abilities."""
    abilities = rng.standard_normal((2, n))
    forms = (
        fitted(eq.simulate(form, abilities=theta, rng=rng), form, **options).form
        for form, theta in zip((new, old), abilities, strict=True)
    )
    return *forms, abilities


def main(script, replicate, conditions, *, seed, replications, design):
    """Run or resume a study, and write its table of accuracy beside its seed and settings."""
    name = Path(script).stem
    parser = argparse.ArgumentParser(description=design)
    parser.add_argument("--replications", type=int, default=replications)
    parser.add_argument("--seed", type=int, default=seed)
    parser.add_argument("--jobs", type=int, default=-1, help="workers; all cores by default")
    parser.add_argument("--folder", type=Path, help="another place for results and checkpoints")
    arguments = parser.parse_args()
    # The results lie beside the lessons that read them, and are copied with the course.
    results = (arguments.folder or HERE.parent / "notebooks") / "results"
    checkpoints = (arguments.folder or HERE) / "checkpoints"
    first_rows = (arguments.folder or HERE) / "first_rows"
    for folder in (results, checkpoints, first_rows):
        folder.mkdir(parents=True, exist_ok=True)
    try:
        study = eq.run_study(
            replicate,
            conditions,
            replications=arguments.replications,
            rng=arguments.seed,
            n_jobs=arguments.jobs,
            checkpoint=checkpoints / f"{name}-{arguments.seed}.jsonl",
        )
    except eq.EquateError as error:
        parser.exit(2, f"{error}\n")
    table = study.accuracy().round(4)
    table.to_csv(results / f"{name}.csv", index=False, lineterminator="\n")
    # The tests run this much again, which ties the table to the present code.
    first = study.to_frame().query("replication == 0").round(6)
    first.to_csv(first_rows / f"{name}.csv", index=False, lineterminator="\n")
    settings = {
        "design": " ".join(design.split()),
        "command": f"python studies/{name}.py",
        **{field: getattr(study, field) for field in study.exported},
        "versions": {"equate": eq.__version__, "numpy": np.__version__},
    }
    (results / f"{name}.json").write_text(json.dumps(settings, indent=1) + "\n", encoding="utf-8")
    print(table.to_string(index=False))
