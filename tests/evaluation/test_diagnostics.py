import numpy as np
import pandas as pd
import xarray as xr

from bayes_zp.evaluation.diagnostics import cautions, diagnose

SHAPE = (4, 1000)


def posterior(groups, shift_of_group=0.0, shift_of_cost=0.0):
    """Independent draws, but for a shift in the first chain. One of 0.37 gives an R-hat of 1.012."""
    rng = np.random.default_rng(0)
    cost, by_verb = rng.normal(size=SHAPE), rng.normal(size=(*SHAPE, groups))
    by_verb[..., 0] = cost  # so that one shift gives both one R-hat
    cost[0] += shift_of_cost
    by_verb[0, :, 0] += shift_of_group
    return xr.Dataset({"cost": (("chain", "draw"), cost), "cost_by_verb": (("chain", "draw", "verb"), by_verb)})


def disagreements(draws):
    return [each for each in diagnose(draws, np.zeros(SHAPE, bool)).problems if "disagree" in each]


def test_the_limit_on_r_hat_allows_for_how_many_groups_are_tested():
    assert "cost_by_verb[0]" in disagreements(posterior(5, shift_of_group=0.37))[0]
    assert disagreements(posterior(300, shift_of_group=0.37)) == []
    assert "cost_by_verb[0]" in disagreements(posterior(300, shift_of_group=0.6))[0]
    assert "on cost (" in disagreements(posterior(300, shift_of_cost=0.37))[0]


def test_divergences_are_placed():
    draws = posterior(1)
    (problem,) = diagnose(draws, draws["cost"].to_numpy() < -2.5).problems
    assert "mostly where cost is low" in problem


def test_divergences_are_blamed_on_the_model_only_after_small_steps():
    draws = posterior(1)
    hasty, careful = (diagnose(draws, draws["cost"].to_numpy() < -2.5, was_careful=x).reasons for x in (False, True))
    assert hasty.endswith("raise --target-accept, or leave it out.") and careful.endswith("narrow its prior.")


def test_one_cause_is_named_once():
    found = diagnose(posterior(1, shift_of_cost=9), np.zeros(SHAPE, bool), has_tried=True)
    assert len(found.problems) == 2 and found.reasons.count("Longer runs did not help") == 1


def test_data_that_overrule_a_prior_are_not_said_to_say_little():
    sensitivity = pd.DataFrame({"width": [0.3, 1.0, 9.0], "prior": 0.01}, ["informed", "idle", "overruled"])
    little, moved = cautions(sensitivity)
    assert "say little about idle:" in little and "estimate of overruled;" in moved
