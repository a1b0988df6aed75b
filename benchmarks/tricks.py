"""What each of the sampler's tricks gains, when it alone is switched off, on Multi-CAST's ten languages.

    python benchmarks/tricks.py [default|by]

The measure is the smallest bulk ESS a second of the second of two fits, so compiling is left out.
"""

import sys
import time
from contextlib import ExitStack
from unittest.mock import patch

import jax.numpy as jnp
from measuring import machine

import bayes_zp as zp
from bayes_zp.design.approximation import Approximation, Approximator, every_distance
from bayes_zp.sampling import dynamics

DEFAULT, POOLED = zp.Model(), zp.Model(by="language")


def like_the_papers(choices, salience, dropping_ratio, cost):
    """The paper's speaker, as a user would write it."""
    own = jnp.where(choices.participant, 1, dropping_ratio) * salience.own
    understood = own / (own + salience.participants + dropping_ratio * salience.others)
    return jnp.log(understood * cost * (choices.mean_length + 1))


NO_NORMAL, NO_SURROGATE = (patch.object(dynamics, f"MOST_{name}_MISFIT", 0) for name in ("GAUSSIAN", "SURROGATE"))
SAME_RANK = patch.object(dynamics, "LEAST_RANK_TO_LOWER", 10**9)
# The nearest 64 distances are what one would else use. No bound on the error is checked for them.
DENSE = patch.object(Approximator, "accurate", lambda self, *_, **__: Approximation(self, every_distance(64)))
CASES = {
    "default model": (DEFAULT,),
    "default model, as a user's function": (zp.Model(speaker=like_the_papers),),
    "default model, without the normal": (DEFAULT, NO_NORMAL),
    "default model, without the low-rank salience": (DEFAULT, DENSE),
    "by language": (POOLED,),
    "by language, without the lower rank for its steps": (POOLED, SAME_RANK),
    "by language, without that and float32": (POOLED, NO_SURROGATE),
}

print(machine())
corpus = zp.read("multicast")
for name, (model, *patches) in CASES.items():
    if not name.startswith("".join(sys.argv[1:])):
        continue
    with ExitStack() as stack:
        for each in patches:
            stack.enter_context(each)
        for _ in range(2):
            start = time.perf_counter()
            fit = zp.fit(corpus, model, chains=2, loo=False, progress=False)
    seconds, ess = time.perf_counter() - start, fit.summary()["ess_bulk"].min()
    path = {key: fit.about[key] for key in ("rank", "dynamics", "runs")}
    print(f"{name}: {seconds:.1f} s, {ess / seconds:.0f} effective draws a second; {path}", flush=True)
