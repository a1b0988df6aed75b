import jax
import numpy as np
import pandas as pd
import pytest

import bayes_zp as zp
from bayes_zp.design.approximation import Approximator
from bayes_zp.design.design import Design
from bayes_zp.sampling import density, mode
from bayes_zp.sampling.centring import measure_centring, no_centring, uncentred
from bayes_zp.sampling.devices import in_float64

MODELS = {
    "a positive slope": {"terms": ["rationality", "role", "floor"]},
    "a slope of either sign": {"formula": "role + position", "priors": {"rationality": "Normal(0, 1)"}},
    "groups": {"terms": ["rationality", "role"], "by": "teller"},
}


def scores_for(corpus):
    return pd.Series(np.random.default_rng(0).uniform(0.1, 0.9, len(corpus.choices)), corpus.choices["id"])


@pytest.mark.parametrize("name", MODELS)
def test_the_jacobian_is_the_true_one_and_the_kept_sums_still_hold(sample, name):
    corpus = zp.read(sample.mentions.assign(teller=sample.mentions["document"].factorize()[0] % 3))
    design = Design.of(zp.Model(**MODELS[name]), corpus, scores_for(corpus))
    target, (start, position) = design.speaker, np.random.default_rng(0).normal(0, 0.5, (2, design.table.dimension))

    @jax.jit
    def measured(arrays):
        information = density.measure_information(target, start, arrays, density.no_information(design.table))
        centring = measure_centring(target, start, arrays, information, no_centring(target, arrays))
        moved, claimed, summed = uncentred(target, position, arrays, information, centring)
        jacobian = jax.jacfwd(lambda x: uncentred(target, x, arrays, information, centring)[0])(position)
        potentials = [density.potential(target, moved, each, information) for each in (arrays, summed)]
        return moved, claimed, jacobian, potentials, uncentred(target, start, arrays, information, centring)[0]

    with in_float64():
        moved, claimed, jacobian, potentials, unmoved = jax.device_get(measured(Approximator(design).coarse().arrays))
    assert np.abs(moved - position).max() > 0.05 and unmoved == pytest.approx(start, abs=1e-9)
    assert claimed == pytest.approx(np.linalg.slogdet(jacobian)[1], abs=1e-9)
    assert potentials[0] == pytest.approx(potentials[1], abs=1e-9)


def test_a_salience_that_reads_the_cost_is_not_centred(sample):
    """The shift of the cost would then depend on the cost itself."""

    def fading(distance, cost):
        return cost / (1 + distance)

    design = Design.of(zp.Model(salience=fading, terms="rationality"), sample)
    assert no_centring(design.speaker, design.arrays) is None


@pytest.mark.slow
@pytest.mark.parametrize("priors", [{}, {"rationality": "Normal(0, 1)"}], ids=["positive", "of either sign"])
def test_centring_leaves_the_posterior_as_it_is(sample, monkeypatch, priors):
    model = zp.Model(terms=["rationality", "floor"], priors=priors)
    centred = zp.fit(sample, model, scores=scores_for(sample), loo=False)
    monkeypatch.setattr(mode, "no_centring", lambda *_: None)
    plain = zp.fit(sample, model, scores=scores_for(sample), loo=False)
    one, other = centred.summary(), plain.summary()
    assert centred.diagnostics.trusted and not one["mean"].equals(other["mean"])
    assert ((one["mean"] - other["mean"]).abs() < 4 * np.hypot(one["mcse_mean"], other["mcse_mean"])).all()
    stats = (each.datasets["sample_stats"]["total_log_likelihood"].mean().item() for each in (centred, plain))
    assert next(stats) == pytest.approx(next(stats), abs=0.3)
