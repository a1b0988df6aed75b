import numpy as np
import pytest

from bayes_zp.cues import network, shipped
from bayes_zp.cues.candidates import Discourse
from bayes_zp.cues.listening import examples_of


@pytest.fixture(scope="module")
def examples(tangle):
    return examples_of(Discourse(tangle.mentions.query("document == 'a'")), "literal", np.arange(60))


def loss(weights, examples):
    return -np.log(examples.totals(network.probabilities(weights, examples) * examples.right)).sum()


@pytest.mark.parametrize("part", network.Weights._fields)
def test_the_gradient_is_that_of_the_loss(examples, part):
    weights = network.Weights(*(each.astype(float) for each in shipped.weights_without("", "cues")))
    weights = weights._replace(bias=weights.bias + 0.01)  # so that no unit lies at its kink
    step = np.random.default_rng(0).normal(0, 1e-7, getattr(weights, part).shape)
    ends = (loss(weights._replace(**{part: getattr(weights, part) + sign * step}), examples) for sign in (1, -1))
    expected = (getattr(network.gradient(weights, examples), part) * step).sum()
    assert (next(ends) - next(ends)) / 2 == pytest.approx(expected, rel=1e-4)


def test_training_learns_a_planted_rule(examples):
    first = np.diff(examples.owners, prepend=-1) > 0
    planted = examples._replace(right=first)  # the furthest candidate, which the shipped weights find least likely
    start = shipped.weights_without("", "cues")
    assert loss(network.train(planted, 0), planted) < loss(network.blank_weights(), planted)
    assert loss(network.adapt(start, planted, 0), planted) < 0.7 * loss(start, planted)
