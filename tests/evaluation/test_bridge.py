import numpy as np
from scipy import stats

from bayes_zp.evaluation.refitting import bridged_scores


def bridged(observation):
    """A normal mean, whose posterior is N(0, 1) without the observation. The observation's own noise is 0.5."""
    rng = np.random.default_rng(0)
    without, given = rng.normal(size=4000), rng.normal(0.8 * observation, 0.2**0.5, 4000)
    likelihood = stats.norm.pdf(observation, np.concatenate([without, given]), 0.5)
    scores, error = bridged_scores(likelihood, {"elpd": likelihood})
    return scores["elpd"], error, np.log(likelihood[:4000].mean()), stats.norm.logpdf(observation, 0, 1.25**0.5)


def test_an_outliers_score_is_right_where_the_refit_alone_gives_too_little():
    score, error, from_refit_alone, exact = bridged(5.5)
    assert abs(score - exact) < 3 * error < 1.5
    assert exact - from_refit_alone > 2 * abs(score - exact)


def test_an_ordinary_score_is_precise():
    score, error, _, exact = bridged(1)
    assert abs(score - exact) < 3 * error < 0.1


def test_posteriors_that_do_not_overlap_give_a_large_error():
    assert bridged(12)[1] > 2
