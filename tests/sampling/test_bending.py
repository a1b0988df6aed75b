import jax
import numpy as np
import pytest

from bayes_zp.sampling.bending import learn_bend, no_bend
from bayes_zp.sampling.devices import in_float64


def curved(count, size=8):
    """A funnel, a banana and a skewed coordinate among normal ones, each with a variance of 1."""
    draws = np.random.default_rng(0).normal(size=(count, size))
    draws[:, 1] *= np.exp(0.5 * draws[:, 0])
    draws[:, 2] += 0.7 * draws[:, 0] ** 2
    draws[:, -1] = np.exp(0.3 * draws[:, -1]) + 0.2 * draws[:, 1] * draws[:, 3]
    return (draws - draws.mean(0)) / draws.std(0)


def test_a_bend_straightens_the_draws_and_takes_them_back():
    bend, straight, gain = learn_bend(draws := curved(3000))
    assert gain > 0.5 and np.corrcoef(draws[:, 0] ** 2, draws[:, 2])[0, 1] > 0.6
    assert abs(np.corrcoef(straight[:, 0] ** 2, straight[:, 2])[0, 1]) < 0.1
    assert abs(np.corrcoef(straight[:, 0], straight[:, 1] ** 2)[0, 1]) < 0.1
    with in_float64():
        np.testing.assert_allclose(jax.vmap(bend.apply)(straight)[0], draws, atol=1e-9)


def test_its_jacobian_is_the_true_one():
    """So the posterior is the same, however badly the bend was learnt."""
    bend = learn_bend(curved(1000))[0]
    with in_float64():
        points = 2 * np.random.default_rng(1).normal(size=(5, 10))
        jacobians, claimed = jax.vmap(jax.jacfwd(bend.apply, has_aux=True))(points)
    assert np.asarray(claimed) == pytest.approx(np.linalg.slogdet(np.asarray(jacobians))[1], abs=1e-9)


def test_normal_draws_gain_nothing_and_no_bend_changes_nothing():
    draws = np.random.default_rng(0).normal(size=(1000, 8))
    assert abs(learn_bend(draws)[2]) < 0.02
    with in_float64():
        bent, log_jacobians = jax.vmap(no_bend(8).apply)(draws)
    assert np.array_equal(bent, draws) and not np.any(log_jacobians)
