import numpy as np
import pandas as pd
import pytest

import bayes_zp as zp
from bayes_zp.design.approximation import AIMED_ERROR, Approximation, Approximator, LowRankSalience, every_distance
from bayes_zp.design.design import Design
from bayes_zp.design.history import History
from bayes_zp.sampling.devices import in_float64
from literal import VALUES


@pytest.mark.parametrize("salience, name", [("recency", "decay"), ("power", "decay_exponent")])
def test_the_low_rank_saliences_error_stays_within_its_bound(tangle, salience, name):
    design = Design.of(zp.Model(salience=salience), tangle)
    draws = {each: np.full(4, VALUES[each]) for each in design.table.priors} | {name: np.array([0.2, 0.9, 3.3, 6.0])}

    def log_odds(salience):
        choices, rows = Approximation(Approximator(design), salience).arrays, pd.DataFrame(draws).to_dict("records")
        return np.log([design.speaker.speak(choices, row).forms.weights[0] for row in rows])

    with in_float64():
        exact, fine = log_odds(every_distance(design.history.reach)), Approximator(design).accurate(draws)
        assert np.abs(log_odds(fine.salience) - exact).max() <= fine.error(draws) + 1e-12
        assert fine.error(draws) <= AIMED_ERROR
        coarse = Approximation(fine.source, LowRankSalience(fine.salience.distances[:3], fine.salience.shares[:, :3]))
        assert AIMED_ERROR < np.abs(log_odds(coarse.salience) - exact).max() <= coarse.error(draws)


def test_long_documents_get_the_same_sums_by_fft():
    table = pd.DataFrame({"sentence": np.arange(3000) // 2, "referent": np.arange(3000) % 7, "form": "zero"})
    history = History(zp.read(table.assign(document="a")).mentions)
    curves = 1 / (1 + np.arange(history.reach))[:, None]
    np.testing.assert_allclose(history.salience_sums(curves), history.salience_sums(curves, exact=True), atol=1e-10)


def test_a_wider_margin_is_no_less_accurate():
    """Beside a listener's scores the decay is barely known, so its draws span a wide range."""
    table = pd.DataFrame({"document": "a", "sentence": range(1500), "referent": "r", "form": "name"})
    design = Design.of(zp.Model(), zp.read(table))
    draws = {each: np.full(2, VALUES[each]) for each in design.table.priors} | {"decay": np.exp([-7.0, 5.0])}
    assert Approximator(design).accurate(draws, margin=2).error(draws) <= AIMED_ERROR
