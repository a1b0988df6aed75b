"""Fits that are kept in a folder, so that a long script can be stopped and started again. Empty it to refit."""

import time
from pathlib import Path

import pandas as pd

import bayes_zp as zp
from bayes_zp.evaluation.comparison import standard_errors


def fit_once(folder: Path, name: str, corpus: zp.Corpus, model: zp.Model, **settings) -> zp.Fit:
    path = folder / f"{name}.nc"
    if not path.exists():
        start = time.perf_counter()
        zp.fit(corpus, model, **settings).save(path, text=False)
        print(f"fitted {name} in {time.perf_counter() - start:.0f} s", flush=True)
    return zp.load(path)


def gain(gaps: pd.Series, documents: pd.Series) -> str:
    errors = standard_errors(gaps.to_numpy(), pd.factorize(documents)[0])
    return "{:+.1f} ± {:.1f} (clustered {:.1f})".format(gaps.sum(), *errors)


def worst_diagnostics(fits: dict[str, zp.Fit]) -> str:
    runs = [vars(fit.diagnostics) for fit in fits.values()]
    runs += [fold for fit in fits.values() for fold in fit.about.get("folds", ())]
    runs = [run for run in runs if run["ess_bulk"] > 0]  # a model with fixed values has no diagnostics
    return (
        f"{len(runs)} runs of NUTS: R-hat at most {max(run['r_hat'] for run in runs):.4f}, bulk ESS at least "
        f"{min(run['ess_bulk'] for run in runs):.0f}, {sum(run['divergences'] for run in runs)} divergences"
    )
