import numpy as np
import xarray as xr

from bayes_zp.evaluation.diagnostics import diagnose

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
