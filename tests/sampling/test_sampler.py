from contextlib import ExitStack

import jax
import numpy as np
import pandas as pd
import pytest
from arviz_stats.base import array_stats
from scipy import special, stats
from threadpoolctl import threadpool_info, threadpool_limits

import bayes_zp as zp
from bayes_zp.design.approximation import Approximator
from bayes_zp.design.design import Design
from bayes_zp.results.draws import unlabelled
from bayes_zp.sampling import sampler
from bayes_zp.sampling.chains import Stage, new_chain
from bayes_zp.sampling.density import log_likelihood
from bayes_zp.sampling.devices import in_float64
from bayes_zp.sampling.dynamics import ExactGradient, Gaussian, Surrogate
from bayes_zp.threads import one_blas_thread

TRUTH = {"dropping_ratio": 0.3, "decay": 1.5, "cost": 1.3, "smoothing": 0.04}
HAS_GPU = any(device.platform == "gpu" for device in jax.devices())


def assert_same_posterior(one, other):
    one, other = one.summary(), other.summary()
    assert ((one["mean"] - other["mean"]).abs() < 4 * np.hypot(one["mcse_mean"], other["mcse_mean"])).all()
    np.testing.assert_allclose(one["sd"], other["sd"], 0.15)


def assert_agrees_with_importance_sampling(fit):
    """Shares the likelihood with the sampler, and nothing else."""
    logs = np.log(fit.to_frame()[list(TRUTH)])
    proposal = stats.multivariate_t(logs.mean(), 1.5 * logs.cov(), df=8, seed=0)
    points, design = proposal.rvs(6000), Design.of(fit.model, fit.corpus, mean_length=fit.constants.mean_length)
    with in_float64():
        choices = Approximator(design).accurate(unlabelled(fit.table, fit.posterior), margin=1).arrays
        at = jax.jit(lambda x, choices: log_likelihood(design.speaker, dict(zip(TRUTH, x, strict=True)), choices))
        likelihood = np.array([at(point, choices) for point in np.exp(points)])
    prior = stats.norm([-1, 0, 0, -3], [1.5, 1, 1, 1.5]).logpdf(points).sum(1)
    weights = special.softmax(likelihood + prior - proposal.logpdf(points))
    mean = weights @ points
    deviation = np.sqrt(weights @ (points - mean) ** 2)
    summary = fit.summary()
    assert (np.abs(logs.mean() - mean) < 4 * deviation * np.sqrt(1 / summary["ess_bulk"] + weights @ weights)).all()
    np.testing.assert_allclose(logs.std(), deviation, 4 * np.sqrt(1 / summary["ess_tail"].min() + weights @ weights))


def test_the_draws_are_the_posteriors(fitted):
    assert fitted.diagnostics.trusted
    assert fitted.posterior["decay"].dtype == np.float64
    assert_agrees_with_importance_sampling(fitted)


@pytest.mark.slow
def test_known_parameters_are_recovered_from_a_large_corpus():
    truth = zp.simulate(20_000, zp.Model(fixed=TRUTH), seed=3)
    fit = zp.fit(truth.corpus, mean_length=truth.mean_length, loo=False)
    summary = fit.summary()
    assert fit.diagnostics.trusted and fit.about["dynamics"] == "normal"
    assert ((summary["mean"] - pd.Series(TRUTH)).abs() < 3 * summary["sd"]).all()
    assert (summary["sd"] < 0.2 * summary["mean"]).all()
    assert_agrees_with_importance_sampling(fit)


def with_mean_length(arrays, mean_length):
    return Surrogate(arrays._replace(choices=arrays.choices._replace(mean_length=mean_length)))


def test_a_wrong_surrogate_leaves_the_posterior_as_it_is(sample, fitted, monkeypatch):
    """Uncorrected, this surrogate would lower the cost by 7%, which is many Monte Carlo errors."""

    def wrong(target, source, data, *_):
        return with_mean_length(data.arrays, 1.07 * (data.arrays.choices.mean_length + 1) - 1)

    monkeypatch.setattr(sampler, "choose_dynamics", wrong)
    guided = zp.fit(sample, loo=False)
    assert guided.about["dynamics"] == "float32"
    assert 0.07 * fitted.summary()["mean"]["cost"] > 12 * guided.summary()["mcse_mean"]["cost"]
    assert_same_posterior(guided, fitted)


def diverging_at_first(monkeypatch, runs):
    """Marks one transition of each of the first so many runs as divergent. Returns what every run was given."""
    step, seen = sampler.step, []

    def marked(states, *arguments):
        ((points, statistics),) = step(states, *arguments)
        if states[0].stages[0].purpose == "keep":
            seen.append((type(states[0].dynamics), states[0].target_accept))
            statistics["diverging"][:] = False
            statistics["diverging"][0, 0] = len(seen) <= runs
        return [(points, statistics)]

    monkeypatch.setattr(sampler, "step", marked)
    return seen


@pytest.mark.slow
def test_a_stuck_chain_leads_to_the_exact_gradient_and_a_divergence_to_one_careful_run(sample, fitted, monkeypatch):
    def far_off(target, source, data, *_):
        return with_mean_length(data.arrays, 9 * data.arrays.choices.mean_length)

    seen = diverging_at_first(monkeypatch, 2)
    monkeypatch.setattr(sampler, "choose_dynamics", far_off)
    fit = zp.fit(sample, loo=False)
    assert seen == [(Surrogate, 0.9), (ExactGradient, 0.9), (ExactGradient, 0.98)]
    assert [fit.about[name] for name in ("runs", "warmup", "dynamics")] == [3, 400, "exact"]
    assert fit.diagnostics.trusted
    assert_same_posterior(fit, fitted)


@pytest.mark.parametrize("target_accept, targets", [(None, [0.9, 0.98]), (0.85, [0.85])])
def test_divergences_that_stay_are_reported(sample, monkeypatch, target_accept, targets):
    seen = diverging_at_first(monkeypatch, 9)
    with pytest.warns(UserWarning, match="1 of 400 transitions diverged"):
        zp.fit(sample, draws=100, loo=False, target_accept=target_accept)
    assert [target for _, target in seen] == targets


def test_only_a_nearly_normal_posterior_of_enough_choices_gets_longer_steps(sample, monkeypatch):
    seen = diverging_at_first(monkeypatch, 0)
    for name, value in (("TINY", 1000), ("TINY", 100), ("LEAST_GAIN", -1)):
        monkeypatch.setattr(sampler, name, value)
        with pytest.warns(zp.UntrustedFitWarning):
            zp.fit(sample, draws=25, loo=False)
    assert [target for _, target in seen] == [0.9, 0.8, 0.9]


@pytest.mark.slow
def test_chains_that_leave_the_accurate_region_are_run_again(sample, fitted, monkeypatch):
    accurate = Approximator.accurate

    def too_coarse_at_first(source, draws, margin=0):
        return accurate(source, draws, margin) if margin else source.over_prior(0.1, 0.5)

    monkeypatch.setattr(Approximator, "accurate", too_coarse_at_first)
    fit = zp.fit(sample, loo=False)
    assert fit.about["runs"] == 2 and fit.about["log_odds_error_bound"] <= 1e-5
    assert_same_posterior(fit, fitted)


@pytest.mark.slow
def test_many_short_chains_agree_with_threads_and_are_judged_by_nested_r_hat(sample, fitted):
    fit = zp.fit(sample, vectorised=True, loo=False)
    assert fit.about["subchains"] == 40 and fit.diagnostics.trusted and fit.posterior["cost"].shape == (4, 1000)
    assert_same_posterior(fit, fitted)


@pytest.mark.slow
def test_short_chains_that_remember_their_start_are_caught(sample, monkeypatch):
    def stuck(*arguments):
        """A step so short that the longest path goes nowhere."""
        return new_chain(*arguments[:2], 1e-4)

    monkeypatch.setattr(sampler, "new_chain", stuck)
    monkeypatch.setattr(sampler, "choose_dynamics", lambda *_: Gaussian())
    monkeypatch.setattr(sampler, "_stages", lambda *_: [Stage("keep", 25)])
    monkeypatch.setattr(Gaussian, "has_failed", lambda *_: False)
    with pytest.warns(zp.UntrustedFitWarning, match="chains disagree"):
        fit = zp.fit(sample, vectorised=True, loo=False, draws=200)
    by_subchain = fit.posterior["cost"].to_numpy().reshape(32, 25)
    nested = array_stats.rhat_nested(by_subchain, np.arange(4).repeat(8))
    assert nested > 1.1 and fit.summary()["r_hat"]["cost"] == pytest.approx(nested, rel=0.1)


@pytest.mark.slow
def test_too_few_effective_draws_lead_to_a_thinned_run(sample, fitted, monkeypatch):
    monkeypatch.setattr("bayes_zp.evaluation.diagnostics.LEAST_ESS", 1.05 * fitted.diagnostics.ess_tail)
    fit = zp.fit(sample, loo=False)
    assert fit.about["thinning"] > 1 and fit.diagnostics.trusted and fit.posterior.sizes["draw"] == 1000
    assert_same_posterior(fit, fitted)


def test_a_fit_that_cannot_be_mended_stops_and_blames_the_model(sample, monkeypatch):
    monkeypatch.setattr("bayes_zp.evaluation.diagnostics.LEAST_ESS", 10**6)
    monkeypatch.setattr(sampler, "LEAST_DRAWS_TO_MEND", 0)
    with pytest.warns(zp.UntrustedFitWarning, match="Longer runs did not help. The data probably"):
        fit = zp.fit(sample, chains=2, draws=30, loo=False, target_accept=0.98)
    assert [fit.about["runs"], fit.about["thinning"], fit.posterior.sizes["draw"]] == [4, 8, 30]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::bayes_zp.UntrustedFitWarning", "ignore::bayes_zp.UnreliableLooWarning")
def test_models_controls_and_folds_of_one_shape_share_a_vmap_and_keep_their_own_results(sample, monkeypatch):
    models = {
        "quick": zp.Model(fixed={"decay": 0.5}),
        "other shape": zp.Model(fixed={"decay": 1, "smoothing": 0.1, "trust": 0.5}),
        "slow": zp.Model(fixed={"decay": 4}, priors={"cost": "LogNormal(1, 0.1)"}),
    }
    scores = pd.Series(np.random.default_rng(0).uniform(0.1, 0.9, len(sample.choices)), sample.choices["id"])
    settings = {"scores": scores, "control": True, "kfold": 2, "chains": 2, "draws": 25, "warmup": 25, "refits": 0}
    run, widths = sampler.step, []
    monkeypatch.setattr(sampler, "step", lambda states, *rest: widths.append(len(states)) or run(states, *rest))
    monkeypatch.setattr("bayes_zp.fitting.MOST_TOGETHER", 18)
    together, apart = (
        zp.fit_all(sample, models, vectorised=each, target_accept=0.9, **settings) for each in (True, False)
    )
    assert widths == [12, 6, 12, 6, *[1] * 36]  # the warm-up, and then the draws
    # So few steps follow the same random numbers to the same place.
    for name in models:
        pd.testing.assert_frame_equal(together[name].to_frame(), apart[name].to_frame(), rtol=1e-4)
        columns = ["elpd", "kfold_elpd", "elpd_control", "kfold_elpd_control"]
        pd.testing.assert_frame_equal(together[name].choices[columns], apart[name].choices[columns], rtol=1e-4)


@pytest.mark.gpu
@pytest.mark.skipif(not HAS_GPU, reason="needs a GPU")
def test_the_gpu_agrees_with_the_cpu(sample, fitted):
    fit = zp.fit(sample, device="gpu")
    assert fit.about["vectorised"] and fit.about["device"] != "cpu"
    assert_same_posterior(fit, fitted)


@pytest.mark.skipif(HAS_GPU, reason="needs a machine without a GPU")
def test_a_missing_gpu_is_an_error(sample):
    with pytest.raises(zp.InputError, match="no GPU"):
        zp.fit(sample, device="gpu")


def test_the_draws_follow_the_seed_and_not_the_progress_bar(sample, fitted, monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")  # every version of rich then takes the stream for a terminal
    assert zp.fit(sample, loo=False).to_frame().equals(fitted.to_frame())
    assert "speaker" in capsys.readouterr().err
    assert not zp.fit(sample, seed=1, loo=False, progress=False).to_frame().equals(fitted.to_frame())
    assert not jax.config.jax_enable_x64


@pytest.mark.slow
def test_a_dask_cluster_gives_the_same_draws(sample, fitted):
    from distributed import Client

    with Client(n_workers=1, threads_per_worker=1, dashboard_address=None, host="127.0.0.1") as client:
        fits = zp.fit_all(sample, {"global": zp.Model()}, executor=client.get_executor())
    assert fits["global"].to_frame().equals(fitted.to_frame())


@pytest.mark.parametrize("threads", [1, 3])
def test_the_draws_do_not_depend_on_the_threads_of_blas(sample, fitted, threads):
    with threadpool_limits(threads, "blas"):
        assert zp.fit(sample, loo=False).to_frame().equals(fitted.to_frame())


def test_the_last_of_overlapping_fits_gives_blas_its_threads_back():
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with threadpool_limits(3, "blas"), ExitStack() as first, ExitStack() as second:
        before = threads()
        first.enter_context(one_blas_thread())
        second.enter_context(one_blas_thread())
        first.close()
        assert threads() == {1} != before
        second.close()
        assert threads() == before


def test_a_short_run_is_not_trusted(sample):
    with pytest.warns(UserWarning, match="Do not trust"):
        fit = zp.fit(sample, draws=20)
    assert not fit.summary()["trusted"].any() and "effective draws" in repr(fit)


def test_an_impossible_choice_is_explained(tangle):
    table = tangle.mentions.copy()
    table.loc[0, ["form", "length", "choice"]] = "zero", 0, True
    with pytest.raises(zp.InputError, match="no chance"):
        zp.fit(zp.read(table), zp.Model(fixed={"smoothing": 0}))


# By importance sampling in another implementation: the mean and standard deviation of the logarithms of
# dropping_ratio, decay, cost and smoothing, and the elpd with the global and the local cost.
REFERENCE = {
    "bora": ([0.450, -1.511, -2.316, -2.000], [0.487, 0.685, 0.130, 1.520], [-327.6, -327.4]),
    "cypgreek": ([-1.770, 0.299, 1.407, -2.545], [0.220, 0.246, 0.098, 0.320], [-626.6, -639.1]),
    "english": ([-0.623, -0.140, -1.877, -3.449], [0.157, 0.165, 0.059, 0.302], [-1179.8, -1189.3]),
    "jinghpaw": ([0.189, 0.744, 0.338, -2.009], [0.203, 0.199, 0.064, 0.257], [-939.1, -940.0]),
    "kalamang": ([-0.269, -0.704, -0.649, -2.769], [0.237, 0.389, 0.075, 0.867], [-734.1, -734.3]),
    "mandarin": ([-0.357, -0.177, 0.515, -3.935], [0.258, 0.178, 0.078, 0.312], [-684.6, -683.6]),
    "matukar": ([-1.790, 0.375, 1.398, -2.167], [0.173, 0.170, 0.079, 0.226], [-983.7, -984.3]),
    "nkurd": ([2.755, 1.218, 1.104, -3.226], [0.152, 0.214, 0.097, 0.293], [-874.6, -887.4]),
    "sanzhi": ([-0.531, 0.627, 1.044, -2.150], [0.184, 0.172, 0.077, 0.254], [-684.8, -688.4]),
    "teop": ([1.092, 0.695, -0.439, -1.473], [0.263, 0.276, 0.084, 0.307], [-768.1, -749.5]),
}


@pytest.mark.slow
@pytest.mark.parametrize("language", REFERENCE)
def test_each_language_gives_the_reference_posterior(corpora, language):
    means, deviations, elpds = REFERENCE[language]
    fits = zp.fit_all(f"multicast/{language}", {each: zp.Model(cost_function=each) for each in ("global", "local")})
    logs = np.log(fits["global"].to_frame()[list(TRUTH)])
    assert (np.abs(logs.mean() - means) < 0.2 * np.array(deviations)).all(), logs.mean()
    assert [fit.choices["elpd"].sum() for fit in fits.values()] == pytest.approx(elpds, abs=0.6)


@pytest.mark.filterwarnings("ignore::bayes_zp.UntrustedFitWarning")
def test_the_statistics_are_the_chains_and_not_its_stand_ins(sample, monkeypatch):
    def wrong(target, source, data, *_):
        return with_mean_length(data.arrays, 1.1 * (data.arrays.choices.mean_length + 1) - 1)

    monkeypatch.setattr(sampler, "choose_dynamics", wrong)
    monkeypatch.setattr(sampler, "MOST_RUNS", 1)  # a further run would be thinned, and hide the single moves
    fit = zp.fit(sample, loo=False)
    statistics, moved = fit.to_arviz(pointwise=False)["sample_stats"], np.diff(fit.posterior["cost"]) != 0
    assert moved.mean() < 0.7 and float(statistics["acceptance_rate"].mean()) == pytest.approx(moved.mean(), abs=0.06)
    # Where a chain has moved, what is left of the energy is kinetic: half a χ² with a degree for each parameter.
    kinetic = (statistics["energy"] + statistics["lp"]).to_numpy()[:, 1:][moved]
    assert kinetic.min() > 0 and kinetic.mean() == pytest.approx(2, abs=0.2)


@pytest.mark.slow
def test_float32_steps_leave_a_pooled_posterior_as_it_is(sample, monkeypatch):
    model = zp.Model(by="document:cost")
    draws = 5000  # with 1,000, the worst of 83 standard deviations is 15% off by chance alone
    exact = zp.fit(sample, model, loo=False, draws=draws)
    monkeypatch.setattr("bayes_zp.sampling.dynamics.LARGE", 0)
    guided = zp.fit(sample, model, loo=False, draws=draws)
    assert [guided.about["dynamics"], exact.about["dynamics"]] == ["float32", "exact"]
    assert_same_posterior(guided, exact)
