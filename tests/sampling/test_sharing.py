import jax
import numpy as np
import pytest

import bayes_zp as zp
from bayes_zp.design.approximation import Approximator
from bayes_zp.design.design import Design
from bayes_zp.model.cost import COST_FUNCTIONS, USUAL_COSTS
from bayes_zp.model.every_cost import with_every_cost
from bayes_zp.sampling import sampler
from bayes_zp.sampling.bending import learn_bend
from bayes_zp.sampling.density import no_information
from bayes_zp.sampling.devices import in_float64
from bayes_zp.sampling.sharing import Program
from bayes_zp.sampling.tracing import ModelFunction, shape_of
from bayes_zp.sampling.whitening import Whitening

both = ModelFunction(jax.value_and_grad(lambda target, point, frame, arrays: frame.potential(target, arrays, point), 1))


@pytest.mark.parametrize("cost, by", [*((name, ()) for name in COST_FUNCTIONS), ("centering", "document:cost")])
def test_the_shared_program_has_each_models_own_density_and_gradient(tangle, cost, by):
    design, rng = Design.of(zp.Model(cost_function=cost, by=by), tangle), np.random.default_rng(0)
    table, program = design.table, Program(design.table, with_every_cost(design.speaker))
    size, population = table.dimension, len(table.priors)
    centre, point, *dense = rng.normal(0, 0.3, (2 + size, size))
    bend = learn_bend(rng.gamma(3, size=(500, population)).cumprod(1) ** 0.3 - 1.5)[0]
    whitening = Whitening(centre, np.array(dense), rng.uniform(0.5, 1, size), no_information(table), bend=bend)
    with in_float64():
        arrays = Approximator(design).coarse().arrays
        own = both(design.speaker, point, whitening, arrays)
        value, gradient = both(program.target, program.wide_points(point), program.wide_whitening(whitening), arrays)
    assert program.idle > 0 and float(value) == pytest.approx(float(own[0]), abs=1e-9)
    assert np.asarray(gradient) == pytest.approx(program.wide_points(np.asarray(own[1])), abs=1e-9)


def test_the_cost_functions_have_one_shape_unless_a_parameter_is_pooled(tangle):
    def shape(**arguments):
        return shape_of(with_every_cost(Design.of(zp.Model(**arguments), tangle).speaker))

    assert len({shape(cost_function=name) for name in COST_FUNCTIONS}) == 1
    assert shape(cost_function="power", priors={"length_exponent": "Normal(3, 2)"}) == shape()
    assert shape(cost_function="power", by="mood:length_exponent").cost_function == COST_FUNCTIONS["power"]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::bayes_zp.UntrustedFitWarning")
def test_the_cost_functions_share_one_vmap_and_keep_their_own_draws(sample, monkeypatch):
    models, run, widths = {name: zp.Model(cost_function=name) for name in USUAL_COSTS}, sampler.step, []
    monkeypatch.setattr(sampler, "step", lambda states, *rest: widths.append(len(states)) or run(states, *rest))
    settings = {"chains": 2, "draws": 25, "warmup": 25, "target_accept": 0.9, "loo": False}
    together = zp.fit_all(sample, models, vectorised=True, **settings)
    assert widths == [5, 5]
    for name, fit in zp.fit_all(sample, models, **settings).items():
        assert list(fit.posterior) == list(fit.table.priors)
        np.testing.assert_allclose(together[name].to_frame(), fit.to_frame(), rtol=1e-2)
