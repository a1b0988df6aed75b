"""NumPyro, the sampler and `to_arviz` must give one density, whatever the model."""

from itertools import product

import arviz_stats
import jax
import numpy as np
import pytest
from numpyro.infer import Predictive
from numpyro.infer.util import log_density

import bayes_zp as zp
from bayes_zp.design.approximation import Approximator
from bayes_zp.design.design import Design
from bayes_zp.model.speakers import OUTCOMES
from bayes_zp.model.terms import PRESETS
from bayes_zp.results.draws import labelled, log_prior
from bayes_zp.results.prediction import pointwise_datasets
from bayes_zp.sampling import density
from bayes_zp.sampling.devices import in_float64

# Documents get rows of the grid to themselves, and moods share them.
POOLINGS = {"none": (), "rows": "document", "mixed": "mood:cost", "crossed": ["document:cost", "mood:cost,decay"]}


@pytest.mark.parametrize("preset, outcome, pooling", list(product(PRESETS, OUTCOMES, POOLINGS)))
def test_numpyro_the_sampler_and_the_pointwise_sum_agree(tangle, fixed_fit, preset, outcome, pooling):
    model = zp.Model(preset=preset, outcome=outcome, by=POOLINGS[pooling])
    design, rng = Design.of(model, tangle), np.random.default_rng(0)
    table, information = design.table, density.no_information(design.table)
    position, numpyro_model = rng.normal(0, 0.5, table.dimension), model.to_numpyro(tangle)

    @jax.jit
    def densities(position, choices):
        values, log_jacobian, _ = density.constrain(table, position, information)
        sampled = -density.potential(design.speaker, position, choices, information) - log_jacobian.sum()
        return sampled, log_density(numpyro_model, (), {}, values)[0]

    with in_float64():
        values, *_ = jax.jit(density.constrain, static_argnums=0)(table, position, information)
        draws = {name: np.asarray(value)[None] for name, value in values.items()}
        sampled, bare = jax.device_get(densities(position, Approximator(design).accurate(draws).arrays))

    datasets = fixed_fit(tangle).datasets | {"posterior": labelled(table, draws, design.levels, 1)}
    pointwise = pointwise_datasets(design, datasets, 0)["log_likelihood"][outcome]
    prior = log_prior(table, datasets["posterior"]).to_dataarray()
    assert sampled == pytest.approx(bare, abs=1e-5)
    assert float(pointwise.sum() + prior.sum()) == pytest.approx(bare, abs=1e-5)


@pytest.mark.slow
def test_four_forms_export_their_own_likelihood_and_the_binary_one(tangle):
    fit = zp.fit(tangle, zp.Model(outcome="form"), draws=500)
    tree, choices = fit.to_arviz(), fit.choices
    likelihood = tree["log_likelihood"]
    np.testing.assert_allclose(likelihood["form"].sum("choice"), tree["sample_stats"]["total_log_likelihood"])
    assert float(arviz_stats.loo(tree, var_name="form").elpd) == pytest.approx(choices["elpd_form"].sum(), abs=0.01)
    p_zero = np.where(choices["form"] == "zero", np.exp(likelihood["zero"]), -np.expm1(likelihood["zero"]))
    np.testing.assert_allclose(p_zero.mean((0, 1)), choices["p_zero"])

    forms, drawn = OUTCOMES["form"], tree["posterior_predictive"]
    assert [forms[code] for code in tree["observed_data"]["form"].to_numpy()] == choices["form"].tolist()
    assert ((drawn["form"] == 0) == drawn["zero"]).all()
    for code, form in enumerate(forms):
        assert float((drawn["form"] == code).mean()) == pytest.approx(choices[f"p_{form}"].mean(), abs=0.005)


def test_arviz_finds_the_same_prior_sensitivity(fitted):
    tree = fitted.to_arviz()
    for group in ("prior", "likelihood"):
        moved = arviz_stats.psense(tree, group=group)
        assert {name: float(moved[name]) for name in moved} == pytest.approx(fitted.sensitivity[group].to_dict(), 1e-4)


def test_numpyro_draws_forms_with_the_speakers_probabilities(tangle, fixed_fit):
    fit = fixed_fit(tangle)
    with in_float64():
        forms = Predictive(fit.model.to_numpyro(tangle.mentions), num_samples=4000)(jax.random.key(0), condition=False)
    shares = Design.of(fit.model, tangle).grid.from_grid(np.mean(forms["form"] == 0, axis=0))
    np.testing.assert_allclose(shares, fit.choices["p_zero"], atol=4 * (0.25 / 4000) ** 0.5)
