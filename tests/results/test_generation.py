import numpy as np
import pandas as pd
import pytest
from calibration import ranks, uniformity

import bayes_zp as zp
from bayes_zp.design.design import Design
from bayes_zp.results.simulation import discourse, draw_forms
from literal import VALUES, seen_by, slow_probabilities


def test_forms_are_those_of_drawing_one_by_one():
    model, rng = zp.Model(terms="priming"), np.random.default_rng(0)
    overt, uniform = zp.read(discourse(40, rng).assign(length=1)), rng.random(40)
    table = overt.mentions.copy()
    for number, row in enumerate(overt.choices.index):
        if uniform[number] < slow_probabilities(zp.read(table), model, VALUES)[number, 0]:
            table.loc[row, ["form", "length"]] = "zero", 0

    design = Design.of(model, zp.read(table))
    truth = {name: np.array([VALUES[name]]) for name in design.table.priors}
    drawn, _ = draw_forms(seen_by(design, overt), overt, truth, uniform)
    assert drawn.mentions["form"].tolist() == table["form"].tolist()
    assert 5 < (table["form"] == "zero").sum() < 35


def test_discourses_vary_in_length_and_their_referents_recur():
    corpus = zp.simulate(2000, seed=1).corpus
    sizes = corpus.choices.groupby("document").size()
    assert len(corpus.choices) == 2000 and sizes.max() > 4 * sizes.min()
    assert 0.5 < (~corpus.choices["first_mention"]).mean() < 0.95
    assert corpus.mentions.equals(zp.simulate(2000, seed=1).corpus.mentions)


@pytest.mark.parametrize("wrong_length, replications, calibrated", [(1, 24, True), (3, 10, False)])
@pytest.mark.slow
def test_simulation_based_calibration_passes_unless_the_likelihood_is_broken(wrong_length, replications, calibrated):
    found = (ranks(zp.Model(), seed, 400, wrong_length) for seed in range(replications))
    assert uniformity(pd.DataFrame(filter(None, found)))["within_bands"].all() == calibrated
