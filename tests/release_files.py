"""Writes what a user of this release might have kept: `python tests/release_files.py FOLDER`.

Run it once at each release. The tests then hold every later release to the folder's contents.
"""

import sys
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist

import bayes_zp as zp


def by_distance(choices, cost, slope):
    return cost * jnp.exp(slope * jnp.minimum(choices.distance, 5))


def write(folder):
    rng, sample = np.random.default_rng(0), zp.read("sample")
    table = sample.mentions[sample.mentions["document"].isin(sample.mentions["document"].unique()[:3])]
    # The empty cell makes `quoted` a column of floats, whose levels a fit may have stored as "1.0".
    quoted = rng.integers(2, size=len(table)).astype(float)
    quoted[np.argmin(table["choice"])] = np.nan
    table.assign(quoted=quoted, speed=rng.normal(size=len(table)).round(2)).to_csv(folder / "table.csv", index=False)
    scores = sample.choices[["id"]].assign(score=rng.random(len(sample.choices)).round(3))
    scores.to_csv(folder / "sample_scores.csv", index=False)

    corpus = zp.read(folder / "table.csv")
    scores = scores[scores["id"].isin(corpus.choices["id"])]
    unseen = zp.read(corpus.mentions.assign(document="new " + corpus.mentions["document"], id=None))
    models = {
        "default": (zp.Model(), {"kfold": 2}),
        "pooled": (zp.Model(predictors=["quoted", "speed"], by=["document", "quoted:cost"], terms="role"), {}),
        "forms": (zp.Model(outcome="form", preset="extended", salience="window"), {"scores": scores}),
        "own": (zp.Model(cost_function=by_distance, priors={"slope": dist.Laplace(0, 1), "cost": "Gamma(2, 2)"}), {}),
    }
    for name, (model, settings) in models.items():
        fit = zp.fit(corpus, model, chains=2, draws=30, **settings)
        fit.save(folder / f"{name}.nc")
        fit.summary().to_csv(folder / f"{name}_summary.csv", float_format="%.8g")
        new_scores = unseen.choices[["id"]].assign(score=0.4) if "scores" in settings else None
        predicted = fit.predict(unseen, new_scores)[["L", "C", "p_zero", "elpd"]]
        predicted.to_csv(folder / f"{name}_predictions.csv", index=False, float_format="%.7g")


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(parents=True, exist_ok=True)
    write(Path(sys.argv[1]))
