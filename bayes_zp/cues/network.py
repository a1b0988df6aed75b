"""The network, which gives each candidate a probability, and its training.

It is small enough for NumPy with a gradient written by hand. So nothing is compiled, and ZPR² can use it beside torch.
"""

from typing import NamedTuple

import numpy as np

from bayes_zp.corpus.table import AGREEMENT
from bayes_zp.cues.candidates import CUES, Candidates

HIDDEN_UNITS, BATCH = 32, 64
FEW_EXAMPLES = 300
CLASH = -2.0
"""Where a clash with the verb's agreement starts, in log odds. Multi-CAST has no such cue to learn it from."""


class Weights(NamedTuple):
    direct: np.ndarray
    hidden: np.ndarray
    bias: np.ndarray
    output: np.ndarray


class Schedule(NamedTuple):
    epochs: int
    most_steps: int
    rate: float
    spread: float
    direct_spread: float
    """The two spreads are the standard deviations of normal priors: on the hidden layer, and on the direct weights."""


FROM_NOTHING = Schedule(epochs=16, most_steps=5000, rate=0.01, spread=0.3, direct_spread=1)
ADAPTING = Schedule(epochs=12, most_steps=1000, rate=0.015, spread=0.1, direct_spread=0.3)


def blank_weights() -> Weights:
    direct = np.array([CLASH * (name in {f"{each}_clashes" for each in AGREEMENT}) for name in CUES], np.float32)
    shapes = (len(CUES), HIDDEN_UNITS), HIDDEN_UNITS, HIDDEN_UNITS
    return Weights(direct, *(np.zeros(shape, np.float32) for shape in shapes))


def _forward(weights: Weights, candidates: Candidates) -> tuple[np.ndarray, np.ndarray]:
    units = np.maximum(candidates.cues @ weights.hidden + weights.bias, 0)
    odds = np.exp(candidates.cues @ weights.direct + units @ weights.output, dtype=float)
    return odds / np.repeat(candidates.totals(odds), candidates.sizes), units


def probabilities(weights: Weights, candidates: Candidates) -> np.ndarray:
    """Each candidate's probability of being its choice's antecedent."""
    # In float32, the rounding of a choice's score would depend on its place among the others.
    return _forward(Weights(*(each.astype(float) for each in weights)), candidates)[0]


def gradient(weights: Weights, examples: Candidates) -> Weights:
    """Of minus the log probability of the true referent, summed over the examples."""
    p, units = _forward(weights, examples)
    p_right = p * examples.right
    error = (p - p_right / np.repeat(examples.totals(p_right), examples.sizes)).astype(units.dtype)
    inner = (units > 0) * error[:, None]
    return Weights(
        error @ examples.cues, examples.cues.T @ inner * weights.output, inner.sum(0) * weights.output, error @ units
    )


def train(examples: Candidates, seed: int) -> Weights:
    """Weights learnt from these examples alone."""
    random, blank = np.random.default_rng(seed), blank_weights()
    # A cue that no example has must not start with a random effect.
    hidden = random.normal(0, 0.2, blank.hidden.shape) * np.reshape(examples.cues.any(0), (-1, 1))
    output = random.normal(0, 0.1, HIDDEN_UNITS)
    start = blank._replace(hidden=hidden.astype(np.float32), output=output.astype(np.float32))
    return _descend(start, blank, examples, FROM_NOTHING, random)


def adapt(weights: Weights, examples: Candidates, seed: int) -> Weights:
    """The weights moved towards these examples."""
    # Few examples come from few stories, and would teach those stories' quirks. So they get a narrower prior.
    count = len(examples.sizes)
    scale = (count / (count + FEW_EXAMPLES)) ** 0.5
    schedule = ADAPTING._replace(spread=scale * ADAPTING.spread, direct_spread=scale * ADAPTING.direct_spread)
    return _descend(weights, weights, examples, schedule, np.random.default_rng(seed))


def _descend(
    start: Weights, centre: Weights, examples: Candidates, schedule: Schedule, random: np.random.Generator
) -> Weights:
    """Adam, with a rate that falls to 0, towards the mode of the posterior. The prior is centred on `centre`."""
    count = len(examples.sizes)
    if not count:
        return start
    orders = (random.permutation(count) for _ in range(schedule.epochs))
    parts = min(max(count // BATCH, 4), count)
    batches = [batch for order in orders for batch in np.array_split(order, parts)][: schedule.most_steps]
    weights = Weights(*(each.copy() for each in start))
    means, squares = ([np.zeros_like(each) for each in start] for _ in range(2))
    spreads = (schedule.direct_spread, *[schedule.spread] * 3)
    for step, batch in enumerate(batches, 1):
        rate = schedule.rate * (1 - (step - 1) / len(batches)) * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        slopes = gradient(weights, examples.of_choices(batch))
        for n, part in enumerate(weights):
            slope = slopes[n] / len(batch) + (part - centre[n]) / (spreads[n] ** 2 * count)
            means[n] += 0.1 * (slope - means[n])
            squares[n] += 0.01 * (slope**2 - squares[n])
            part -= rate * means[n] / (np.sqrt(squares[n]) + 1e-8)
    return weights
