"""The pooled models as one would first write them, in NumPyro and in Bambi. pooled_speed.py runs this.

Each returns two chains' draws, the seconds that four chains of 1,000 would take on two cores, and its steps a draw.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np

PRIORS = {"dropping_ratio": (-1, 1.5), "smoothing": (-3, 1.5), "rationality": (0, 0.5)}
"""Of the logarithms. The rest have (0, 1)."""


def plain_numpyro(data, warmup=15, kept=25):
    """It is handed its start and its mass matrix, from our draws. Its warm-up counts as 1,000 ordinary draws."""
    import jax
    import jax.numpy as jnp
    import numpyro
    from numpyro.distributions import Bernoulli, HalfNormal, Normal

    numpyro.set_host_device_count(2)
    numpyro.enable_x64()
    pooled, factors = list(data["pooled"]), list(data["factors"])
    names = [*pooled, "smoothing"]

    def model(counts, features, language, participant, mean_length, zero):
        means = numpyro.sample("means", Normal(*np.array([PRIORS.get(name, (0, 1)) for name in names]).T))
        spreads = numpyro.sample("spreads", HalfNormal(jnp.ones(len(pooled))))
        offsets = numpyro.sample("offsets", Normal(jnp.zeros(data["offsets"].shape[1:])))
        logs = dict(zip(pooled, (means[:-1] + spreads * offsets).T, strict=True))
        ratio, subjects, rationality = (
            jnp.exp(logs[name])[language] for name in ("dropping_ratio", "subject_salience", "rationality")
        )
        weights = jnp.exp(-jnp.arange(64.0) / jnp.exp(logs["decay"])[:, None])
        sums = jnp.einsum("csd,cd->sc", counts, weights[language])
        own, participants, others = sums[:3] + subjects * sums[3:] + jnp.exp(means[-1])
        others += ~counts.any((1, 2))  # the listener's rule for a text's opening
        own = jnp.where(participant, 1.0, ratio) * own
        slopes = jnp.stack([logs[name] for name in factors], axis=1)[language]
        cost = logs["cost"][language] + jnp.log(mean_length + 1) + (slopes * features).sum(1)
        numpyro.sample(
            "zero", Bernoulli(logits=rationality * jnp.log(own / (own + participants + ratio * others)) + cost), zero
        )

    spreads = np.column_stack([data[f"{name}_sd_language"] for name in pooled])
    known = {
        "means": np.log([data[name] for name in names]).T,
        "offsets": data["offsets"] / spreads[:, None],
        "spreads": np.log(spreads),
    }
    masses = np.concatenate([each.var(0).ravel() for each in known.values()])
    kernel = numpyro.infer.NUTS(model, step_size=0.05, inverse_mass_matrix=masses, adapt_mass_matrix=False)
    mcmc = numpyro.infer.MCMC(kernel, num_warmup=warmup, num_samples=kept, num_chains=2, progress_bar=False)
    arrays = [
        jnp.asarray(data[name]) for name in ("counts", "features", "language", "participant", "mean_length", "zero")
    ]
    mcmc.warmup(jax.random.key(0), *arrays, init_params={name: each[[0, -1]] for name, each in known.items()})
    jax.block_until_ready(mcmc.post_warmup_state)
    start = time.perf_counter()
    mcmc.run(mcmc.post_warmup_state.rng_key, *arrays, extra_fields=("num_steps",))
    draws = jax.device_get(mcmc.get_samples(group_by_chain=True))
    seconds = 2 * 2000 * (time.perf_counter() - start) / kept
    named = dict(zip(names, np.exp(np.moveaxis(draws["means"], -1, 0)), strict=True))
    named |= {f"{name}_sd_language": draws["spreads"][..., n] for n, name in enumerate(pooled)}
    return named, seconds, mcmc.get_extra_fields()["num_steps"].mean()


def bambi_nutpie(data, tune=150, kept=150):
    """nutpie's own 400 warm-up steps are extrapolated at the speed of its later draws."""
    import bambi
    import nutpie
    import pandas as pd

    factors = list(data["factors"])
    table = pd.DataFrame(data["features"], columns=factors)
    table = table.assign(zero=data["zero"].astype(int), language=data["language"].astype(str))
    priors = {
        "Intercept": bambi.Prior("Normal", mu=0, sigma=2.5),
        "common": bambi.Prior("Normal", mu=0, sigma=1),
        "group_specific": bambi.Prior("Normal", mu=0, sigma=bambi.Prior("HalfNormal", sigma=1)),
    }
    start, terms = time.perf_counter(), " + ".join(factors)
    formula = f"zero ~ {terms} + (1 + {terms} | language)"  # Bambi's group terms are uncorrelated, as ours are here
    model = bambi.Model(formula, table, "bernoulli", priors, auto_scale=False, center_predictors=False)
    model.build()
    compiled = nutpie.compile_pymc_model(model.backend.model)
    ready = time.perf_counter()
    trace = nutpie.sample(compiled, tune=tune, draws=kept, chains=2, seed=0, progress_bar=False)
    sampling = time.perf_counter() - ready
    steps, tuning = trace.sample_stats["n_steps"], trace.warmup_sample_stats["n_steps"]
    per_draw = sampling * float(steps.sum() / (steps.sum() + tuning.sum())) / kept
    draws, named = trace.posterior, {}
    for ours, common, group in [("cost", "Intercept", "1"), *zip(factors, factors, factors, strict=True)]:
        named |= {ours: np.exp(draws[common]), f"{ours}_sd_language": draws[f"{group}|language_sigma"]}
    return named, ready - start + 2 * (sampling + per_draw * (400 - tune + 1000 - kept)), steps.mean()


rival, folder = {"extended": plain_numpyro, "regression": bambi_nutpie}[sys.argv[1]], Path(sys.argv[2])
draws, seconds, steps = rival(dict(np.load(folder / "inputs.npz")))
np.savez(folder / "draws.npz", **draws)
print(json.dumps({"seconds": seconds, "steps": float(steps)}))
