import jax
import jax.numpy as jnp
import numpy as np
import pytest

import bayes_zp as zp
from bayes_zp.design.approximation import Approximator
from bayes_zp.design.design import Design
from bayes_zp.model.terms import REGRESSORS
from bayes_zp.sampling import density
from bayes_zp.sampling.devices import in_float64


@pytest.mark.parametrize(
    "arguments", [{"preset": "extended", "by": "document"}, {"outcome": "form", "by": "mood:decay"}], ids=str
)
def test_the_gradient_is_that_of_the_density(arguments):
    """Documents are long enough here to get rows of their own, which is another path through the sums."""
    corpus = zp.simulate(600, seed=1).corpus.mentions
    corpus = corpus[corpus.groupby("document")["id"].transform("size") > 70]
    design = Design.of(zp.Model(**arguments), zp.read(corpus.assign(mood=np.arange(len(corpus)) % 3)))
    assert design.arrays.groups[0].shape[1] == 1
    position, direction = np.random.default_rng(0).normal(0, 0.3, (2, design.table.dimension))
    with in_float64():
        choices = Approximator(design).over_prior(6, 1e-3).arrays
        both = jax.jit(jax.value_and_grad(density.potential, 1), static_argnums=0)
        (above, _), (below, _), (_, gradient) = (
            both(design.speaker, position + step * direction, choices, density.no_information(design.table))
            for step in (1e-5, -1e-5, 0)
        )
        assert float(gradient @ direction) == pytest.approx(float(above - below) / 2e-5, rel=1e-6)


@pytest.mark.parametrize("by", ["mood:cost", ["document:cost,decay", "mood:cost"]], ids=str)
def test_a_pooled_models_jacobian_is_that_of_its_change_of_variables(tangle, by):
    design = Design.of(zp.Model(by=by, priors={"decay": "Uniform(0.5, 4)"}), tangle)
    table, (start, position) = design.table, np.random.default_rng(0).normal(0, 0.5, (2, design.table.dimension))

    @jax.jit
    def both(choices):
        information = density.measure_information(design.speaker, start, choices, density.no_information(table))

        def flat(position):
            return jnp.concatenate([x.ravel() for x in density.constrain(table, position, information)[0].values()])

        ours = density.constrain(table, position, information)[1].sum()
        return ours, jnp.linalg.slogdet(jax.jacfwd(flat)(position))[1], information[0].precision

    with in_float64():
        ours, by_autodiff, precision = jax.device_get(both(Approximator(design).coarse().arrays))
    assert precision.max() > 1  # or the offsets would be merely non-centred
    assert ours == pytest.approx(by_autodiff, abs=1e-9)


def test_groups_get_their_conditional_normal_in_batches_too_small_to_hang_among_threads(tangle, monkeypatch):
    monkeypatch.setattr(density, "MOST_DENSE", 0)
    table, rng = (
        Design.of(zp.Model(preset="full", terms=REGRESSORS, by="mood"), tangle).table,
        np.random.default_rng(0),
    )
    (grouping,), position = table.groupings, rng.normal(0, 0.3, table.dimension)
    shape = grouping.size, len(grouping.parameters)
    root, gradient = rng.normal(size=(*shape, shape[1])), rng.normal(size=shape)
    information = (density.GroupInformation(root @ root.mT, gradient, np.zeros(shape[1])),)
    with in_float64():
        constrain = jax.jit(density.constrain, static_argnums=0)
        calls = [
            line for line in constrain.lower(table, position, information).as_text().splitlines() if "lapack" in line
        ]
        assert calls and not any(f"tensor<{shape[0]}x{shape[1]}x{shape[1]}x" in line for line in calls)
        values = jax.device_get(constrain(table, position, information)[0])
    gradient = gradient - root @ root.mT @ np.log([values[name] for name in grouping.parameters])
    spreads = np.array([values[grouping.spread(name)] for name in grouping.parameters])
    inverse = np.linalg.inv(np.linalg.cholesky(root @ root.mT + np.diag(spreads**-2)))
    raw = position[len(table.priors) :].reshape(*shape, 1)
    np.testing.assert_allclose(values[grouping.offsets], (inverse.mT @ (inverse @ gradient[..., None] + raw))[..., 0])
