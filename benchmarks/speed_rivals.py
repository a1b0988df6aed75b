"""The default model as one would first write it, in NumPyro and in PyMC. speed.py runs this."""

import json
import sys
import time
from pathlib import Path

import numpy as np

PRIORS = {"dropping_ratio": (-1, 1.5), "decay": (0, 1), "cost": (0, 1), "smoothing": (-3, 1.5)}
FULL_DRAWS, SHORT = 1000, 150


def log_odds(math, data, dropping_ratio, decay, cost, smoothing):
    counts = data["counts"]
    sums = math.dot(counts.reshape(-1, 64), math.exp(-np.arange(64.0) / decay)).reshape((-1, 3)) + smoothing
    own = math.where(data["participant"], 1.0, dropping_ratio) * sums[:, 0]
    listener = own / (own + sums[:, 1] + dropping_ratio * sums[:, 2])
    return math.log(listener) + math.log(cost * (data["mean_length"] + 1))


def plain_numpyro(data, device, short):
    """Returns the draws, the seconds, and the seconds that the steps left out of a short run would add."""
    import jax
    import numpyro

    numpyro.set_platform(device)
    numpyro.set_host_device_count(4)
    numpyro.enable_x64()

    def model(data):
        values = {name: numpyro.sample(name, numpyro.distributions.LogNormal(*each)) for name, each in PRIORS.items()}
        numpyro.sample(
            "zero", numpyro.distributions.Bernoulli(logits=log_odds(jax.numpy, data, **values)), data["zero"]
        )

    start, steps = time.perf_counter(), SHORT if short else FULL_DRAWS
    method = "parallel" if device == "cpu" else "vectorized"
    mcmc = numpyro.infer.MCMC(
        numpyro.infer.NUTS(model),
        num_warmup=steps,
        num_samples=steps,
        num_chains=4,
        chain_method=method,
        progress_bar=False,
    )
    data, key = jax.device_put(data), jax.random.key(0)
    if short:
        jax.block_until_ready((mcmc.warmup(key, data), mcmc.post_warmup_state))
    warm = time.perf_counter()
    mcmc.run(key, data)
    draws = jax.device_get(mcmc.get_samples(group_by_chain=True))
    end = time.perf_counter()
    return draws, end - start, (end - warm) / steps * 2 * (FULL_DRAWS - steps)


def pymc_nutpie(data, device, short):
    import nutpie
    import pymc

    start = time.perf_counter()
    with pymc.Model() as model:
        values = {name: pymc.LogNormal(name, *each) for name, each in PRIORS.items()}
        pymc.Bernoulli("zero", logit_p=log_odds(pymc.math, data, **values), observed=data["zero"])
    compiled = nutpie.compile_pymc_model(model)
    ready, (tune, steps) = time.perf_counter(), (SHORT, SHORT) if short else (400, FULL_DRAWS)
    trace = nutpie.sample(compiled, tune=tune, draws=steps, chains=4, seed=0, progress_bar=False)
    end = time.perf_counter()
    kept, tuning = (float(group["n_steps"].sum()) for group in (trace.sample_stats, trace.warmup_sample_stats))
    per_draw = (end - ready) * kept / (kept + tuning) / steps
    return trace.posterior, end - start, per_draw * (400 - tune + FULL_DRAWS - steps)


name, folder, device, short = sys.argv[1], Path(sys.argv[2]), sys.argv[3], bool(int(sys.argv[4]))
rival = {"numpyro": plain_numpyro, "pymc": pymc_nutpie}[name]
draws, seconds, left_out = rival(dict(np.load(folder / "counts.npz")), device, short)
np.save(folder / "draws.npy", np.stack([draws[name] for name in PRIORS]))
print(json.dumps({"seconds": seconds + left_out, "scale": FULL_DRAWS / SHORT if short else 1}))
